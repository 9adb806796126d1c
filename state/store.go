// Package state keeps what outlives a run: the lock, the history of runs and changes, and the
// notifications that are owed. docs/history.md describes the files.
package state

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"go.etcd.io/bbolt"

	"agentd/converger/event"
)

const historyName = "history.db"

// Store is the history in one state folder. It only reads, and creates nothing, until Begin makes
// it a writer. It is for one goroutine at a time.
type Store struct {
	dir, path string
	warn      func(string)

	writer bool
	// run and owed mirror what this writer has stored, so that damage in mid-run loses neither.
	run       *storedRun
	owed      map[owedKey]*storedOwed
	lastOrder uint64
	// unstored holds the results that StartCommit has not stored, and isRunUnstored says the same of StartBegin's
	// record. They belong to started while that runs.
	unstored      []Record
	isRunUnstored bool
	started       sync.WaitGroup
	extent        extent
}

// DamagedError is what a reader gets from a damaged history. A writer mends it instead.
type DamagedError struct {
	Path, Reason string
}

func (e *DamagedError) Error() string {
	return fmt.Sprintf("the history %s is damaged (%s); a run that meets the damage sets the file aside "+
		"and starts a new one, or you can move it away yourself", e.Path, e.Reason)
}

// Open touches no file. warn, which may be nil, is told when a damaged history is set aside.
func Open(dir string, warn func(string)) *Store {
	if warn == nil {
		warn = func(string) {}
	}
	return &Store{dir: dir, path: filepath.Join(dir, historyName), warn: warn}
}

// Batch is what one transaction stores.
type Batch struct {
	// Results are the changed, failed and ignored ones. Storing a Seq again replaces it.
	Results []Record
	// Owe adds or replaces by TargetKey and Action, keeping the order first owed.
	Owe []event.Owed
	// Settle removes. It is applied before Owe, so a notification in both stays owed.
	Settle []event.Owed
	// Blobs are opaque and may be large. A nil one is deleted.
	Blobs map[string][]byte
	// Run, if set, replaces the run's record.
	Run *event.RunFinished
}

// Commit stores all of b, or none of it, and returns when it is on disk.
func (s *Store) Commit(run uint64, b Batch) error {
	if !s.hasBegun(run) {
		return fmt.Errorf("cannot store anything for run %d, which has not begun", run)
	}
	var record *storedRun
	if b.Run != nil {
		record = &storedRun{RunFinished: *b.Run}
		record.Run = run
		if record.Status == event.Running {
			record.Tenure = s.run.Tenure
		}
	}
	s.started.Wait()
	b.Results = slices.Concat(s.unstored, b.Results)
	if record == nil && s.isRunUnstored {
		record = s.run
	}
	owing := s.planOwed(b.Settle, b.Owe)
	err := s.use(writing, func(tx *bbolt.Tx) error {
		if err := putRecords(tx, run, b.Results); err != nil {
			return err
		}
		if err := putOwed(tx, owing); err != nil {
			return err
		}
		if err := putBlobs(tx, b.Blobs); err != nil || record == nil {
			return err
		}
		return putRun(tx, record)
	})
	if err != nil {
		return err
	}
	s.unstored, s.isRunUnstored = nil, false
	s.mirrorOwed(owing)
	if record != nil && run == s.run.Run {
		s.run = record
	}
	return nil
}

// CommitAhead stores results. If that fails, they go with the next Commit, which reports its own failure.
func (s *Store) CommitAhead(run uint64, results []Record) {
	s.started.Wait()
	if s.Commit(run, Batch{Results: results}) != nil {
		s.unstored = append(s.unstored, results...)
	}
}

// StartCommit is CommitAhead in the background. It calls prepare there, for the results. Whatever uses the store
// next waits for it, and until then the results must not be changed. It leaves the mending of damage to the next Commit.
func (s *Store) StartCommit(run uint64, prepare func() []Record) {
	s.started.Wait()
	hasBegun := s.hasBegun(run)
	s.started.Go(func() {
		if s.unstored = append(s.unstored, prepare()...); !hasBegun {
			return
		}
		if transact(s.path, writing, func(tx *bbolt.Tx) error { return putRecords(tx, run, s.unstored) }) == nil {
			s.unstored = nil
		}
	})
}

// Behind reports whether CommitAhead or StartCommit has left results for a Commit, or StartBegin its record.
func (s *Store) Behind() bool {
	s.started.Wait()
	return len(s.unstored) > 0 || s.isRunUnstored
}

func (s *Store) hasBegun(run uint64) bool { return s.run != nil && run != 0 && run <= s.run.Run }

// use runs work in a transaction. A writer that finds damage runs it again on a fresh file; a
// reader that finds no file does not run it at all.
func (s *Store) use(how access, work func(*bbolt.Tx) error) error {
	s.started.Wait()
	err := transact(s.path, how, work)
	missing := errors.Is(err, fs.ErrNotExist)
	reason, damaged := errors.AsType[damage](err)
	switch {
	case s.writer && (missing || damaged):
		if err = s.startAfresh(reason); err == nil {
			err = transact(s.path, how, work)
		}
	case missing:
		return nil
	case damaged:
		return &DamagedError{Path: s.path, Reason: string(reason)}
	}
	if err == nil {
		return nil
	}
	verb, advice := "read", ""
	if how == writing {
		verb = "write"
	}
	if errors.Is(err, fs.ErrPermission) {
		advice = "; run as the user who owns it, or name another folder with --state-dir"
	} else if errors.Is(err, syscall.ENOSPC) {
		advice = "; free some space there"
	}
	return fmt.Errorf("cannot %s the history %s: %w%s", verb, s.path, err, advice)
}
