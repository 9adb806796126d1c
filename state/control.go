package state

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"
	"go.etcd.io/bbolt"
	"golang.org/x/sys/unix"

	"agentd/converger/event"
)

// Note names a small JSON file in the state folder. It is apart from history, so that it can be
// written during a run, and outlives damage.
type Note[T any] string

// Read returns nil if there is no such note.
func (n Note[T]) Read(dir string) (*T, error) {
	path := filepath.Join(dir, string(n))
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	content := new(T)
	if err := json.Unmarshal(text, content); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", path, err)
	}
	return content, nil
}

// Write replaces the note atomically.
func (n Note[T]) Write(dir string, content *T) error {
	text, err := json.Marshal(content)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(dir, string(n)), append(text, '\n'), 0o600, renameio.WithTempDir(dir))
}

// Remove does nothing if there is no such note.
func (n Note[T]) Remove(dir string) error { return removeIfThere(filepath.Join(dir, string(n))) }

// LockDaemon makes dir if need be, and keeps other daemons from it until release is called.
func LockDaemon(dir string) (release func(), err error) {
	file, err := openLock(dir, daemonLockName)
	if err != nil {
		return nil, unusableFolder(err)
	}
	// The wait is for a daemon that has just been killed.
	if err = flock(context.Background(), file, unix.LOCK_EX, time.Second); err == nil {
		return func() { unlockAndClose(file) }, nil
	}
	file.Close()
	if errors.Is(err, unix.EWOULDBLOCK) {
		return nil, fmt.Errorf("another daemon uses the state folder %s; `agent status` shows it, and `agent trigger` makes it run", dir)
	}
	return nil, fmt.Errorf("cannot lock %s: %w", file.Name(), err)
}

// Amend settles notifications and replaces blobs between runs. The caller must hold the lock.
func (s *Store) Amend(settle []event.Owed, blobs map[string][]byte) error {
	return s.use(writing, func(tx *bbolt.Tx) error {
		if err := putOwed(tx, s.planOwed(settle, nil)); err != nil {
			return err
		}
		return putBlobs(tx, blobs)
	})
}

// DaemonFolder returns the state folder whose daemon lock a process has open, or "".
func DaemonFolder(pid int) (string, error) {
	descriptors := fmt.Sprintf("/proc/%d/fd", pid)
	entries, err := os.ReadDir(descriptors)
	for _, entry := range entries {
		if path, _ := os.Readlink(filepath.Join(descriptors, entry.Name())); filepath.Base(path) == daemonLockName {
			return filepath.Dir(path), nil
		}
	}
	return "", err
}
