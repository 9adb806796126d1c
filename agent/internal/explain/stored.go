package explain

import (
	"slices"

	"agentd/converger/event"
)

// Unstored counts the results that Pending would return.
func (t *Tracker) Unstored() int { return len(t.reported) - t.stored }

// MarkStored says that history has what Pending returned. Of a result whose causes are final, only those causes
// are kept, so that memory does not grow with the size of a run's diffs.
func (t *Tracker) MarkStored() {
	for known := (answers{}); t.stored < len(t.reported); t.stored++ {
		r := t.reported[t.stored]
		if t.awaitsSearch(r) {
			continue
		}
		isOld := func(c event.Cause) bool { return c.Kind != event.CauseNew }
		if r.Reversal == nil && (!r.appeared || slices.ContainsFunc(r.direct, isOld)) {
			t.final = append(t.final, finalCauses{r.action.key, known.of(r)})
		}
		t.reported[t.stored] = nil
	}
}

// finalCauses is what Changes needs of a result that is no longer kept.
type finalCauses struct {
	key    string
	causes []event.Cause
}

func (t *Tracker) awaitsSearch(r *report) bool {
	return r.edited != nil || r.mayHaveReturned || r.appeared && t.loadMemory().latest != "" || slices.ContainsFunc(r.children, t.awaitsSearch)
}

// keptReports yields the results that are still in memory, with their sequence numbers.
func (t *Tracker) keptReports(yield func(int, *report) bool) {
	for seq, r := range t.reported {
		if r != nil && !yield(seq, r) {
			return
		}
	}
}

// Changes yields the key and causes of each change, but may leave out one that is merely new.
// It is for after Finish.
func (t *Tracker) Changes(yield func(string, []event.Cause) bool) {
	for _, r := range t.final {
		if !yield(r.key, r.causes) {
			return
		}
	}
	known := answers{}
	for _, r := range t.keptReports {
		if r.Reversal == nil && !yield(r.action.key, known.of(r)) {
			return
		}
	}
}
