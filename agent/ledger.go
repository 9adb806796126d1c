package agent

import (
	"fmt"
	"slices"

	"agentd/agent/internal/explain"
	"agentd/agent/internal/inventory"
	"agentd/agent/internal/undo"
	"agentd/converger"
	"agentd/converger/event"
	"agentd/state"
)

type notification struct{ targetKey, action string }

func notificationOf(o event.Owed) notification { return notification{o.TargetKey, o.Action} }

// mostHeld bounds the results that wait in memory.
const mostHeld = 512

// ledger stores a run as it goes, in as few commits as safety allows: one before a change whose
// notification is not on disk yet, one before a command, and one at the end.
type ledger struct {
	*explain.Tracker
	store   *state.Store
	survey  *inventory.Survey
	backups *undo.Backups
	// unlisted keeps a task run out of the survey, as its resources belong to no run list.
	unlisted bool
	// run is zero in a dry run, which stores nothing.
	run    uint64
	onDisk map[notification]bool
	// latest holds each notification that differs from its stored form; no senders means settled.
	latest map[notification]event.Owed
	order  []notification
}

func newLedger(store *state.Store, tracker *explain.Tracker, run uint64, owed []event.Owed) *ledger {
	l := &ledger{Tracker: tracker, store: store, run: run, onDisk: map[notification]bool{}, latest: map[notification]event.Owed{}}
	for _, o := range owed {
		l.onDisk[notificationOf(o)] = true
	}
	return l
}

func (l *ledger) note(o event.Owed) {
	n := notificationOf(o)
	if _, noted := l.latest[n]; !noted {
		l.order = append(l.order, n)
	}
	l.latest[n] = o
}

// Observe implements converger.Ledger.
func (l *ledger) Observe(o *converger.Observation) {
	l.Tracker.Observe(o)
	if !l.unlisted {
		l.survey.Observe(o)
	}
	if l.run != 0 && l.Unstored() >= mostHeld {
		l.flushAhead()
	}
}

// flushAhead stores all that Flush does, but waits for the disk only if notifications have changed.
// If storing fails, the next commit reports it.
func (l *ledger) flushAhead() {
	if len(l.order) > 0 && !l.store.Behind() && l.Flush() == nil {
		return
	}
	l.backups.Flush()
	l.store.CommitAhead(l.run, l.Pending())
	l.Stored()
}

func (l *ledger) did(deed converger.Deed) {
	l.backups.Add(deed)
	if !l.unlisted {
		l.survey.Did(deed)
	}
}

// Owe implements converger.Ledger.
func (l *ledger) Owe(o event.Owed) error {
	o.Senders = slices.Clip(o.Senders)
	l.note(o)
	if l.onDisk[notificationOf(o)] {
		return nil
	}
	return l.Flush()
}

// Settle implements converger.Ledger.
func (l *ledger) Settle(o event.Owed) {
	o.Senders = nil
	l.note(o)
}

// Flush implements converger.Ledger.
func (l *ledger) Flush() error {
	if l.run == 0 {
		return nil
	}
	l.backups.Flush()
	batch := state.Batch{Results: l.Pending()}
	if len(batch.Results) == 0 && len(l.order) == 0 && !l.store.Behind() {
		return nil
	}
	return l.commit(batch)
}

func (l *ledger) commit(batch state.Batch) error {
	for _, n := range l.order {
		if o := l.latest[n]; len(o.Senders) > 0 {
			batch.Owe = append(batch.Owe, o)
		} else {
			batch.Settle = append(batch.Settle, o)
		}
	}
	if err := l.store.Commit(l.run, batch); err != nil {
		return fmt.Errorf("cannot record the run: %w", err)
	}
	for n, o := range l.latest {
		l.onDisk[n] = len(o.Senders) > 0
	}
	l.latest, l.order = map[notification]event.Owed{}, nil
	l.Stored()
	return nil
}
