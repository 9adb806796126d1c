package pretend

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"agentd/converger/internal/system"
)

// WithMounts adds mount, umount and findmnt --verify, with /etc/fstab and /proc/self/mountinfo. It mounts
// tmpfs, and binds folders. A mount hides what was at its point, but options such as ro are only listed.
func (m *Machine) WithMounts() {
	m.putDefaults(map[string]string{"/etc/fstab": "", mountTablePath: "1 1 0:1 / / rw - rootfs rootfs rw\n"})
	_ = m.MkdirAll("/mnt", 0o755) // a resource reports a mount point that is missing
	table := &mountTable{m: m, others: m.fileText(mountTablePath)}
	m.installTool("mount", "--types= --options= --source= --target=", 0, table.mount)
	m.installTool("umount", "", 1, table.umount)
	m.installTool("findmnt", "--verify", 0, m.verifyFstab)
}

const (
	mountTablePath = "/proc/self/mountinfo"
	// mountFailure is the status of mount and umount when the kernel refuses.
	mountFailure = 32
)

// mountTable lists the mounts that the stand-in has made, oldest first.
type mountTable struct {
	m *Machine
	// others are the lines that the machine had to begin with.
	others string
	made   []mounted
}

type mounted struct {
	// at.node is the folder that the mount hides.
	at                      location
	source, fstype, options string
}

func (t *mountTable) publish() error {
	text, escape := t.others, strings.NewReplacer(" ", `\040`, "\t", `\011`, "\n", `\012`, `\`, `\134`)
	for i, made := range t.made {
		text += fmt.Sprintf("%d 1 0:%[1]d / %s %s - %s %s rw\n", 100+i, escape.Replace(made.at.path), made.options, made.fstype, escape.Replace(made.source))
	}
	return t.m.rewrite(mountTablePath, text)
}

// uppermost returns -1 if nothing is mounted at the point.
func (t *mountTable) uppermost(point string) int {
	point, _ = t.m.EvalSymlinks(point)
	for i, made := range slices.Backward(t.made) {
		if made.at.path == point {
			return i
		}
	}
	return -1
}

// shownOptions gives the restrictions among options as the kernel lists them. Of two opposites the last counts.
func shownOptions(options []string) string {
	shown := []string{"rw"}
	for _, pair := range [][2]string{{"ro", "rw"}, {"nosuid", "suid"}, {"nodev", "dev"}, {"noexec", "exec"}} {
		if slices.Index(options, pair[0]) > slices.Index(options, pair[1]) {
			shown = append(shown, pair[0])
		}
	}
	return strings.Replace(strings.Join(shown, ","), "rw,ro", "ro", 1)
}

func (t *mountTable) mount(c invocation) (string, error) {
	point, options := c.options["--target"], strings.Split(c.options["--options"], ",")
	made := mounted{source: c.options["--source"], fstype: c.options["--types"], options: shownOptions(options)}
	isBind, isRemount := slices.Contains(options, "bind") || slices.Contains(options, "rbind"), slices.Contains(options, "remount")
	if isBind && t.m.Assumes() {
		t.m.Assume(system.AssumedFolder, made.source)
	}
	switch i := t.uppermost(point); {
	case len(c.options) != 4:
		return "", notModelled("a mount that does not give all of --types, --options, --source and --target")
	case !t.m.hasPath(point):
		return "", exitWith(mountFailure, "%s: mount point does not exist.", point)
	case isRemount && i < 0:
		return "", exitWith(mountFailure, "%s: mount point not mounted or bad option.", point)
	case isRemount:
		t.made[i].options = made.options
		return "", t.publish()
	case t.m.Assumes() && !isBind:
		// Any device holds an empty filesystem.
	case made.fstype != "tmpfs" && strings.HasPrefix(made.source, "/dev/") && !t.m.hasPath(made.source), isBind && !t.m.hasPath(made.source):
		return "", exitWith(mountFailure, "%s: special device %s does not exist.", point, made.source)
	case made.fstype != "tmpfs" && !isBind:
		return "", notModelled("the filesystem " + made.fstype)
	}
	var err error
	made.at, err = locked(t.m, "mount", point, followAll, func(at location) (location, error) {
		top := t.m.newNode(nil, unix.S_IFDIR|0o1777)
		if top.parent = at.folder; made.fstype != "tmpfs" {
			top.Mode = unix.S_IFDIR | 0o755
		}
		if isBind {
			source, _ := t.m.find(made.source, followAll) // it was there just now
			top = source.node
		}
		if !at.node.isFolder() || !top.isFolder() || at.folder.children[at.name] == nil || top.holds(at.folder) {
			return at, notModelled("a mount of a file, on /, or inside its own source")
		}
		at.folder.children[at.name] = top
		return at, nil
	})
	if err != nil {
		return "", err
	}
	t.made = append(t.made, made)
	return "", t.publish()
}

func (t *mountTable) umount(c invocation) (string, error) {
	i := t.uppermost(c.operands[0])
	if i < 0 {
		return "", exitWith(mountFailure, "%s: not mounted.", c.operands[0])
	}
	at := t.made[i].at
	if slices.ContainsFunc(t.made[i:], func(later mounted) bool { return strings.HasPrefix(later.at.path, at.path+"/") }) {
		return "", exitWith(mountFailure, "%s: target is busy.", at.path)
	}
	t.m.mutex.Lock()
	at.folder.children[at.name] = at.node
	t.m.mutex.Unlock()
	t.made = slices.Delete(t.made, i, i+1)
	return "", t.publish()
}

// verifyFstab looks only for mount points that the next boot needs, and that are missing.
func (m *Machine) verifyFstab(c invocation) (report string, err error) {
	if !c.has("--verify") {
		return "", notModelled("anything but --verify")
	}
	for line := range strings.Lines(m.fileText("/etc/fstab")) {
		fields := strings.Fields(line)
		if len(fields) < 4 || fields[0][0] == '#' || fields[2] == "swap" || slices.Contains(strings.Split(fields[3], ","), "noauto") {
			continue
		}
		if point := strings.ReplaceAll(fields[1], `\040`, " "); !m.hasPath(point) {
			report += point + "\n   [E] unreachable on boot required target: No such file or directory\n"
			err = exitWith(1, "/etc/fstab has errors")
		}
	}
	return report, err
}
