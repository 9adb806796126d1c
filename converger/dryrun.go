package converger

import (
	"errors"
	"io/fs"
	"slices"

	"agentd/converger/event"
	"agentd/converger/resource"
)

// dryRunState tracks what a dry run has left undone, and so cannot know. In a real run nothing is pending.
type dryRunState struct {
	// pending is set once any change was not made. unforeseen is set once the effects of such a change could not
	// be pretended either, and blockSkipped once such a change was a block of recipe code.
	pending, unforeseen, blockSkipped bool
	hostReads                         int
	// unsureSenders holds the keys of the resources that may or may not notify.
	unsureSenders map[string]bool
}

func (r *dryRunState) noteSender(ex *execution) {
	if ex.result.Outcome == event.Unknown {
		r.unsureSenders[ex.key] = true
	}
}

// sendUnsure shows the handlers of a resource that a real run may change after all.
func (e *Engine) sendUnsure(ex *execution) error {
	for _, l := range ex.links() {
		if l.Timing == resource.Before {
			// The sender's result has been shown already, so the nearest place for the handler is right after it.
			l.Timing = resource.Immediately
		}
		if err := e.sendLate(ex.item, l); err != nil {
			return err
		}
	}
	return nil
}

// mayNotBeNotified reports whether this action was notified only by resources that may not change. An earlier
// run's notification is certain.
func (r *dryRunState) mayNotBeNotified(ex *execution) bool {
	isSure := func(s event.Sender) bool { return s.Run != ex.result.Run || !r.unsureSenders[s.Key] }
	return len(ex.observed.Senders) > 0 && !slices.ContainsFunc(ex.observed.Senders, isSure)
}

func (r *dryRunState) pretend(ex *execution, step *resource.Step) {
	r.blockSkipped = r.blockSkipped || ex.Type.Replayed
	r.pending = r.pending || len(step.Changes) > 0
	if step.Pretend != nil {
		step.Pretend()
	}
	if (step.Pretend == nil || step.Partial) && len(step.Changes) > 0 {
		r.unforeseen = true
	}
}

// markIfUnsure marks an action whose guards or lazy values may answer otherwise in a real run.
func (r *dryRunState) markIfUnsure(ex *execution, readsBefore int) {
	switch {
	case ex.isAdvisory():
	case r.pending && r.hostReads > readsBefore:
		ex.unsure("it looks at the host, where earlier changes have not been made")
	case r.blockSkipped && ex.IsLate():
		ex.unsure("an earlier block has not run, and may set what it reads")
	case ex.result.Outcome != event.Skipped && r.mayNotBeNotified(ex):
		ex.unsure("it runs only if " + ex.observed.Senders[0].Resource + " changes")
	}
}

// markActionIfUnsure marks a custom action whose own code may declare other resources in a real run.
func (r *dryRunState) markActionIfUnsure(s *scope) {
	if r.pending && r.hostReads > s.hostReads {
		s.owner.unsure("its action looks at the host, where earlier changes have not been made")
	}
}

func (ex *execution) isAdvisory() bool {
	return slices.ContainsFunc(ex.Type.Actions, func(a resource.Action) bool { return a.Name == ex.action && a.Advisory })
}

func (ex *execution) unsure(why string) {
	if ex.result.Outcome == event.Skipped {
		why = "skipped for now by " + ex.result.Note + "; " + why
	}
	ex.result.Outcome, ex.result.Note = event.Unknown, why
}

type stage bool

const (
	inRecipe stage = false
	inPlan   stage = true
)

// unknownIfPending turns an error into "unknown" if a change that was not made may be the reason for it.
func (r *dryRunState) unknownIfPending(ex *execution, err error, at stage) error {
	if err == nil || !r.pending {
		return err
	}
	if why, unsure := errors.AsType[resource.Unsure](err); unsure {
		r.unforeseen = true
		ex.unsure(string(why))
		return nil
	}
	_, reported := errors.AsType[*Failure](err)
	_, readsHost := errors.AsType[*resource.HostError](err)
	missing := at == inPlan && r.unforeseen && errors.Is(err, fs.ErrNotExist)
	if reported || !readsHost && !missing && (at == inPlan || !r.blockSkipped) {
		return err
	}
	if ex.isAdvisory() {
		ex.result.Outcome, ex.result.Note = event.Skipped, "earlier changes have not been made"
		return nil
	}
	r.unforeseen = true
	ex.unsure("it would fail as things are, but an earlier change may mend that: " + ex.errorText(err))
	return nil
}
