package builtin

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"agentd/converger/event"
	"agentd/converger/internal/host"
	"agentd/converger/internal/initsys"
	"agentd/converger/internal/systemd"
	"agentd/converger/resource"
)

const (
	unitRunning = "running"
	unitStopped = "stopped"
)

// unitActions are those of both service and systemd_unit.
var unitActions = []resource.Action{
	{Name: resource.Nothing, Description: "Wait for a notification."},
	{Name: initsys.Enable, Description: "Have it start at boot. A static unit is left as it is."},
	{Name: initsys.Disable, Description: "Keep it from starting at boot."},
	{Name: initsys.Start, Description: "Start it, unless it is running."},
	{Name: initsys.Stop, Description: "Stop it, if it is running."},
	{Name: initsys.Restart, Description: "Restart it, or start it if it is stopped.", Imperative: true},
	{Name: initsys.Reload, Description: "Have it read its own configuration again, if it is running. A changed unit or drop-in needs restart instead.", Imperative: true},
	{Name: initsys.Mask, Description: "Make it impossible to start. It is not stopped."},
	{Name: initsys.Unmask, Description: "Undo mask."},
}

// unitGoal is the state that an action ends in. Imperative actions have none.
func unitGoal(action string) resource.Want {
	switch action {
	case initsys.Enable, initsys.Disable:
		return resource.Want{Property: "boot", Value: action + "d"}
	case initsys.Mask, initsys.Unmask:
		return resource.Want{Property: "mask", Value: action + "ed"}
	case initsys.Start:
		return resource.Want{Property: "state", Value: unitRunning}
	case initsys.Stop:
		return resource.Want{Property: "state", Value: unitStopped}
	}
	return resource.Want{Property: "run", Value: action}
}

func unitWants(name string, user account, action string) []resource.Want {
	return []resource.Want{unitGoal(action), {Property: "=unit", Value: name}, {Property: "=user", Value: string(user)}}
}

func unitChange(action, from string) []event.Change {
	goal := unitGoal(action)
	if goal.Property == "run" {
		from = ""
	}
	return []event.Change{{Property: goal.Property, From: from, To: goal.Value}}
}

// unitControl plans the actions that the init system carries out on one unit.
type unitControl struct {
	units
	unit initsys.Unit
}

func (u units) plan(name, action string) (steps []resource.Step, err error) {
	c := &unitControl{units: u}
	if err := u.assumeFor(name, action); err != nil {
		return nil, err
	}
	if c.unit, err = u.read(name); err != nil {
		return nil, err
	}
	if !c.unit.Found && u.ctx.Unforeseen && (action == initsys.Stop || action == initsys.Disable) {
		return nil, resource.Unsure("there is no unit " + name + " yet, but an earlier change may bring it")
	}
	switch action {
	case initsys.Enable, initsys.Disable, initsys.Mask, initsys.Unmask:
		steps, err = c.planFileState(action)
	case initsys.Preset, initsys.Reenable, initsys.Revert:
		steps, err = c.planRelink(action)
	default:
		steps, err = c.planJob(action)
	}
	if len(steps) == 0 && c.unit.Stale {
		steps = []resource.Step{{Apply: func() error { return u.manager.Reload(u.ctx) }}}
	}
	return steps, err
}

// usable refuses a unit that cannot be started or enabled.
func (c *unitControl) usable() error {
	switch {
	case !c.unit.Found:
		return host.Missing("there is no unit " + c.unit.ID + "; check the name, or declare its package or systemd_unit first")
	case c.unit.Masked:
		return errors.New(c.unit.ID + " is masked; put the action unmask first if it is meant to run")
	}
	return nil
}

func (c *unitControl) planFileState(action string) ([]resource.Step, error) {
	state, err := c.fileState(c.unit)
	if err == nil && action == initsys.Enable {
		c.unit.Masked = strings.HasPrefix(state, initsys.Masked)
		err = c.usable()
	}
	switch {
	case err != nil:
		return nil, err
	case state == "bad":
		return nil, fmt.Errorf("systemd cannot read the file of %s; see `systemctl status %[1]s`", c.unit.ID)
	case action == initsys.Disable && state == initsys.Static:
		c.ctx.Log(event.Warn, c.unit.ID+" is static, so it cannot be disabled and other units may start it; mask it to prevent that")
	}
	if !initsys.ChangesFileState(action, state) {
		return nil, nil
	}
	if action == initsys.Mask && state != initsys.MaskedRuntime {
		state = "unmasked"
	}
	after := map[string]string{initsys.Enable: initsys.Enabled, initsys.Disable: initsys.Disabled, initsys.Mask: initsys.Masked, initsys.Unmask: initsys.Disabled}[action]
	return []resource.Step{{
		Changes: unitChange(action, state),
		Apply:   func() error { return c.manager.Configure(c.ctx, action, c.unit) },
		Pretend: func() {
			c.assumed(c.unit.ID).fileState = after
			c.pretendLinks()
		},
	}}, nil
}

