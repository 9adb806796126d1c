package cli

import (
	"agentd/agent"
	"agentd/cmd/internal/settings"
	"agentd/converger/event"
)

// operator is who gives this command. With a source, the repo holds only a node's settings, so its commit would mislead.
func operator(s *settings.All) *event.Operator {
	if s.Source.URL != "" {
		return agent.CurrentOperator("")
	}
	return agent.CurrentOperator(s.Repo)
}
