package ansible

import (
	"cmp"
	"errors"
	"io/fs"
	"strconv"
	"strings"

	"agentd/compiler/internal/world"
	"agentd/converger/diag"
)

// gatherers make Ansible's facts. One returns nil or "" where the value is not known.
var gatherers = map[string]func(*reader) any{
	"hostname": func(r *reader) any { return firstPart(r.text("hostname")) },
	"fqdn":     func(r *reader) any { return r.get("fqdn") },
	"domain": func(r *reader) any {
		_, domain, _ := strings.Cut(r.text("fqdn"), ".")
		return domain
	},
	"system":         func(r *reader) any { return r.get("kernel", "name") },
	"kernel":         func(r *reader) any { return r.get("kernel", "release") },
	"kernel_version": func(r *reader) any { return r.get("kernel", "version") },
	"machine":        func(r *reader) any { return r.get("kernel", "machine") },
	"architecture": func(r *reader) any {
		machine := r.text("kernel", "machine")
		return cmp.Or(map[string]string{"i486": "i386", "i586": "i386", "i686": "i386"}[machine], machine)
	},
	"userspace_bits": func(r *reader) any {
		return map[string]string{"amd64": "64", "arm64": "64", "i386": "32", "armhf": "32"}[r.text("facts", "arch", "debian")]
	},

	"distribution":               func(r *reader) any { return distributions[r.text("platform")].name },
	"os_family":                  func(r *reader) any { return distributions[r.text("platform")].family },
	"distribution_major_version": func(r *reader) any { return firstPart(r.release()) },
	"distribution_version":       (*reader).version,
	"distribution_release":       (*reader).codename,
	"lsb":                        (*reader).lsb,
	"pkg_mgr":                    (*reader).packageManager,
	"service_mgr":                func(r *reader) any { return map[string]string{"systemd": "systemd"}[r.text("init_package")] },
	"local":                      (*reader).local,

	"processor_vcpus":            func(r *reader) any { return r.get("cpu", "total") },
	"processor_count":            func(r *reader) any { return r.topology("real", "") },
	"processor_cores":            func(r *reader) any { return r.topology("cores", "real") },
	"processor_threads_per_core": func(r *reader) any { return r.topology("total", "cores") },
	"memtotal_mb":                func(r *reader) any { return r.megabytes("memory", "total") },
	"memfree_mb":                 func(r *reader) any { return r.megabytes("memory", "free") },
	"swaptotal_mb":               func(r *reader) any { return r.megabytes("memory", "swap", "total") },
	"swapfree_mb":                func(r *reader) any { return r.megabytes("memory", "swap", "free") },
	"virtualization_role":        func(r *reader) any { return cmp.Or(r.text("virtualization", "role"), "NA") },
	"virtualization_type": func(r *reader) any {
		return map[string]string{
			"": "NA", "kvm": "kvm", "xen": "xen", "docker": "docker", "podman": "podman", "lxc": "lxc", "vmware": "VMware", "vbox": "virtualbox",
		}[r.text("virtualization", "system")]
	},

	"interfaces":         (*reader).interfaces,
	"default_ipv4":       (*reader).defaultIPv4,
	"default_ipv6":       (*reader).defaultIPv6,
	"all_ipv4_addresses": func(r *reader) any { return r.allAddresses("inet") },
	"all_ipv6_addresses": func(r *reader) any { return r.allAddresses("inet6") },
}

var distributions = map[string]struct{ name, family string }{
	"debian": {"Debian", "Debian"}, "ubuntu": {"Ubuntu", "Debian"},
	"redhat": {"RedHat", "RedHat"}, "centos": {"CentOS", "RedHat"}, "rocky": {"Rocky", "RedHat"}, "almalinux": {"AlmaLinux", "RedHat"},
	"oracle": {"OracleLinux", "RedHat"}, "fedora": {"Fedora", "RedHat"}, "amazon": {"Amazon", "RedHat"},
	"suse": {"SLES", "Suse"}, "opensuseleap": {"openSUSE Leap", "Suse"}, "alpine": {"Alpine", "Alpine"}, "arch": {"Archlinux", "Archlinux"},
}

func firstPart(text string) string {
	first, _, _ := strings.Cut(text, ".")
	return first
}

// release is the platform's version, if it has numbered releases.
func (r *reader) release() string {
	platform, version := r.text("platform"), r.text("platform_version")
	if _, err := strconv.Atoi(firstPart(version)); err != nil || platform == "arch" || distributions[platform].name == "" {
		return ""
	}
	return version
}

func (r *reader) look(function, path string, do func(world.Machine) (any, error)) any {
	v, err := r.World.Look(world.CallText(function, path), diag.Pos{}, do)
	r.err = cmp.Or(r.err, err)
	return v
}

func (r *reader) version() any {
	switch version := r.release(); r.text("platform") {
	case "centos":
		return nil
	case "debian":
		// Ansible adds the point release, which os-release lacks.
		const path = "/etc/debian_version"
		text, _ := r.look("read_file", path, func(m world.Machine) (any, error) {
			data, err := m.System.ReadFile(path)
			return string(data), err
		}).(string)
		if text = strings.TrimSpace(text); firstPart(text) != firstPart(version) {
			return nil
		}
		return text
	default:
		return version
	}
}

func (r *reader) codename() any {
	if distributions[r.text("platform")].family != "Debian" {
		return nil
	}
	return r.get("lsb", "codename")
}

func (r *reader) lsb() any {
	if r.codename() == nil {
		return nil
	}
	return partial{"lsb", map[string]any{
		"id": r.get("lsb", "id"), "description": r.get("lsb", "description"), "codename": r.codename(),
		"release": r.get("lsb", "release"), "major_release": firstPart(r.text("lsb", "release")),
	}}
}

func (r *reader) packageManager() any {
	platform := r.text("platform")
	if family := distributions[platform].family; family != "RedHat" {
		return map[string]string{"Debian": "apt", "Suse": "zypper", "Alpine": "apk", "Archlinux": "pacman"}[family]
	}
	if major, _ := strconv.Atoi(firstPart(r.release())); major < 8 {
		return "yum"
	}
	return "dnf"
}

// local is empty on a host without Ansible's local facts.
func (r *reader) local() any {
	const path = "/etc/ansible/facts.d"
	exists, _ := r.look("exists", path, func(m world.Machine) (any, error) {
		_, err := m.System.Stat(path)
		return !errors.Is(err, fs.ErrNotExist), nil
	}).(bool)
	if exists {
		return nil
	}
	return map[string]any{}
}

// topology divides one count of processors by another. Ansible knows sockets and cores only on x86.
func (r *reader) topology(count, per string) any {
	n, _ := r.get("cpu", count).(int64)
	divisor := int64(1)
	if per != "" {
		divisor, _ = r.get("cpu", per).(int64)
	}
	if n == 0 || divisor == 0 || r.text("kernel", "machine") != "x86_64" {
		return nil
	}
	return n / divisor
}

func (r *reader) megabytes(path ...string) any {
	size, err := strconv.ParseInt(strings.TrimSuffix(r.text(path...), "kB"), 10, 64)
	if err != nil {
		return nil
	}
	return size / 1024
}
