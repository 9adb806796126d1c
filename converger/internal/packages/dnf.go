package packages

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"agentd/converger/command"
	"agentd/converger/internal/host"
)

// Dnf installs from RPM repositories and files. A name may end in ".arch".
type Dnf struct {
	Call
	// Files has the .rpm of each package name, if they do not come from repositories.
	Files map[string]string
	// Upgrade has Candidates look for newer versions of what is installed.
	Upgrade bool
}

type rpm struct{ name, arch, version string }

func (r rpm) is(name string) bool { return name == r.name || name == r.name+"."+r.arch }

const rpmFormat = `%{name} %{arch} %{epochnum}:%{version}-%{release}\n`

func parseRPMs(text string) (list []rpm) {
	for line := range strings.Lines(text) {
		// dnf's plugins write their notices to stdout too.
		if f := strings.Fields(line); len(f) == 3 && isNumber(f[2]) && strings.Contains(f[2], ":") {
			list = append(list, rpm{f[0], f[1], strings.TrimPrefix(f[2], "0:")})
		}
	}
	slices.SortStableFunc(list, func(a, b rpm) int { return compareRPM(b.version, a.version) })
	return list
}

// installed has the newest first.
func (d Dnf) installed() ([]rpm, error) {
	return host.Kept[answer[[]rpm]](d.Host).get(d.Host, func() ([]rpm, error) {
		c := host.Tool("rpm", "--query", "--all", "--nodigest", "--nosignature", "--queryformat", rpmFormat)
		result, err := d.Host.Ask(d, c)
		// rpm exits with 0 when it cannot open its database.
		if err == nil && strings.Contains(result.Stderr, "error:") {
			err = fmt.Errorf("cannot read the rpm database: %s", strings.TrimSpace(result.Stderr))
		}
		return parseRPMs(result.Stdout), cmp.Or(err, host.Succeeded(c, result))
	})
}

// State implements Manager.
func (d Dnf) State(name string) (State, error) {
	all, err := d.installed()
	state := State{Name: name}
	for _, r := range all {
		if r.is(name) && !slices.Contains(state.Versions, r.version) {
			state.Status, state.Versions = Installed, append(state.Versions, r.version)
		}
	}
	return state, err
}

// Satisfies implements Manager. The epoch and the release may be left out, and * stands for anything.
func (Dnf) Satisfies(version, requested string) bool {
	epoch, number, release := splitEVR(version)
	wantEpoch, wantNumber, wantRelease := splitEVR(requested)
	matches := func(pattern, text string) bool {
		ok, _ := path.Match(cmp.Or(pattern, "*"), text)
		return ok
	}
	return matches(wantEpoch, cmp.Or(epoch, "0")) && matches(wantNumber, number) && matches(wantRelease, release)
}

// Older implements Manager.
func (Dnf) Older(a, b string) (bool, error) { return compareRPM(a, b) < 0, nil }

// Describe implements FileManager.
func (d Dnf) Describe(file string) (Package, error) {
	if _, err := os.Stat(file); err != nil {
		return Package{}, err
	}
	text, err := d.Host.Query(d, host.Tool("rpm", "--query", "--package", "--nomanifest", "--queryformat", rpmFormat, "--", file))
	list := parseRPMs(text)
	if err != nil || len(list) != 1 {
		return Package{}, cmp.Or(err, fmt.Errorf("%s is not an RPM package; check source", file))
	}
	return Package{list[0].name, list[0].version}, nil
}

// repositoryOptions returns those of the user's options that choose among repositories and their packages.
// dnf 5 refuses the others, such as --allowerasing, outside the commands that they are for.
func (d Dnf) repositoryOptions() (options []string) {
	withValue := []string{
		"--enablerepo", "--enable-repo", "--disablerepo", "--disable-repo", "--repo", "--repoid", "--repofrompath",
		"--releasever", "--releasever-major", "--releasever-minor", "--setopt", "--setvar", "--config", "-c", "--forcearch",
		"--disableexcludes", "--exclude", "-x", "--enableplugin", "--enable-plugin", "--disableplugin", "--disable-plugin",
	}
	alone := []string{"--refresh", "--cacheonly", "-C", "--nogpgcheck", "--no-gpgchecks", "--noplugins", "--no-plugins"}
	for i, option := range d.Options {
		switch flag, _, joined := strings.Cut(option, "="); {
		case slices.Contains(withValue, flag) && !joined:
			options = append(options, d.Options[i:min(i+2, len(d.Options))]...)
		case slices.Contains(withValue, flag) || slices.Contains(alone, flag):
			options = append(options, option)
		}
	}
	return options
}

