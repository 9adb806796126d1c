package world

import (
	"errors"

	"agentd/converger/command"
	"agentd/converger/diag"
	"agentd/converger/event"
	"agentd/converger/redact"
	"agentd/converger/resource"
	"agentd/converger/value"
)

// Host is the engine, as compiler.Host describes it.
type Host interface {
	Shell(command.Command) (command.Result, error)
	NoteHostRead()
	Early(*resource.Collection, *resource.Declaration) error
}

type live struct {
	Host
	resource.System
	// isView means that the System tells the Host of each look itself.
	isView  bool
	log     *Log
	secrets *redact.Redactor
}

// Live returns the World that makes each call on system, and records the result.
func Live(system resource.System, host Host, secrets *redact.Redactor) World {
	system, isView := Seen(system, host)
	return &live{Host: host, System: system, isView: isView, log: newLog(), secrets: secrets}
}

// Seen returns the machine that recipe code reads: a dry run's view of it if the host has one, and else system.
func Seen(system resource.System, host Host) (_ resource.System, isView bool) {
	if viewer, ok := host.(interface{ View() resource.System }); ok {
		if view := viewer.View(); view != nil {
			return view, true
		}
	}
	return system, false
}

func (w *live) Log() *Log { return w.log }

func (w *live) File(kind event.CauseKind, name string, read func() (any, error)) (any, error) {
	return w.log.file(kind, name, read)
}

// Data records a repeated call only if its result differs from the first.
func (w *live) Data(call string, at diag.Pos, do func() (any, error)) (any, error) {
	first, n := w.log.count(call)
	v, err := do()
	if err != nil {
		return nil, err
	}
	key := first
	if earlier := w.log.Inputs[first]; earlier != nil {
		if earlier.Locate != nil {
			// FromRepo has given the same value again.
			return v, nil
		}
		// A use that failed has its number too.
		for len(earlier.Repeats) < n-1 {
			earlier.Repeats = append(earlier.Repeats, at)
		}
		if value.Equal(earlier.Value, v) && value.SameOrder(earlier.Value, v) {
			return v, nil
		}
		key = RepeatKey(first, n)
	}
	w.log.Inputs[key] = &Input{Kind: event.CauseData, Name: call, Value: v, At: at}
	return v, nil
}

func (w *live) Look(call string, at diag.Pos, do func(Machine) (any, error)) (any, error) {
	if !w.isView {
		w.NoteHostRead()
	}
	w.secrets.Learn(call)
	return hostError(w.Data(call, at, func() (any, error) { return do(Machine{w.System, w.Shell, w.secrets}) }))
}

// Attempt records whether a read of the machine failed, since such a read leaves no result in the log.
func (w *live) Attempt(call string, at diag.Pos, run func() ([]any, error)) ([]any, error) {
	items, err := run()
	_, failed := errors.AsType[*resource.HostError](err)
	_, _ = w.Data(failureOf+call, at, func() (any, error) { return failed, nil })
	return items, err
}

const failureOf = "the failure of "

func (w *live) NoteRead(path []string) bool {
	joined := JoinPath(path)
	if w.log.attributes[joined] {
		return false
	}
	w.log.attributes[joined] = true
	return true
}
