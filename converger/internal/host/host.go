// Package host reads and changes a machine on behalf of resource types. It adds the agent's rules to a
// system.System: writes are atomic and reach the disk, other users' links are refused, and changes can be undone.
//
// A planner calls Inspect, which resolves a path and returns an Entry. A step hands that Entry to a
// method that changes the machine, such as WriteFile. docs/files-and-commands.md states the promises.
//
// A dry run calls a method such as PretendWrite instead, from resource.Step's Pretend. That only notes the
// change in an overlay, which later reads see. It has nothing to do with the pretend host of package
// pretend, which is a System: both real and dry runs can take place on that.
package host

import (
	"context"
	"errors"
	"io/fs"
	"reflect"
	"time"

	"golang.org/x/sys/unix"

	"agentd/converger/command"
	"agentd/converger/internal/system"
	"agentd/converger/redact"
)

// Host is the machine as one run sees it. It serves one goroutine at a time.
type Host struct {
	// System is for the operating system's own files and the state folder, to which no rule of a Host applies.
	System system.System
	// Users and Groups keep their answers until a command ends or their file is written.
	Users, Groups *Accounts

	// BeforeCommand, if set, is called before any command starts.
	BeforeCommand func() error
	// BeforeChange, if set, is called before any path changes.
	BeforeChange func(Attempt)
	// Timed, if set, is told how long each command took.
	Timed func(command.Command, time.Duration)
	// UndoJournal tells Atomically where to keep its journal, and on whose behalf.
	UndoJournal func() (path string, header Header)
	// Keeper, if set, may have the way back of any change kept.
	Keeper Keeper
	// Secrets says where a command's long output must not be cut.
	Secrets *redact.Redactor
	// KeepsAll makes effects hold on to old content that is too large for a backup.
	KeepsAll bool

	self system.Self
	// assumer is nil unless the System assumes. checking is set during Check.
	assumer  system.Assumer
	checking bool
	// unsynced holds what has been written and may not be on disk yet.
	unsynced    syncer
	overlay     overlay
	doubts      doubts
	buffer      []byte
	kept        map[reflect.Type]any
	postponed   []Postponed
	prefetched  *Prefetched
	session     system.Session
	transaction transaction
	// ownLinks has an entry for each further name that the current change has given to a file.
	ownLinks []system.Inode

	// justUsed is a folder that the last change has made or has worked in. It answers one isAbsent.
	justUsed string

	effects []Effect
	// backedUp is the size of all the old content that effects have held.
	backedUp int64

	// allCommands counts every command, commands those that may have changed the machine, and
	// verifyCommands those of the latter that only checked a file's new content.
	allCommands, commands, verifyCommands int
}

// New returns a Host for one run on sys.
func New(sys system.System) *Host {
	h := &Host{System: sys, Secrets: redact.New(nil), self: sys.Self(), kept: map[reflect.Type]any{}}
	h.Users = &Accounts{host: h, kind: system.AssumedUser, noun: "user", database: "passwd", file: "/etc/passwd"}
	h.Groups = &Accounts{host: h, kind: system.AssumedGroup, noun: "group", database: "group", file: "/etc/group"}
	h.unsynced.folders, h.unsynced.slots = map[string]system.File{}, make(chan struct{}, mostSyncs)
	h.overlay.key, h.overlay.doubts = h.key, &h.doubts
	if assumer, is := sys.(system.Assumer); is && assumer.Assumes() {
		h.assumer, h.unsynced.noDisk = assumer, true
	}
	return h
}

// OrLocal returns h or, if that is nil, a Host on this machine. It is for a planner's Wants, which
// needs accounts' names, and which programs that use the agent as a library call without a Host.
func (h *Host) OrLocal() *Host {
	if h == nil {
		return New(system.Local())
	}
	return h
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
	defer h.forgetAccounts()
	return h.timed(ctx, c)
}

func (h *Host) timed(ctx context.Context, c command.Command) (command.Result, error) {
	h.allCommands++
	h.justUsed = ""
	h.prefetched = nil
	if h.Timed != nil {
		defer func(start time.Time) { h.Timed(c, h.System.Now().Sub(start)) }(h.System.Now())
	}
	return h.start(ctx, c)
}

// Exists reports whether path exists, allowing for what a dry run has pretended.
// It reads nothing, so it follows anyone's links.
func (h *Host) Exists(path string) (bool, error) {
	if (!h.overlay.isEmpty() || !h.doubts.isEmpty()) && path != "" {
		entry, err := h.resolve(path, followAnyones)
		if !errors.Is(err, errMagicLink) {
			return entry.Kind != Absent, err
		}
	}
	_, err := h.System.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) {
		return false, nil
	}
	return err == nil, err
}

// StartSync begins what Sync waits for.
func (h *Host) StartSync() { h.unsynced.startAll() }

// Sync waits until everything written so far is on disk.
func (h *Host) Sync() error { return h.unsynced.wait() }

// BeginChange drops what would be out of date after a change: prefetched files, and a program that was kept open.
func (h *Host) BeginChange() {
	h.prefetched = nil
	h.session.End()
}

// End ends a program that was kept open, and begins what Sync waits for.
func (h *Host) End() {
	h.session.End()
	h.StartSync()
}

// Close is End and Sync.
func (h *Host) Close() error {
	h.End()
	return h.unsynced.wait()
}

// trusts reports whether what uid controls is as safe as what the agent controls.
func (h *Host) trusts(uid uint32) bool { return uid == 0 || uid == h.self.UID }

// scratch is the buffer through which content streams.
func (h *Host) scratch() []byte {
	if h.buffer == nil && h.Assumes() {
		// A plan makes thousands of these hosts, and their reads cost no system call.
		h.buffer = make([]byte, 4<<10)
	} else if h.buffer == nil {
		h.buffer = make([]byte, 64<<10)
	}
	return h.buffer
}

// failure names the path as the recipe knows it.
func failure(verb, path string, err error) error { return system.Failure(verb, path, err) }

// Missing returns the error for something that an earlier resource might have made. It wraps fs.ErrNotExist.
func Missing(text string) error { return system.Missing(text) }
