package converger

import (
	"errors"
	"fmt"
	"slices"

	"agentd/converger/command"
	"agentd/converger/event"
	"agentd/converger/internal/builtin"
	"agentd/converger/internal/initsys"
)

// wayBackKey is the Key of a sender that tells of files which a health check has put back. No resource has it.
const wayBackKey = "health"

func isWayBack(s event.Sender) bool { return s.Key == wayBackKey }

// checkedAction is an action on a notification whose health is asked.
type checkedAction struct {
	*handling
	owed *owedNotification
	// revives means that files have gone back, so a service that died of them is started.
	revives bool
	// onlyAsks means that the same notification has failed its check before, and the run holds off.
	onlyAsks bool
	// acted is set once any try has done something, and refused if the last failure was that of the health command.
	acted, refused bool
}

// handle runs the action of a notification, and asks its health.
func (e *Engine) handle(target *item, d *owedNotification, senders []event.Sender) error {
	asks := !e.DryRun && builtin.AsksHealth(target.Declaration, d.Action)
	j := &e.health.healthJournal
	if !asks && len(j.kept) == 0 {
		return e.act(target, d.Action, senders)
	}
	if err := e.stopped(); err != nil {
		return err
	}
	h := &handling{By: target.author(), Run: e.Run, Target: addressOf(d.Owed).sent(d.Action, false), Senders: e.allSenders(d, senders), target: target}
	hasFiles := len(j.changesOf(j.causes(h.Senders))) > 0
	if hasFiles {
		if err := j.append(healthLine{Handled: h}); err != nil {
			return e.failUnstarted(target, err)
		}
	}
	if !asks {
		return e.act(target, d.Action, senders)
	}
	c := &checkedAction{handling: h, owed: d, onlyAsks: e.holdsOffHandler(h)}
	c.revives = slices.ContainsFunc(senders, func(s event.Sender) bool { return isWayBack(s) && s.Resource == h.By.Resource })
	if hasFiles && !e.onlyReverses {
		if err := j.write(healthLine{Checking: h}); err != nil {
			j.apply(healthLine{Checked: true})
			return e.failUnstarted(target, err)
		}
	}
	ex := e.begin(target, d.Action, senders)
	ex.check = c
	return e.execute(ex)
}

// failUnstarted leaves a notification owed, whose action could not begin.
func (e *Engine) failUnstarted(target *item, err error) error {
	count(&target.failed, &e.summary.Failed)
	return err
}

// allSenders adds those with kept changes that a notification had no room for.
func (e *Engine) allSenders(d *owedNotification, senders []event.Sender) []event.Sender {
	if len(senders) < mostSenders {
		return senders
	}
	senders = slices.Clone(senders)
	for _, c := range e.health.kept {
		if slices.Contains(c.Notifies, d.key()) {
			senders = append(senders, event.Sender{Resource: c.By.Resource, Key: c.By.Key, At: c.By.At, Run: c.Run})
		}
	}
	return senders
}

// attemptChecked is attempt, followed by the health command if the action has one.
func (e *Engine) attemptChecked(ex *execution) (err error) {
	defer e.noteLoader(ex)
	c := ex.check
	if c == nil {
		return e.attempt(ex)
	}
	steps := e.steps
	switch c.refused = false; {
	case c.onlyAsks:
		err = e.resolvePlanner(ex)
	case c.revives:
		err = e.revive(ex)
	default:
		err = e.attempt(ex)
	}
	c.acted = c.acted || e.steps > steps
	// A service that is stopped on purpose is not reloaded, and not asked. One that has failed to start is asked.
	if idle := !c.acted && !ex.failed && !c.revives && !c.onlyAsks; err != nil || idle || ex.result.Outcome == event.Skipped {
		return err
	}
	err = e.askHealth(ex)
	if c.refused = err != nil; c.refused && e.onlyReverses {
		e.log(event.Warn, fmt.Sprintf("%s: %s; the rollback stays", ex.ID(), ex.errorText(err)), ex.At)
		return nil
	}
	return err
}

