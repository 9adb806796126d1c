package query

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"agentd/compiler/internal/cookbook"
	"agentd/compiler/internal/hostfs"
	"agentd/compiler/internal/lookup"
	"agentd/compiler/internal/repo"
	"agentd/compiler/internal/script"
	"agentd/converger/diag"
	"agentd/converger/value"
)

const (
	lookupsFolder = "lookups"
	// BuiltinPrefix names a built-in lookup even where a cookbook has replaced it.
	BuiltinPrefix = "ansible.builtin."
)

// plugin is a lookup: a script's function, or else a built-in one.
type plugin struct {
	lookup.Builtin
	script value.Func
}

// pluginKey is a name as some cookbooks see it.
type pluginKey struct{ name, cookbooks string }

// plugin finds a lookup once a run.
func (l *Lookups) plugin(s *cookbook.Sources, name string) (p plugin, err error) {
	key := pluginKey{name, displays(s)}
	p, known := l.plugins[key]
	if !known {
		if l.plugins == nil {
			l.plugins = map[pluginKey]plugin{}
		}
		if p, err = l.findPlugin(s, name); err == nil {
			l.plugins[key] = p
		}
	}
	return p, err
}

func displays(s *cookbook.Sources) string {
	names := make([]string, len(s.Cookbooks))
	for i, b := range s.Cookbooks {
		names[i] = b.Display
	}
	return strings.Join(names, ", ")
}

var errNoLookup = errors.New("there is no lookup")

// Missing returns an error only if no lookup has this name.
func (l *Lookups) Missing(s *cookbook.Sources, name string) error {
	if _, err := l.findPlugin(s, name); errors.Is(err, errNoLookup) {
		return err
	}
	return nil
}

// pluginFolder is a folder of lookups.
type pluginFolder struct {
	*repo.Cookbook
	inner string
}

func (l *Lookups) findPlugin(s *cookbook.Sources, name string) (plugin, error) {
	if cookbookName, inner, qualified := strings.Cut(name, "/"); qualified {
		return l.loadPlugin(l.Books.ScriptOf(cookbookName, lookupsFolder, inner))
	}
	builtins := lookup.Builtins()
	known := value.Keys(builtins)
	near, err := l.nearFolders(s)
	if err != nil {
		return plugin{}, err
	}
	for _, folder := range near {
		names, err := folder.Scripts(folder.inner)
		if err != nil {
			return plugin{}, err
		}
		if known = append(known, names...); !slices.Contains(names, name) {
			continue
		}
		if folder.Name != "" {
			return l.findPlugin(s, folder.Name+"/"+name)
		}
		return l.loadPlugin(l.Books.ScriptAt(l.Books.Wrap(folder.Cookbook), path.Join(folder.inner, name+cookbook.ScriptExtension)))
	}
	if builtin, found := builtins[strings.TrimPrefix(name, BuiltinPrefix)]; found {
		return plugin{Builtin: builtin}, nil
	}
	offers := l.offeredLookups()
	switch owners := offers[name]; len(owners) {
	case 0:
		known = slices.Compact(slices.Sorted(slices.Values(append(known, value.Keys(offers)...))))
		return plugin{}, fmt.Errorf("%w %q%s", errNoLookup, name, diag.SuggestOrList(name, known))
	case 1:
		return l.findPlugin(s, owners[0]+"/"+name)
	default:
		return plugin{}, fmt.Errorf("the cookbooks %s each have a lookup %q; name one, as in %q", strings.Join(owners, " and "), name, owners[0]+"/"+name)
	}
}

// nearFolders lists what outranks the built-in lookups: the calling cookbooks, those that they
// depend on, and lookup_path.
func (l *Lookups) nearFolders(s *cookbook.Sources) (folders []pluginFolder, err error) {
	for _, b := range s.Cookbooks {
		folders = append(folders, pluginFolder{b.Cookbook, lookupsFolder})
	}
	for _, b := range s.Cookbooks {
		for _, dependency := range b.Dependencies {
			if other := l.Books.Loaded(dependency.Name); other != nil {
				folders = append(folders, pluginFolder{other.Cookbook, lookupsFolder})
			}
		}
	}
	for _, folder := range l.LookupPath {
		if _, err := hostfs.Source.Stat(folder); err != nil {
			return nil, fmt.Errorf("the setting lookup_path must name folders: %w", err)
		}
		folders = append(folders, pluginFolder{&repo.Cookbook{FS: l.Books.Trust.FS(folder), Display: folder}, "."})
	}
	return folders, nil
}

// offeredLookups lists, by name, the cookbooks that have a lookup, whether or not the run has loaded them.
func (l *Lookups) offeredLookups() map[string][]string {
	offers := map[string][]string{}
	for _, b := range l.Books.All() {
		names, _ := b.Scripts(lookupsFolder)
		for _, name := range names {
			offers[name] = append(offers[name], b.Name)
		}
	}
	return offers
}

func (l *Lookups) loadPlugin(file *script.File, err error) (plugin, error) {
	if err != nil {
		return plugin{}, err
	}
	exported, at, err := l.Books.Scripts.Export(file)
	if err != nil {
		return plugin{}, err
	}
	f, ok := exported.(value.Func)
	if !ok || script.Parameters(f) != 3 {
		return plugin{}, diag.Errorf(at(), "a lookup must be: export func(terms, variables, options) { return [...] }")
	}
	return plugin{script: f}, nil
}
