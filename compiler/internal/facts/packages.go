package facts

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"agentd/converger/command"
	"agentd/converger/resource"
)

const dpkgStatus = "/var/lib/dpkg/status"

// packages lists what is installed. A Debian host that has the rpm program is still asked through dpkg.
func (p *probe) packages() any {
	if p.usesRPM() {
		return p.rpmPackages()
	}
	if status := p.read(dpkgStatus); status != "" {
		return p.debianPackages(status)
	}
	return map[string]any{}
}

func (p *probe) usesRPM() bool {
	return slices.Contains([]any{"rhel", "fedora", "suse", "amazon"}, p.platformFamily())
}

// packageStamp changes whenever the package database does. It is "" if the database is in no usual place.
func (p *probe) packageStamp() (stamp string) {
	files := []string{dpkgStatus}
	if p.usesRPM() {
		files = nil
		for _, folder := range []string{"/var/lib/rpm/", "/usr/lib/sysimage/rpm/"} {
			files = append(files, folder+"rpmdb.sqlite", folder+"rpmdb.sqlite-wal", folder+"Packages", folder+"Packages.db")
		}
	}
	for _, file := range files {
		// A query may touch SQLite's empty log.
		if info, err := p.system.Stat(file); err == nil && info.Size() > 0 {
			stamp += fmt.Sprintln(file, info.Size(), info.ModTime().UnixNano())
		}
	}
	return stamp
}

// debianPackages leaves out what has been removed. Of a package in two architectures it gives the host's own.
func (p *probe) debianPackages(status string) any {
	native, _ := architecture(p.uname().machine)
	packages := map[string]any{}
	for stanza := range strings.SplitSeq(status, "\n\n") {
		var name, state, version, arch string
		for line := range strings.Lines(stanza) {
			switch key, rest, _ := strings.Cut(line, ":"); key {
			case "Package":
				name = strings.TrimSpace(rest)
			case "Status":
				state = strings.TrimSpace(rest[strings.LastIndexByte(rest, ' ')+1:])
			case "Version":
				version = strings.TrimSpace(rest)
			case "Architecture":
				arch = strings.TrimSpace(rest)
			}
		}
		if name != "" && state != "not-installed" && state != "config-files" && (packages[name] == nil || arch == native) {
			packages[name] = map[string]any{"version": version, "arch": arch, "status": state}
		}
	}
	return packages
}

// rpmPackages gives, of a package that is installed more than once, the latest install and all under versions.
func (p *probe) rpmPackages() any {
	const format = `%{NAME}\t%{INSTALLTIME}\t%{EPOCHNUM}\t%{VERSION}\t%{RELEASE}\t%{ARCH}\n`
	rpm, found := p.system.FindProgram("rpm", p.system.ToolPath())
	if !found {
		return map[string]any{}
	}
	query := command.Command{Args: []string{rpm, "-qa", "--qf", format}, Timeout: time.Minute, Whole: true}
	result, err := p.system.Run(context.Background(), resource.Process{Command: query})
	if err == nil && result.Status != 0 {
		err = fmt.Errorf("rpm -qa exited with status %d: %s", result.Status, strings.TrimSpace(result.Stderr))
	}
	p.fail(err)
	installs := map[string][]any{}
	for _, line := range slices.Sorted(strings.Lines(result.Stdout)) {
		if f := strings.Fields(line); len(f) == 6 {
			installs[f[0]] = append(installs[f[0]], map[string]any{"installdate": f[1], "epoch": f[2], "version": f[3], "release": f[4], "arch": f[5]})
		}
	}
	packages := make(map[string]any, len(installs))
	for name, all := range installs {
		latest := maps.Clone(all[len(all)-1].(map[string]any))
		if len(all) > 1 {
			latest["versions"] = all
		}
		packages[name] = latest
	}
	return packages
}