func (e *Engine) resolvePlanner(ex *execution) error {
	ex.result.Outcome = event.UpToDate
	if err := ex.loadOptions(); err != nil {
		return err
	}
	resolved, err := ex.Resolve()
	ex.planner = resolved.Planner
	return err
}

// revive is attempt, but starts a service that has died where the action would leave it so.
func (e *Engine) revive(ex *execution) error {
	ex.forgetsFailures = true
	if action := ex.action; builtin.NeedsRunning(action) {
		steps := e.steps
		ex.action = initsys.Start
		err := e.attempt(ex)
		if ex.action = action; e.steps > steps {
			return err
		}
	}
	return e.attempt(ex)
}

// askHealth asks until the answer is good or the retries are used up. A signal lets it finish, as it would a command.
func (e *Engine) askHealth(ex *execution) error {
	checked, ok := ex.planner.(builtin.HealthChecked)
	if !ok {
		return nil
	}
	health := checked.HealthCheck()
	if health.Command.Line == "" {
		return nil
	}
	name := "health"
	if !ex.observed.Sensitive {
		name += " " + command.Quote(health.Command.Line)
	}
	for try := 1; ; try++ {
		e.Sink(&event.Working{Resource: e.Secrets.Text(ex.ID()), Action: ex.action, Progress: fmt.Sprintf("asking health, try %d of %d", try, health.Retries+1)})
		result, err := e.host.Run(e.ctx, health.Command)
		if err == nil && result.Status == 0 {
			return nil
		}
		failure := &command.Error{Reason: fmt.Sprintf("%s exited with status %d", name, result.Status), Output: result.Output()}
		if err != nil {
			failure.Reason, failure.Output = name+" failed: "+err.Error(), outputOf(err)
		}
		if try > 1 {
			failure.Reason += fmt.Sprintf(" at the last of %d tries", try)
		}
		if try > health.Retries || e.ctx.Err() != nil {
			return failure
		}
		_ = e.System.Sleep(e.ctx, health.Delay) // the next try gives the reason
	}
}

func outputOf(err error) string {
	if failed, ok := errors.AsType[*command.Error](err); ok {
		return failed.Output
	}
	return ""
}

// endCheck acts on how a checked action has ended, after all its retries. It returns the action's error.
func (e *Engine) endCheck(ex *execution, err error) error {
	c, j := ex.check, &e.health.healthJournal
	if c == nil || e.onlyReverses {
		return err
	}
	hasFiles := slices.Contains(j.checking, c.handling)
	switch {
	case err == nil:
		if h := e.holdOf(ex.key); h != nil && (hasFiles || len(h.Requests) == 0) {
			err = j.append(healthLine{Lifted: ex.key})
		}
	case errors.Is(err, ErrStopped) && !ex.applied, e.health.goingBack:
		// It never began, or is itself part of a way back.
	case hasFiles:
		return e.goBack(ex, err)
	case c.onlyAsks:
		return amend(ex, err, fmt.Sprintf("it has been so since run %d, and unattended runs do not %s it again; %s", e.holdOf(ex.key).Run, ex.action, tryByHand))
	default:
		if c.refused && (e.holdOf(ex.key) == nil || len(e.holdOf(ex.key).Requests) == 0) {
			_ = j.write(healthLine{Held: e.newHold(ex, err, nil)}) // at worst the next run acts again
		}
		if left := e.cannotGoBack(j.causes(c.Senders), nil); left != "" {
			return amend(ex, err, "no file went back; "+left)
		}
	}
	if hasFiles {
		err = errors.Join(err, j.write(healthLine{Checked: true}))
	}
	return err
}

// amend adds to what an action's error says, and keeps the output of its command.
func amend(ex *execution, err error, more string) error {
	return &command.Error{Reason: ex.reason(err) + "; " + more, Output: outputOf(err)}
}

// reason is errorText without its remark on a command's output.
func (ex *execution) reason(err error) string {
	if failed, ok := errors.AsType[*command.Error](err); ok && ex.observed.Sensitive {
		return failed.Reason
	}
	return ex.errorText(err)
}
