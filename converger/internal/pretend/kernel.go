package pretend

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// WithKernel adds sysctl, modprobe and shutdown. The kernel has the parameters that are files below
// /proc/sys, of which this adds a few, and the modules that are named here.
func (m *Machine) WithKernel(modules ...string) {
	var index strings.Builder
	for _, name := range modules {
		index.WriteString("kernel/" + name + ".ko:\n")
	}
	m.putDefaults(map[string]string{
		m.modulesFolder() + "/modules.dep":       index.String(),
		"/proc/sys/net/core/somaxconn":           "4096\n",
		"/proc/sys/net/ipv4/ip_forward":          "0\n",
		"/proc/sys/net/ipv4/ip_local_port_range": "32768\t60999\n",
		"/proc/sys/vm/swappiness":                "60\n",
	})
	for _, folder := range []string{"/etc/sysctl.d", "/etc/modprobe.d", "/etc/modules-load.d", "/sys/module"} {
		_ = m.MkdirAll(folder, 0o755) // a resource reports what is in the way
	}
	m.installTool("sysctl", "-w", 1, m.sysctl)
	m.installTool("modprobe", "--remove", anyOperands, m.modprobe)
	m.installTool("shutdown", "-r", 2, m.shutdown)
}

// sysctl knows no parameter's limits. One that holds numbers takes only numbers, and shows them in decimal.
func (m *Machine) sysctl(c invocation) (string, error) {
	key, value, assigns := strings.Cut(c.operands[0], "=")
	path := "/proc/sys/" + key
	if first, _, _ := strings.Cut(key, "/"); strings.Contains(first, ".") {
		path = "/proc/sys/" + strings.NewReplacer(".", "/", "/", ".").Replace(key)
	}
	if !assigns {
		return "", notModelled("anything but KEY=VALUE")
	} else if !m.hasPath(path) {
		return "", exitWith(1, "cannot stat %s: No such file or directory", path)
	}
	shown, numbers := value, strings.Fields(m.fileText(path))
	if len(numbers) > 0 && isDigits(strings.TrimPrefix(numbers[0], "-")) {
		words := strings.Fields(value)
		for i := range min(len(words), len(numbers)) {
			number, err := strconv.ParseInt(words[i], 0, 64)
			if err != nil {
				return "", exitWith(1, "setting key %q: Invalid argument", key)
			}
			numbers[i] = strconv.FormatInt(number, 10)
		}
		shown = strings.Join(numbers, "\t")
	}
	return key + " = " + value + "\n", m.rewrite(path, shown+"\n")
}

func (m *Machine) modulesFolder() string { return "/lib/modules/" + m.Kernel.Release }

func underscored(text string) string { return strings.ReplaceAll(text, "-", "_") }

// modprobe keeps a folder in /sys/module for each loaded module, with the parameters on its command line.
// A module is in use if the file refcnt there says so. Of the settings in /etc/modprobe.d it follows only
// an install command of /bin/false.
func (m *Machine) modprobe(c invocation) (string, error) {
	if len(c.operands) == 0 {
		return "", exitWith(1, "ERROR: missing parameters")
	}
	name := underscored(c.operands[0])
	folder := "/sys/module/" + name
	switch install := m.installCommand(name); {
	case c.has("--remove") && strings.Trim(m.fileText(folder+"/refcnt"), "0\n") != "":
		return "", exitWith(1, "FATAL: Module %s is in use.", name)
	case !m.Assumes() && !strings.Contains(underscored(m.fileText(m.modulesFolder()+"/modules.dep")), "/"+name+".ko:"):
		return "", exitWith(1, "FATAL: Module %s not found in directory %s", name, m.modulesFolder())
	case c.has("--remove"):
		return "", m.RemoveAll(folder)
	case m.hasPath(folder):
		return "", nil
	case filepath.Base(install) == "false":
		return "", exitWith(1, "ERROR: Error running install command '%s' for module %s: retcode 1", install, name)
	case install != "" && !m.Assumes():
		return "", notModelled("the install command " + install)
	}
	err := m.Put(folder+"/refcnt", "0\n", 0o444)
	for _, parameter := range c.operands[1:] {
		key, value, _ := strings.Cut(parameter, "=")
		err = errors.Join(err, m.Put(folder+"/parameters/"+key, value+"\n", 0o444))
	}
	return "", err
}

// installCommand is what modprobe must run in place of loading the module, or "".
func (m *Machine) installCommand(module string) string {
	entries, _ := m.ReadDir("/etc/modprobe.d") // without the folder there are no settings
	for _, entry := range entries {
		for line := range strings.Lines(m.fileText("/etc/modprobe.d/" + entry.Name())) {
			if words := strings.Fields(line); filepath.Ext(entry.Name()) == ".conf" && len(words) > 2 && words[0] == "install" && underscored(words[1]) == module {
				return strings.Join(words[2:], " ")
			}
		}
	}
	return ""
}

// shutdown notes the reboot where systemd does. The machine goes on running.
func (m *Machine) shutdown(c invocation) (string, error) {
	minutes, err := strconv.Atoi(c.operands[0])
	if err != nil || c.operands[0][0] != '+' || !c.has("-r") {
		return "", notModelled("anything but -r +MINUTES MESSAGE")
	}
	due := m.Now().Add(time.Duration(minutes) * time.Minute)
	return "", m.Put("/run/systemd/shutdown/scheduled", fmt.Sprintf("USEC=%d\nMODE=reboot\nWALL_MESSAGE=%s\n", due.UnixMicro(), c.operands[1]), 0o644)
}

// WithTimeZones adds UTC and the named zones to /usr/share/zoneinfo, and makes UTC the machine's zone
// if it has none. Only the names differ: each file holds the rules of UTC.
func (m *Machine) WithTimeZones(names ...string) {
	for _, name := range slices.Concat(names, []string{"UTC", "Etc/UTC"}) {
		m.putDefaults(map[string]string{"/usr/share/zoneinfo/" + name: utcRules})
	}
	_ = m.Symlink("/usr/share/zoneinfo/Etc/UTC", "/etc/localtime") // this fails if it has a zone
}

// utcRules is as in tzfile(5): a header that counts one kind of local time and four bytes of names, and then those.
var utcRules = "TZif" + strings.Repeat("\x00", 32) + "\x00\x00\x00\x01\x00\x00\x00\x04" + "\x00\x00\x00\x00\x00\x00" + "UTC\x00"
