package jinja

import (
	"errors"
	"fmt"
	"strings"

	"agentd/compiler/internal/jinja/filters"
	"agentd/compiler/internal/jinja/py"
	"agentd/compiler/internal/jinja/syntax"
)

// This file has what imported templates need. Its names are found only where a template would otherwise fail,
// so that `ruby is defined` goes on asking about a variable.

// Implicit is a global that is undefined by itself, and whose attributes can be read.
type Implicit struct{ Object }

// owner evaluates what stands before a dot.
func (s *scope) owner(expr syntax.Expr) (any, error) {
	if name, ok := expr.(*syntax.Name); ok {
		if implicit, ok := s.globals[name.Name].(Implicit); ok {
			if v, _ := s.lookup(name.Name); py.IsUndefined(v) {
				return implicit.Object, nil
			}
		}
	}
	return s.defined(expr)
}

// rubyFunction gives NAME for a call of ruby.NAME, unless a variable called ruby has such a method or macro.
func (s *scope) rubyFunction(callee syntax.Expr) (string, bool) {
	attribute, ok := callee.(*syntax.Attribute)
	if !ok {
		return "", false
	}
	if name, ok := attribute.Of.(*syntax.Name); !ok || name.Name != "ruby" {
		return "", false
	}
	own, err := s.lookup("ruby")
	if err != nil || py.IsUndefined(own) {
		return attribute.Name, err == nil
	}
	member, _ := py.Attribute(own, attribute.Name) // an error means that it is nothing to call
	_, callable := member.(py.Callable)
	return attribute.Name, !callable && py.FindMethod(own, attribute.Name) == nil
}

func (s *scope) callRuby(node *syntax.Call, name string) (any, error) {
	args, err := s.arguments(node.Arguments)
	if err != nil {
		return nil, err
	}
	var subject any = filters.NoSubject{}
	if len(args.Positional) > 0 {
		subject, args.Positional = args.Positional[0], args.Positional[1:]
	}
	text, isText := py.Text(subject)
	block, isBlock := subject.(filters.Block)
	switch {
	case name == "return":
		return &blockResult{subject}, nil
	case name == "call" && isBlock:
		v, err := block.Yield(args.Positional)
		return v, s.fail(node.At, err)
	case name == "render" && isText:
		v, err := s.partial(text, args.Positional)
		return v, s.made(node.At, v, err)
	case name == "library" && isText:
		v, err := s.library(text, args.Positional)
		return v, s.made(node.At, v, err)
	case name == "variable" && isText:
		v, err := py.Read(s.page.variables[text])
		return v, s.fail(node.At, err)
	case name == "raise" && isText:
		return nil, s.fail(node.At, errors.New(text))
	case name == "call":
		return nil, s.fail(node.At, py.Mismatch("a macro", subject))
	case name == "render" || name == "library" || name == "variable" || name == "raise":
		return nil, s.fail(node.At, py.Mismatch("a string", subject))
	}
	builtin, err := filters.Filter(filters.RubyPrefix + name)
	if err != nil {
		return nil, s.fail(node.At, err)
	}
	return s.runBuiltin(node.At, builtin, subject, args)
}

// partial renders a template that sees the given variables, or else the resource's, and none that its caller has set.
func (s *scope) partial(name string, given []any) (string, error) {
	variables := s.page.variables
	if len(given) > 0 && given[0] != nil {
		entries, err := py.Entries(given[0])
		if err != nil {
			return "", err
		}
		variables = map[string]any{}
		for _, entry := range entries {
			variables[fmt.Sprint(entry.Key)] = entry.Value
		}
	}
	t, err := s.Engine.template(s.load, name, "", syntax.Options{Settings: s.template.Settings})
	if err != nil {
		return "", err
	}
	return s.captured(func() error {
		return s.nested(func() error {
			_, err := s.renderPage(t, nil, variables)
			return err
		})
	})
}

// library reads or calls the member that the first of args names.
func (s *scope) library(library string, args []any) (result any, err error) {
	if args, err = py.Map(args, s.meter.Walk().Export); err != nil {
		return nil, err
	}
	if len(args) > 0 && s.Library != nil && strings.Contains(library, "/") {
		if name, ok := py.Text(args[0]); ok {
			s.meter.Watch.Excuse(func() { result, err = s.Library(library, name, args[1:]) })
			return result, err
		}
	}
	return nil, errors.New(`expected ruby.library("cookbook/library", "name", arguments…)`)
}

// blockResult is the value of ruby.return. A do tag sends it up to Yield, as an error.
type blockResult struct{ value any }

func (*blockResult) Kind() string { return "the result of ruby.return" }

func (*blockResult) Error() string {
	return "ruby.return works only in a macro that ruby calls; write ruby.call(macro, …)"
}

// Arity implements filters.Block.
func (m *macro) Arity() int { return len(m.Parameters) }

// Yield implements filters.Block. What the macro prints goes straight to the output, as in ERB.
func (m *macro) Yield(args []any) (any, error) {
	if len(args) < len(m.Parameters) || len(args) > len(m.Parameters) && !m.UsesVarargs {
		return nil, fmt.Errorf("the macro %s takes %d arguments, not %d", m.Name, len(m.Parameters), len(args))
	}
	inner := m.home.child()
	for i, name := range m.Parameters {
		inner.bind(name, args[i])
	}
	if m.UsesVarargs {
		inner.bind("varargs", py.NewList(args[len(m.Parameters):]))
	}
	err := inner.nested(func() error { return inner.run(m.Body) })
	if result, ok := errors.AsType[*blockResult](err); ok {
		if _, none := result.value.(filters.NoSubject); none {
			return nil, nil
		}
		return result.value, nil
	}
	return nil, err
}
