package jinja

import (
	"cmp"
	"fmt"
	"slices"

	"agentd/compiler/internal/jinja/py"
	"agentd/compiler/internal/jinja/syntax"
	"agentd/converger/diag"
)

func (s *scope) apply(node *syntax.Apply) (any, error) {
	name := node.Builtin.Name
	subject, err := s.member(node.Subject, s.ansible || name == "default" || name == "defined" || name == "undefined")
	if err == nil && !node.Builtin.TakesUndefined {
		subject = settled(subject)
		err = s.fail(node.Subject.Offset(), py.Defined(subject))
	}
	if err != nil {
		return nil, err
	}
	args, err := s.arguments(node.Arguments)
	if err != nil {
		return nil, err
	}
	if s.ansible {
		return s.applyAsAnsible(node, subject, args)
	}
	return s.runBuiltin(node.At, node.Builtin, subject, args)
}

func (s *scope) runBuiltin(at syntax.At, builtin *py.Builtin, subject any, args *py.Args) (any, error) {
	for i := 0; i < len(args.Positional) && !builtin.TakesUndefined; i++ {
		args.Positional[i] = settled(args.Positional[i])
	}
	v, err := builtin.Apply(subject, args)
	if s.warnOfNone(at); builtin.Instant {
		return v, s.fail(at, err)
	}
	s.meter.Steps += py.Size(subject) / py.BytesPerStep
	s.noteMade(v, subject, args.Positional)
	return v, s.made(at, v, err)
}

// call evaluates a call. caller is the body of the call block that it stands in, or nil.
func (s *scope) call(node *syntax.Call, caller *macro) (any, error) {
	if name, ok := s.rubyFunction(node.Callee); ok && caller == nil {
		return s.callRuby(node, name)
	}
	callee, err := s.callee(node.Callee)
	if err != nil {
		return nil, err
	}
	args, err := s.arguments(node.Arguments)
	if err != nil {
		return nil, err
	}
	if caller != nil {
		args.Keywords = append(args.Keywords, py.Keyword{Name: "caller", Value: caller})
	}
	if method, ok := callee.(*py.Method); ok {
		return s.callMethod(node.At, method, args)
	}
	if f, ok := callee.(*boundFunction); ok && s.ansible && f.isLookup() {
		if err := s.renderTerms(node, args); err != nil {
			return nil, err
		}
	}
	callable, ok := callee.(py.Callable)
	if !ok {
		return nil, s.fail(node.At, py.Mismatch("a macro or function to call", callee))
	}
	if err := s.enter(); err != nil {
		return nil, s.fail(node.At, err)
	}
	defer s.leave()
	v, err := callable.Invoke(args)
	return v, s.made(node.At, v, err)
}

// callee prefers a method to a map's entry, so that .items() works on a map with the key "items".
func (s *scope) callee(expr syntax.Expr) (any, error) {
	if name, ok := expr.(*syntax.Name); ok && dataFunctions()[name.Name] != nil {
		v, err := s.lookup(name.Name)
		if _, callable := v.(py.Callable); callable {
			return v, nil
		}
		return &py.Method{Builtin: dataFunctions()[name.Name]}, s.fail(expr.Offset(), err)
	}
	if name, ok := expr.(*syntax.Name); ok && s.ansible && name.Name == "secret" {
		if v, err := s.eval(expr); err == nil && s.isOwnGlobal(expr, "secret", v) {
			return s.global("secret")
		}
	}
	attribute, ok := expr.(*syntax.Attribute)
	if !ok {
		return s.defined(expr)
	}
	of, err := s.parentOf(attribute.Of, s.ansible, s.defined)
	if err == nil {
		err = s.fail(attribute.Of.Offset(), py.Defined(of))
	}
	if err != nil {
		return nil, err
	}
	if method := py.FindMethod(of, attribute.Name); method != nil {
		return &py.Method{Builtin: method, Subject: of}, nil
	}
	if method := s.pythonMethod(of, attribute.Name); method != nil {
		return method, nil
	}
	v, err := py.Attribute(of, attribute.Name)
	return v, s.fail(attribute.At, cmp.Or(err, py.Defined(v)))
}

