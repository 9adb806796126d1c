package facts

import (
	"cmp"
	"runtime"
	"strings"
)

// variables reads a file of shell assignments, such as os-release.
func variables(text string) map[string]string {
	fields := pairs(text, "=")
	for key, text := range fields {
		if len(text) >= 2 && text[0] == text[len(text)-1] && (text[0] == '"' || text[0] == '\'') {
			fields[key] = text[1 : len(text)-1]
			if text[0] == '"' && strings.Contains(text, `\`) {
				fields[key] = strings.NewReplacer(`\"`, `"`, `\\`, `\`, `\$`, `$`, "\\`", "`").Replace(fields[key])
			}
		}
	}
	return fields
}

func (p *probe) osRelease() map[string]string {
	text := p.read("/etc/os-release")
	if text == "" {
		text = p.read("/usr/lib/os-release")
	}
	return variables(text)
}

func (p *probe) os() any { return runtime.GOOS }

func (p *probe) platform() any { return platformName(p.osRelease()) }

// platformName gives Ohai's name for a distribution. "linux" is os-release's own default.
func platformName(release map[string]string) string {
	id := strings.ToLower(cmp.Or(release["ID"], runtime.GOOS))
	switch id {
	case "rhel":
		return "redhat"
	case "ol":
		return "oracle"
	case "amzn":
		return "amazon"
	case "alinux":
		return "alibabalinux"
	case "sles", "sles_sap":
		return "suse"
	case "opensuse-leap":
		return "opensuseleap"
	case "archarm":
		return "arch"
	case "cumulus-linux":
		return "cumulus"
	case "xenenterprise":
		return "xenserver"
	}
	return id
}

// platformFamily falls back on the distributions that this one says it is like, then on its own name.
func (p *probe) platformFamily() any {
	release := p.osRelease()
	platform := platformName(release)
	for _, name := range append([]string{platform}, strings.Fields(release["ID_LIKE"])...) {
		switch name {
		case "debian", "ubuntu", "linuxmint", "raspbian", "cumulus", "kali", "pop":
			return "debian"
		case "rhel", "redhat", "centos", "oracle", "almalinux", "rocky", "scientific", "cloudlinux", "alibabalinux", "xenserver", "virtuozzo":
			return "rhel"
		case "suse", "sled", "opensuse", "opensuseleap", "opensuse-tumbleweed":
			return "suse"
		case "arch", "manjaro":
			return "arch"
		case "mageia":
			return "mandriva"
		case "amazon", "fedora", "gentoo", "alpine":
			return name
		}
	}
	return platform
}

func (p *probe) basePlatform() any { return basePlatform(p.platform(), p.platformFamily()) }

// basePlatform is itamae's platform, which does not tell Red Hat's rebuilds apart.
func basePlatform(platform, family any) any {
	switch {
	case family == "rhel":
		return "redhat"
	case platform == "opensuseleap", platform == "opensuse-tumbleweed":
		return "opensuse"
	}
	return platform
}

func (p *probe) platformVersion() any {
	release := p.osRelease()
	version := release["VERSION_ID"]
	switch {
	case release["ID"] == "centos":
		// Its os-release has the major version only.
		_, rest, _ := strings.Cut(p.read("/etc/redhat-release"), "release ")
		full, _, _ := strings.Cut(rest, " ")
		version = cmp.Or(full, version)
	case release["ID"] == "debian" && version == "":
		version = p.read("/etc/debian_version")
	}
	if version == "" {
		// A rolling release goes by its kernel.
		version = p.uname().release
	}
	return version
}

// lsb falls back on os-release, as lsb_release does.
func (p *probe) lsb() any {
	lsb, release := variables(p.read("/etc/lsb-release")), p.osRelease()
	id := release["ID"]
	if name := release["NAME"]; strings.EqualFold(id, name) {
		id = name
	} else if id != "" {
		id = strings.ToUpper(id[:1]) + id[1:]
	}
	return known(map[string]string{
		"id":          cmp.Or(lsb["DISTRIB_ID"], id),
		"release":     cmp.Or(lsb["DISTRIB_RELEASE"], release["VERSION_ID"]),
		"codename":    cmp.Or(lsb["DISTRIB_CODENAME"], release["VERSION_CODENAME"]),
		"description": cmp.Or(lsb["DISTRIB_DESCRIPTION"], release["PRETTY_NAME"]),
	})
}

// initPackage names process 1. Where /proc hides it, systemd's folder still tells.
func (p *probe) initPackage() any {
	if p.exists("/run/systemd/system") {
		return "systemd"
	}
	return orNil(p.peek("/proc/1/comm"))
}
