package builtin

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"agentd/converger/event"
	"agentd/converger/internal/host"
	"agentd/converger/internal/systemd"
	"agentd/converger/resource"
)

const (
	unitEnable             = "enable"
	unitDisable            = "disable"
	unitMask               = "mask"
	unitUnmask             = "unmask"
	unitStart              = "start"
	unitStop               = "stop"
	unitRestart            = "restart"
	unitReload             = "reload"
	unitTryRestart         = "try_restart"
	unitReloadOrRestart    = "reload_or_restart"
	unitReloadOrTryRestart = "reload_or_try_restart"

	unitRunning = "running"
	unitStopped = "stopped"
)

// unitActions are those of both service and systemd_unit.
var unitActions = []resource.Action{
	{Name: resource.Nothing, Description: "Wait for a notification."},
	{Name: unitEnable, Description: "Have it start at boot. A static unit is left as it is."},
	{Name: unitDisable, Description: "Keep it from starting at boot."},
	{Name: unitStart, Description: "Start it, unless it is running."},
	{Name: unitStop, Description: "Stop it, if it is running."},
	{Name: unitRestart, Description: "Restart it, or start it if it is stopped.", Imperative: true},
	{Name: unitReload, Description: "Have it read its configuration again, if it is running.", Imperative: true},
	{Name: unitMask, Description: "Make it impossible to start. It is not stopped."},
	{Name: unitUnmask, Description: "Undo mask."},
}

