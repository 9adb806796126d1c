package agent

import (
	"context"
	"path/filepath"

	"agentd/agent/internal/plan"
	"agentd/compiler"
	"agentd/compiler/trust"
	"agentd/converger"
	"agentd/cookbooks"
)

// PlanOptions say what Plan compares.
type PlanOptions struct {
	// From and To are the two versions of the repo, each in a folder of its own. Of their settings, only Repo,
	// RunList, JSON, Environment, NodeName and LookupPath count.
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
func Plan(ctx context.Context, options PlanOptions) (*PlanResult, error) {
	from, err := options.From.confined()
	if err != nil {
		return nil, err
	}
	to, err := options.To.confined()
	if err != nil {
		return nil, err
	}
	return plan.Run(ctx, plan.Options{
		From: from, To: to, Nodes: options.Nodes, Stage: options.Stage, Platform: options.Platform, Progress: options.Progress,
	})
}

// confined gives the compiler only what says what to compile, and no file outside the repo.
func (s Settings) confined() (compiler.Options, error) {
	repo, err := filepath.EvalSymlinks(s.Repo)
	return compiler.Options{
		Repo: repo, Trust: trust.Confined(repo), Embedded: cookbooks.FS, Types: converger.Types(),
		JSON: s.JSON, RunList: s.RunList, Environment: s.Environment, NodeName: s.NodeName, LookupPath: s.LookupPath,
	}, err
}
