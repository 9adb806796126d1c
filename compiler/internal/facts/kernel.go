package facts

import (
	"slices"
	"strings"
)

type uname struct{ name, node, release, version, machine string }

func (p *probe) uname() uname {
	u, err := p.system.Uname()
	p.fail(err)
	return uname{u.Name, u.Hostname, u.Release, u.Version, u.Machine}
}

func (p *probe) kernel() any {
	u := p.uname()
	modules := map[string]any{}
	for line := range strings.Lines(p.peek("/proc/modules")) {
		if fields := strings.Fields(line); len(fields) >= 3 {
			modules[fields[0]] = map[string]any{"size": fields[1], "refcount": fields[2]}
		}
	}
	system := u.name
	if system == "Linux" {
		system = "GNU/Linux"
	}
	return map[string]any{
		"name": u.name, "release": u.release, "version": u.version, "machine": u.machine, "processor": u.machine,
		"os": system, "modules": modules,
	}
}

func (p *probe) hostname() any {
	short, _, _ := strings.Cut(p.uname().node, ".")
	return short
}

// staticHostname is the name that the host takes at boot.
func (p *probe) staticHostname() any {
	for line := range strings.Lines(p.read("/etc/hostname")) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			return line
		}
	}
	return nil
}

func (p *probe) fqdn() any { return p.qualify(p.uname().node) }

// qualify returns a host name with its domain, from /etc/hosts, or unchanged if that gives none.
func (p *probe) qualify(host string) string {
	if strings.Contains(host, ".") {
		return host
	}
	for line := range strings.Lines(p.read("/etc/hosts")) {
		line, _, _ = strings.Cut(line, "#")
		fields := strings.Fields(line)
		if len(fields) < 2 || !slices.ContainsFunc(fields[1:], func(name string) bool { return strings.EqualFold(name, host) }) {
			continue
		}
		names := fields[1:]
		own := slices.IndexFunc(names, func(name string) bool {
			short, domain, _ := strings.Cut(name, ".")
			return domain != "" && strings.EqualFold(short, host)
		})
		if canonical := names[0]; strings.Contains(canonical, ".") && !strings.HasPrefix(canonical, "localhost") {
			return canonical
		} else if own >= 0 {
			return names[own]
		}
	}
	return host
}
