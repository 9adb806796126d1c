package facts

import (
	"cmp"
	"strings"
)

// extra is node.facts: what Ohai's fixed names have no place for.
func (p *probe) extra() any {
	u := p.uname()
	debian, goName := architecture(u.machine)
	_, domain, _ := strings.Cut(p.qualify(u.node), ".")
	release := p.osRelease()
	facts := known(map[string]string{
		"machine_id":  cmp.Or(p.peek("/etc/machine-id"), p.peek("/var/lib/dbus/machine-id")),
		"boot_id":     p.peek("/proc/sys/kernel/random/boot_id"),
		"machinename": u.node,
		"domain":      domain,
		"timezone":    p.timezone(),
	})
	facts["arch"] = map[string]any{"kernel": u.machine, "debian": debian, "go": goName}
	facts["os_release"] = lowerKeys(release)
	memory := pairs(p.read("/proc/meminfo"), ":")
	for name, key := range map[string]string{"memory_bytes": "MemTotal", "swap_bytes": "SwapTotal"} {
		if size, ok := kilobytes(memory[key]); ok {
			facts[name] = size * 1024
		}
	}
	return facts
}

func lowerKeys(texts map[string]string) map[string]any {
	fields := make(map[string]any, len(texts))
	for key, text := range texts {
		if !strings.HasPrefix(key, "#") {
			fields[strings.ToLower(key)] = text
		}
	}
	return fields
}

func architecture(machine string) (debian, goName string) {
	switch machine {
	case "x86_64":
		return "amd64", "amd64"
	case "aarch64":
		return "arm64", "arm64"
	case "i386", "i486", "i586", "i686":
		return "i386", "386"
	case "armv6l", "armv7l", "armv8l":
		return "armhf", "arm"
	case "armv5tel", "armv5tejl":
		return "armel", "arm"
	case "ppc64le":
		return "ppc64el", "ppc64le"
	case "loongarch64":
		return "loong64", "loong64"
	}
	return machine, machine
}

func (p *probe) timezone() string {
	target, _ := p.system.Readlink("/etc/localtime")
	if _, zone, ok := strings.Cut(target, "zoneinfo/"); ok {
		return zone
	}
	return p.peek("/etc/timezone")
}
