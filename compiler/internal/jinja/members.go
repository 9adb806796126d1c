package jinja

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentd/compiler/internal/jinja/py"
	"agentd/compiler/internal/jinja/syntax"
)

// member evaluates a.b or a[b]. If lenient, what is looked for in an undefined value is undefined too.
func (s *scope) member(expr syntax.Expr, lenient bool) (v any, err error) {
	var of, key any
	switch node := expr.(type) {
	case *syntax.Attribute:
		if of, err = s.parentOf(node.Of, lenient, s.owner); err != nil || lenient && py.Defined(of) != nil {
			return of, err
		}
		if method := s.pythonMethod(of, node.Name); method != nil {
			return method, nil
		}
		v, err = py.Attribute(of, node.Name)
	case *syntax.Item:
		if of, err = s.parentOf(node.Of, lenient, s.defined); err != nil || lenient && py.Defined(of) != nil {
			return of, err
		}
		if key, err = s.eval(node.Key); err != nil || s.ansible && !py.IsMap(of) && py.Defined(key) != nil {
			return key, err
		}
		key = settled(key)
		if err := py.Defined(key); err != nil {
			return nil, s.fail(node.Key.Offset(), err)
		}
		v, err = py.Item(of, key)
		if name, ok := py.Text(key); ok && py.IsUndefined(v) {
			if method := s.pythonMethod(of, name); method != nil {
				return method, nil
			}
		}
	default:
		return s.eval(expr)
	}
	return v, s.fail(expr.Offset(), err)
}

// parentOf evaluates what a member is taken from.
func (s *scope) parentOf(expr syntax.Expr, lenient bool, strict func(syntax.Expr) (any, error)) (any, error) {
	if name, ok := expr.(*syntax.Name); !lenient || ok && s.isImplicit(name.Name) {
		return strict(expr)
	}
	v, err := s.member(expr, true)
	if err == nil && s.isOwnGlobal(expr, "node", v) {
		return adopt(&s.meter, s.globals["node"])
	}
	return v, err
}

// isOwnGlobal reports whether expr, whose value is v, means the global of that name. Roles use node and secret
// for their own variables and ask whether they are defined, so in their dialect the globals count only before a dot or a call.
func (s *scope) isOwnGlobal(expr syntax.Expr, global string, v any) bool {
	name, ok := expr.(*syntax.Name)
	return ok && s.ansible && name.Name == global && py.IsUndefined(v) && s.globals[global] != nil && !s.binds(global) && s.vars.peek(global) == nil
}

func (s *scope) isImplicit(name string) bool {
	_, implicit := s.globals[name].(Implicit)
	return implicit
}

// Python's methods that templates lack. In the ansible dialect they must not pass for undefined.
var (
	otherMapMethods  = strings.Fields("fromkeys popitem __setitem__ __getitem__ __delitem__ __contains__ __len__ __class__")
	otherTextMethods = strings.Fields("capitalize casefold center count encode endswith expandtabs find format format_map index isalnum " +
		"isalpha isascii isdecimal isdigit isidentifier islower isnumeric isprintable isspace istitle isupper join ljust lower lstrip maketrans " +
		"partition removeprefix removesuffix replace rfind rindex rjust rpartition rsplit rstrip split splitlines startswith strip swapcase " +
		"title translate upper zfill")
)

// pythonMethod returns the method that Ansible finds for of.name, even if a map has such a key. It is nil in the default dialect.
func (s *scope) pythonMethod(of any, name string) any {
	if !s.ansible {
		return nil
	}
	if method := py.FindMethod(of, name); method != nil {
		return &py.Method{Builtin: method, Subject: of}
	}
	_, isText := py.Text(of)
	isSpecial := len(name) > 4 && strings.HasPrefix(name, "__") && strings.HasSuffix(name, "__") && !py.IsMap(of)
	if isSpecial || isText && slices.Contains(otherTextMethods, name) || py.IsMap(of) && slices.Contains(otherMapMethods, name) {
		return function(func(*py.Args) (any, error) {
			return nil, fmt.Errorf("the method %s of %s is not supported; use a filter", name, py.Kind(of))
		})
	}
	return nil
}

// unsetManaged is ansible_managed in the default dialect. It counts as undefined for default and for tests, as it
// always has there, and has its value wherever an undefined name would be an error.
var unsetManaged = py.Missing("ansible_managed cannot be used here; write ansible_managed | string")

func settled(v any) any {
	if undefined, ok := v.(*py.Undefined); ok && undefined == unsetManaged {
		return managedText
	}
	return v
}

// applyAsAnsible runs a filter or test, with what Ansible adds to it.
func (s *scope) applyAsAnsible(node *syntax.Apply, subject any, args *py.Args) (any, error) {
	if text, ok := subject.(py.Verbatim); ok && !node.Builtin.Instant {
		subject = string(text)
	}
	switch _, isMarkup := subject.(py.Markup); node.Builtin.Name {
	case "quote":
		if isMarkup {
			return nil, s.template.Errorf(node.At, "Ansible would escape the quotes for HTML here; use to_json in place of tojson")
		}
	case "to_yaml", "to_nice_yaml":
		if repeats(subject, map[any]bool{}) {
			return nil, s.fail(node.At, errors.New("the value holds one list or map twice, for which Ansible writes an anchor; put in a copy, as | list or .copy() makes"))
		}
	}
	v, err := s.runBuiltin(node.At, node.Builtin, subject, args)
	// Ansible goes by the name as it is written, so ansible.builtin.to_json is not among these.
	switch node.Name {
	case "string", "to_json", "to_nice_json", "to_yaml", "to_nice_yaml":
		if text, ok := py.Text(v); ok {
			v = py.Verbatim(text)
		}
	}
	return v, err
}

func repeats(v any, seen map[any]bool) bool {
	if list, ok := v.(*py.List); !isChangeable(v) || ok && list.Shape == py.Tuple && len(list.Items) == 0 {
		return false
	} else if seen[v] {
		return true
	}
	seen[v] = true
	return slices.ContainsFunc(itemsOf(v), func(item any) bool { return repeats(item, seen) })
}
