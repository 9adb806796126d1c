package agent

import (
	"fmt"
	"slices"

	"agentd/agent/internal/cookbooktest"
	"agentd/agent/internal/explain"
	"agentd/agent/internal/inventory"
	"agentd/agent/internal/undo"
	"agentd/converger"
	"agentd/converger/event"
	"agentd/converger/redact"
	"agentd/converger/resource"
	"agentd/state"
)

// resultsPerCommit is how many results make a batch. One batch is stored while the next is gathered, so at most
// twice as many are only in memory.
const resultsPerCommit = 256

// recorder is the run's converger.Ledger. It passes what the engine reports to the three parts that
// follow a run, which know nothing of each other, and it alone commits their output to history.
//
// It makes as few commits as safety allows: one before a change whose notification is not on disk yet,
// one before a command, and one at the end.
type recorder struct {
	store *state.Store
	// run is zero in a dry run, which stores nothing.
	run  uint64
	owed *owedUpdates
	// failedAt is how many results were waiting when a commit last failed.
	failedAt int

	causes    *explain.Tracker
	inventory *inventory.Inventory
	backups   *undo.Backups
	journal   *journal
	secrets   *redact.Redactor
	// isTask keeps the run out of the inventory, since a task's resources belong to no run list.
	isTask bool
	// test is nil outside a host_test.
	test *cookbooktest.Converge
	// provisional is nil unless the run must be confirmed.
	provisional *provisional
}

// markAsTask is called before a run of tasks begins to act.
func (r *recorder) markAsTask() { r.isTask, r.causes.Tasks, r.causes.List = true, true, "" }

// startOver is called when another run list takes the place of one that did not compile.
func (r *recorder) startOver(list []string) {
	r.inventory.StartOver(list...)
	r.causes.List = r.inventory.Lists().Anywhere
}

func (r *recorder) journalStart() *journalStart {
	start := &journalStart{Run: r.run, KeyID: r.causes.KeyID()}
	if !r.isTask {
		start.Lists = r.inventory.Lists()
	}
	return start
}

// Intends implements converger.Journal.
func (r *recorder) Intends(o *converger.Observation, changes []event.Change) {
	if intent := r.causes.Intent(o, changes); intent != nil {
		r.journal.add(&journalLine{Intent: intent, Declared: inventory.Declares(o, r.secrets.Text)})
	}
	// A change to a path is written with its attempt.
	if o.Result.Path == "" {
		r.journal.flush()
	}
}

// Attempts implements converger.Journal.
func (r *recorder) Attempts(attempt converger.Attempt) {
	r.journal.add(&journalLine{Attempt: &attempt})
	r.journal.flush()
}

// expect makes room for so many more actions, which is cheaper than growing step by step.
func (r *recorder) expect(actions int) {
	r.causes.Expect(actions)
	r.inventory.Expect(actions)
}

// Observe implements converger.Ledger.
func (r *recorder) Observe(o *converger.Observation) {
	if r.test != nil {
		r.test.Observe(o)
	}
	if outcome := o.Result.Outcome; (outcome == event.Failed || outcome == event.Ignored) && r.journal.hasBegun() {
		r.journal.add(&journalLine{Failed: o.Result.Key})
	}
	r.causes.Observe(o)
	if !r.isTask {
		r.inventory.Observe(o)
	}
	if waiting := r.causes.Unstored(); r.run != 0 && waiting >= resultsPerCommit+2*r.failedAt {
		r.storeBatch(waiting)
	}
}

// storeBatch stores the waiting results, in the background unless notifications or a failed batch must go with them.
func (r *recorder) storeBatch(waiting int) {
	if r.owed.isEmpty() && !r.store.Behind() {
		flushBackups, results := r.backups.FlushLater(), r.causes.Pending()
		r.store.StartCommit(r.run, func() []state.Record {
			flushBackups()
			return results()
		})
		r.causes.MarkStored()
	} else if r.Flush() != nil {
		// The results wait for the next commit, which reports its own error.
		r.failedAt = waiting
	}
}

func (r *recorder) did(deed converger.Deed) {
	r.backups.Add(deed)
	if r.journal.hasBegun() {
		done := &journalDeed{deed, deed.Whole, deed.Reversal, deed.Cancels}
		done.Author = converger.Author{Key: deed.Key}
		r.journal.add(&journalLine{Done: done})
	}
	r.provisional.did(deed)
	if !r.isTask {
		r.inventory.Did(deed)
	}
}

// awaitStart makes sure that history knows of the run, before any resource acts.
func (r *recorder) awaitStart() error {
	if r.run == 0 || !r.store.Behind() {
		return nil
	}
	return r.Flush()
}

// recordedHost is the engine as the compiler sees it. It holds a compile_time resource back until the run is stored.
type recordedHost struct {
	*converger.Engine
	recorder *recorder
}

func (h recordedHost) Early(collection *resource.Collection, d *resource.Declaration) error {
	if err := h.recorder.awaitStart(); err != nil {
		return err
	}
	return h.Engine.Early(collection, d)
}

// HeldSecret implements converger.Ledger.
func (r *recorder) HeldSecret(path string) bool { return r.causes.HeldSecret(path) }

// Owe implements converger.Ledger.
func (r *recorder) Owe(o event.Owed) error {
	o.Senders = slices.Clip(o.Senders)
	if isOnDisk := r.owed.add(o); isOnDisk {
		return nil
	}
	return r.Flush()
}

// Settle implements converger.Ledger.
func (r *recorder) Settle(o event.Owed) {
	o.Senders = nil
	r.owed.add(o)
}

// Flush implements converger.Ledger.
func (r *recorder) Flush() error {
	if r.run == 0 {
		return nil
	}
	r.backups.Flush()
	r.journal.flush()
	if r.causes.Unstored() == 0 && r.owed.isEmpty() && !r.store.Behind() {
		return nil
	}
	results := r.causes.Pending()
	if err := r.commit(state.Batch{Results: results()}); err != nil {
		return err
	}
	r.causes.MarkStored()
	r.failedAt = 0
	return nil
}

// commit stores a batch, together with the changes to owed notifications.
func (r *recorder) commit(batch state.Batch) error {
	r.owed.addTo(&batch)
	if err := r.store.Commit(r.run, batch); err != nil {
		return fmt.Errorf("cannot record the run: %w", err)
	}
	r.owed.markStored()
	return nil
}
