package facts

import (
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
	"time"
)

type mount struct {
	device, point, kind string
	options             []string
}

// usage counts kilobytes and inodes. Available is what is free to users other than root.
type usage struct{ size, free, available, inodes, freeInodes uint64 }

// usageWait is how long all filesystems together may take to report their usage.
const usageWait = 2 * time.Second

func (p *probe) usage(mountpoint string) (usage, error) {
	s, err := p.system.Statfs(mountpoint)
	block := uint64(s.Bsize)
	return usage{s.Blocks * block / 1024, s.Bfree * block / 1024, s.Bavail * block / 1024, s.Files, s.Ffree}, err
}

func (p *probe) mounts() []mount {
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`, `\043`, "#").Replace
	var mounts []mount
	for line := range strings.Lines(p.read("/proc/self/mounts")) {
		if fields := strings.Split(line, " "); len(fields) >= 4 {
			mounts = append(mounts, mount{unescape(fields[0]), unescape(fields[1]), fields[2], strings.Split(fields[3], ",")})
		}
	}
	if mounts == nil {
		p.fail(errors.New("/proc/self/mounts lists nothing; mount /proc"))
	}
	return mounts
}

// asksAServer reports whether measuring a filesystem would call a server or a daemon, or mount something.
func (m mount) asksAServer() bool {
	switch m.kind {
	case "nfs", "nfs4", "cifs", "smb3", "smbfs", "ceph", "glusterfs", "lustre", "afs", "9p", "virtiofs", "vboxsf",
		"gpfs", "beegfs", "gfs2", "ocfs2", "coda", "ncpfs", "pvfs2", "autofs", "fuse":
		return true
	}
	return strings.HasPrefix(m.kind, "fuse.")
}

// measure returns the usage of the mounts that answer in time. A call that hangs cannot be cancelled,
// so it is left behind.
func (p *probe) measure(mounts map[string]mount) map[string]usage {
	type answer struct {
		point string
		usage usage
		err   error
	}
	answers := make(chan answer, len(mounts))
	asked := 0
	for point := range mounts {
		if behindAServer(point, mounts) {
			continue
		}
		asked++
		go func() {
			u, err := p.usage(point)
			answers <- answer{point, u, err}
		}()
	}
	usages := map[string]usage{}
	deadline := time.After(usageWait)
	for range asked {
		select {
		case a := <-answers:
			if a.err == nil {
				usages[a.point] = a.usage
			}
		case <-deadline:
			return usages
		}
	}
	return usages
}

// behindAServer also looks at the mounts on the way to point, since walking through one can hang too.
func behindAServer(point string, mounts map[string]mount) bool {
	for {
		if mounts[point].asksAServer() {
			return true
		}
		slash := strings.LastIndexByte(point, '/')
		if slash <= 0 {
			return false
		}
		point = point[:slash]
	}
}

func (p *probe) filesystem() any {
	mounts := p.mounts()
	topmost := map[string]mount{}
	for _, m := range mounts {
		topmost[m.point] = m
	}
	usages := p.measure(topmost)
	byPair, byDevice, byMountpoint := map[string]any{}, map[string]any{}, map[string]any{}
	for _, m := range mounts {
		fields := map[string]any{"fs_type": m.kind, "mount_options": list(m.options)}
		if u, measured := usages[m.point]; measured && topmost[m.point].device == m.device {
			u.describe(fields)
		}
		pair := maps.Clone(fields)
		pair["device"], pair["mount"] = m.device, m.point
		byPair[m.device+","+m.point] = pair
		byDevice[m.device] = listing(byDevice[m.device], fields, "mounts", m.point)
		byMountpoint[m.point] = listing(byMountpoint[m.point], fields, "devices", m.device)
	}
	return map[string]any{"by_pair": byPair, "by_device": byDevice, "by_mountpoint": byMountpoint}
}

// listing returns fields together with the list that earlier has under key, item added.
func listing(earlier any, fields map[string]any, key, item string) map[string]any {
	earlierFields, _ := earlier.(map[string]any)
	items, _ := earlierFields[key].([]any)
	if !slices.Contains(items, any(item)) {
		items = append(items, item)
	}
	fields = maps.Clone(fields)
	fields[key] = items
	return fields
}

// describe adds the numbers as Ohai gives them: as the text that df prints.
func (u usage) describe(fields map[string]any) {
	if u.size > 0 {
		used := u.size - min(u.free, u.size)
		fields["kb_size"], fields["kb_used"], fields["kb_available"] = decimal(u.size), decimal(used), decimal(u.available)
		fields["percent_used"] = percent(used, used+u.available)
	}
	if u.inodes > 0 {
		used := u.inodes - min(u.freeInodes, u.inodes)
		fields["total_inodes"], fields["inodes_used"], fields["inodes_available"] = decimal(u.inodes), decimal(used), decimal(u.freeInodes)
		fields["inodes_percent_used"] = percent(used, u.inodes)
	}
}

func percent(part, whole uint64) string {
	return decimal(uint64(math.Ceil(100*float64(part)/float64(max(whole, 1))))) + "%"
}
