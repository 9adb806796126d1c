package world

import (
	"errors"
	"strings"
	"time"

	"agentd/compiler/trust"
	"agentd/converger/diag"
)

// StandIns answer for a machine that is not at hand.
type StandIns interface {
	// Answer gives the result of a call that would read the machine, spelled as in the Log. If that is
	// nil, the call is made.
	Answer(call string) (any, error)
	Now() time.Time
}

type standIn struct {
	World
	answers StandIns
}

// WithStandIns returns w, except that it asks answers about the machine and the clock. What they say is
// no input, so it stays out of the Log.
func WithStandIns(w World, answers StandIns) World { return standIn{w, answers} }

func (w standIn) Look(call string, at diag.Pos, do func(Machine) (any, error)) (any, error) {
	if v, err := w.answers.Answer(call); v != nil || err != nil {
		return v, err
	}
	v, err := w.World.Look(call, at, do)
	if end := strings.LastIndex(call, ") in "); end >= 0 && errors.Is(err, trust.ErrOutside) {
		// A link has led the lookup out of its cookbooks, so it is a question about the machine after all.
		return w.answers.Answer(call[:end+1])
	}
	return v, err
}

func (w standIn) Now() time.Time { return w.answers.Now() }
