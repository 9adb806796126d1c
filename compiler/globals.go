package compiler

import (
	"path/filepath"
	"slices"
	"strings"

	"agentd/compiler/internal/funcs"
	"agentd/compiler/internal/hostfs"
	"agentd/compiler/internal/node"
	"agentd/compiler/internal/script"
	"agentd/compiler/internal/world"
	"agentd/converger/diag"
	"agentd/converger/event"
	"agentd/converger/value"
)

// globals is the outer scope of scripts. It is a script.Environment, whose clock is the World's.
type globals struct {
	c *Compilation
	world.World
}

func (g globals) Global(name string) (any, bool) {
	c := g.c
	if c.types.Builtin[name] != nil || c.types.Custom[name] != nil {
		return c.collector.Function(name), true
	}
	if f := c.functions[name]; f != nil {
		return f, true
	}
	if writer, found := c.attributes.Writer(name); found {
		return writer, true
	}
	switch name {
	case "node":
		return c.attributes, true
	case "this_run":
		return g.thisRun(), true
	}
	// The cookbook may be one that include_recipe has yet to load.
	if !script.IsReserved(name) && c.types.Offered()[name] != nil {
		return c.collector.Function(name), true
	}
	return script.PerFile(g.thisScript), name == "this_script"
}

func (g globals) thisScript(file *script.File) script.Attributes {
	this, owner := node.ThisScript{Name: file.Name, World: g.World}, g.c.books.Owner(file)
	switch {
	case owner == nil || owner.Embedded:
	case g.c.options.StandIns != nil:
		// A plan compares two copies of the repo, whose folders must not count as a change.
		this.Path = filepath.Join("/repo", file.Name)
	case owner.Name == "" && owner.Display != "":
		this.Path = hostfs.Abs(hostfs.Source, file.Name)
	default:
		this.Path = hostfs.Abs(hostfs.Source, filepath.Join(g.c.options.Repo, file.Name))
	}
	return this
}

func (globals) Module(name string) map[string]script.Builtin { return funcs.Module(name) }

func (g globals) GlobalNames() []string {
	return slices.Concat(g.c.TypeNames(), value.Keys(g.c.functions), value.Keys(node.Levels), []string{"node", "this_run", "this_script", "fact"})
}

func (g globals) Library(name string, _ *script.File) (*script.File, error) {
	cookbookName, library, _ := strings.Cut(name, "/")
	return g.c.books.ScriptOf(cookbookName, "libraries", library)
}

func (g globals) Print(text string, at diag.Pos) { g.c.log(event.Info, text, at) }

func (g globals) thisRun() node.ThisRun {
	o := &g.c.options
	return node.ThisRun{
		Node: g.c.node, StateDir: o.StateDir, DryRun: o.DryRun, Login: o.Login, World: g.World, NameRead: o.Reads.noteName,
		Rolling: o.Tasks != nil && o.Tasks.Rolling,
	}
}
