package resource

import (
	"agentd/converger/diag"
	"agentd/converger/event"
)

// Acting is a custom action in progress. The Declarer that the engine hands to a Body is one.
type Acting interface {
	Declarer
	// Compares states the values that the action holds the host to, in the words of Change.From.
	Compares(wants []Want)
	// Change makes a change that is the action's own, and not that of a resource inside it.
	Change(OwnChange) error
	// RunAction takes an action of a resource that has been declared, at once.
	RunAction(id, action string, at diag.Pos) error
	// FindAtEnd is Find among the resources that AtEnd may be given: those of the run, or of the task.
	FindAtEnd(id string) *Declaration
	// AtEnd has a resource take actions once all others have converged. d is new, or is from FindAtEnd.
	// Without actions, it takes those that were asked for before, or else the default.
	AtEnd(d *Declaration, actions []string) error
	// Surveys reports that there is no host to compare with, so that the action should show all that it may do.
	Surveys() bool
}

// OwnChange is recipe code that changes the host, and may declare resources.
type OwnChange struct {
	Changes []event.Change
	// Reason says what let it run.
	Reason string
	At     diag.Pos
	Apply  func() error
	// Differs means that Changes are differences from the current value.
	Differs bool
	// DryRunSafe means that Apply changes the host only through resources, so that a dry run calls it too.
	DryRunSafe bool
}

// PartsProperty is the property that several actions build together, for a resource that acts at the end.
const PartsProperty = "variables"

// TakesParts reports whether the type has PartsProperty.
func (t *Type) TakesParts() bool { return t.schema().byName[PartsProperty] != nil }
