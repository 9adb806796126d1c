package builtin

import (
	"cmp"
	"errors"
	"time"

	"agentd/converger/internal/host"
	"agentd/converger/internal/initsys"
	"agentd/converger/internal/systemd"
	"agentd/converger/resource"
)

// initSystem chooses the host's service manager, or that of one of its users. timeout limits each change.
func initSystem(h *host.Host, user account, timeout time.Duration) initsys.Manager {
	if own, provides := h.System.(initsys.Provider); provides {
		return own.InitSystem(h, string(user))
	}
	return systemd.Manager{Host: h, User: string(user), Timeout: timeout}
}

// units is a service manager as one resource sees it: with the changes that a dry run has pretended,
// and those that wait until the run has ended.
type units struct {
	manager initsys.Manager
	ctx     *resource.Context
	user    account
}

func unitsOf(ctx *resource.Context, user account, timeout time.Duration) units {
	return units{initSystem(ctx.Host, user, timeout), ctx, user}
}

func (u units) needBooted(remedy string) error {
	booted, err := u.manager.Booted()
	if err == nil && !booted {
		err = errors.New("this host is not run by systemd; " + remedy)
	}
	return err
}

// assumeFor prepares a pretend host that cannot know a unit's state, and does nothing on any other.
func (u units) assumeFor(name, action string) error {
	if assumer, assumes := u.manager.(initsys.Assumer); assumes {
		return assumer.AssumeFor(name, action)
	}
	return nil
}

// assumedState overrides what the host says of a unit. An empty field overrides nothing.
type assumedState struct{ active, fileState string }

// assumedKey names a unit of a user's manager, or else a service that has commands of its own.
type assumedKey struct {
	user          account
	unit, service string
}

type assumedStates map[assumedKey]*assumedState

func assumed(h *host.Host, key assumedKey) *assumedState {
	states := keptMap[assumedStates](h)
	if states[key] == nil {
		states[key] = &assumedState{}
	}
	return states[key]
}

func (u units) assumed(id string) *assumedState {
	return assumed(u.ctx.Host, assumedKey{user: u.user, unit: id})
}

func (u units) read(name string) (initsys.Unit, error) {
	resume := u.ctx.Host.IgnoreDoubts()
	unit, err := u.manager.Unit(u.ctx, name)
	if unit.Found && err == nil {
		// The search has passed folders to which a package may add, but only the file that it found counts.
		resume()
		if unit.File != "" {
			_, _ = u.ctx.Host.Exists(unit.File)
		}
	}
	state := u.assumed(unit.ID)
	unit.Active = cmp.Or(state.active, unit.Active)
	if state.fileState != "" {
		unit.Masked = state.fileState == initsys.Masked
	}
	return unit, err
}

func (u units) fileState(unit initsys.Unit) (string, error) {
	if state := u.assumed(unit.ID).fileState; state != "" {
		return state, nil
	}
	return u.manager.FileState(u.ctx, unit)
}
