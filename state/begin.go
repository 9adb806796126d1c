package state

import (
	"errors"
	"fmt"

	"go.etcd.io/bbolt"

	"agentd/converger/event"
)

// Begin gives run the next number and stores it as running. It returns the notifications that
// earlier runs left owed, oldest first. The caller must hold the lock.
func (s *Store) Begin(run *event.RunFinished) ([]event.Owed, error) {
	begun, err := s.newRun(run)
	if err != nil {
		return nil, err
	}
	var owed map[owedKey]*storedOwed
	err = s.use(writing, func(tx *bbolt.Tx) error {
		last, err := closeLastRun(tx)
		if err != nil {
			return err
		}
		if owed, err = readOwed(tx); err != nil {
			return err
		}
		begun.Run = last + 1
		if err := putRun(tx, begun); err != nil {
			return err
		}
		s.extent, err = readExtent(tx)
		return err
	})
	if err != nil {
		return nil, err
	}
	s.noteCounter(begun.Run)
	return s.adopt(run, begun, owed), nil
}

var errUnfinished = errors.New("the last run has not ended")

// StartBegin is Begin, but stores the run in the background if the last one ended in good order. The caller must
// change nothing on the host until Behind is false, or a Commit has succeeded.
func (s *Store) StartBegin(run *event.RunFinished) ([]event.Owed, error) {
	begun, err := s.newRun(run)
	if err != nil {
		return nil, err
	}
	var owed map[owedKey]*storedOwed
	err = transact(s.path, reading, func(tx *bbolt.Tx) error {
		last, err := lastRun(tx)
		if err != nil || last == nil || last.Status == event.Running {
			return errors.Join(err, errUnfinished)
		}
		begun.Run = last.Run + 1
		if owed, err = readOwed(tx); err == nil {
			s.extent, err = readExtent(tx)
		}
		return err
	})
	if err != nil {
		// Begin mends whatever is wrong, or says what to do.
		return s.Begin(run)
	}
	s.isRunUnstored = true
	s.started.Go(func() {
		s.isRunUnstored = transact(s.path, writing, func(tx *bbolt.Tx) error { return putRun(tx, begun) }) != nil
		s.noteCounter(begun.Run)
	})
	return s.adopt(run, begun, owed), nil
}

func (s *Store) newRun(run *event.RunFinished) (*storedRun, error) {
	who, held := currentHolder(s.dir)
	if !held {
		return nil, fmt.Errorf("cannot begin a run without the lock of %s", s.dir)
	}
	s.started.Wait()
	s.writer, s.run, s.owed, s.isRunUnstored = true, nil, nil, false
	begun := &storedRun{RunFinished: *run, Tenure: who.tenure()}
	begun.Status = event.Running
	return begun, nil
}

func (s *Store) adopt(run *event.RunFinished, begun *storedRun, owed map[owedKey]*storedOwed) []event.Owed {
	s.run, s.owed, run.Run = begun, map[owedKey]*storedOwed{}, begun.Run
	s.mirrorOwed(owed)
	return oldestFirst(owed)
}
