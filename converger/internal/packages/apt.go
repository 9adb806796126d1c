package packages

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"agentd/converger/command"
	"agentd/converger/internal/host"
)

// apt installs from Debian repositories.
type apt struct{ dpkg }

// aptOptions stops apt from taking an unknown name for a regular expression, and from trusting its
// cache of dpkg's status, which misses a change that keeps the file's size and second.
var aptOptions = []string{"-o", "APT::Cmd::Pattern-Only=true", "-o", "Dir::Cache::pkgcache="}

func (a apt) common() []string {
	if a.Release == "" {
		return aptOptions
	}
	return slices.Concat(aptOptions, []string{"-o", "APT::Default-Release=" + a.Release})
}

// cache asks apt-cache, with those of the user's options that bear on the candidate.
func (a apt) cache(verb string, names ...string) (string, error) {
	var options []string
	for i, option := range a.Options {
		for _, flag := range []string{"-t", "--target-release", "--default-release", "-o", "--option", "-c", "--config-file"} {
			if option == flag {
				options = append(options, a.Options[i:min(i+2, len(a.Options))]...)
			} else if strings.HasPrefix(option, flag) {
				options = append(options, option)
			}
		}
	}
	return a.Host.Query(a, a.tool([]string{"apt-cache"}, a.common(), options, []string{verb, "--"}, names))
}

// policy is what apt-cache policy says of one package. A virtual one has no versions.
type policy struct {
	candidate string
	// versions has the newest first.
	versions []string
}

func (a apt) policies(names ...string) (map[string]*policy, error) {
	text, err := a.cache("policy", names...)
	policies, current := map[string]*policy{}, &policy{}
	for line := range strings.Lines(text) {
		fields := strings.Fields(strings.Replace(line, " *** ", "     ", 1))
		switch {
		case len(fields) == 1 && line[0] != ' ':
			current = &policy{}
			policies[strings.TrimSuffix(fields[0], ":")] = current
		case len(fields) < 2:
		case fields[0] == "Candidate:" && fields[1] != "(none)":
			current.candidate = fields[1]
		case len(line) > 5 && line[5] != ' ' && (strings.HasPrefix(line, "     ") || strings.HasPrefix(line, " *** ")):
			current.versions = append(current.versions, fields[0])
		}
	}
	return policies, err
}

func (a apt) Candidates(requests []Package) ([]Package, error) {
	policies, err := a.policies(namesOf(requests)...)
	found := make([]Package, len(requests))
	for i := 0; i < len(requests) && err == nil; i++ {
		found[i], err = a.choose(requests[i], policies)
	}
	return found, err
}

func (a apt) choose(request Package, policies map[string]*policy) (Package, error) {
	name, p := request.Name, policies[request.Name]
	for other := range policies {
		// apt takes a bare name for a foreign package if there is no native one.
		if p == nil && strings.HasPrefix(other, name+":") {
			name, p = other, policies[other]
		}
	}
	switch {
	case p == nil:
		return request, noSuchPackage(name)
	case len(p.versions) == 0:
		return a.provider(request)
	case request.Version == "" && p.candidate == "":
		// As for apt-get, a name that has no candidate of its own stands for its provider.
		if names, err := a.providers(name); err != nil || names != nil {
			return a.provider(request)
		}
		return request, host.Missing(fmt.Sprintf("apt has no candidate for %s, which is removed from its sources or pinned out; see apt-cache policy %s", name, name))
	}
	for _, version := range slices.Concat([]string{p.candidate}, p.versions) {
		if version != "" && (request.Version == "" || a.Satisfies(version, request.Version)) {
			return Package{name, version}, nil
		}
	}
	return request, noSuchVersion(request, p.versions)
}

func noSuchPackage(name string) error {
	return host.Missing(fmt.Sprintf("apt knows no package %s; check the name, or put apt_update or apt_repository before it", name))
}

func noSuchVersion(request Package, versions []string) error {
	return host.Missing(fmt.Sprintf("no source has version %s of %s; choose from %s", request.Version, request.Name, strings.Join(versions, ", ")))
}

