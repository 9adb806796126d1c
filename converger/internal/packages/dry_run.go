package packages

import (
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"agentd/converger/event"
	"agentd/converger/internal/host"
	"agentd/converger/resource"
)

// dryRun remembers what a dry run would have done to one database so far. In a real run it stays empty.
type dryRun struct {
	states map[string]State
	holds  map[string]bool
	// staleSources is set once a change to repositories, pins or lists has been skipped.
	staleSources bool
}

func dryRunOf(h *host.Host, database string) *dryRun {
	all := host.Kept[map[string]*dryRun](h)
	if *all == nil {
		*all = map[string]*dryRun{}
	}
	if (*all)[database] == nil {
		(*all)[database] = &dryRun{states: map[string]State{}, holds: map[string]bool{}}
	}
	return (*all)[database]
}

// PretendNewSources notes that a dry run has left repositories, pins or lists as they were, so
// that the candidates are not those of a real run.
func PretendNewSources(h *host.Host, database string) {
	dryRunOf(h, database).staleSources = true
	h.PretendUnsure(sources)
	h.PretendToolFiles("/var/lib/apt", "/var/cache/apt", "/var/cache/dnf")
}

var sources = host.Subject{Type: "package sources"}

// planFromStaleSources plans an installation whose candidates may be wrong. It only promises that a missing
// package which the old sources have will be installed, and leaves out the version unless one was requested.
func (j Job) planFromStaleSources() ([]resource.Step, error) {
	const unsure = resource.Unsure("it depends on package sources that an earlier resource would change")
	steps, err := j.planInstall()
	if errors.Is(err, fs.ErrNotExist) {
		j.Host.NoteSubject(sources)
		return nil, unsure
	}
	for i := range steps {
		steps[i].Changes = slices.DeleteFunc(steps[i].Changes, func(c event.Change) bool {
			return slices.ContainsFunc(j.Requests, func(r Package) bool { return r.Version == "" && c.From == "" && c.Property == versionOf(r.Name) })
		})
	}
	if j.upgrade && err == nil && (steps == nil || slices.ContainsFunc(steps[0].Changes, func(c event.Change) bool { return c.From != "" })) {
		j.Host.NoteSubject(sources)
		return nil, unsure
	}
	return steps, err
}

// state and held ask the manager, and allow for what the dry run would have done.
func (j Job) state(name string) (State, error) {
	state, err := j.manager.State(name)
	pretended, found := j.dryRun.states[state.Name]
	if found {
		state = pretended
	}
	if found || state.Status != Installed {
		// A package that may or may not be installed has dependencies.
		j.Host.NoteSubject(host.Subject{Type: "package", Name: host.AnyName})
	}
	return state, err
}

func (j Job) held(name string) (bool, error) {
	if held, found := j.dryRun.holds[name]; found {
		return held, nil
	}
	return j.manager.Held(name)
}

// transaction makes the step for the named packages, and shows what it does to others. left is the
// status that a removed package has afterwards.
func (j Job) transaction(changes []event.Change, named []Package, effects Effects, left string, apply func() error) ([]resource.Step, error) {
	after := map[string]State{}
	var installs, removes, replaced []string
	for i, p := range slices.Concat(effects.Installs, effects.Removes) {
		state, err := j.state(p.Name)
		if err != nil {
			return nil, err
		}
		if state.Status != Absent {
			replaced = append(replaced, state.Name)
		}
		other := !slices.Contains(namesOf(named), state.Name)
		if i < len(effects.Installs) {
			if other && !slices.Contains(state.Versions, p.Version) {
				installs = append(installs, p.Name)
			}
			state.Status, state.Versions = Installed, []string{p.Version}
		} else {
			if other && state.Versions != nil {
				removes = append(removes, p.Name)
			}
			if earlier, found := after[state.Name]; found {
				state = earlier
			}
			state = without(state, p.Version, left)
		}
		after[state.Name] = state
	}
	if installs != nil {
		changes = append(changes, event.Change{Property: "also installs", To: strings.Join(installs, " ")})
	}
	if removes != nil {
		changes = append(changes, event.Change{Property: "also removes", To: strings.Join(removes, " ")})
	}
	// The manager has tried this on the real database, which lacks what is pending. A removal may take a pending
	// package with it, and an installation may need one that would be gone.
	installing, removing := host.Subject{Type: "installations", Name: j.Kind.Database}, host.Subject{Type: "removals", Name: j.Kind.Database}
	if len(effects.Removes) > 0 {
		j.Host.NoteSubject(installing)
	}
	if len(effects.Installs) > 0 {
		j.Host.NoteSubject(removing)
	}
	pretend := func() {
		if len(effects.Installs) > 0 {
			j.Host.PretendUnsure(installing)
		}
		if len(effects.Removes) > 0 {
			j.Host.PretendUnsure(removing)
		}
		for _, p := range effects.Removes {
			// Its scripts stop its service, even if the unit belongs to another package, as nginx's does.
			name, _, _ := strings.Cut(p.Name, ":")
			j.Host.PretendUnsure(host.Subject{Type: "service", Name: name})
		}
		maps.Copy(j.dryRun.states, after)
		j.pretendFiles(replaced, len(effects.Removes) > 0 && left == Absent)
	}
	return []resource.Step{{Changes: changes, Apply: apply, Pretend: pretend, Partial: true}}, nil
}

// pretendFiles notes how far a transaction may reach. A new package adds files and accounts. One that is upgraded or
// removed also replaces its own files, which only dpkg lists cheaply, and the scripts of a purge delete others too.
func (j Job) pretendFiles(replaced []string, purges bool) {
	h, extent := j.Host, host.Adds
	for _, name := range replaced {
		list := j.filesOf(name)
		if list == "" || purges {
			extent = host.Replaces
			break
		}
		for line := range strings.Lines(list) {
			h.PretendReach(host.Reach{Path: strings.TrimSuffix(line, "\n"), Extent: host.Replaces, Shallow: true})
		}
	}
	h.PretendInstallation(extent)
	// A package with a higher priority takes over a link such as that of the editor.
	h.PretendReach(host.Reach{Path: "/etc/alternatives", Extent: host.Replaces})
}

// filesOf returns a line for each path that an installed package owns, or "" if that is not known.
func (j Job) filesOf(name string) string {
	if j.Kind.Database != DpkgDatabase {
		return ""
	}
	list, _ := j.Host.Query(j, host.Tool("dpkg-query", "--listfiles", "--", name)) // without a list, the reach is the wider one
	return list
}

// without takes one version away, or all of them for "".
func without(state State, version, left string) State {
	state.Versions = slices.DeleteFunc(slices.Clone(state.Versions), func(v string) bool { return version == "" || v == version })
	if len(state.Versions) == 0 {
		state.Status, state.Versions = left, nil
	}
	return state
}
