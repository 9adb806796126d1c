package packages

import (
	"cmp"
	"slices"
	"strings"

	"agentd/converger/event"
	"agentd/converger/resource"
)

// versionsToRemove also reports whether there is anything to do, since a purge may have only files to delete.
func (j Job) versionsToRemove(state State, requested string, purge bool) (versions []string, found bool) {
	for _, version := range state.Versions {
		if j.allows(requested, version) {
			versions = append(versions, version)
		}
	}
	return versions, versions != nil || purge && state.Status == Leftover
}

func (j Job) planRemove(purge bool) (_ []resource.Step, err error) {
	if err := j.nameFiles(); err != nil {
		return nil, err
	}
	var list []Package
	var changes []event.Change
	for _, r := range j.Requests {
		state, err := j.state(r.Name)
		if err != nil {
			return nil, err
		}
		versions, found := j.versionsToRemove(state, r.Version, purge)
		if !found {
			continue
		}
		if held, err := j.held(state.Name); err != nil || held {
			return nil, cmp.Or(err, errHeld(state.Name))
		}
		if len(versions) == len(state.Versions) {
			changes = append(changes, event.Change{Property: r.Name, From: state.Status})
		}
		if versions == nil {
			list = append(list, Package{Name: state.Name})
			continue
		}
		changes = append(changes, event.Change{Property: versionOf(r.Name), From: strings.Join(versions, ", ")})
		for _, version := range versions {
			list = append(list, Package{state.Name, version})
		}
	}
	if list == nil {
		return nil, nil
	}
	effects, left := Effects{Removes: list}, Leftover
	if purge {
		left = Absent
	}
	if simulator, ok := j.manager.(Simulator); ok {
		if effects, err = simulator.TryRemove(list, purge); err != nil {
			return nil, err
		}
		effects.Removes = append(effects.Removes, list...)
	}
	return j.transaction(changes, list, effects, left, func() error {
		if err := j.manager.Remove(list, purge); err != nil {
			return err
		}
		return j.confirm(list, func(s State, p Package) bool {
			return !slices.Contains(s.Versions, p.Version) && (!purge || s.Status != Leftover)
		})
	})
}
