package packages

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"agentd/converger/command"
	"agentd/converger/internal/host"
)

// dnf installs from RPM repositories and files. A name may end in ".arch".
type dnf struct{ Call }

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

// installed lists all packages of the host, the newest versions first.
func (d dnf) installed() ([]rpm, error) {
	return remember(d.Host, "rpm", func() ([]rpm, error) {
		c := host.Tool("rpm", "--query", "--all", "--nodigest", "--nosignature", "--queryformat", rpmFormat)
		result, err := d.Host.Ask(d, c)
		// rpm exits with 0 when it cannot open its database.
		if err == nil && strings.Contains(result.Stderr, "error:") {
			err = fmt.Errorf("cannot read the rpm database: %s", strings.TrimSpace(result.Stderr))
		}
		return parseRPMs(result.Stdout), cmp.Or(err, host.Succeeded(c, result))
	})
}

func (d dnf) State(name string) (State, error) {
	all, err := d.installed()
	state := State{Name: name, Versions: versionsOf(all, name)}
	if state.Versions != nil {
		state.Status = Installed
	}
	return state, err
}

// Satisfies lets the epoch and the release be left out, and * stand for anything.
func (dnf) Satisfies(version, requested string) bool {
	epoch, number, release := splitEVR(version)
	wantEpoch, wantNumber, wantRelease := splitEVR(requested)
	matches := func(pattern, text string) bool {
		ok, _ := path.Match(cmp.Or(pattern, "*"), text)
		return ok
	}
	return matches(wantEpoch, cmp.Or(epoch, "0")) && matches(wantNumber, number) && matches(wantRelease, release)
}

func (dnf) Older(a, b string) (bool, error) { return compareRPM(a, b) < 0, nil }

func (d dnf) Describe(file string) (Package, error) {
	text, err := d.Host.Query(d, host.Tool("rpm", "--query", "--package", "--nomanifest", "--queryformat", rpmFormat, "--", file))
	list := parseRPMs(text)
	if err != nil || len(list) != 1 {
		return Package{}, cmp.Or(err, fmt.Errorf("%s is not an RPM package; check source", file))
	}
	return Package{list[0].name, list[0].version}, nil
}

// repositoryOptions returns those of the user's options that choose among repositories and their packages.
// dnf 5 refuses the others, such as --allowerasing, outside the commands that they are for.
func (d dnf) repositoryOptions() (options []string) {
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
func (d dnf) available(args ...string) ([]rpm, error) {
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

func (d dnf) spec(p Package) string {
	name, arch := splitArch(p.Name)
	if p.Version == "" || p.Version == "*" {
		return p.Name
	}
	return name + "-" + p.Version + arch
}

// whenUnlocked repeats a command that fails because another process has the lock. dnf 5 does not wait
// for the transaction's lock, and dnf 4 waits for none if exit_on_lock is set.
func (d dnf) whenUnlocked(run func(context.Context, command.Command) (command.Result, error), c command.Command) (command.Result, error) {
	for deadline := d.Host.System.Now().Add(d.timeout()); ; {
		result, err := run(d, d.Host.AsTool(c))
		locked := strings.Contains(result.Output(), "Failed to obtain rpm transaction lock") || strings.Contains(result.Output(), " already locked by ")
		if err != nil || result.Status == 0 || !locked {
			return result, err
		}
		d.Progress("waiting for another process to release dnf's lock")
		if inTime, err := d.pause(time.Second, deadline); !inTime {
			reason := fmt.Sprintf("another process still holds dnf's lock after %s; let it finish, or raise timeout", d.timeout())
			return result, cmp.Or[error](err, &command.Error{Reason: reason, Output: result.Output()})
		}
	}
}

// do puts the options after the verb, where dnf 5 wants those that belong to it.
func (d dnf) do(verb string, options, words []string) error {
	c := d.tool([]string{"dnf", "-y", verb}, options, words)
	result, err := d.whenUnlocked(d.Host.Run, c)
	return cmp.Or(err, host.Succeeded(c, result))
}

// Install relies on dnf install, which, given a version, also upgrades and downgrades.
func (d dnf) Install(list []Package) error {
	return d.do("install", d.Options, arguments(list, func(p Package) string { return cmp.Or(d.Files[p.Name], d.spec(p)) }))
}

func (d dnf) Remove(list []Package, _ bool) error {
	return d.do("remove", d.Options, arguments(list, d.spec))
}

// parseVersionLocks returns the names that are locked. An entry that only excludes a version is no lock.
func parseVersionLocks(listing string) (names []string) {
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

// Held finds no locks on a host without the versionlock plugin.
func (d dnf) Held(name string) (bool, error) {
	locks, err := remember(d.Host, "dnf", func() ([]string, error) {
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

func (d dnf) Hold(names []string, hold bool) error {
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
