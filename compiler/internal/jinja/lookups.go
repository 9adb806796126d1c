package jinja

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"agentd/compiler/internal/jinja/py"
	"agentd/compiler/internal/jinja/syntax"
	"agentd/converger/diag"
)

// In the ansible dialect the engine itself answers the lookups that read or render defaults, or keep the order of keys.

func (f *boundFunction) isLookup() bool {
	return f.name == "lookup" || f.name == "query" || f.name == "q"
}

// renderTerms renders the terms that the template spells with tags, as in lookup('file', '{{ name }}.pem').
// Ansible renders any term, but text from elsewhere is never rendered here.
func (s *scope) renderTerms(call *syntax.Call, args *py.Args) (err error) {
	for i, argument := range call.Arguments {
		if argument.Keyword != "" {
			break
		}
		tags := false
		syntax.Inspect(argument.Value, func(expr syntax.Expr) {
			if literal, ok := expr.(*syntax.Literal); ok {
				text, _ := literal.Value.(string)
				tags = tags || syntax.HasTags(text)
			}
		})
		if !tags {
			continue
		}
		literal, ok := argument.Value.(*syntax.Literal)
		if !ok {
			return s.template.Errorf(call.At, "a term of this lookup is built from text with tags, which Ansible would render again; join the parts with ~ alone")
		}
		text, _ := literal.Value.(string)
		if args.Positional[i], err = s.renderText(text, s.template.Position(literal.At)); err != nil {
			return err
		}
	}
	return nil
}

// ownLookup answers a lookup, if it is one of those.
func (f *boundFunction) ownLookup(args *py.Args) (v any, answered bool, err error) {
	if len(args.Positional) == 0 {
		return nil, false, nil
	}
	name, _ := py.Text(args.Positional[0])
	var find func(term any, args *py.Args) ([]any, error)
	known := []string{"wantlist"}
	switch name = strings.TrimPrefix(name, "ansible.builtin."); name {
	case "vars":
		find, known = byName(f.scope.lookupVariable), append(known, "default")
	case "template":
		find, known = byName(f.scope.lookupTemplate), append(known, "convert_data", "template_vars")
	case "varnames":
		find = f.scope.lookupNames
	case "dict":
		find = lookupEntries
	case "file":
		inFilesFolder(args.Positional[1:])
		return nil, false, nil
	default:
		return nil, false, nil
	}
	for _, keyword := range args.Keywords {
		if !slices.Contains(known, keyword.Name) {
			return nil, true, fmt.Errorf("the lookup %s has no option %q in the ansible dialect%s", name, keyword.Name, diag.SuggestOrList(keyword.Name, known))
		}
	}
	var items []any
	for i := 1; i < len(args.Positional) && err == nil; i++ {
		var found []any
		found, err = find(args.Positional[i], args)
		items = append(items, found...)
	}
	wantList, optionErr := option(args, "wantlist", false)
	if err = cmp.Or(err, optionErr); err != nil || wantList || f.name != "lookup" {
		return py.NewList(items), true, err
	}
	return joined(items), true, nil
}

func option(args *py.Args, name string, fallback bool) (bool, error) {
	if v, given := args.Keyword(name); given {
		return py.Truth(v)
	}
	return fallback, nil
}

// joined is what lookup gives for a list of results.
func joined(items []any) any {
	if len(items) == 1 {
		return items[0]
	}
	var texts []string
	for _, item := range items {
		if text, ok := py.Text(item); ok {
			texts = append(texts, text)
		}
	}
	if len(texts) == 0 || len(texts) < len(items) {
		return py.NewList(items)
	}
	return strings.Join(texts, ",")
}

func (s *scope) lookupVariable(name string, args *py.Args) (any, error) {
	v, found, err := s.variable(name)
	if err == nil && !found {
		v = py.Missing("there is no variable %q; set it, or give the option default", name)
	}
	if fallback, _ := args.Keyword("default"); py.IsUndefined(v) && fallback != nil {
		return fallback, nil
	}
	return v, cmp.Or(err, py.Defined(v))
}

func (s *scope) lookupTemplate(name string, args *py.Args) (any, error) {
	if strings.HasPrefix(name, "/") {
		return nil, errors.New("the lookup template takes a name in templates/ in the ansible dialect, not an absolute path")
	}
	vars := s.vars
	if extra, given := args.Keyword("template_vars"); given {
		entries, err := py.Entries(extra)
		if err != nil {
			return nil, err
		}
		// The defaults may be made from these, so they are rendered afresh.
		vars = &variables{shared: vars.shared, given: map[string]any{}, values: map[string]any{}}
		maps.Copy(vars.given, s.vars.given)
		for _, entry := range entries {
			key, _ := py.Text(entry.Key)
			vars.given[key] = entry.Value
		}
	}
	display, text, err := s.load(name, "")
	if err != nil {
		return nil, err
	}
	t, err := s.parse(display, string(text), syntax.Options{Settings: syntax.Ansible, Header: true})
	makesData, optionErr := option(args, "convert_data", true)
	if err = cmp.Or(err, optionErr); err != nil {
		return nil, err
	}
	if !syntax.HasTags(string(text)) {
		return string(text), nil
	}
	return s.renderInner(t, AsRole(s.load, name), vars, makesData)
}
