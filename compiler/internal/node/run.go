package node

import (
	"agentd/compiler/internal/repo"
	"agentd/compiler/internal/script"
	"agentd/compiler/internal/world"
	"agentd/converger/diag"
	"agentd/converger/value"
)

// ThisRun is the global this_run.
type ThisRun struct {
	Node     *repo.Node
	StateDir string
	DryRun   bool
	World    world.World
	// NameRead is called whenever node_name is read.
	NameRead func()
}

// Read implements script.Attributes.
func (r ThisRun) Read(path []string, at diag.Pos) (any, error) {
	recipes := make([]any, len(r.Node.Recipes))
	for i, recipe := range r.Node.Recipes {
		recipes[i] = recipe.Cookbook + "::" + recipe.Name
	}
	fields := map[string]any{
		"node_name": r.Node.Name, "environment": r.Node.Environment, "roles": script.ListOf(r.Node.Roles), "recipes": recipes,
		"state_dir": r.StateDir, "dry_run": r.DryRun,
	}
	if len(path) == 0 || path[0] == "node_name" {
		r.NameRead()
	}
	for _, key := range value.Keys(fields) {
		if len(path) == 0 || path[0] == key {
			var err error
			current := fields[key]
			if fields[key], err = r.World.Data("this_run."+key, at, func() (any, error) { return current, nil }); err != nil {
				return nil, err
			}
		}
	}
	v, depth := descend(fields, path)
	if depth < len(path) {
		return nil, missing("this_run", path, depth, v)
	}
	return v, nil
}
