// Package jinja prints the target tree as a Jinja2 template.
//
// Jinja2 has no functions, so each becomes a macro that gives its value with ruby.return. Defining a macro has no effect,
// so it can stand before the tag that uses it without changing what is evaluated, or when.
package jinja

import (
	"fmt"
	"slices"
	"strings"

	"agentd/cmd/internal/importer/target"
)

type printer struct {
	writer
	// shared holds the variables that a loop or macro sets from outside it. Each is kept in a namespace.
	shared map[*target.Var]bool
	// names holds every name in use, and uses counts the mentions of each variable.
	names map[string]bool
	uses  map[*target.Var]int
}

// Print gives the text of a template. Each statement must have passed Check, and a Return must be in a Func.
func Print(body []target.Stmt) string {
	p := &printer{shared: map[*target.Var]bool{}, names: map[string]bool{}, uses: map[*target.Var]int{}}
	var variables []*target.Var
	target.Walk(body, func(e target.Expr) {
		switch e := e.(type) {
		case *target.Var:
			if p.uses[e]++; p.uses[e] == 1 {
				p.names[e.Name], variables = true, append(variables, e)
			}
		case *target.Global:
			p.names[e.Name] = true
		case *target.Func:
			p.findShared(e.Body, slices.Clone(e.Params))
		}
	})
	for _, v := range variables {
		if slices.Contains(reserved, v.Name) || v.Name == "ruby" {
			v.Name = p.freeName(v.Name + "_")
		}
	}
	p.findShared(body, nil)
	p.statements(body)
	return string(p.out)
}

func (p *printer) freeName(stem string) string {
	name := stem
	for n := 2; p.names[name]; n++ {
		name = fmt.Sprint(stem, n)
	}
	p.names[name] = true
	return name
}

// findShared looks through one of Jinja2's scopes, which has the variables own so far. An if has no scope.
func (p *printer) findShared(body []target.Stmt, own []*target.Var) []*target.Var {
	for _, s := range body {
		switch s := s.(type) {
		case *target.Set:
			if v, ok := s.Place.(*target.Var); ok && s.Declare {
				own = append(own, v)
			} else if ok && !slices.Contains(own, v) {
				p.shared[v] = true
			}
		case *target.If:
			own = p.findShared(s.Else, p.findShared(s.Then, own))
		case *target.For:
			p.findShared(s.Body, []*target.Var{s.Item, s.Position})
		}
	}
	return own
}

func (p *printer) statements(body []target.Stmt) {
	for _, s := range body {
		for _, comment := range append(slices.Clip(s.Notes().Above), s.Notes().Beside) {
			p.comment(comment)
		}
		p.statement(s)
	}
}

func (p *printer) indented(body func()) {
	p.depth++
	body()
	p.depth--
}

func (p *printer) statement(s target.Stmt) {
	switch s := s.(type) {
	case *target.Write:
		p.output(s.Value)
	case *target.Do:
		p.tag("do " + p.expr(s.Value).text)
	case *target.Set:
		p.set(s)
	case *target.If:
		p.branches(s)
	case *target.For:
		p.loop(s)
	case *target.Jump:
		p.tag(s.Keyword)
	case *target.Return:
		if s.Value == nil {
			p.tag("do ruby.return(none)")
		} else {
			p.tag("do ruby.return(" + p.expr(s.Value).text + ")")
		}
	}
}

func (p *printer) output(e target.Expr) {
	if text, ok := target.TextOf(e); ok {
		p.text(text)
		return
	}
	if format, ok := e.(*target.Format); ok {
		for _, part := range format.Parts {
			p.output(part)
		}
		return
	}
	if call, ok := e.(*target.Call); ok && call.Function() == "ruby.to_s" && len(call.Args) == 1 {
		// An inline if without else prints nothing, as nil does.
		if choice, ok := call.Args[0].(*target.Choice); ok && isText(choice.Then) && isNull(choice.Else) {
			p.print(p.expr(choice.Then).atLeast(disjunction) + " if " + p.expr(choice.Condition).atLeast(disjunction))
			return
		}
	}
	p.print(p.expr(e).text)
}

func isText(e target.Expr) bool {
	_, literal := target.TextOf(e)
	_, format := e.(*target.Format)
	return literal || format
}

func isNull(e target.Expr) bool {
	literal, ok := e.(*target.Literal)
	return ok && literal.Value == nil
}

