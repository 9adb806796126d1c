package packages

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"agentd/converger/event"
	"agentd/converger/resource"
)

// The actions of the package types.
const (
	Install = "install"
	Upgrade = "upgrade"
	Remove  = "remove"
	Purge   = "purge"
	Lock    = "lock"
	Unlock  = "unlock"
)

const locked = "locked"

func versionOf(name string) string { return name + " version" }
func lockOf(name string) string    { return name + " lock" }

// Wants states what an action aims for. A package's presence and its version are two properties,
// so that giving a version for the first time is not taken for drift.
func Wants(action string, requests []Package) (wants []resource.Want) {
	for _, r := range requests {
		switch action {
		case Install, Upgrade:
			wants = append(wants, resource.Want{Property: r.Name, Value: Installed})
			if r.Version != "" {
				wants = append(wants, resource.Want{Property: versionOf(r.Name), Value: r.Version})
			}
		case Remove, Purge:
			wants = append(wants, resource.Want{Property: r.Name})
			if r.Version != "" {
				wants = append(wants, resource.Want{Property: versionOf(r.Name)})
			}
		case Lock:
			wants = append(wants, resource.Want{Property: lockOf(r.Name), Value: locked})
		case Unlock:
			wants = append(wants, resource.Want{Property: lockOf(r.Name)})
		}
	}
	return wants
}

// Job is one resource's work for a package manager.
type Job struct {
	Call
	Kind           Kind
	Requests       []Package
	AllowDowngrade bool

	manager Manager
	dryRun  *dryRun
}

// Plan returns at most one step: a list is one transaction.
func (j Job) Plan(action string) ([]resource.Step, error) {
	j.upgrade = action == Upgrade
	// Each gem program has gems of its own.
	j.dryRun = dryRunOf(j.Host, j.Kind.Database+j.GemBinary)
	if provider, ok := j.Host.System.(Provider); ok {
		j.manager = provider.PackageManager(j.Kind, j.Call)
	}
	if j.manager == nil {
		j.manager = j.Kind.New(j.Call)
	}
	switch action {
	case Install, Upgrade:
		if j.Files == nil && j.dryRun.staleSources {
			return j.planFromStaleSources()
		}
		return j.planInstall()
	case Remove, Purge:
		return j.planRemove(action == Purge && j.Kind.Purges)
	}
	return j.planHold(action == Lock)
}

// allows reports whether a version is one that was requested. An empty request allows any.
func (j Job) allows(requested, version string) bool {
	return requested == "" || j.manager.Satisfies(version, requested)
}

// satisfying returns an installed version that the request allows, or "".
func (j Job) satisfying(state State, requested string) string {
	for _, version := range state.Versions {
		if state.Status == Installed && j.allows(requested, version) {
			return version
		}
	}
	return ""
}

// follow records which version an upgrade, or a request such as 1.*, stands for at present, so that
// history can name a new candidate as the cause of a change.
func (j Job) follow(r Package, version string) {
	if version != r.Version && (j.upgrade || r.Version != "") {
		j.Follows(resource.Upstream{Name: strings.TrimSpace("candidate of " + r.Name + " " + r.Version), Property: versionOf(r.Name), Value: version})
	}
}

// openRequests returns the requests that need a candidate, both as they were given and under their canonical names.
func (j Job) openRequests() (open, canonical []Package, err error) {
	for _, r := range j.Requests {
		state, err := j.state(r.Name)
		if err != nil {
			return nil, nil, err
		}
		version := j.satisfying(state, r.Version)
		if version != "" && (!j.upgrade || version == r.Version) {
			j.follow(r, version)
			continue
		}
		if j.Files != nil {
			state.Name = r.Name
		}
		open, canonical = append(open, r), append(canonical, Package{state.Name, r.Version})
	}
	return open, canonical, nil
}

func (j Job) planInstall() ([]resource.Step, error) {
	open, canonical, err := j.openRequests()
	if err != nil || len(open) == 0 {
		return nil, err
	}
	candidates, err := j.candidates(canonical)
	if err != nil {
		return nil, err
	}
	var list []Package
	var changes []event.Change
	for i, r := range open {
		found, err := j.installChanges(r, candidates[i])
		if err != nil {
			return nil, err
		}
		if changes = append(changes, found...); found != nil && !slices.Contains(list, candidates[i]) {
			list = append(list, candidates[i])
		}
	}
	if list == nil {
		return nil, nil
	}
	effects := Effects{Installs: list}
	if simulator, ok := j.manager.(Simulator); ok {
		if effects, err = simulator.TryInstall(list); err != nil {
			return nil, err
		}
		effects.Installs = append(effects.Installs, list...)
	}
	return j.transaction(changes, list, effects, Leftover, func() error {
		if err := j.manager.Install(list); err != nil {
			return err
		}
		return j.confirm(list, func(s State, p Package) bool { return s.Status == Installed && slices.Contains(s.Versions, p.Version) })
	})
}

// installChanges is nil if the request needs no work after all.
func (j Job) installChanges(r, candidate Package) (changes []event.Change, err error) {
	state, err := j.state(candidate.Name)
	if err != nil {
		return nil, err
	}
	if version := j.satisfying(state, r.Version); version != "" {
		outdated, err := j.outdated(state, r, candidate)
		if err != nil || !outdated {
			j.follow(r, version)
			return nil, err
		}
	}
	j.follow(r, candidate.Version)
	from := strings.Join(state.Versions, ", ")
	switch held, err := j.heldBack(state.Name, candidate); {
	case err != nil:
		return nil, err
	case held && j.satisfying(state, r.Version) != "":
		j.Log(event.Warn, fmt.Sprintf("%s is locked at %s, so it is not upgraded to %s", state.Name, from, candidate.Version))
		return nil, nil
	case held && from != candidate.Version:
		return nil, errHeld(state.Name)
	}
	if !j.AllowDowngrade && len(state.Versions) == 1 {
		if older, err := j.manager.Older(candidate.Version, from); err != nil || older {
			return nil, cmp.Or(err, fmt.Errorf("%s has version %s, which is newer than %s; set allow_downgrade: true to go back", state.Name, from, candidate.Version))
		}
	}
	if state.Status != Installed {
		changes = append(changes, event.Change{Property: r.Name, From: state.Status, To: Installed})
	}
	if from != candidate.Version {
		changes = append(changes, event.Change{Property: versionOf(r.Name), From: from, To: candidate.Version})
	}
	return changes, nil
}

// outdated reports whether an upgrade has work: the candidate is newer than every version that counts.
func (j Job) outdated(state State, r, candidate Package) (bool, error) {
	if !j.upgrade || slices.Contains(state.Versions, candidate.Version) {
		return false, nil
	}
	for _, version := range state.Versions {
		if j.allows(r.Version, version) {
			if older, err := j.manager.Older(version, candidate.Version); err != nil || !older {
				return false, err
			}
		}
	}
	return true, nil
}

func errHeld(name string) error {
	return fmt.Errorf(`%s is locked, so it is left as it is; put the action "unlock" first if it may change`, name)
}

// confirm reads the state again, since a manager may skip a package and still report success.
func (j Job) confirm(list []Package, done func(State, Package) bool) error {
	for _, p := range list {
		state, err := j.manager.State(p.Name)
		if err != nil {
			return err
		}
		if !done(state, p) {
			is := strings.Join(append([]string{cmp.Or(state.Status, "absent")}, state.Versions...), " ")
			return fmt.Errorf("the package manager reported success, but %s is %s; check options and the manager's own settings", p.Name, is)
		}
	}
	return nil
}
