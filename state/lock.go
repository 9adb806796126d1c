package state

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	lockName       = "lock"
	daemonLockName = "daemon.lock"
	// A holder writes its name just after it takes the lock.
	signingTime = 20 * time.Millisecond
)

// Held is the right to converge this host and to write its history.
type Held struct {
	dir  string
	file *os.File
}

// BusyError says that another process holds the lock. PID is zero if that is not an agent.
type BusyError struct {
	Dir     string
	PID     int
	Program string
	Since   time.Time
}

func (e *BusyError) Error() string {
	who := "another program"
	if e.PID != 0 {
		who = fmt.Sprintf("another run (%s, pid %d, since %s)", e.Program, e.PID, e.Since.Local().Format(time.DateTime))
	}
	return fmt.Sprintf("%s holds the lock %s; try again when it ends, or wait for it with --lock-timeout",
		who, filepath.Join(e.Dir, lockName))
}

// holder is the text of the lock file.
type holder struct {
	PID     int       `json:"pid"`
	Program string    `json:"program"`
	Since   time.Time `json:"since"`
}

// tenure tells one holding of the lock from every other, even when a pid is reused.
func (h holder) tenure() string { return fmt.Sprintf("%d@%d", h.PID, h.Since.UnixNano()) }

// Lock makes dir if need be and takes its lock, waiting at most wait for another holder.
func Lock(ctx context.Context, dir string, wait time.Duration) (*Held, error) {
	file, err := openLock(dir, lockName)
	if err != nil {
		return nil, unusableFolder(err)
	}
	err = flock(ctx, file, unix.LOCK_EX, wait)
	if err == nil {
		err = sign(file)
	}
	if err == nil {
		return &Held{dir: dir, file: file}, nil
	}
	file.Close()
	if !errors.Is(err, unix.EWOULDBLOCK) {
		return nil, fmt.Errorf("cannot lock %s: %w", file.Name(), err)
	}
	who, known := currentHolder(dir)
	if !known {
		time.Sleep(signingTime)
		who, _ = currentHolder(dir)
	}
	return nil, &BusyError{Dir: dir, PID: who.PID, Program: who.Program, Since: who.Since}
}

// Release gives the lock up. Calling it again does nothing.
func (h *Held) Release() {
	if h.file == nil {
		return
	}
	// Closing is not enough: a child between fork and exec shares the descriptor.
	_ = unix.FcntlFlock(h.file.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_UNLCK})
	unlockAndClose(h.file)
	h.file = nil
}

func unusableFolder(err error) error {
	return fmt.Errorf("cannot use the state folder: %w; name one that this user can write with --state-dir", err)
}

func openLock(dir, name string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(filepath.Join(dir, name), os.O_RDWR|os.O_CREATE|unix.O_NOFOLLOW, 0o600)
}

// flock gives unix.EWOULDBLOCK when wait is over.
func flock(ctx context.Context, file *os.File, how int, wait time.Duration) error {
	start := time.Now()
	for {
		err := unix.Flock(int(file.Fd()), how|unix.LOCK_NB)
		waited := time.Since(start)
		if !errors.Is(err, unix.EWOULDBLOCK) || waited >= wait {
			return err
		}
		// Short pauses at first catch the gap between two transactions of a busy run.
		select {
		case <-ctx.Done():
			return fmt.Errorf("stopped while waiting: %w", context.Cause(ctx))
		case <-time.After(min(max(waited/100, time.Millisecond), 50*time.Millisecond)):
		}
	}
}

func unlockAndClose(file *os.File) {
	_ = unix.Flock(int(file.Fd()), unix.LOCK_UN) // fails only on a file that is closed already
	file.Close()
}

// sign writes who holds the lock, and vouches for that with a record lock. Unlike a flock, that
// can be tested without being taken, so a reader never makes a starting run find the lock busy.
func sign(file *os.File) error {
	text, err := json.Marshal(holder{PID: os.Getpid(), Program: programName(os.Args), Since: time.Now()})
	if err != nil {
		return err
	}
	// Padding covers the last holder's text, and spares a full disk from finding a new block.
	if _, err := file.WriteAt(fmt.Appendf(nil, "%-511s\n", text), 0); err != nil {
		return err
	}
	return unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK})
}

// programName leaves arguments out, since they may be secret.
func programName(args []string) string {
	name := filepath.Base(args[0])
	if len(args) > 1 && args[1] != "" && args[1][0] != '-' && strings.Trim(args[1], "abcdefghijklmnopqrstuvwxyz-") == "" {
		name += " " + args[1]
	}
	return fmt.Sprintf("%.60s", name)
}

// Holder returns the agent's process that has the lock of dir. Zero is none.
func Holder(dir string) (pid int) {
	who, _ := currentHolder(dir)
	return who.PID
}

func currentHolder(dir string) (who holder, known bool) {
	file, err := os.Open(filepath.Join(dir, lockName))
	if err != nil {
		return holder{}, false
	}
	defer file.Close()
	probe := unix.Flock_t{Type: unix.F_RDLCK}
	if unix.FcntlFlock(file.Fd(), unix.F_OFD_GETLK, &probe) != nil || probe.Type == unix.F_UNLCK {
		return holder{}, false
	}
	if json.NewDecoder(io.LimitReader(file, 4096)).Decode(&who) != nil {
		return holder{}, false
	}
	return who, true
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
