// Package initsys is what the types service and systemd_unit need from an init system.
//
// A Manager only reads units and carries out actions. The types decide whether an action is needed,
// and remember what a dry run would have done, so that holds alike for every init system. States have
// systemd's names, and another init system translates its own into them.
package initsys

import (
	"context"
	"strings"

	"agentd/converger/internal/host"
)

// Manager is the system's service manager, or one user's.
type Manager interface {
	// Booted reports whether this init system runs the host. Only Verify works without that.
	Booted() (bool, error)
	// Unit also finds a unit whose file a dry run has only pretended to write.
	Unit(ctx context.Context, name string) (Unit, error)
	// FileState says whether a unit starts at boot, as systemctl is-enabled does.
	FileState(ctx context.Context, unit Unit) (string, error)
	// RunsAgent reports whether the agent's own process belongs to the unit.
	RunsAgent(id string) bool
	// Verify judges a unit as it would be with text in the file name, which is relative to the folder
	// of the administrator's units. It warns of the lines that the init system would ignore.
	Verify(ctx context.Context, unit, name, text string) (warnings []string, err error)

	// Reload reads all unit files again.
	Reload(ctx context.Context) error
	// Refresh reloads if the files of this unit have changed.
	Refresh(ctx context.Context, id string) error
	// Configure carries out one of the actions from Enable to Revert.
	Configure(ctx context.Context, action string, unit Unit) error
	// RunJob carries out one of the actions from Start on, and fails unless it had its effect.
	RunJob(ctx context.Context, action, id string) error
	// QueueJob asks for a job that will end the agent's process, and does not wait for it.
	QueueJob(ctx context.Context, action, id string) error
}

// Provider is a system.System that brings its own init system. user is empty for the system's manager.
type Provider interface {
	InitSystem(h *host.Host, user string) Manager
}

// These actions change a unit's files and links.
const (
	Enable   = "enable"
	Disable  = "disable"
	Mask     = "mask"
	Unmask   = "unmask"
	Preset   = "preset"
	Reenable = "reenable"
	Revert   = "revert"
)

// These actions are jobs, which act on a unit's processes.
const (
	Start              = "start"
	Stop               = "stop"
	Restart            = "restart"
	Reload             = "reload"
	TryRestart         = "try_restart"
	ReloadOrRestart    = "reload_or_restart"
	ReloadOrTryRestart = "reload_or_try_restart"
)

// These are values of Unit.Active.
const (
	Active       = "active"
	Inactive     = "inactive"
	Deactivating = "deactivating"
	Failed       = "failed"
)

// These are answers of FileState.
const (
	Enabled        = "enabled"
	EnabledRuntime = "enabled-runtime"
	Disabled       = "disabled"
	Static         = "static"
	Masked         = "masked"
	MaskedRuntime  = "masked-runtime"
	NotFound       = "not-found"
)

// Unit is a service, or anything else that the init system starts and stops.
type Unit struct {
	// ID is its own name, also when it was asked for by an alias.
	ID     string
	Active string
	// File is the file from which the init system read it.
	File string
	// Found is also true of a unit whose file the init system has yet to read.
	Found, Masked bool
	// Stale means that its files have changed since they were read.
	Stale bool
}

// Running is true of a unit that is up, also while it reloads.
func (u Unit) Running() bool {
	return u.Active == Active || u.Active == "reloading" || u.Active == "refreshing"
}

// Stopped is false of a unit that is on its way up or down.
func (u Unit) Stopped() bool { return u.Active == Inactive || u.Active == Failed }

// ChangesFileState reports whether Enable, Disable, Mask or Unmask has work to do on a unit in this state.
func ChangesFileState(action, state string) bool {
	masked := state == Masked || state == MaskedRuntime
	switch action {
	case Enable:
		return state == Disabled || state == EnabledRuntime || strings.HasPrefix(state, "linked") || masked
	case Disable:
		return state == Enabled || state == EnabledRuntime
	case Mask:
		return state != Masked
	}
	return action == Unmask && masked
}

// StartLimiter is a Manager that refuses to start a unit which has failed too often.
type StartLimiter interface {
	// ForgetFailures lets the unit be started again at once.
	ForgetFailures(ctx context.Context, name string) error
}

// Assumer is the Manager of a pretend host that takes any unit to exist, and cannot know its state.
type Assumer interface {
	// AssumeFor puts a unit in the state in which an action has work to do, unless an earlier action has decided that state.
	AssumeFor(name, action string) error
	// AssumeRunning notes what a service's own command has done.
	AssumeRunning(name string, running bool) error
}
