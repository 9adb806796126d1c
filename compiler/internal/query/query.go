// Package query is the functions lookup and query, in scripts and in templates. It finds the plugin that
// a name means, which is a cookbook's script or one of package lookup's, runs it so that a replay can do
// without the machine, and shapes the result as Ansible does.
package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"agentd/compiler/internal/cookbook"
	"agentd/compiler/internal/hostfs"
	"agentd/compiler/internal/jinja"
	"agentd/compiler/internal/limit"
	"agentd/compiler/internal/lookup"
	"agentd/compiler/internal/node"
	"agentd/compiler/internal/repo"
	"agentd/compiler/internal/scope"
	"agentd/compiler/internal/script"
	"agentd/compiler/internal/world"
	"agentd/converger/diag"
	"agentd/converger/redact"
	"agentd/converger/resource"
	"agentd/converger/value"
)

// Lookups holds what lookup and query are handed, and the plugins that have been used.
type Lookups struct {
	Context context.Context
	World   world.World
	// System is only for a template that is named by an absolute path, which is recorded as a file.
	System  resource.System
	Books   *cookbook.Set
	Scope   *scope.Scope
	Node    *node.Node
	Secrets *redact.Redactor
	Warn    func(diag.Pos, string)

	Repo, StateDir string
	LookupPath     []string
	DryRun         bool

	plugins map[pluginKey]plugin
}

// Functions returns lookup and query for scripts.
func (l *Lookups) Functions() map[string]script.Builtin {
	return map[string]script.Builtin{"lookup": l.lookup, "query": l.lookup}
}

// request is one call of lookup or query.
type request struct {
	name    string
	terms   []any
	options map[string]any
	// variables are the calling template's.
	variables func() map[string]any
	at        diag.Pos
	wantList  bool
	// nothing is what lookup gives for an excused failure.
	nothing any
}

func noVariables() map[string]any { return map[string]any{} }

// lookup is lookup and query in a script.
func (l *Lookups) lookup(call *script.Call) (any, error) {
	if err := call.Expect(1, -1, "name, terms…, {options}"); err != nil {
		return nil, err
	}
	name, err := call.String(0)
	if err != nil {
		return nil, err
	}
	steps := world.StepsPerLook
	if lookup.IsSlow(strings.TrimPrefix(name, BuiltinPrefix)) {
		steps = world.StepsPerCommand
	}
	terms, err := call.Values(1)
	if err = cmp.Or(err, call.Charge(steps)); err != nil {
		return nil, err
	}
	q := request{name: name, terms: terms, variables: noVariables, at: call.At, wantList: call.Name == "query"}
	if last := len(terms) - 1; last > 0 {
		if options, isMap := terms[last].(map[string]any); isMap {
			q.terms, q.options = terms[:last], options
		}
	}
	return l.ask(l.Scope.SourcesOf(call), q)
}

// InTemplate is lookup, or query, in a template.
func (l *Lookups) InTemplate(s *cookbook.Sources, wantList bool) jinja.Function {
	return func(args []any, options map[string]any, variables func() map[string]any) (any, error) {
		name, ok := value.String(append(args, nil)[0])
		if !ok {
			return nil, errors.New("the first argument must be the name of a lookup, as in lookup('env', 'HOME')")
		}
		// Ansible prints None as nothing, where Jinja2 would write the word into the file.
		return l.ask(s, request{name: name, terms: args[1:], options: options, variables: variables, wantList: wantList, nothing: ""})
	}
}

// Query is query, as a template of the cookbook would call it. With no cookbook, the working folder is one.
func (l *Lookups) Query(cookbookName, name string, terms []any, options, variables map[string]any) ([]any, error) {
	s, err := l.Books.Wrap(&repo.Cookbook{FS: hostfs.Dir{System: hostfs.Source, Path: "."}, Display: "."}).Alone.Of(cookbookName)
	if err != nil {
		return nil, err
	}
	found, err := l.ask(s, request{name: name, terms: terms, options: options, variables: func() map[string]any { return variables }, wantList: true})
	items, _ := found.([]any)
	return items, l.Books.Quote(err)
}

// commonOptions apply to every lookup, and are taken out before it sees the others.
type commonOptions struct {
	Errors   string `prop:"errors" default:"strict"`
	WantList bool   `prop:"wantlist"`
}

func (q *request) takeCommonOptions() (commonOptions, error) {
	own := map[string]any{}
	maps.Copy(own, q.options)
	m, err := resource.DecodeOptions[commonOptions]("lookup", map[string]any{"errors": own["errors"], "wantlist": own["wantlist"]})
	if err == nil && m.Errors != "strict" && m.Errors != "warn" && m.Errors != "ignore" {
		err = fmt.Errorf("lookup: the option errors must be strict, warn or ignore, not %q", m.Errors)
	}
	delete(own, "errors")
	delete(own, "wantlist")
	q.options, q.wantList = own, q.wantList || m.WantList
	return m, err
}

func (l *Lookups) ask(s *cookbook.Sources, q request) (any, error) {
	defer l.Scope.DeclareInto(nil)()
	m, err := q.takeCommonOptions()
	if err != nil {
		return nil, err
	}
	p, err := l.plugin(s, q.name)
	if err != nil {
		return nil, err
	}
	l.Secrets.Use([]any{q.terms, q.options})
	items, err := l.answer(s, p, q, m.Errors != "strict")
	if err != nil && (m.Errors == "strict" || !l.excusable(err)) {
		return nil, err
	}
	if err != nil && m.Errors == "warn" {
		l.Warn(q.at, err.Error())
	}
	return q.result(items, err != nil), nil
}

// excusable reports whether the option errors covers a failure.
func (l *Lookups) excusable(err error) bool {
	return l.Context.Err() == nil && !errors.Is(err, limit.ErrSignal) && !errors.Is(err, world.ErrNotRecorded) && !errors.As(err, new(lookup.Misuse)) &&
		!errors.As(err, new(*value.UnportedError))
}

func (q request) result(items []any, failed bool) any {
	fallback, hasDefault := q.options["default"]
	_, isList := fallback.([]any)
	switch {
	case len(items) > 0 && q.wantList:
		return items
	case len(items) > 0:
		return lookup.Join(items)
	case hasDefault && q.wantList && !isList:
		return []any{fallback}
	case hasDefault:
		return fallback
	case failed && !q.wantList:
		return q.nothing
	}
	return []any{}
}
