package packages

import (
	"cmp"
	"fmt"

	"agentd/converger/event"
	"agentd/converger/internal/host"
	"agentd/converger/resource"
)

func (j Job) planHold(hold bool) ([]resource.Step, error) {
	var names []string
	var changes []event.Change
	for _, r := range j.Requests {
		state, err := j.state(r.Name)
		if err != nil {
			return nil, err
		}
		held, err := j.held(state.Name)
		if err != nil {
			return nil, err
		} else if held == hold {
			continue
		}
		change := event.Change{Property: lockOf(r.Name), From: locked}
		if hold {
			change.From, change.To = "", locked
		}
		if hold && state.Status == Absent {
			found, err := j.candidates([]Package{{Name: state.Name}})
			if err != nil {
				return nil, err
			} else if bare, _ := splitArch(found[0].Name); found[0].Name != state.Name && bare != state.Name {
				return nil, host.Missing(fmt.Sprintf("%s is a virtual package; lock %s instead", r.Name, found[0].Name))
			}
		}
		names, changes = append(names, state.Name), append(changes, change)
	}
	if names == nil {
		return nil, nil
	}
	return []resource.Step{{
		Changes: changes,
		Apply:   func() error { return j.hold(names, hold) },
		Pretend: func() {
			j.Host.PretendToolFiles("/var/lib/dpkg/status", "/etc/dnf/plugins/versionlock.list")
			for _, name := range names {
				j.dryRun.holds[name] = hold
			}
		},
	}}, nil
}

// heldBack reports whether a lock keeps a package from becoming the candidate.
func (j Job) heldBack(name string, candidate Package) (bool, error) {
	held, err := j.held(name)
	keeper, keeps := j.manager.(LockKeeper)
	// The manager knows nothing of a lock that a dry run has only pretended.
	if _, pretended := j.dryRun.holds[name]; err != nil || !held || !keeps || pretended {
		return held, err
	}
	permitted, err := keeper.Permits(candidate)
	return !permitted, err
}

func (j Job) hold(names []string, hold bool) error {
	if err := j.manager.Hold(names, hold); err != nil {
		return err
	}
	for _, name := range names {
		if held, err := j.manager.Held(name); err != nil || held != hold {
			return cmp.Or(err, fmt.Errorf("the package manager reported success, but the lock of %s is as it was", name))
		}
	}
	return nil
}
