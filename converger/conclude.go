package converger

import (
	"errors"

	"agentd/converger/event"
	"agentd/converger/value"
)

// conclude settles an action's outcome and reports it. It returns the error that stops the collection.
func (e *Engine) conclude(ex *execution, err error) error {
	if err == nil {
		e.dry.conclude(ex)
	}
	switch {
	case err == nil && ex.isCovered():
	case err == nil && ex.result.Outcome == event.Unknown:
		count(&ex.unknown, &e.summary.Unknown)
	case err == nil && ex.applied:
		ex.result.Outcome = event.Changed
	case err == nil:
	case ex.options.IgnoreFailure && !ex.notOwnFailure && !e.isStop(err) && unportedIn(err) == nil:
		ex.result.Outcome = event.Ignored
	case errors.Is(err, ErrStopped):
		if ex.applied {
			ex.result.Outcome = event.Changed
		}
	default:
		ex.result.Outcome = event.Failed
		count(&ex.failed, &e.summary.Failed)
		e.owed.failedSenders[ex.key] = true
	}
	if ex.applied && ex.result.Outcome != event.Unknown {
		count(&ex.changed, &e.summary.Changed)
	}
	if !ex.applied || ex.result.Outcome == event.Ignored {
		e.withdrawAll(ex.deliveries, ex.logged)
	} else if err == nil {
		for _, d := range ex.deliveries {
			ex.notifies(d.link)
		}
	}
	e.dry.noteSender(ex)
	e.noteIncomplete(ex)
	e.triggers.note(ex)
	e.noteBeyondFiles(ex)
	e.reportEffects(ex)
	e.report(ex, err)
	// The Ledger may keep the observation, and with it this execution, so drop what can be large.
	ex.planner, ex.effects = nil, nil
	if ex.result.Outcome == event.Failed {
		return &Failure{Resource: ex.result.Resource, At: ex.result.DeclaredAt, unported: unportedIn(err)}
	}
	if errors.Is(err, ErrStopped) {
		return ErrStopped
	}
	return nil
}

// unportedIn finds the unported code that err comes from, also inside another resource. It is nil if there is none.
func unportedIn(err error) error {
	if cause, ok := errors.AsType[*value.UnportedError](err); ok {
		return cause
	}
	return nil
}

// count adds a resource to a total once, however many of its actions qualify.
func count(counted *bool, total *int) {
	if !*counted {
		*counted = true
		*total++
	}
}
