package tasks

import (
	"errors"
	"fmt"
	"slices"

	"agentd/converger/diag"
	"agentd/converger/value"
)

// callers maps each task of a plan to those that need it or have it as a hook. Nil stands for the plan's own request.
type callers map[*task][]*task

// wants reports whether a task is to run now: its own only_if holds, and so do all those on some way to it.
// A hook that two tasks share is placed only once, so one caller that wants it is enough.
func (c callers) wants(t *task, seen map[*task]bool) (bool, error) {
	if t == nil {
		return true, nil
	} else if seen[t] {
		return false, nil
	}
	seen[t] = true
	for _, caller := range c[t] {
		if wanted, err := c.wants(caller, seen); err != nil {
			return false, err
		} else if wanted {
			return t.allows()
		}
	}
	return false, nil
}

func (c callers) add(t, caller *task) {
	if !slices.Contains(c[t], caller) {
		c[t] = append(c[t], caller)
	}
}

// condition is a task's only_if, and where it was given.
type condition struct {
	holds value.Func
	at    diag.Pos
}

func (t *task) allows() (bool, error) {
	for _, c := range t.conditions {
		answer, err := c.holds.Call()
		if err != nil && !errors.Is(err, value.ErrNoResult) {
			return false, err
		}
		if holds, isBool := answer.(bool); !isBool {
			return false, diag.At(c.at, fmt.Errorf("only_if of the task %s must return true or false", t.Name))
		} else if !holds {
			return false, nil
		}
	}
	return true, nil
}
