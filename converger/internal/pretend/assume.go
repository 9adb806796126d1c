package pretend

import (
	"agentd/converger/command"
	"agentd/converger/internal/system"
)

// assumptions is the state of a machine that takes for granted what it cannot know.
type assumptions struct{}

func (m *Machine) assume(family string) {
	m.assumes = &assumptions{}
	m.WithAccounts()
	m.WithUnits()
	if family == "debian" {
		m.WithApt()
	} else {
		m.WithDnf()
	}
}

func (m *Machine) runAssuming(p system.Process) (command.Result, error) {
	switch p.Purpose {
	case command.Question:
		return command.Result{}, noAnswer(p)
	case command.Check, command.Action:
		return command.Result{}, nil
	}
	return m.runStandIn(p)
}
