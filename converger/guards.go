package converger

import (
	"fmt"

	"agentd/converger/command"
	"agentd/converger/diag"
	"agentd/converger/event"
	"agentd/converger/resource"
	"agentd/converger/value"
)

// askGuards asks every only_if and then every not_if, until one says no.
func (e *Engine) askGuards(ex *execution) (allowed bool, err error) {
	for _, kind := range []struct {
		name   string
		guards []resource.Guard
		passes bool
	}{{"only_if", ex.OnlyIf, true}, {"not_if", ex.NotIf, false}} {
		for _, guard := range kind.guards {
			answer, err := e.ask(ex, guard)
			if err != nil {
				return false, diag.At(guard.At, fmt.Errorf("%s: %w", kind.name, err))
			}
			text := kind.name
			if line, ok := guard.Test.(string); ok && !ex.mayBeSensitive() {
				text += " " + value.Show(line)
			}
			if answer != kind.passes {
				ex.result.Note, ex.awaitsOnlyIf = text, kind.passes
				return false, nil
			}
			if ex.observed.Guard == nil {
				ex.observed.Guard = &event.Cause{Kind: event.CauseGuard, Name: e.Secrets.Message(text), At: guard.At.String()}
			}
		}
	}
	return true, nil
}

func (e *Engine) ask(ex *execution, guard resource.Guard) (bool, error) {
	answer := guard.Test
	switch test := guard.Test.(type) {
	case string:
		question, err := ex.GuardCommand(test)
		if err != nil {
			return false, err
		}
		e.Sink(&event.Working{Resource: e.Secrets.Text(ex.ID()), Action: ex.action, Progress: "asking a guard"})
		question.Purpose = command.Question
		result, err := e.host.Run(e.ctx, question)
		e.dry.noteCommand(question, err != nil)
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

// mayBeSensitive can be asked before lazy values are evaluated, and takes a lazy sensitive option to be true.
func (ex *execution) mayBeSensitive() bool {
	for _, given := range ex.GivenOptions() {
		if given.Property.Name == "sensitive" && given.Value != false {
			return true
		}
	}
	return ex.observed.Parent != nil && ex.observed.Parent.Sensitive
}
