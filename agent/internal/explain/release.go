package explain

import (
	"slices"

	"agentd/converger/event"
)

// Unstored counts the results that Pending would return.
func (t *Tracker) Unstored() int { return len(t.reported) - t.stored }

// MarkStored says that history has what Pending returned. Those results whose causes are final are let
// go, so that a run which changes much does not hold all of its diffs.
func (t *Tracker) MarkStored() {
	for ; t.stored < len(t.reported); t.stored++ {
		r := t.reported[t.stored]
		if t.awaitsInquiry(r) {
			continue
		}
		isOld := func(c event.Cause) bool { return c.Kind != event.CauseNew }
		if r.Reversal == nil && (!r.appeared || slices.ContainsFunc(r.plain, isOld)) {
			t.released = append(t.released, released{r.action.key, r.causes()})
		}
		t.reported[t.stored] = nil
	}
}

// released is what Changes needs of a result that was let go.
type released struct {
	key    string
	causes []event.Cause
}

func (t *Tracker) awaitsInquiry(r *report) bool {
	return r.edited != nil || r.appeared && t.recall().latest != "" || slices.ContainsFunc(r.children, t.awaitsInquiry)
}

// held yields the results that have not been let go, with their sequence numbers.
func (t *Tracker) held(yield func(int, *report) bool) {
	for seq, r := range t.reported {
		if r != nil && !yield(seq, r) {
			return
		}
	}
}

// Changes yields the key and causes of each change, but may leave out one that is merely new.
// It is for after Finish.
func (t *Tracker) Changes(yield func(string, []event.Cause) bool) {
	for _, r := range t.released {
		if !yield(r.key, r.causes) {
			return
		}
	}
	for _, r := range t.held {
		if r.Reversal == nil && !yield(r.action.key, r.causes()) {
			return
		}
	}
}