func (p *printer) set(s *target.Set) {
	if place, ok := s.Place.(*target.Index); ok {
		p.tag("do " + p.ruby("store", place.Of, place.Key, s.Value).text)
		return
	}
	v, _ := s.Place.(*target.Var)
	switch function, isFunction := s.Value.(*target.Func); {
	case s.Declare && p.shared[v]:
		p.share(v, p.expr(s.Value).text)
	case isFunction && !p.shared[v]:
		p.macro(v.Name, function)
	default:
		p.tag("set " + p.expr(v).text + " = " + p.expr(s.Value).text)
	}
}

func (p *printer) share(v *target.Var, value string) {
	p.tag("set " + v.Name + " = namespace(value=" + value + ")")
}

// scope prints the body of a loop or macro, which has bound some variables.
func (p *printer) scope(bound []*target.Var, body []target.Stmt) {
	p.indented(func() {
		for _, v := range bound {
			if p.shared[v] {
				p.share(v, v.Name)
			}
		}
		p.statements(body)
	})
}

func namesOf(variables []*target.Var) string {
	names := make([]string, len(variables))
	for i, v := range variables {
		names[i] = v.Name
	}
	return strings.Join(names, ", ")
}

// macro writes a function's definition, and returns its name.
func (p *printer) macro(name string, function *target.Func) string {
	named := function.Params
	if function.Variadic {
		named = named[:len(named)-1]
	}
	p.tag("macro " + name + "(" + namesOf(named) + ")")
	if function.Variadic {
		p.indented(func() { p.tag("set " + function.Params[len(named)].Name + " = varargs") })
	}
	p.scope(function.Params, function.Body)
	p.tag("endmacro")
	return name
}

func (p *printer) branches(s *target.If) {
	// The conditions come first, so that the macros of each are defined before the if.
	chain, tags := []*target.If{s}, []string{"if " + p.expr(s.Condition).text}
	for len(s.Else) == 1 {
		next, ok := s.Else[0].(*target.If)
		if !ok || strings.Join(next.Above, "")+next.Beside != "" {
			break
		}
		s, chain, tags = next, append(chain, next), append(tags, "elif "+p.expr(next.Condition).text)
	}
	for i, branch := range chain {
		p.tag(tags[i])
		p.scope(nil, branch.Then)
	}
	if len(s.Else) > 0 {
		p.tag("else")
		p.scope(nil, s.Else)
	}
	p.tag("endif")
}

func (p *printer) loop(s *target.For) {
	bound, list, body := p.unpacked(s)
	p.tag("for " + namesOf(bound) + " in " + p.expr(list).atLeast(disjunction))
	if s.Position != nil {
		p.indented(func() {
			p.set(&target.Set{Place: s.Position, Value: &target.Global{Name: "loop.index0"}, Declare: true})
		})
	}
	p.scope(bound, body)
	p.tag("endfor")
}

// unpacked moves the statements that take a pair apart into the head of their loop.
func (p *printer) unpacked(s *target.For) (bound []*target.Var, list target.Expr, body []target.Stmt) {
	whole, list, body, uses := s.Item, s.List, s.Body, 3
	if parts, value := declaration(body, 0); calls(value, "ruby.unpack") != nil && p.uses[whole] == 2 {
		args := calls(value, "ruby.unpack")
		if count, ok := args[1].(*target.Literal); ok && args[0] == target.Expr(whole) && count.Value == int64(2) {
			if each := calls(list, "ruby.each"); each != nil {
				list = each[0]
			}
			whole, list, body = parts, target.Ruby("pairs", list), body[1:]
		}
	}
	for i := range 2 {
		v, value := declaration(body, i)
		if part, ok := value.(*target.Index); ok && part.Of == target.Expr(whole) && literalIs(part.Key, int64(i)) {
			bound = append(bound, v)
		}
	}
	if len(bound) != 2 || p.uses[whole] != uses || calls(list, "items") == nil && calls(list, "ruby.pairs") == nil {
		return []*target.Var{s.Item}, s.List, s.Body
	}
	return bound, list, body[2:]
}

func literalIs(e target.Expr, v any) bool {
	literal, ok := e.(*target.Literal)
	return ok && literal.Value == v
}

// declaration gives the variable that the statement at an index declares, if it is one, and its value.
func declaration(body []target.Stmt, i int) (*target.Var, target.Expr) {
	if i < len(body) {
		if s, ok := body[i].(*target.Set); ok && s.Declare {
			v, _ := s.Place.(*target.Var)
			return v, s.Value
		}
	}
	return nil, nil
}

// calls gives the arguments of e, if it is a call of that function.
func calls(e target.Expr, function string) []target.Expr {
	if call, ok := e.(*target.Call); ok && call.Function() == function {
		return call.Args
	}
	return nil
}
