package agent

import (
	"context"
	"errors"

	"agentd/agent/internal/plan"
)

// PlanOptions say what Plan compares.
type PlanOptions struct {
	// From and To are the two versions of the repo, each in a folder of its own. Of their settings, only Repo,
	// RunList, Environment, NodeName, StateDir and LookupPath count.
	From, To Settings
	// Nodes holds names or globs. With none, all nodes are compared.
	Nodes []string
	// Stage, if set, gives the nodes in place of the folder nodes.
	Stage string
	// Platform names the stock facts for a node that has no saved ones.
	Platform string
	// Progress, if set, is called after each node, from one goroutine at a time.
	Progress func(done, total int)
}

// PlanResult is what an edit of the repo would do to its nodes.
type PlanResult = plan.Result

// PlanChange is one resource's difference, on all the nodes that have just that difference.
type PlanChange = plan.Change

// Plan compares what each node's resources ask for at two versions of the repo. It runs no command, opens no
// secret and stores nothing. A node that does not compile is among the result's errors, and is no error of Plan.
func Plan(context.Context, PlanOptions) (*PlanResult, error) {
	return nil, errors.ErrUnsupported
}
