package ansible

import (
	"cmp"
	"strconv"
	"strings"
)

// gatherers make Ansible's facts. One returns nil or "" where the value is not known.
var gatherers = map[string]func(*reader) any{
	"hostname": func(r *reader) any { return firstPart(r.text("hostname")) },
	"fqdn":     func(r *reader) any { return r.fqdn() },
	"domain": func(r *reader) any {
		fqdn := r.fqdn()
		if fqdn == "" {
			return nil
		}
		_, domain, _ := strings.Cut(fqdn, ".")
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

	"processor_vcpus":            (*reader).vcpus,
	"processor_count":            func(r *reader) any { return r.topology("real", "") },
	"processor_cores":            func(r *reader) any { return r.topology("cores", "real") },
	"processor_threads_per_core": func(r *reader) any { return r.topology("total", "cores") },
	"memtotal_mb":                func(r *reader) any { return r.megabytes("memory", "total") },
	"memfree_mb":                 func(r *reader) any { return r.megabytes("memory", "free") },
	"swaptotal_mb":               func(r *reader) any { return r.megabytes("memory", "swap", "total") },
	"swapfree_mb":                func(r *reader) any { return r.megabytes("memory", "swap", "free") },
	"virtualization_role":        func(r *reader) any { _, role := r.virtualization(); return role },
	"virtualization_type":        func(r *reader) any { kind, _ := r.virtualization(); return kind },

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

const pythonDistro = "/usr/lib/python3/dist-packages/distro"

func (r *reader) version() any {
	switch version := r.release(); r.text("platform") {
	case "centos":
		return nil
	case "debian":
		// Ansible adds the point release only with python3-distro 1.8, which came with Debian 12. Its own copy is older.
		if major, _ := strconv.Atoi(firstPart(version)); major < 12 || !r.exists(pythonDistro) {
			return version
		}
		text := r.file("/etc/debian_version")
		if firstPart(text) != firstPart(version) {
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
	// Unlike node.lsb, Ansible does not fall back on os-release.
	if !r.exists("/usr/bin/lsb_release") && !r.exists("/etc/lsb-release") {
		return map[string]any{}
	}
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
	if r.exists("/run/ostree-booted") {
		return "atomic_container"
	}
	if major, _ := strconv.Atoi(firstPart(r.release())); major < 8 {
		return "yum"
	}
	return "dnf"
}

// local is empty on a host without Ansible's local facts.
func (r *reader) local() any {
	if r.exists("/etc/ansible/facts.d") {
		return nil
	}
	return map[string]any{}
}

// vcpus is a product of whole numbers in Ansible, which falls short where only some cores have two threads.
func (r *reader) vcpus() any {
	total, _ := r.get("cpu", "total").(int64)
	if cores, _ := r.get("cpu", "cores").(int64); cores > 0 && total%cores != 0 {
		return nil
	}
	return r.get("cpu", "total")
}

// topology divides one count of processors by another. Ansible knows sockets and cores only on x86,
// and counts them differently under Xen.
func (r *reader) topology(count, per string) any {
	n, _ := r.get("cpu", count).(int64)
	divisor := int64(1)
	if per != "" {
		divisor, _ = r.get("cpu", per).(int64)
	}
	if n == 0 || divisor == 0 || n%divisor != 0 || r.text("virtualization", "system") == "xen" || r.text("kernel", "machine") != "x86_64" {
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