// planRelink is for the actions whose outcome only the init system can work out.
func (c *unitControl) planRelink(action string) ([]resource.Step, error) {
	if action != initsys.Revert {
		if err := c.usable(); err != nil {
			return nil, err
		}
	}
	return []resource.Step{{Changes: unitChange(action, ""), Apply: func() error { return c.manager.Configure(c.ctx, action, c.unit) }}}, nil
}

// jobIsNeeded says whether action has anything to do.
func jobIsNeeded(action string, unit initsys.Unit) bool {
	switch action {
	case initsys.Start:
		return !unit.Running()
	case initsys.Stop, initsys.Reload, initsys.TryRestart, initsys.ReloadOrTryRestart:
		return !unit.Stopped()
	}
	return true
}

func runState(unit initsys.Unit) string {
	switch {
	case unit.Running():
		return unitRunning
	case unit.Stopped():
		return unitStopped
	}
	return unit.Active
}

func (c *unitControl) planJob(action string) ([]resource.Step, error) {
	id, needed := c.unit.ID, jobIsNeeded(action, c.unit)
	if systemd.IsTemplate(id) {
		return nil, fmt.Errorf("%s is a template, which cannot run; name an instance, as in %s", id, strings.Replace(id, "@", "@main", 1))
	}
	// A reload of a unit that does not exist is a mistake, not a stopped service.
	if action != initsys.Stop && needed || action == initsys.Reload && !c.unit.Found {
		if err := c.usable(); err != nil {
			return nil, err
		}
	}
	// While the agent's own unit waits for this run before it restarts, it counts as running. It needs no
	// reload either, since it will start with the new settings.
	if !needed || (action == initsys.Start || action == initsys.Reload) && c.unit.Active == initsys.Deactivating && c.manager.RunsAgent(id) {
		return nil, nil
	}
	step := resource.Step{
		Changes: unitChange(action, runState(c.unit)),
		Apply:   func() error { return c.manager.RunJob(c.ctx, action, id) },
		Pretend: func() {
			c.assumed(id).active = activeAfter(action)
			pretendJob(c.ctx.Host, action, c.unit)
		},
		Partial: true,
	}
	if action != initsys.Reload && c.manager.RunsAgent(id) {
		step.Apply = func() error {
			c.postpone(action)
			c.assumed(id).active = activeAfter(action)
			return c.manager.Refresh(c.ctx, id)
		}
	}
	return []resource.Step{step}, nil
}

// pretendLinks notes where systemctl would add or remove a unit's links.
func (c *unitControl) pretendLinks() {
	h := c.ctx.Host
	if c.user == "" {
		h.PretendToolFiles("/etc/systemd/system", "/run/systemd/system")
	} else if owner, err := h.Users.Get(string(c.user)); err == nil {
		h.PretendToolFiles(owner.Home + "/.config/systemd/user")
	}
}

// pretendJob notes where a service leaves traces of a job. One that starts also sets up its state.
func pretendJob(h *host.Host, action string, unit initsys.Unit) {
	h.PretendToolFiles("/run", "/var/log")
	if action != initsys.Stop && !unit.Running() {
		for _, folder := range []string{"/run", "/var/cache", "/var/lib", "/var/log", "/var/spool"} {
			h.PretendReach(host.Reach{Path: folder, Extent: host.Adds}, host.Reach{Path: folder, Extent: host.Rewrites, RecipesOnly: true})
		}
	}
}

func activeAfter(job string) string {
	if job == initsys.Stop {
		return initsys.Inactive
	}
	return initsys.Active
}

// postpone keeps a job that would end the agent until the run has been recorded.
func (c *unitControl) postpone(action string) {
	if action == initsys.Start {
		// It follows a stop that is still waiting.
		action = initsys.Restart
	}
	c.ctx.Log(event.Info, fmt.Sprintf("the agent runs in %s, so its %s waits until this run is recorded", c.unit.ID, action))
	c.ctx.Host.Postpone(host.Postponed{
		Name: "the job for " + c.unit.ID,
		Do:   func(ctx context.Context) error { return c.manager.QueueJob(ctx, action, c.unit.ID) },
	})
}