// providers lists the packages whose candidate, or installed version, provides a name. So it leaves out
// one that is pinned out, or that provides the name only in a version which apt would not take.
func (a apt) providers(name string) (names []string, err error) {
	text, err := a.cache("showpkg", name)
	_, text, _ = strings.Cut(text, "\nReverse Provides:")
	var all []Package
	for line := range strings.Lines(text) {
		if fields := strings.Fields(line); len(fields) > 1 && fields[0] != name {
			all = append(all, Package{fields[0], fields[1]})
		}
	}
	if err != nil || all == nil {
		return nil, err
	}
	policies, err := a.policies(namesOf(all)...)
	for _, p := range all {
		state, _ := a.State(p.Name) // if the database cannot be read, the caller's own look at it has failed already
		known := policies[p.Name]
		if known != nil && known.candidate == p.Version || state.Status == Installed && slices.Contains(state.Versions, p.Version) {
			names = append(names, p.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

func (a apt) provider(request Package) (Package, error) {
	names, err := a.providers(request.Name)
	if err != nil {
		return request, err
	}
	// If the database cannot be read, the caller's own look at it has failed already.
	installed := slices.IndexFunc(names, func(name string) bool {
		state, _ := a.State(name)
		return state.Status == Installed
	})
	switch {
	case len(names) == 0:
		return request, noSuchPackage(request.Name)
	case request.Version != "":
		return request, fmt.Errorf("%s is a virtual package, which has no version; name one of %s", request.Name, strings.Join(names, ", "))
	case installed < 0 && len(names) > 1:
		return request, host.Missing(fmt.Sprintf("%s is a virtual package; name one of its providers: %s", request.Name, strings.Join(names, ", ")))
	}
	chosen := names[max(installed, 0)]
	policies, err := a.policies(chosen)
	if p := policies[chosen]; p != nil && p.candidate != "" {
		return Package{chosen, p.candidate}, err
	}
	// Only an installed provider can be without a candidate.
	state, _ := a.State(chosen)
	return Package{chosen, strings.Join(state.Versions, "")}, err
}

func (a apt) get(verb string, flags, words []string) command.Command {
	args := []string{"apt-get", "-q", "-y", "-o", "DPkg::Lock::Timeout=" + strconv.Itoa(int(a.timeout().Seconds()))}
	// dpkg lets --force-confold win, so it is left out when the user chooses.
	if !slices.ContainsFunc(a.Options, func(o string) bool { return strings.Contains(o, "--force-confnew") }) {
		for _, option := range a.conffileOptions() {
			args = append(args, "-o", "Dpkg::Options::="+option)
		}
	}
	return a.tool(args, a.common(), a.Options, flags, []string{verb, "--"}, words)
}

func (a apt) install(list []Package, flags ...string) command.Command {
	return a.get("install", append(flags, "--allow-downgrades"), arguments(list, func(p Package) string { return p.Name + "=" + p.Version }))
}

func (a apt) Install(list []Package) error { return a.runUnlocked(a.install(list), dpkgLocks...) }

func (a apt) Remove(list []Package, purge bool) error {
	return a.runUnlocked(a.get(removal(purge), nil, namesOf(list)), dpkgLocks...)
}

// simulation returns the flags for trying a transaction. They allow for holds that a dry run has not really released.
func (a apt) simulation() []string {
	for _, held := range dryRunOf(a.Host, DpkgDatabase).holds {
		if !held {
			return []string{"--simulate", "--allow-change-held-packages"}
		}
	}
	return []string{"--simulate"}
}

func (a apt) TryInstall(list []Package) (Effects, error) {
	return a.try(a.install(list, a.simulation()...))
}

func (a apt) TryRemove(list []Package, purge bool) (Effects, error) {
	return a.try(a.get(removal(purge), a.simulation(), namesOf(list)))
}

func (a apt) try(c command.Command) (effects Effects, err error) {
	result, err := a.Host.Ask(a, c)
	if err != nil {
		return effects, err
	} else if result.Status != 0 {
		_, unmet, _ := strings.Cut(result.Stdout, "unmet dependencies:")
		// An earlier resource may bring what is lacking.
		return effects, host.Missing("apt-get refuses: " + strings.Join(strings.Fields(unmet+result.Stderr), " "))
	}
	for line := range strings.Lines(result.Stdout) {
		switch fields := strings.Fields(line); {
		case len(fields) < 2:
		case fields[0] == "Inst":
			_, version, _ := strings.Cut(line, "(")
			version, _, _ = strings.Cut(version, " ")
			effects.Installs = append(effects.Installs, Package{fields[1], version})
		case fields[0] == "Remv" || fields[0] == "Purg":
			effects.Removes = append(effects.Removes, Package{Name: fields[1]})
		}
	}
	return effects, nil
}

// UpdateApt fetches the package lists. Without the option, apt-get takes a source that it cannot
// reach for a warning.
func UpdateApt(c Call) error {
	return c.runUnlocked(c.tool([]string{"apt-get", "-q", "-o", "APT::Update::Error-Mode=any"}, c.Options, []string{"update"}), "/var/lib/apt/lists/lock")
}
