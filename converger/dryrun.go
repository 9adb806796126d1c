package converger

import (
	"errors"
	"io/fs"
	"slices"

	"agentd/converger/event"
	"agentd/converger/resource"
)

// rehearsal tracks what a dry run has left undone, and so cannot know. In a real run it stays zero.
type rehearsal struct {
	// pending is set once any change was not made; opaque, once one of them could not be
	// pretended either; blockSkipped, once one of them was recipe code.
	pending, opaque, blockSkipped bool
	hostReads                     int
	// unsureSenders holds the keys of the resources that may or may not notify.
	unsureSenders map[string]bool
}

func (r *rehearsal) noteSender(t *turn) {
	if t.result.Outcome != event.Unknown {
		return
	}
	if r.unsureSenders == nil {
		r.unsureSenders = map[string]bool{}
	}
	r.unsureSenders[t.key] = true
}

// sendUnsure shows the handlers of a resource that a real run may change after all.
func (e *Engine) sendUnsure(t *turn) error {
	for _, l := range t.links() {
		if l.Timing == resource.Before {
			// Its own result is out already, so this is the nearest place.
			l.Timing = resource.Immediately
		}
		if err := e.sendLate(t.item, l); err != nil {
			return err
		}
	}
	return nil
}

// mayNotBeNotified reports whether only unsure resources asked for this turn. An earlier run's
// notification is certain.
func (r *rehearsal) mayNotBeNotified(t *turn) bool {
	isSure := func(s event.Sender) bool { return s.Run != t.result.Run || !r.unsureSenders[s.Key] }
	return len(t.seen.Senders) > 0 && !slices.ContainsFunc(t.seen.Senders, isSure)
}

func (r *rehearsal) pretend(t *turn, step *resource.Step) {
	r.blockSkipped = r.blockSkipped || t.Type.Replayed
	r.pending = r.pending || len(step.Changes) > 0
	if step.Pretend != nil {
		step.Pretend()
	}
	if (step.Pretend == nil || step.Partial) && len(step.Changes) > 0 {
		r.opaque = true
	}
}

// doubt marks a turn whose guards or lazy values may answer otherwise in a real run.
func (r *rehearsal) doubt(t *turn, readsBefore int) {
	switch {
	case t.isAdvisory():
	case r.pending && r.hostReads > readsBefore:
		t.unsure("it looks at the host, where earlier changes have not been made")
	case r.blockSkipped && t.IsLate():
		t.unsure("an earlier block has not run, and may set what it reads")
	case t.result.Outcome != event.Skipped && r.mayNotBeNotified(t):
		t.unsure("it runs only if " + t.seen.Senders[0].Resource + " changes")
	}
}

// doubtAction marks a custom action whose own code may declare other resources in a real run.
func (r *rehearsal) doubtAction(s *scope) {
	if r.pending && r.hostReads > s.hostReads {
		s.owner.unsure("its action looks at the host, where earlier changes have not been made")
	}
}

func (t *turn) isAdvisory() bool {
	return slices.ContainsFunc(t.Type.Actions, func(a resource.Action) bool { return a.Name == t.action && a.Advisory })
}

func (t *turn) unsure(why string) {
	if t.result.Outcome == event.Skipped {
		why = "skipped for now by " + t.result.Note + "; " + why
	}
	t.result.Outcome, t.result.Note = event.Unknown, why
}

type stage bool

const (
	inRecipe stage = false
	inPlan   stage = true
)

// excuse turns an error into "unknown" if a change that was not made may be the reason for it.
func (r *rehearsal) excuse(t *turn, err error, at stage) error {
	if err == nil || !r.pending {
		return err
	}
	if why, unsure := errors.AsType[resource.Unsure](err); unsure {
		r.opaque = true
		t.unsure(string(why))
		return nil
	}
	_, reported := errors.AsType[*Failure](err)
	_, readsHost := errors.AsType[*resource.HostError](err)
	missing := at == inPlan && r.opaque && errors.Is(err, fs.ErrNotExist)
	if reported || !readsHost && !missing && (at == inPlan || !r.blockSkipped) {
		return err
	}
	if t.isAdvisory() {
		t.result.Outcome, t.result.Note = event.Skipped, "earlier changes have not been made"
		return nil
	}
	r.opaque = true
	t.unsure("it would fail as things are, but an earlier change may mend that: " + t.tell(err))
	return nil
}
