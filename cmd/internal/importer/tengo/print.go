// Package tengo prints the target tree as a script, in one even style.
package tengo

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"agentd/cmd/internal/importer/target"
)

const indentation = "  "

// Print gives a whole file, with an import for each module that it uses.
func Print(body []target.Stmt) string {
	modules := map[string]string{}
	target.Walk(body, func(e target.Expr) {
		if m, ok := e.(*target.Module); ok {
			modules[m.Path] = m.Name()
		}
	})
	var imports string
	for _, path := range slices.Sorted(maps.Keys(modules)) {
		imports += modules[path] + " := import(" + strconv.Quote(path) + ")\n"
	}
	if imports == "" {
		return printer{}.body(body)
	}
	// The comments that open a file, such as its licence, stay at the top.
	notes := body[0].Notes()
	whole, end := notes.Above, 0
	for i, line := range whole {
		if line == "" {
			end = i + 1
		}
	}
	notes.Above = whole[end:]
	defer func() { notes.Above = whole }()
	return printer{}.above(whole[:end], true) + imports + "\n" + printer{}.body(body)
}

// printer knows how deep the current line is indented.
type printer struct{ indent string }

func (p printer) deeper() printer { return printer{p.indent + indentation} }

func comment(text string) string { return "//" + strings.TrimPrefix(text, "#") }

func (p printer) above(lines []string, first bool) string {
	var out strings.Builder
	for i, line := range lines {
		if line != "" {
			out.WriteString(p.indent + comment(line) + "\n")
		} else if i > 0 || !first {
			out.WriteString("\n")
		}
	}
	return out.String()
}

// line puts a statement or an item between its comments.
func (p printer) line(notes *target.Layout, text string, first bool) string {
	above := p.above(notes.Above, first)
	switch {
	case text == "":
		return above
	case notes.Beside == "":
		return above + p.indent + text + "\n"
	case strings.Contains(text, "\n"):
		return above + p.indent + comment(notes.Beside) + "\n" + p.indent + text + "\n"
	}
	return above + p.indent + text + " " + comment(notes.Beside) + "\n"
}

func (p printer) body(body []target.Stmt) string {
	var out strings.Builder
	for i, s := range body {
		out.WriteString(p.line(s.Notes(), p.statement(s), i == 0))
	}
	return out.String()
}

func (p printer) braces(body []target.Stmt) string {
	if len(body) == 0 {
		return "{}"
	}
	return "{\n" + p.deeper().body(body) + p.indent + "}"
}

// header is an expression before a brace, or at the start of a statement, where a map would be taken for a body.
func (p printer) header(e target.Expr) string {
	text := p.expr(e)
	if strings.HasPrefix(text, "{") {
		return "(" + text + ")"
	}
	return text
}

func (p printer) statement(s target.Stmt) string {
	switch s := s.(type) {
	case *target.Do:
		return p.header(s.Value)
	case *target.Set:
		return p.set(s)
	case *target.If:
		text := "if " + p.header(s.Condition) + " " + p.braces(s.Then)
		if len(s.Else) == 0 {
			return text
		}
		if next, ok := s.Else[0].(*target.If); ok && len(s.Else) == 1 && len(next.Above) == 0 && next.Beside == "" {
			return text + " else " + p.statement(next)
		}
		return text + " else " + p.braces(s.Else)
	case *target.For:
		names := s.Item.Name
		if s.Position != nil {
			names = s.Position.Name + ", " + names
		}
		return "for " + names + " in " + p.header(s.List) + " " + p.braces(s.Body)
	case *target.While:
		if s.Condition == nil {
			return "for " + p.braces(s.Body)
		}
		return "for " + p.header(s.Condition) + " " + p.braces(s.Body)
	case *target.Jump:
		return s.Keyword
	case *target.Return:
		switch {
		case s.Export:
			return "export " + p.expr(s.Value)
		case s.Value == nil:
			return "return"
		}
		return "return " + p.expr(s.Value)
	}
	return ""
}

func (p printer) set(s *target.Set) string {
	place := p.expr(s.Place)
	if s.Declare {
		return place + " := " + p.expr(s.Value)
	}
	if b, ok := s.Value.(*target.Binary); ok && b.Left == s.Place && strings.Contains("+-*", b.Operator) {
		return place + " " + b.Operator + "= " + p.expr(b.Right)
	}
	return place + " = " + p.expr(s.Value)
}