// available lists what the repositories have, whether or not dnf would choose it.
func (d Dnf) available(args ...string) ([]rpm, error) {
	format := "%{name} %{arch} %{epoch}:%{version}-%{release}\n"
	c := d.tool([]string{"dnf", "-q", "-y"}, d.repositoryOptions(), []string{"repoquery", "--queryformat", format}, args)
	result, err := d.whenUnlocked(d.Host.Ask, c)
	list := slices.DeleteFunc(parseRPMs(result.Stdout), func(r rpm) bool { return r.arch == "src" })
	return list, cmp.Or(err, host.Succeeded(c, result))
}

var rpmArchitectures = []string{"noarch", "x86_64", "i686", "i386", "aarch64", "armv7hl", "ppc64le", "s390x", "riscv64"}

func splitArch(name string) (bare, dotArch string) {
	if ext := path.Ext(name); ext != "" && slices.Contains(rpmArchitectures, ext[1:]) {
		return strings.TrimSuffix(name, ext), ext
	}
	return name, ""
}

func (d Dnf) spec(p Package) string {
	name, arch := splitArch(p.Name)
	if p.Version == "" || p.Version == "*" {
		return p.Name
	}
	return name + "-" + p.Version + arch
}

// whenUnlocked repeats a command that fails because another process has the lock. dnf 5 does not wait
// for the transaction's lock, and dnf 4 waits for none if exit_on_lock is set.
func (d Dnf) whenUnlocked(run func(context.Context, command.Command) (command.Result, error), c command.Command) (command.Result, error) {
	for giveUp := time.After(d.timeout()); ; {
		result, err := run(d, d.Host.AsTool(c))
		locked := strings.Contains(result.Output(), "Failed to obtain rpm transaction lock") || strings.Contains(result.Output(), " already locked by ")
		if err != nil || result.Status == 0 || !locked {
			return result, err
		}
		d.Progress("waiting for another process to release dnf's lock")
		select {
		case <-d.Done():
			return result, context.Cause(d)
		case <-giveUp:
			return result, &command.Error{Reason: fmt.Sprintf("another process still holds dnf's lock after %s; let it finish, or raise timeout", d.timeout()), Output: result.Output()}
		case <-time.After(time.Second):
		}
	}
}

// do puts the options after the verb, where dnf 5 wants those that belong to it.
func (d Dnf) do(verb string, options, words []string) error {
	c := d.tool([]string{"dnf", "-y", verb}, options, words)
	result, err := d.whenUnlocked(d.Host.Run, c)
	return cmp.Or(err, host.Succeeded(c, result))
}

// Install implements Manager. Given a version, dnf install also upgrades and downgrades.
func (d Dnf) Install(list []Package) error {
	return d.do("install", d.Options, spell(list, func(p Package) string { return cmp.Or(d.Files[p.Name], d.spec(p)) }))
}

// Remove implements Manager.
func (d Dnf) Remove(list []Package, _ bool) error {
	return d.do("remove", d.Options, spell(list, d.spec))
}

type versionLocks []string

// parseVersionLocks returns the names that are locked. An entry that only excludes a version is no lock.
func parseVersionLocks(listing string) (names versionLocks) {
	// dnf 5 gives the name on one line, and then a condition on each, such as "evr = 1-1".
	labelled := ""
	for line := range strings.Lines(listing) {
		line = strings.TrimSpace(line)
		if name, found := strings.CutPrefix(line, "Package name: "); found {
			labelled = name
		} else if strings.HasPrefix(line, "evr = ") {
			names = append(names, labelled)
		} else if parts := strings.Split(line, "-"); len(parts) > 2 && line[0] != '!' && !strings.Contains(line, " ") {
			// dnf 4 prints name-epoch:version-release.arch.
			names = append(names, strings.Join(parts[:len(parts)-2], "-"))
		}
	}
	return names
}

// Held implements Manager. Without the versionlock plugin nothing is.
func (d Dnf) Held(name string) (bool, error) {
	locks, err := host.Kept[answer[versionLocks]](d.Host).get(d.Host, func() (versionLocks, error) {
		c := d.tool([]string{"dnf", "-q", "--disablerepo=*", "versionlock", "list"})
		result, err := d.whenUnlocked(d.Host.Ask, c)
		if err != nil || strings.Contains(result.Output(), "No such command") {
			return nil, err
		}
		return parseVersionLocks(result.Stdout), host.Succeeded(c, result)
	})
	name, _ = splitArch(name)
	return slices.Contains(locks, name), err
}

// Hold implements Manager.
func (d Dnf) Hold(names []string, hold bool) error {
	words := []string{"delete"}
	if hold {
		words[0] = "add"
	}
	for _, name := range names {
		name, _ = splitArch(name)
		words = append(words, name)
	}
	return d.do("versionlock", d.repositoryOptions(), words)
}
