package compiler

import (
	"slices"
	"strings"

	"agentd/compiler/internal/attrs"
	"agentd/compiler/internal/script"
	"agentd/converger/diag"
	"agentd/converger/event"
	"agentd/converger/value"
)

// environment is the outer scope of scripts.
type environment struct{ *Compilation }

var levels = map[string]attrs.Level{
	"default": attrs.Default, "force_default": attrs.ForceDefault, "normal": attrs.Normal,
	"override": attrs.Override, "force_override": attrs.ForceOverride,
}

type function func(*Compilation, *script.Call) (any, error)

var functions map[string]function

// The functions compile scripts, which look them up; Go allows that only by way of init.
func init() {
	functions = map[string]function{
		"include_recipe":  (*Compilation).includeRecipe,
		"resource":        (*Compilation).declareByName,
		"edit_resource":   (*Compilation).editResource,
		"find_resource":   (*Compilation).findResource,
		"configure":       (*Compilation).configure,
		"element":         (*Compilation).element,
		"data_bag":        (*Compilation).dataBag,
		"data_bag_item":   (*Compilation).dataBagItem,
		"search":          (*Compilation).search,
		"lookup":          (*Compilation).lookup,
		"query":           (*Compilation).lookup,
		"attr":            (*Compilation).attr,
		"has_attr":        (*Compilation).hasAttr,
		"shell":           (*Compilation).shell,
		"exists":          (*Compilation).exists,
		"read_file":       (*Compilation).readFile,
		"glob":            (*Compilation).glob,
		"platform":        (*Compilation).isPlatform,
		"platform_family": (*Compilation).isPlatform,
		"info":            (*Compilation).logLine,
		"warn":            (*Compilation).logLine,
		"fail":            (*Compilation).fail,
		"to_json":         (*Compilation).encode,
		"to_yaml":         (*Compilation).encode,
		"from_json":       (*Compilation).decode,
		"from_yaml":       (*Compilation).decode,
		"shell_quote":     (*Compilation).shellQuote,
		"secret":          (*Compilation).secret,
		"task":            (*Compilation).defineTask,
		"namespace":       (*Compilation).namespace,
		"before":          (*Compilation).addHook,
		"after":           (*Compilation).addHook,
		"on_failure":      (*Compilation).addHook,
		"share":           (*Compilation).share,
		"shared":          (*Compilation).readShared,
		"sensitive":       (*Compilation).sensitive,
	}
}

func (e environment) Global(name string) (any, bool) {
	c := e.Compilation
	declare := script.Builtin(func(call *script.Call) (any, error) { return c.declare(call, name, 0) })
	if c.types[name] != nil || c.custom[name] != nil {
		return declare, true
	}
	if f := functions[name]; f != nil {
		return script.Builtin(func(call *script.Call) (any, error) { return f(c, call) }), true
	}
	if level, ok := levels[name]; ok {
		return levelWriter{c, name, level}, true
	}
	switch name {
	case "node":
		return nodeReader{c}, true
	case "this_run":
		return runReader{c}, true
	case "fact":
		return factWriter{c}, true
	}
	// The cookbook may be one that include_recipe has yet to load.
	return declare, !script.IsCore(name) && c.offered()[name] != nil
}

func (e environment) GlobalNames() []string {
	return slices.Concat(e.TypeNames(), value.Keys(functions), value.Keys(levels), []string{"node", "this_run", "fact"})
}

func (e environment) Library(name string, _ *script.File) (*script.File, error) {
	cookbookName, library, _ := strings.Cut(name, "/")
	b, err := e.cookbook(cookbookName)
	if err != nil {
		return nil, err
	}
	return e.script(b, "libraries", library)
}

func (e environment) Print(text string, at diag.Pos) { e.log(event.Info, text, at) }

// Replaying is also true in a check.
func (e environment) Replaying() bool { return e.journal.replay != nil }

// runReader is this_run.
type runReader struct{ *Compilation }

func (r runReader) Read(path []string, at diag.Pos) (any, error) {
	recipes := make([]any, len(r.node.Recipes))
	for i, recipe := range r.node.Recipes {
		recipes[i] = recipe.Cookbook + "::" + recipe.Name
	}
	fields := map[string]any{
		"node_name": r.node.Name, "environment": r.node.Environment, "roles": toList(r.node.Roles), "recipes": recipes,
		"state_dir": r.options.StateDir, "dry_run": r.options.DryRun,
	}
	for _, key := range value.Keys(fields) {
		if len(path) == 0 || path[0] == key {
			var err error
			current := fields[key]
			if fields[key], err = r.journal.data("this_run."+key, at, func() (any, error) { return current, nil }); err != nil {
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

func toList(texts []string) []any {
	list := make([]any, len(texts))
	for i, text := range texts {
		list[i] = text
	}
	return list
}
