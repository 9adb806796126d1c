package converger

import (
	"fmt"

	"agentd/converger/diag"
	"agentd/converger/event"
	"agentd/converger/resource"
	"agentd/converger/value"
)

// askGuards asks every only_if and then every not_if, until one says no.
func (e *Engine) askGuards(t *turn) (allowed bool, err error) {
	for _, kind := range []struct {
		name   string
		guards []resource.Guard
		passes bool
	}{{"only_if", t.OnlyIf, true}, {"not_if", t.NotIf, false}} {
		for _, guard := range kind.guards {
			answer, err := e.ask(t, guard)
			if err != nil {
				return false, diag.At(guard.At, fmt.Errorf("%s: %w", kind.name, err))
			}
			text := kind.name
			if line, ok := guard.Test.(string); ok && !t.mayBeSensitive() {
				text += " " + value.Show(line)
			}
			if answer != kind.passes {
				t.result.Note = text
				return false, nil
			}
			if t.seen.Guard == nil {
				t.seen.Guard = &event.Cause{Kind: event.CauseGuard, Name: e.Secrets.Message(text), At: guard.At.String()}
			}
		}
	}
	return true, nil
}

func (e *Engine) ask(t *turn, guard resource.Guard) (bool, error) {
	answer := guard.Test
	switch test := guard.Test.(type) {
	case string:
		command, err := t.GuardCommand(test)
		if err != nil {
			return false, err
		}
		e.NoteHostRead()
		e.Sink(&event.Working{Resource: e.Secrets.Text(t.ID()), Action: t.action, Progress: "asking a guard"})
		result, err := e.host.Run(e.ctx, command)
		if err != nil {
			return false, &resource.HostError{Err: err}
		}
		return result.Status == 0, nil
	case value.Func:
		var err error
		if answer, err = test.Call(); err != nil {
			return false, err
		}
	}
	truth, err := resource.Bool(answer)
	if err != nil {
		return false, fmt.Errorf("the function's result %w", err)
	}
	return truth, nil
}

// mayBeSensitive is for before the lazy values are evaluated.
func (t *turn) mayBeSensitive() bool {
	for _, given := range t.GivenOptions() {
		if given.Property.Name == "sensitive" && given.Value != false {
			return true
		}
	}
	return t.seen.Parent != nil && t.seen.Parent.Sensitive
}
