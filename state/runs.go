package state

import (
	"cmp"
	"math"

	"go.etcd.io/bbolt"

	"agentd/converger/event"
)

type storedRun struct {
	event.RunFinished
	// Tenure names the holding of the lock that a running run belongs to.
	Tenure string `json:"tenure,omitempty"`
	// Lost marks a run of which damage left only the number.
	Lost bool `json:"lost,omitempty"`
}

// Runs returns the last runs, newest first. A limit of zero means all.
func (s *Store) Runs(limit int) ([]*event.RunFinished, error) {
	return s.walkRuns((*bbolt.Cursor).Last, (*bbolt.Cursor).Prev, cmp.Or(limit, math.MaxInt))
}

// RunsFrom returns up to limit runs from that number on, oldest first.
func (s *Store) RunsFrom(first uint64, limit int) ([]*event.RunFinished, error) {
	seek := func(cursor *bbolt.Cursor) (key, stored []byte) { return cursor.Seek(runKey(first)) }
	return s.walkRuns(seek, (*bbolt.Cursor).Next, limit)
}

func (s *Store) walkRuns(start, step func(*bbolt.Cursor) (key, stored []byte), limit int) (runs []*event.RunFinished, err error) {
	err = s.use(reading, func(tx *bbolt.Tx) error {
		runs = nil
		cursor := bucket(tx, runsBucket).Cursor()
		for key, stored := start(cursor); key != nil && len(runs) < limit; key, stored = step(cursor) {
			run, err := s.currentView(tx, key, stored)
			if err != nil {
				return err
			}
			if run != nil {
				runs = append(runs, run)
			}
		}
		return nil
	})
	return runs, err
}

// Run returns one run and its stored results in order, or nil if history has no such run.
func (s *Store) Run(number uint64) (run *event.RunFinished, results []*Explained, err error) {
	err = s.use(reading, func(tx *bbolt.Tx) (err error) {
		run, results = nil, nil
		key := runKey(number)
		stored := bucket(tx, runsBucket).Get(key)
		if stored == nil {
			return nil
		}
		if run, err = s.currentView(tx, key, stored); err != nil {
			return err
		}
		explainer := newExplainer(tx)
		return eachRecord(tx, number, number, func(r Record) error {
			explained, err := explainer.explain(r)
			results = append(results, explained)
			return err
		})
	})
	return run, results, err
}

// currentView decodes a run as it stands now, or gives nil for a lost one. It looks at the lock
// inside the transaction, during which a live run cannot record its end.
func (s *Store) currentView(tx *bbolt.Tx, key, stored []byte) (*event.RunFinished, error) {
	run, err := decodeJSON[storedRun](key, stored)
	if err != nil || run.Lost {
		return nil, err
	}
	if run.Status != event.Running {
		return &run.RunFinished, nil
	}
	if who, held := currentHolder(s.dir); held && who.tenure() == run.Tenure {
		return &run.RunFinished, tally(tx, &run.RunFinished)
	}
	return &run.RunFinished, interrupt(tx, run)
}

func putRun(tx *bbolt.Tx, run *storedRun) error {
	runs := bucket(tx, runsBucket)
	runs.FillPercent = 1
	return putJSON(runs, runKey(run.Run), run)
}

func lastRun(tx *bbolt.Tx) (*storedRun, error) {
	key, stored := bucket(tx, runsBucket).Cursor().Last()
	if key == nil {
		return nil, nil
	}
	return decodeJSON[storedRun](key, stored)
}

// closeLastRun marks the last run interrupted if it never ended, and returns its number.
// Every Begin does so, hence no earlier run can still be marked running.
func closeLastRun(tx *bbolt.Tx) (uint64, error) {
	run, err := lastRun(tx)
	if err != nil || run == nil {
		return 0, err
	}
	if run.Status != event.Running {
		return run.Run, nil
	}
	if err := interrupt(tx, run); err != nil {
		return 0, err
	}
	return run.Run, putRun(tx, run)
}

func interrupt(tx *bbolt.Tx, run *storedRun) error {
	run.Status, run.Tenure = event.Interrupted, ""
	run.Error = "the agent was killed or the host went down; the run may have changed more than it recorded"
	return tally(tx, &run.RunFinished)
}

// tally counts what a run that has not recorded its end has stored so far.
func tally(tx *bbolt.Tx, run *event.RunFinished) error {
	seen, changed, failed := map[string]bool{}, map[string]bool{}, map[string]bool{}
	err := eachRecord(tx, run.Run, run.Run, func(r Record) error {
		seen[r.Result.Key] = true
		switch r.Result.Outcome {
		case event.Changed:
			changed[r.Result.Key] = true
		case event.Failed:
			failed[r.Result.Key] = true
		}
		run.Seconds = max(run.Seconds, r.Result.Time.Sub(run.Time).Seconds())
		return nil
	})
	if err != nil {
		return err
	}
	owed, err := readOwed(tx)
	run.Total, run.Changed, run.Failed, run.Owed = max(run.Total, len(seen)), len(changed), len(failed), len(owed)
	return err
}
