package converger

import (
	"slices"
	"strings"

	"agentd/converger/diag"
	"agentd/converger/event"
	"agentd/converger/resource"
)

var _ resource.Acting = (*scope)(nil)

// Surveys implements resource.Acting.
func (s *scope) Surveys() bool { return s.engine.shadow != nil && s.engine.shadow.survey != nil }

// Compares implements resource.Acting.
func (s *scope) Compares(wants []resource.Want) {
	e, ex := s.engine, s.owner
	ex.observed.Wants, ex.compares = append(ex.observed.Wants, wants...), true
	if s.Surveys() {
		r := e.shadow.survey.byItem[ex.item]
		for _, want := range wants {
			r.Settings = add(r.Settings, Setting{Property: strings.TrimPrefix(want.Property, "="), Value: want.Value})
			r.Secret = r.Secret || e.Secrets.Contains(want.Value)
		}
	} else if e.shadow == nil {
		// While the host is right, the action leaves out resources that are still its own, and must not be pruned.
		e.noteIdle(ex.item)
	}
}

// Change implements resource.Acting.
func (s *scope) Change(c resource.OwnChange) error {
	e, ex := s.engine, s.owner
	if s.Surveys() && !ex.compares {
		r := e.shadow.survey.byItem[ex.item]
		r.Settings = add(r.Settings, Setting{Property: "change", Value: c.Reason})
		r.Secret = r.Secret || e.Secrets.Contains(c.Reason)
	}
	s.changing++
	defer func() { s.changing-- }()
	if e.shadow != nil {
		return c.Apply()
	}
	if err := e.stopped(); err != nil {
		return err
	}
	e.dry.markActionIfUnsure(s)
	if _, err := e.prepareChange(ex); err != nil {
		return err
	}
	if e.noteOwnChange(ex, c); c.Differs {
		e.announce(ex, c.Changes)
	}
	if e.DryRun && !c.DryRunSafe {
		e.dry.pretend(ex, &resource.Step{Changes: c.Changes})
		// Like a block, the function may set variables.
		e.dry.block = ex.ID()
		return nil
	}
	commandsBefore := e.host.CommandsExceptVerify()
	err := c.Apply()
	ex.ranCommand = ex.ranCommand || !c.DryRunSafe && e.host.CommandsExceptVerify() > commandsBefore
	return err
}

// noteOwnChange comes before the change. Code that fails halfway may leave nothing for the next run to find,
// so its notifications must stay owed.
func (e *Engine) noteOwnChange(ex *execution, c resource.OwnChange) {
	e.steps++
	e.host.BeginChange()
	e.Sink(&event.Working{Resource: e.Secrets.Text(ex.ID()), Action: ex.action})
	if ex.observed.Guard == nil {
		ex.observed.Guard = &event.Cause{Kind: event.CauseGuard, Name: e.Secrets.Message(c.Reason), At: c.At.String()}
		if ex.observed.Sensitive {
			ex.observed.Guard.Name = "its action"
		}
	}
	for _, change := range c.Changes {
		if !slices.Contains(ex.result.Changes, change) {
			ex.ownChanges, ex.result.Changes = append(ex.ownChanges, change), append(ex.result.Changes, change)
		}
	}
	ex.observed.ChangedItself, ex.surelyChanges = true, true
	ex.observed.Differed = ex.observed.Differed || c.Differs
	for changed := ex; changed != nil; changed = changed.scope.owner {
		changed.applied = true
	}
}

// RunAction implements resource.Acting.
func (s *scope) RunAction(id, action string, at diag.Pos) error {
	e, target := s.engine, s.find(id)
	if target == nil {
		return diag.Errorf(at, "%s has not been declared%s", id, diag.Suggest(id, s.visibleIDs()))
	}
	if target.atEnd != nil && target.Type.TakesParts() {
		return diag.Errorf(at, "%s is written at the end of the run, when it has all of its parts; remove this call", id)
	}
	if err := e.checkLink(link{Notification: resource.Notification{Action: action, At: at}}, target); err != nil {
		return err
	}
	if tx := e.transaction; tx != nil && !target.isInside(tx.owner.item) {
		return diag.Errorf(at, "%s is outside %s, which could not take its action back; notify it instead", id, tx.owner.ID())
	}
	if s.Surveys() {
		survey := e.shadow.survey
		if survey.visit(target); !survey.byItem[target].Skipped {
			survey.byItem[target].Waits = survey.byItem[s.owner.item].Waits
			survey.take(survey.byItem[target], action, false)
		}
	}
	if e.shadow != nil {
		return nil
	}
	e.dry.markActionIfUnsure(s)
	return e.act(target, action, nil)
}
