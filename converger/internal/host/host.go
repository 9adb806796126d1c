// Package host reads and changes the machine on behalf of resource types.
//
// A planner calls Inspect, which resolves a path and returns an Entry. A step hands that Entry
// to a method that changes the machine, or in a dry run to its Pretend twin, whose effect later
// reads see. docs/files-and-commands.md states the promises.
package host

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"reflect"
	"time"

	"golang.org/x/sys/unix"

	"agentd/converger/command"
	"agentd/converger/redact"
)

// Host is the machine as one run sees it. It serves one goroutine at a time.
type Host struct {
	// BeforeCommand, if set, is called before any command starts.
	BeforeCommand func() error
	// Timed, if set, is told how long each command took.
	Timed func(command.Command, time.Duration)
	// Journal tells Atomically where to keep its journal, and on whose behalf.
	Journal func() (path string, header Header)
	// Secrets says where a command's long output must not be cut.
	Secrets *redact.Redactor

	self      uint32
	unsynced  syncer
	pretended overlay
	buffer    []byte
	commands  int
	kept      map[reflect.Type]any
	postponed []Postponed

	started     int
	sight       *Sight
	effects     []Effect
	keptBytes   int64
	checks      int
	transaction transaction
}

// New returns the local machine.
func New() *Host {
	Users.stopPretending()
	Groups.stopPretending()
	return &Host{Secrets: redact.New(nil), self: uint32(os.Geteuid())}
}

// Run runs a command once everything written so far is on disk. A non-zero status is no error.
func (h *Host) Run(ctx context.Context, c command.Command) (command.Result, error) {
	if h.BeforeCommand != nil {
		if err := h.BeforeCommand(); err != nil {
			return command.Result{}, err
		}
	}
	if err := h.unsynced.wait(); err != nil {
		return command.Result{}, err
	}
	h.commands++
	defer forgetAccounts()
	return h.timed(ctx, c)
}

func (h *Host) timed(ctx context.Context, c command.Command) (command.Result, error) {
	h.started++
	h.sight = nil
	if h.Timed != nil {
		defer func(start time.Time) { h.Timed(c, time.Since(start)) }(time.Now())
	}
	return run(ctx, c, h.Secrets)
}

// Exists reports whether path exists, allowing for what a dry run has pretended.
// It reads nothing, so it follows anyone's links.
func (h *Host) Exists(path string) (bool, error) {
	if !h.pretended.isEmpty() && path != "" {
		entry, err := h.resolve(path, followAnyones)
		if !errors.Is(err, errMagicLink) {
			return entry.Kind != Absent, err
		}
	}
	_, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) {
		return false, nil
	}
	return err == nil, err
}

// Sync waits until everything written so far is on disk.
func (h *Host) Sync() error { return h.unsynced.wait() }

// Close waits until everything written is on disk.
func (h *Host) Close() error { return h.unsynced.wait() }

// trusts reports whether what uid controls is as safe as what the agent controls.
func (h *Host) trusts(uid uint32) bool { return uid == 0 || uid == h.self }

// scratch is the buffer through which content streams.
func (h *Host) scratch() []byte {
	if h.buffer == nil {
		h.buffer = make([]byte, 64<<10)
	}
	return h.buffer
}

// failure names the path as the recipe knows it, in place of a temporary or relative name.
func failure(verb, path string, err error) error {
	if err == nil {
		return nil
	}
	if inner, ok := err.(*fs.PathError); ok { //nolint:errorlint // a wrapped one has context worth keeping
		err = inner.Err
	}
	return &fs.PathError{Op: "cannot " + verb, Path: path, Err: err}
}

// missing is the error for something that an earlier resource might have made.
type missing string

func (m missing) Error() string { return string(m) }
func (missing) Unwrap() error   { return fs.ErrNotExist }

// Missing returns an error with this text that wraps fs.ErrNotExist.
func Missing(text string) error { return missing(text) }
