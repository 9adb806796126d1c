package push

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"agentd/agent"
	"agentd/converger/event"
	"agentd/state"
)

// phase is how far a run that needs confirming has come. A ticket goes through them in this order, and ends
// in one of the last three.
type phase string

const (
	running phase = "running"
	waiting phase = "waiting"
	// unneeded means that the run changed nothing.
	unneeded  phase = "unneeded"
	confirmed phase = "confirmed"
	expired   phase = "expired"
)

// ticketsKeptFor is how long the machine that pushed can still ask how a run ended.
const ticketsKeptFor = 24 * time.Hour

// ticket is where the process of a run meets that of a new login. It is a file whose name ends in the phase. A
// confirmation and the timeout both rename it from waiting, so exactly one of them succeeds, and the other sees that.
type ticket struct {
	// Folder is empty until the host has named it.
	Folder, Token string
}

// standing is what a host knows of a run that needs confirming.
type standing struct {
	Phase phase
	// PID is that of the run's process. Ended is set once that has nothing more to do, and Died if it never got there.
	PID         int
	Ended, Died bool
	Run         *event.RunFinished
	TakenBack   *agent.TakenBack
}

func (t ticket) in(stateDir string) ticket {
	if t.Folder == "" {
		t.Folder = filepath.Join(stateDir, "push", "confirm")
	}
	return t
}

func (t ticket) path(p phase) string { return filepath.Join(t.Folder, t.Token+"."+string(p)) }

func (t ticket) note() state.Note[standing] { return state.Note[standing](t.Token + ".json") }

func (t ticket) create() error {
	entries, _ := os.ReadDir(t.Folder) // there is none at first
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > ticketsKeptFor {
			_ = os.Remove(filepath.Join(t.Folder, entry.Name())) // the next push tries again
		}
	}
	err := os.MkdirAll(t.Folder, 0o700)
	if err == nil {
		err = errors.Join(t.note().Write(t.Folder, &standing{PID: os.Getpid()}), os.WriteFile(t.path(running), nil, 0o600))
	}
	if err != nil {
		return fmt.Errorf("nothing ran, because a new login could not confirm it: %w", err)
	}
	return nil
}

func (t ticket) move(from, to phase) bool { return os.Rename(t.path(from), t.path(to)) == nil }

func (t ticket) is(p phase) bool {
	_, err := os.Lstat(t.path(p))
	return err == nil
}

// read looks at the phases in their order, so that it cannot miss a ticket that moves meanwhile.
func (t ticket) read() (standing, error) {
	// The process holds the lock of pushes until after its last note.
	holder := state.Holder(filepath.Dir(t.Folder))
	for _, p := range []phase{running, waiting, unneeded, confirmed, expired} {
		if !t.is(p) {
			continue
		}
		s, err := t.note().Read(t.Folder)
		if s == nil {
			return standing{}, errors.Join(err, fmt.Errorf("%s: %w", t.note(), fs.ErrNotExist))
		}
		s.Phase, s.Died = p, !s.Ended && holder != s.PID
		return *s, nil
	}
	return standing{}, fmt.Errorf("the login reached a host or a user that knows nothing of this push in %s", t.Folder)
}

func (t ticket) check() error {
	if t.Token == "" || strings.ContainsAny(t.Token, "/.") {
		return fmt.Errorf("%q is not the token of a push", t.Token)
	}
	return nil
}