func (s *scope) arguments(list []syntax.Argument) (*py.Args, error) {
	args := &py.Args{Meter: &s.meter}
	for _, argument := range list {
		v, err := s.eval(argument.Value)
		if err != nil {
			return nil, err
		}
		switch argument.Keyword {
		case "":
			args.Positional = append(args.Positional, v)
		case "*":
			var items []any
			items, err = py.Items(v)
			args.Positional = append(args.Positional, items...)
			err = cmp.Or(err, py.CheckItems(len(args.Positional)), s.meter.Spend(py.Size(v)/py.BytesPerStep))
		case "**":
			err = cmp.Or(spreadKeywords(args, v), py.CheckItems(len(args.Keywords)), s.meter.Spend(py.Size(v)/py.BytesPerStep))
		default:
			err = addKeyword(args, argument.Keyword, v)
		}
		if err != nil {
			return nil, s.fail(argument.Value.Offset(), err)
		}
	}
	return args, nil
}

func spreadKeywords(args *py.Args, m any) error {
	entries, err := py.Entries(m)
	earlier := map[string]bool{}
	for _, keyword := range args.Keywords {
		earlier[keyword.Name] = true
	}
	for _, entry := range entries {
		name, ok := py.Text(entry.Key)
		if !ok {
			return py.Mismatch("strings as the names of arguments", entry.Key)
		}
		if earlier[name] {
			return fmt.Errorf("the argument %s is given twice", name)
		}
		args.Keywords = append(args.Keywords, py.Keyword{Name: name, Value: entry.Value})
	}
	return err
}

func addKeyword(args *py.Args, name string, v any) error {
	if _, given := args.Keyword(name); given {
		return fmt.Errorf("the argument %s is given twice", name)
	}
	args.Keywords = append(args.Keywords, py.Keyword{Name: name, Value: v})
	return nil
}

// macro is a macro, or the body of a call block, with the scope that defined it.
type macro struct {
	*syntax.Macro
	home *scope
}

func (m *macro) Kind() string { return "the macro " + m.Name }

func (m *macro) Invoke(args *py.Args) (any, error) {
	inner := m.home.body(m.Macro)
	inner.muted = false
	if err := m.bindExtras(inner, args); err != nil {
		return nil, err
	}
	var omitted []int
	for i, name := range m.Parameters {
		v, given := args.Keyword(name)
		if i < len(args.Positional) {
			v = args.Positional[i]
		} else if !given {
			v, omitted = py.Missing("the macro %s was called without its argument %q", m.Name, name), append(omitted, i)
		}
		inner.bind(name, v)
	}
	for _, i := range omitted {
		if m.Defaults[i] != nil {
			v, err := inner.eval(m.Defaults[i])
			if err != nil {
				return nil, err
			}
			inner.bind(m.Parameters[i], v)
		}
	}
	return inner.result(func() error { return inner.run(m.Body) })
}

// bindExtras binds varargs, kwargs and caller, and refuses arguments that the macro has no use for.
func (m *macro) bindExtras(inner *scope, args *py.Args) error {
	surplus := args.Positional[min(len(m.Parameters), len(args.Positional)):]
	if m.UsesVarargs {
		inner.bind("varargs", py.NewTuple(surplus...))
	} else if len(surplus) > 0 {
		return fmt.Errorf("the macro %s takes at most %d arguments, not %d", m.Name, len(m.Parameters), len(args.Positional))
	}
	if m.UsesCaller {
		inner.bind("caller", py.Missing("the macro %s has no caller; use it in a call block", m.Name))
	}
	var unknown []py.Entry
	for _, keyword := range args.Keywords {
		switch i := slices.Index(m.Parameters, keyword.Name); {
		case i >= len(args.Positional):
		case i >= 0:
			return fmt.Errorf("the macro %s is given its argument %q twice", m.Name, keyword.Name)
		case keyword.Name == "caller" && m.UsesCaller:
			inner.bind("caller", keyword.Value)
		case m.UsesKwargs:
			unknown = append(unknown, py.Entry{Key: keyword.Name, Value: keyword.Value})
		default:
			return fmt.Errorf("the macro %s has no argument %q%s", m.Name, keyword.Name, diag.SuggestOrList(keyword.Name, m.Parameters))
		}
	}
	if !m.UsesKwargs {
		return nil
	}
	kwargs, err := py.NewDict(unknown)
	inner.bind("kwargs", kwargs)
	return err
}
