package compiler

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strings"

	"agentd/compiler/internal/hostfs"
	"agentd/compiler/internal/jinja"
	"agentd/compiler/internal/lookup"
	"agentd/compiler/internal/repo"
	"agentd/compiler/internal/script"
	"agentd/converger/diag"
	"agentd/converger/resource"
	"agentd/converger/value"
)

// question is one call of lookup or query.
type question struct {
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
func (c *Compilation) lookup(call *script.Call) (any, error) {
	if err := call.Expect(1, -1, "name, terms…, {options}"); err != nil {
		return nil, err
	}
	name, err := call.String(0)
	if err != nil {
		return nil, err
	}
	steps := stepsPerLook
	if lookup.IsSlow(strings.TrimPrefix(name, builtinPrefix)) {
		steps = stepsPerCommand
	}
	terms, err := call.Values(1)
	if err = cmp.Or(err, call.Charge(steps)); err != nil {
		return nil, err
	}
	q := question{name: name, terms: terms, variables: noVariables, at: call.At, wantList: call.Name == "query"}
	if last := len(terms) - 1; last > 0 {
		if options, isMap := terms[last].(map[string]any); isMap {
			q.terms, q.options = terms[:last], options
		}
	}
	return c.sourcesOf(call).ask(q)
}

// templateLookup is lookup, or query, in a template.
func (s *sources) templateLookup(wantList bool) jinja.Function {
	return func(args []any, options map[string]any, variables func() map[string]any) (any, error) {
		name, ok := value.String(append(args, nil)[0])
		if !ok {
			return nil, errors.New("the first argument must be the name of a lookup, as in lookup('env', 'HOME')")
		}
		// Ansible prints None as nothing, where Jinja2 would write the word into the file.
		return s.ask(question{name: name, terms: args[1:], options: options, variables: variables, wantList: wantList, nothing: ""})
	}
}

// Query is query, as a template of the cookbook would call it. With no cookbook, the working folder is one.
func (c *Compilation) Query(cookbookName, name string, terms []any, options, variables map[string]any) ([]any, error) {
	s, err := c.newCookbook(&repo.Cookbook{FS: hostfs.Dir{Path: "."}, Display: "."}).alone.of(cookbookName)
	if err != nil {
		return nil, err
	}
	found, err := s.ask(question{name: name, terms: terms, options: options, variables: func() map[string]any { return variables }, wantList: true})
	items, _ := found.([]any)
	return items, c.quote(err)
}

// manner holds the options that no lookup sees.
type manner struct {
	Errors   string `prop:"errors" default:"strict"`
	WantList bool   `prop:"wantlist"`
}

func (q *question) takeManner() (manner, error) {
	own := map[string]any{}
	maps.Copy(own, q.options)
	m, err := resource.DecodeOptions[manner]("lookup", map[string]any{"errors": own["errors"], "wantlist": own["wantlist"]})
	if err == nil && m.Errors != "strict" && m.Errors != "warn" && m.Errors != "ignore" {
		err = fmt.Errorf("lookup: the option errors must be strict, warn or ignore, not %q", m.Errors)
	}
	delete(own, "errors")
	delete(own, "wantlist")
	q.options, q.wantList = own, q.wantList || m.WantList
	return m, err
}

func (s *sources) ask(q question) (any, error) {
	defer s.c.declareInto(nil)()
	m, err := q.takeManner()
	if err != nil {
		return nil, err
	}
	p, err := s.plugin(q.name)
	if err != nil {
		return nil, err
	}
	s.c.secrets.Use([]any{q.terms, q.options})
	items, err := s.answer(p, q, m.Errors != "strict")
	if err != nil && (m.Errors == "strict" || !s.c.excusable(err)) {
		return nil, err
	}
	if err != nil && m.Errors == "warn" {
		s.c.warn(q.at, err.Error())
	}
	return q.result(items, err != nil), nil
}

// excusable reports whether the option errors covers a failure.
func (c *Compilation) excusable(err error) bool {
	return c.ctx.Err() == nil && !errors.Is(err, ErrSignal) && !errors.Is(err, errNotRecorded) && !errors.As(err, new(lookup.Misuse))
}

func (q question) result(items []any, failed bool) any {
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
