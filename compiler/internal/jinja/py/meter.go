package py

import (
	"fmt"

	"agentd/compiler/internal/limit"
)

const (
	// maxSteps bounds the time and memory of a render. A step is a loop turn, a call, or
	// BytesPerStep of data that an operator or filter goes through.
	maxSteps = 20_000_000
	// BytesPerStep is how much data counts as a step, or as a visit.
	BytesPerStep = 64
	// StepsPerMap stands for the memory of the smallest map.
	StepsPerMap = 4
	// maxVisits bounds the work inside operators and filters that only looks at items, which is far
	// cheaper than a step.
	maxVisits = 200_000_000
	// A render with less work than shortWork still finishes after the run's timeout.
	shortWork = 1024
)

// Meter counts the work of a render. The operations whose work can outgrow their operands are its methods.
type Meter struct {
	// Watch stops the render at a timeout or a signal. It may be nil.
	Watch *limit.Watch
	Steps int
	// WroteNone is set whenever a null is turned into the text None.
	WroteNone bool
	// Ansible is set while a template or default of that dialect runs.
	Ansible bool
	visits  int
}

// Spend counts steps.
func (m *Meter) Spend(steps int) error {
	if m.Steps += steps; m.Steps > maxSteps {
		return fmt.Errorf("the template takes more than %d million steps; look for a loop or recursion that runs away", maxSteps/1_000_000)
	}
	return m.Visit(0)
}

// Visit counts items that an operation only looks at.
func (m *Meter) Visit(items int) error {
	if m.visits += items; m.visits > maxVisits {
		return fmt.Errorf("the template's filters and comparisons look at more than %d million items; look for a search in a long list that is repeated", maxVisits/1_000_000)
	}
	if m.Steps+m.visits < shortWork {
		return nil
	}
	return m.Stopped()
}

// Stopped is the error for a render that must end, because of a timeout or a signal.
func (m *Meter) Stopped() error {
	if m.Watch == nil {
		return nil
	}
	return m.Watch.Err()
}

// Walk starts a traversal.
func (m *Meter) Walk() *Walk { return &Walk{meter: m} }
