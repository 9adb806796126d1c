package agent

import (
	"maps"

	"agentd/agent/internal/explain"
	"agentd/agent/internal/inventory"
	"agentd/converger"
	"agentd/state"
)

// recoverKilled puts back what a killed run left half done, and takes over what else it changed.
func (r *run) recoverKilled(engine *converger.Engine, rec *recorder) error {
	causes, made, hasJournal, err := rec.readKilled()
	if causes != nil {
		rec.causes.TakeOver(causes)
	}
	// The inventory looks at the host, so a transaction's files must have gone back by then.
	failure := engine.Recover()
	if causes != nil {
		err = rec.storeKilled(engine, causes.Run, made)
	}
	if hasJournal && err == nil && !r.settings.DryRun {
		err = r.sys.Remove(rec.journal.path)
	}
	if err != nil {
		r.warn("what a killed run changed may show as drift, and may not be pruned: " + err.Error())
	}
	rec.journal.isFree = !r.settings.DryRun
	return failure
}

// readKilled sorts the journal's lines by who needs them. causes is nil unless they are news to history.
func (r *recorder) readKilled() (causes *explain.Killed, made *inventory.Killed, hasJournal bool, err error) {
	lines, written, err := r.journal.read()
	if err != nil || len(lines) == 0 || lines[0].Start == nil {
		return nil, nil, !written.IsZero(), err
	}
	start := lines[0].Start
	covered, err := explain.Covered(r.store)
	// A number that has not been given out yet is from a history that was deleted.
	if err != nil || start.Run <= covered || r.run != 0 && start.Run >= r.run {
		return nil, nil, true, err
	}
	causes = &explain.Killed{Run: start.Run, KeyID: start.KeyID, List: start.Lists.Anywhere}
	made = &inventory.Killed{Lists: start.Lists, KeyID: start.KeyID, LastWrote: written}
	for _, line := range lines[1:] {
		if line.Declared != nil {
			made.Declared(*line.Declared)
		}
		switch {
		case line.Intent != nil:
			causes.Intended(line.Intent)
		case line.Attempt != nil:
			causes.Attempted(*line.Attempt)
			made.Attempted(*line.Attempt)
		case line.Done != nil:
			deed := line.Done.Deed
			deed.Whole, deed.Reversal, deed.Cancels = line.Done.Whole, line.Done.Reversal, line.Done.Cancels
			causes.Did(deed)
			made.Did(deed)
		case line.Failed != "":
			causes.Failed(line.Failed)
			made.Failed(line.Failed)
		}
	}
	return causes, made, true, nil
}

// storeKilled commits what is known of the killed run at once, since this run may be killed too.
func (r *recorder) storeKilled(engine *converger.Engine, killed uint64, made *inventory.Killed) error {
	blobs, err := r.inventory.TakeOver(made, engine)
	if err != nil || r.run == 0 {
		return err
	}
	memory, err := r.causes.BlobsAfter(killed)
	if err != nil {
		return err
	}
	maps.Copy(blobs, memory)
	return r.commit(state.Batch{Blobs: blobs})
}
