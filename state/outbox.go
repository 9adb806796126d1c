package state

import (
	"context"
	"fmt"
	"math"

	"go.etcd.io/bbolt"
	"golang.org/x/sys/unix"

	"agentd/converger/event"
)

// RunsFrom returns up to limit runs from that number on, oldest first.
func (s *Store) RunsFrom(first uint64, limit int) ([]*event.RunFinished, error) {
	var runs []*event.RunFinished
	err := s.use(reading, func(tx *bbolt.Tx) error {
		runs = nil
		cursor := bucket(tx, runsBucket).Cursor()
		for key, stored := cursor.Seek(runKey(first)); key != nil && len(runs) < limit; key, stored = cursor.Next() {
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

// LockOutbox keeps others from sending dir's runs until release is called. It waits until ctx ends.
func LockOutbox(ctx context.Context, dir string) (release func(), err error) {
	file, err := openLock(dir, "outbox.lock")
	if err != nil {
		return nil, err
	}
	if err := flock(ctx, file, unix.LOCK_EX, math.MaxInt64); err != nil {
		file.Close()
		return nil, fmt.Errorf("another agent is sending reports, and holds %s: %w", file.Name(), err)
	}
	return func() { unlockAndClose(file) }, nil
}
