package state

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"syscall"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
	"golang.org/x/sys/unix"
)

const (
	draftSuffix = ".new"
	// Transactions take milliseconds, so whoever keeps the file this long is stopped or stuck.
	transactionWait = 30 * time.Second
	// Each time that a commit outgrows the mapping, bbolt copies all that the commit holds.
	mappedHeadroom = 128 << 20
)

type access int

const (
	reading access = iota
	writing
	// salvaging reads what it can of a file that is known to be damaged.
	salvaging
)

// transact opens the file for one transaction. bbolt's writer shuts readers out for as long as
// the file is open, so keeping it open would hide history during a run.
func transact(path string, how access, work func(*bbolt.Tx) error) error {
	err := attempt(path, how, work)
	if crashed, is := errors.AsType[*crash](err); is {
		return crashed.blame(path)
	}
	return err
}

func attempt(path string, how access, work func(*bbolt.Tx) error) (err error) {
	file, size, err := openLocked(path, how)
	if err != nil {
		return err
	}
	defer unlockAndClose(file)
	if size == 0 {
		return damage("it is empty")
	}

	// bbolt trusts its pages, so damage shows as a panic or a fault. Its own locks may then be
	// held, which is why that path leaves db unclosed.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	working := false
	defer func() {
		if reason := recover(); reason != nil && working {
			err = &crash{fmt.Sprint(reason), debug.Stack()}
		} else if reason != nil {
			err = garbled(fmt.Sprint(reason))
		}
	}()
	options := &bbolt.Options{
		ReadOnly:     how != writing,
		Timeout:      transactionWait,
		NoStatistics: true,
		OpenFile:     func(string, int, fs.FileMode) (*os.File, error) { return file, nil },
	}
	if how == writing {
		options.InitialMmapSize = int(size) + mappedHeadroom
	}
	db, err := bbolt.Open(path, 0o600, options)
	if err != nil {
		if _, fromSystem := errors.AsType[syscall.Errno](err); fromSystem {
			return err
		}
		return damage(err.Error())
	}
	db.AllocSize = int(min(max(size/8, 64<<10), 16<<20)) // the file grows by this much
	checked := func(tx *bbolt.Tx) error {
		if how == salvaging {
			return work(tx)
		}
		if tx.Size() > size {
			return damage("it is cut short")
		}
		if err := checkFormat(tx); err != nil {
			return err
		}
		working = true
		err := work(tx)
		working = false
		return err
	}
	if how == writing {
		err = db.Update(checked)
	} else {
		err = db.View(checked)
	}
	if errors.Is(err, bolterrors.ErrIncompatibleValue) || errors.Is(err, bolterrors.ErrBucketNotFound) {
		err = damage("its pages confuse a value with a bucket")
	}
	return errors.Join(err, db.Close())
}

// openLocked takes bbolt's lock ahead of it: bbolt would sleep 50 ms at each try, and would not
// notice that the file was replaced meanwhile.
func openLocked(path string, how access) (file *os.File, size int64, err error) {
	flags, lock := os.O_RDONLY, unix.LOCK_SH
	if how == writing {
		flags, lock = os.O_RDWR, unix.LOCK_EX
	}
	for {
		if file, err = os.OpenFile(path, flags|unix.O_NOFOLLOW, 0); err != nil {
			return nil, 0, err
		}
		err = flock(context.Background(), file, lock, transactionWait)
		if errors.Is(err, unix.EWOULDBLOCK) {
			err = fmt.Errorf("another process has kept it locked for %s; look for a stopped agent command, and end it", transactionWait)
		}
		opened, openedErr := file.Stat()
		named, namedErr := os.Stat(path)
		if err = errors.Join(err, openedErr, namedErr); err == nil && os.SameFile(opened, named) {
			return file, opened.Size(), nil
		}
		unlockAndClose(file)
		if err != nil {
			return nil, 0, err
		}
	}
}

// draft builds a whole history file beside path, so that a crash never leaves half of one.
func draft(path string, fill func(*bbolt.Tx) error) error {
	db, err := openDraft(path)
	if err != nil {
		return err
	}
	err = db.Update(func(tx *bbolt.Tx) error {
		if err := initialise(tx); err != nil {
			return err
		}
		return fill(tx)
	})
	return errors.Join(err, db.Close())
}

func openDraft(path string) (*bbolt.DB, error) {
	if err := removeIfThere(path + draftSuffix); err != nil {
		return nil, err
	}
	return bbolt.Open(path+draftSuffix, 0o600, &bbolt.Options{Timeout: transactionWait, NoSync: true, NoGrowSync: true})
}

func removeIfThere(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// publish puts the draft of path in its place, durably.
func publish(path string) error {
	if err := syncPath(path + draftSuffix); err != nil {
		return err
	}
	if err := os.Rename(path+draftSuffix, path); err != nil {
		return err
	}
	return syncPath(filepath.Dir(path))
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
