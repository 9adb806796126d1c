// Package custom finds the resource type that a script names, and makes the types whose actions are
// scripts: those in the resources folder of a cookbook, and transaction. A type's name is known without
// running its file, so the file runs only when the type is first used.
package custom

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"agentd/compiler/internal/cookbook"
	"agentd/compiler/internal/hint"
	"agentd/compiler/internal/scope"
	"agentd/compiler/internal/script"
	"agentd/converger/diag"
	"agentd/converger/redact"
	"agentd/converger/resource"
	"agentd/converger/value"
)

// Types is the resource types that one compile can name.
type Types struct {
	Builtin map[string]*resource.Type
	// Custom holds the types of the loaded cookbooks.
	Custom map[string]*Provider
	// Offers is what Offered has found. Compiles of one repo may share it.
	Offers map[string][]string
	// Static leaves out the functions coerce and validate, which may need the node and the host.
	Static bool

	definitions map[*resource.Type]*definition
	books       *cookbook.Set
	scope       *scope.Scope
	secrets     *redact.Redactor
}

// NewTypes returns the built-in types and transaction.
func NewTypes(builtin []*resource.Type, books *cookbook.Set, s *scope.Scope, secrets *redact.Redactor) *Types {
	ts := &Types{Builtin: map[string]*resource.Type{}, Custom: map[string]*Provider{}, books: books, scope: s, secrets: secrets}
	ts.definitions = map[*resource.Type]*definition{}
	for _, t := range builtin {
		ts.Builtin[t.Name] = t
	}
	ts.Builtin["transaction"] = ts.transactionType()
	return ts
}

// Provider is a file in a cookbook's resources/ folder. It is run when its type is first used.
type Provider struct {
	name     string
	File     *script.File
	defined  *resource.Type
	defining bool
}

// providersOf names a cookbook's types without running anything.
func (ts *Types) providersOf(b *cookbook.Cookbook) ([]*Provider, error) {
	names, err := b.Scripts("resources")
	if err != nil {
		return nil, err
	}
	var providers []*Provider
	for _, name := range names {
		file, err := ts.books.Script(b, "resources", name)
		if err != nil {
			return nil, err
		}
		typeNames := ts.books.Scripts.ExportedTexts(file, "provides")
		if typeNames == nil {
			typeNames = []string{strings.ReplaceAll(strings.TrimSuffix(b.Name+"_"+name, "_default"), "-", "_")}
		}
		for _, typeName := range typeNames {
			if i := slices.IndexFunc(providers, func(p *Provider) bool { return p.name == typeName }); i >= 0 {
				return nil, diag.Errorf(diag.Pos{File: file.Name, Line: 1}, "%s defines the type %s too; rename one with provides", providers[i].File.Name, typeName)
			}
			providers = append(providers, &Provider{name: typeName, File: file})
		}
	}
	return providers, nil
}

// Add lets a cookbook's types outrank the built-in ones, and those of cookbooks loaded before it.
func (ts *Types) Add(b *cookbook.Cookbook) error {
	providers, err := ts.providersOf(b)
	for _, p := range providers {
		ts.Custom[p.name] = p
	}
	return err
}

// Offered lists, by type name, the cookbooks that define it, whether or not the run has loaded them.
func (ts *Types) Offered() map[string][]string {
	if ts.Offers != nil {
		return ts.Offers
	}
	ts.Offers = map[string][]string{}
	for _, b := range ts.books.All() {
		providers, _ := ts.providersOf(b)
		for _, p := range providers {
			ts.Offers[p.name] = append(ts.Offers[p.name], b.Name)
		}
	}
	return ts.Offers
}

// Find finds the type that code in a file, which may be nil, means by a name.
func (ts *Types) Find(name string, from *script.File) (*resource.Type, error) {
	p, builtin := ts.Custom[name], ts.Builtin[name]
	switch {
	case builtin != nil && (p == nil || p.File == from):
		// A type that replaces a built-in one can be built on it.
		return builtin, nil
	case p != nil:
		return ts.Define(p)
	}
	switch offers := ts.Offered()[name]; {
	case len(offers) == 0:
		return nil, fmt.Errorf("there is no resource type %q%s", name, cmp.Or(hint.Name(name), diag.Suggest(name, ts.Names())))
	case len(offers) > 1:
		return nil, fmt.Errorf("the cookbooks %s each define %s; name the one that you mean in this cookbook's dependencies", strings.Join(offers, " and "), name)
	default:
		if _, err := ts.books.Get(offers[0]); err != nil {
			return nil, err
		}
	}
	return ts.Define(ts.Custom[name])
}

// Names lists the built-in types and those of every cookbook.
func (ts *Types) Names() []string {
	names := slices.Concat(value.Keys(ts.Builtin), value.Keys(ts.Offered()))
	slices.Sort(names)
	return slices.Compact(names)
}

// Define runs a provider's file, once, and returns the type that it exports.
func (ts *Types) Define(p *Provider) (*resource.Type, error) {
	if p.defined != nil {
		return p.defined, nil
	}
	if p.defining {
		return nil, scope.ErrCannotDeclare
	}
	defer ts.scope.DeclareInto(nil)()
	p.defining = true
	defer func() { p.defining = false }()
	exported, at, err := ts.books.Scripts.Export(p.File)
	if err != nil {
		return nil, err
	}
	d := &definition{Provider: p, types: ts, at: at}
	if p.defined, err = d.read(exported); err == nil {
		ts.definitions[p.defined] = d
	}
	return p.defined, ts.books.Quote(err)
}

// Defined is Find for a caller that must run and load nothing. It is nil for a type that has yet to be used.
func (ts *Types) Defined(name string) *resource.Type {
	if p := ts.Custom[name]; p != nil {
		return p.defined
	}
	return ts.Builtin[name]
}
