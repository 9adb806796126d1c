// Package limit holds what scripts and templates share to keep their time and memory in bounds.
package limit

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// grace is how long code may go on after a signal, so that an ordinary resource still finishes.
const grace = time.Second

// ErrSignal is the error of code that a signal has ended.
var ErrSignal = errors.New("stopped here by a signal")

// Watch tells running code when to give up. It is for one goroutine.
type Watch struct {
	ctx    context.Context
	signal <-chan struct{}
	// exempt is set while code runs that was started in spite of the signal.
	exempt bool
	// deadline is zero until the signal has been noticed.
	deadline time.Time
}

// NewWatch stops code as soon as ctx ends, and shortly after signal is closed. signal may be nil.
func NewWatch(ctx context.Context, signal <-chan struct{}) *Watch {
	return &Watch{ctx: ctx, signal: signal}
}

// Begin starts on a closure or template. One that starts after the signal, as an on_failure hook
// does, is cleaning up and may finish.
func (w *Watch) Begin() { w.exempt, w.deadline = w.signalled(), time.Time{} }

func (w *Watch) signalled() bool {
	select {
	case <-w.signal:
		return true
	default:
		return false
	}
}

// Err says why the code must stop, or is nil.
func (w *Watch) Err() error {
	switch {
	case w.ctx.Err() != nil:
		return fmt.Errorf("stopped here: %w", context.Cause(w.ctx))
	case w.exempt || !w.signalled():
	case w.deadline.IsZero():
		w.deadline = time.Now().Add(grace)
	case time.Now().After(w.deadline):
		return ErrSignal
	}
	return nil
}

// Excuse runs do without counting its time against the grace, since a signal lets commands finish.
func (w *Watch) Excuse(do func()) {
	if w.deadline.IsZero() {
		do()
		return
	}
	left := time.Until(w.deadline)
	do()
	w.deadline = time.Now().Add(left)
}

// Wait waits until done is closed, or until the code must stop.
func (w *Watch) Wait(done <-chan struct{}) error {
	poll := time.NewTicker(grace / 20)
	defer poll.Stop()
	for {
		select {
		case <-done:
			return nil
		case <-poll.C:
			if err := w.Err(); err != nil {
				return err
			}
		}
	}
}
