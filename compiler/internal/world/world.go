// Package world stands between recipe code and all that lies outside it: the repo, the machine and the clock.
//
// Each read is named by the call that made it. A Live world carries the call out on a System, and writes
// the result in a Log. A Recorded world answers from an earlier run's log, and runs nothing. The rest of
// the compiler is handed one of the two, and never asks which.
package world

import (
	"context"
	"fmt"
	"time"

	"agentd/converger/command"
	"agentd/converger/diag"
	"agentd/converger/event"
	"agentd/converger/redact"
	"agentd/converger/resource"
)

// World is all that scripts and templates can reach besides the attributes.
type World interface {
	// Log returns what has been read so far.
	Log() *Log
	// File gives a script, a template or the summary of a cookbook's file. It is the same all through a run.
	File(kind event.CauseKind, name string, read func() (any, error)) (any, error)
	// Data gives the result of a call that reads the repo or the run's own settings.
	Data(call string, at diag.Pos, do func() (any, error)) (any, error)
	// Look gives the result of a call that reads the machine. Its error is a *resource.HostError.
	Look(call string, at diag.Pos, do func(Machine) (any, error)) (any, error)
	// Attempt runs code whose own reads are recorded, and whose failure the caller will excuse. A replay
	// runs it again, so that a change is traced to the attribute, command or script behind it.
	Attempt(call string, at diag.Pos, run func() ([]any, error)) ([]any, error)
	// NoteRead is told of each read of an attribute or fact, and reports whether the Log lacked it.
	NoteRead(path []string) (isNew bool)

	// Early converges a compile_time resource.
	Early(*resource.Collection, *resource.Declaration) error
	Now() time.Time
	Sleep(ctx context.Context, span time.Duration) error
}

// Looking at the machine is slow, so it counts for many of a script's steps.
const (
	StepsPerCommand = 3000
	StepsPerLook    = 60
)

// Machine is what Look hands to a call. Nothing else gives one out, so no read of it can miss the Log.
type Machine struct {
	System resource.System
	// Shell runs a command on System by way of the engine, which first stores what a crash would lose.
	Shell   func(command.Command) (command.Result, error)
	secrets *redact.Redactor
}

// Output runs a command, and fails unless it exits with 0.
func (m Machine) Output(cmd command.Command) (string, error) {
	result, err := m.Shell(cmd)
	if err == nil && result.Status != 0 {
		err = m.CommandFailed(result, "")
	}
	return result.Stdout, err
}

// CommandFailed quotes the end of what a command printed.
func (m Machine) CommandFailed(result command.Result, hint string) error {
	const longest = 4000
	output := result.Output()
	_, cut := m.secrets.Around(output, max(0, len(output)-longest))
	failed := &command.Error{Output: m.secrets.Message(output[cut:])}
	failed.Reason = fmt.Sprintf("the command exited with status %d%s", result.Status, hint)
	return failed
}

// hostError marks a failure that an earlier resource might have prevented, which matters to a dry run.
func hostError(v any, err error) (any, error) {
	if err != nil {
		return nil, &resource.HostError{Err: err}
	}
	return v, nil
}