// unitGoal is the state that an action ends in. Imperative actions have none.
func unitGoal(action string) resource.Want {
	switch action {
	case unitEnable, unitDisable:
		return resource.Want{Property: "boot", Value: action + "d"}
	case unitMask, unitUnmask:
		return resource.Want{Property: "mask", Value: action + "ed"}
	case unitStart:
		return resource.Want{Property: "state", Value: unitRunning}
	case unitStop:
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

func needSystemd(h *host.Host, remedy string) error {
	booted, err := systemd.Booted(h)
	if err == nil && !booted {
		err = errors.New("this host is not run by systemd; " + remedy)
	}
	return err
}

// unitControl plans the actions that go through systemctl.
type unitControl struct {
	systemd.Manager
	ctx  *resource.Context
	unit systemd.Unit
}

func planUnit(ctx *resource.Context, manager systemd.Manager, name, action string) (steps []resource.Step, err error) {
	c := &unitControl{Manager: manager, ctx: ctx}
	if c.unit, err = c.Unit(ctx, name); err != nil {
		return nil, err
	}
	if !c.unit.Found && ctx.Unforeseen && (action == unitStop || action == unitDisable) {
		return nil, resource.Unsure("there is no unit " + name + " yet, but an earlier change may bring it")
	}
	switch action {
	case unitEnable, unitDisable, unitMask, unitUnmask:
		steps, err = c.planFileState(action)
	case unitPreset, unitReenable, unitRevert:
		steps, err = c.planRelink(action)
	default:
		steps, err = c.planJob(action)
	}
	if len(steps) == 0 && c.unit.Stale {
		steps = []resource.Step{{Apply: func() error { return c.Reload(ctx) }}}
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

func (c *unitControl) systemctl(args ...string) error {
	if err := c.Refresh(c.ctx, c.unit.ID); err != nil {
		return err
	}
	return c.Do(c.ctx, append(args, "--", c.unit.ID)...)
}

// fileStateDiffers gives the From of the change that action must make, or "" for none.
func fileStateDiffers(action, state string) string {
	masked := state == systemd.Masked || state == systemd.MaskedRuntime
	switch {
	case action == unitEnable && (state == systemd.Disabled || state == systemd.EnabledRuntime || strings.HasPrefix(state, "linked") || masked),
		action == unitDisable && (state == systemd.Enabled || state == systemd.EnabledRuntime),
		action == unitMask && state == systemd.MaskedRuntime,
		action == unitUnmask && masked:
		return state
	case action == unitMask && !masked:
		return "unmasked"
	}
	return ""
}

func (c *unitControl) planFileState(action string) ([]resource.Step, error) {
	state, err := c.FileState(c.ctx, c.unit)
	if err == nil && action == unitEnable {
		c.unit.Masked = strings.HasPrefix(state, systemd.Masked)
		err = c.usable()
	}
	switch {
	case err != nil:
		return nil, err
	case state == "bad":
		return nil, fmt.Errorf("systemd cannot read the file of %s; see `systemctl status %[1]s`", c.unit.ID)
	case action == unitDisable && state == systemd.Static:
		c.ctx.Log(event.Warn, c.unit.ID+" is static, so it cannot be disabled and other units may start it; mask it to prevent that")
	}
	from := fileStateDiffers(action, state)
	if from == "" {
		return nil, nil
	}
	after := map[string]string{unitEnable: systemd.Enabled, unitDisable: systemd.Disabled, unitMask: systemd.Masked, unitUnmask: systemd.Disabled}[action]
	return []resource.Step{{
		Changes: unitChange(action, from),
		Apply:   func() error { return c.setFileState(action) },
		Pretend: func() { c.Assume(c.unit.ID, systemd.Assumption{FileState: after}) },
	}}, nil
}

func (c *unitControl) setFileState(action string) error {
	attempts := [][]string{{action}}
	if action == unitDisable || action == unitUnmask {
		attempts = append(attempts, []string{action, "--runtime"})
	}
	var state string
	for _, args := range attempts {
		if err := c.KeepingProcess(c.ctx, c.unit, func() error { return c.systemctl(args...) }); err != nil {
			return err
		}
		unit, err := c.Unit(c.ctx, c.unit.ID)
		if err != nil {
			return err
		}
		if state, err = c.FileState(c.ctx, unit); err != nil || fileStateDiffers(action, state) == "" {
			return err
		}
	}
	return fmt.Errorf("%s is %s after systemctl %s; check its [Install] section, and name an instance if it is a template", c.unit.ID, state, action)
}

// planRelink is for the actions whose outcome only systemctl can work out.
func (c *unitControl) planRelink(action string) ([]resource.Step, error) {
	if action != unitRevert {
		if err := c.usable(); err != nil {
			return nil, err
		}
	}
	return []resource.Step{{Changes: unitChange(action, ""), Apply: func() error { return c.systemctl(action) }}}, nil
}

// jobIsNeeded says whether action has anything to do.
func jobIsNeeded(action string, unit systemd.Unit) bool {
	switch action {
	case unitStart:
		return !unit.Running()
	case unitStop:
		return !unit.Stopped()
	case unitReload, unitTryRestart, unitReloadOrTryRestart:
		return !unit.Stopped()
	}
	return true
}

func runState(unit systemd.Unit) string {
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
	if action != unitStop && needed || action == unitReload && !c.unit.Found {
		if err := c.usable(); err != nil {
			return nil, err
		}
	}
	// The agent's own unit is up for as long as its end waits for this run, and starts with new settings.
	if !needed || (action == unitStart || action == unitReload) && c.unit.Active == systemd.Deactivating && systemd.RunsAgent(id) {
		return nil, nil
	}
	after := systemd.Assumption{Active: systemd.Active}
	if action == unitStop {
		after.Active = systemd.Inactive
	}
	step := resource.Step{
		Changes: unitChange(action, runState(c.unit)),
		Apply:   func() error { return c.runJob(action) },
		Pretend: func() { c.Assume(id, after) },
		Partial: true,
	}
	if action != unitReload && systemd.RunsAgent(id) {
		step.Apply = func() error {
			c.postpone(action)
			c.Assume(id, after)
			return c.Refresh(c.ctx, id)
		}
	}
	return []resource.Step{step}, nil
}

func systemctlVerb(action string) string { return strings.ReplaceAll(action, "_", "-") }

func (c *unitControl) postpone(action string) {
	if action == unitStart {
		// It follows a stop that is still waiting.
		action = unitRestart
	}
	c.ctx.Log(event.Info, fmt.Sprintf("the agent runs in %s, so its %s waits until this run is recorded", c.unit.ID, action))
	c.Host.Postpone(host.Postponed{
		Name: "the job for " + c.unit.ID,
		Do:   func(ctx context.Context) error { return c.Queue(ctx, systemctlVerb(action), c.unit.ID) },
	})
}

func (c *unitControl) runJob(action string) error {
	err := c.systemctl(systemctlVerb(action))
	if err == nil && action == unitStop {
		var unit systemd.Unit
		if unit, err = c.Unit(c.ctx, c.unit.ID); err == nil && !unit.Stopped() {
			err = fmt.Errorf("%s is %s again after it was stopped; stop the socket, timer or path that starts it first", unit.ID, unit.Active)
		}
	} else if err == nil {
		err = c.CheckStarted(c.ctx, c.unit.ID)
	}
	if err != nil {
		return c.WithJournal(c.ctx, c.unit.ID, err)
	}
	return nil
}
