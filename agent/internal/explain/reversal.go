package explain

import (
	"agentd/converger"
	"agentd/converger/event"
)

// observeReversal updates the memory when a resource's work is taken back, so that its next change is not mistaken
// for someone else's edit.
func (t *Tracker) observeReversal(o *converger.Observation) {
	r := o.Result
	if r.Outcome == event.UpToDate {
		return
	}
	t.reported = append(t.reported, &report{Observation: o, action: action{key: r.Key}, direct: []event.Cause{*o.Reversal}})
	if r.Outcome != event.Changed {
		return
	}
	m := t.loadMemory()
	m.isStale = true
	switch last := m.records[r.Key]; {
	case o.Reversal.Kind == event.CausePrune:
		delete(m.records, r.Key)
	case len(r.Within) > 0:
		// It is this run's own transaction, so the memory of the last run still holds.
		t.takenBack[r.Key] = true
	case last == nil:
	case last.newest().Killed && o.Reversal.Run == 0:
		// It is the transaction or health check in which that run was killed, so the record before it holds again.
		last.newest().Unsure = true
	default:
		last.newest().RolledBack = r.Run
	}
}
