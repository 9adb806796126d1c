package converger

import (
	"slices"

	"agentd/converger/event"
	"agentd/converger/internal/host"
	"agentd/converger/resource"
)

// A Journal is told of each change before it is made, so that the next run can tell a killed run's work from
// someone else's.
type Journal interface {
	// Intends is told what an action is about to change. Neither argument is redacted.
	Intends(*Observation, []event.Change)
	// Attempts is told of each path just before it changes.
	Attempts(Attempt)
}

// Attempt is a change to a path that is about to be made. It holds no secret.
type Attempt struct {
	host.Attempt
	// Key is that of the resource. Whole and Reversal are as in its Deed.
	Key      string `json:"key"`
	Whole    bool   `json:"whole,omitempty"`
	Reversal bool   `json:"reversal,omitempty"`
}

func (e *Engine) announceSteps(ex *execution, steps []resource.Step) {
	changes := slices.Clip(steps[0].Changes)
	for _, step := range steps[1:] {
		changes = append(changes, step.Changes...)
	}
	e.announce(ex, changes)
}

func (e *Engine) announce(ex *execution, changes []event.Change) {
	if e.Journal != nil {
		e.Journal.Intends(&ex.observed, changes)
	}
}

func (e *Engine) announceAttempt(change host.Attempt) {
	if len(e.acting) == 0 {
		return
	}
	ex := e.current()
	change.Old, change.Lost = "", ""
	e.hideNames(&change.Effect)
	whole := slices.ContainsFunc(ex.observed.Wants, resource.Want.IsContent)
	e.Journal.Attempts(Attempt{Attempt: change, Key: ex.key, Whole: whole, Reversal: ex.reversal != nil})
}

// DiscardTemporary deletes the unfinished file that a killed run may have left beside a path.
func (e *Engine) DiscardTemporary(path string) {
	if !e.DryRun {
		e.host.DiscardTemporary(path)
	}
}
