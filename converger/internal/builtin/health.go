package builtin

import (
	"slices"
	"time"

	"agentd/converger/command"
	"agentd/converger/internal/initsys"
	"agentd/converger/resource"
)

// health is embedded by the types that can be asked how they are after a notification. Its defaults are not in
// its tags, since those would count as an edit of every execute that an earlier release has recorded.
type health struct {
	Health        nonEmpty        `prop:"health" doc:"A shell command that exits with 0 if all is well. It runs after the resource acts on a notification. If it or the action fails, the files that sent the notification are put back, and the resource acts again."`
	HealthRetries *resource.Count `prop:"health_retries" doc:"How many times to retry the health check before it counts as failed. The default is 5."`
	HealthDelay   *time.Duration  `prop:"health_delay" doc:"How long to wait between tries of the health check. The default is 2 seconds."`
}

// HealthCheck says how to ask whether a resource is well.
type HealthCheck struct {
	// Command has no Line if there is nothing to ask.
	Command command.Command
	Retries int
	Delay   time.Duration
}

// HealthChecked is a Planner with the property health.
type HealthChecked interface {
	HealthCheck() HealthCheck
}

// longestHealthCheck keeps a service that accepts a connection and never answers from holding up its way back.
const longestHealthCheck = time.Minute

func (h *health) check(c command.Command) HealthCheck {
	c.Purpose, c.Timeout = command.Check, min(c.Timeout, longestHealthCheck)
	check := HealthCheck{Command: c, Retries: 5, Delay: 2 * time.Second}
	if h.HealthRetries != nil {
		check.Retries = int(*h.HealthRetries)
	}
	if h.HealthDelay != nil {
		check.Delay = *h.HealthDelay
	}
	return check
}

// HealthCheck implements HealthChecked.
func (e *execute) HealthCheck() HealthCheck { return e.check(e.command(string(e.Health))) }

// HealthCheck implements HealthChecked.
func (s *service) HealthCheck() HealthCheck { return s.check(s.command(string(s.Health))) }

// HealthCheck implements HealthChecked.
func (u *systemdUnit) HealthCheck() HealthCheck {
	return u.check(command.Command{Line: string(u.Health), User: string(u.User), Timeout: longestHealthCheck})
}

// Revivable is a Planner whose service may have used up its starts on files that have since gone back.
type Revivable interface {
	ForgetFailures(ctx *resource.Context)
}

// ForgetFailures implements Revivable.
func (s *service) ForgetFailures(ctx *resource.Context) {
	if s.commandsFor(initsys.Start) == nil {
		s.units(ctx).forgetFailures(s.unitName())
	}
}

// ForgetFailures implements Revivable.
func (u *systemdUnit) ForgetFailures(ctx *resource.Context) {
	unitsOf(ctx, u.User, 0).forgetFailures(string(u.Name))
}

func (u units) forgetFailures(name string) {
	if limiter, ok := u.manager.(initsys.StartLimiter); ok && u.needBooted("") == nil {
		// A unit that is not loaded has none, and the start that follows reports any real trouble.
		_ = limiter.ForgetFailures(u.ctx, name)
	}
}

// AsksHealth reports whether a declaration has a health check for an action. One such as stop has none.
func AsksHealth(d *resource.Declaration, action string) bool {
	return HasHealth(d) && (NeedsRunning(action) || slices.Contains([]string{actionRun, initsys.Start, initsys.Restart, initsys.ReloadOrRestart}, action))
}

// HasHealth reports whether a declaration has a health check. A custom type's property of that name is its own affair.
func HasHealth(d *resource.Declaration) bool {
	return d.Type.Body == nil && slices.ContainsFunc(d.Given, func(g resource.Given) bool { return g.Property.Name == "health" })
}

// NeedsRunning reports whether an action does nothing for a service that has died.
func NeedsRunning(action string) bool {
	return action == initsys.Reload || action == initsys.TryRestart || action == initsys.ReloadOrTryRestart
}
