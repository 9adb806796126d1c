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
	Rolling  bool
	DryRun   bool
	Login    *Login
	World    world.World
	// NameRead is called whenever node_name is read.
	NameRead func()
}

// Login is how a push got into the host.
type Login struct {
	User string
	// Sudo says that User became root through sudo.
	Sudo bool
	// ClientAddress, Address and Port are the ends of the SSH connection. Port is 0 if there is none.
	// The client's port is left out, since it differs in every run.
	ClientAddress, Address string
	Port                   int
}

func (l *Login) value() any {
	if l == nil {
		return nil
	}
	fields := map[string]any{"user": l.User, "sudo": l.Sudo, "ssh": nil}
	if l.Port != 0 {
		fields["ssh"] = map[string]any{"client_address": l.ClientAddress, "address": l.Address, "port": int64(l.Port)}
	}
	return fields
}

// Read implements script.Attributes.
func (r ThisRun) Read(path []string, at diag.Pos) (any, error) {
	v, depth, err := r.Find(path, at)
	if err == nil && depth < len(path) {
		return nil, missing("this_run", path, depth, v)
	}
	return v, err
}

// Find implements script.Attributes.
func (r ThisRun) Find(path []string, at diag.Pos) (v any, depth int, err error) {
	recipes := make([]any, len(r.Node.Recipes))
	for i, recipe := range r.Node.Recipes {
		recipes[i] = recipe.Cookbook + "::" + recipe.Name
	}
	fields := map[string]any{
		"node_name": r.Node.Name, "environment": r.Node.Environment, "roles": script.ListOf(r.Node.Roles), "recipes": recipes,
		"state_dir": r.StateDir, "dry_run": r.DryRun,
	}
	// It must be named, so that a file made from the whole of this_run stays as it is.
	if len(path) > 0 && path[0] == "rolling" {
		fields["rolling"] = r.Rolling
	}
	if len(path) == 0 || path[0] == "node_name" {
		r.NameRead()
	}
	// The login is given only by name, so that a file made from all of this_run is the same whoever pushes.
	if len(path) > 0 && path[0] == "login" {
		fields["login"] = r.Login.value()
	}
	for _, key := range value.Keys(fields) {
		if len(path) == 0 || path[0] == key {
			current := fields[key]
			if fields[key], err = r.World.Data("this_run."+key, at, func() (any, error) { return current, nil }); err != nil {
				return nil, 0, err
			}
		}
	}
	v, depth = descend(fields, path)
	return v, depth, nil
}

// Get gives a field to a template.
func (r ThisRun) Get(key string) (v any, found bool, err error) {
	v, depth, err := r.Find([]string{key}, diag.Pos{})
	return v, depth == 1, err
}

// Keys names the fields for a template's messages, without reading them.
func (ThisRun) Keys() ([]string, error) {
	return []string{"dry_run", "environment", "login", "node_name", "recipes", "roles", "rolling", "state_dir"}, nil
}
