package translate

import (
	"slices"
	"strconv"
	"strings"

	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
)

// Shown is v as a part of a target.Format or a target.Write, where it prints as in Ruby.
func (t *Translator) Shown(n syntax.Node, v Value) target.Expr {
	if v.Expected != 0 && Of(v.Expected).Is(Text|Int|Bool) {
		return v.Expr
	}
	if v.Type.Is(Text|Int) || v.Type.Is(Text|Int|Bool) && !t.options.Template {
		return v.Expr
	}
	if v.Type.May(List | Map) {
		t.inspected(n, v.Type.without(Symbol))
	}
	return target.Ruby("to_s", v.Expr)
}

func (t *Translator) inspected(n syntax.Node, typ Type) {
	if typ.holdsSymbol(0) {
		t.Refuse(n, "Ruby prints a symbol here with its colon, and a script has only strings; build the text that is meant")
	}
}

func (t *Translator) quoted(n *syntax.String) Value {
	var parts []target.Expr
	for _, part := range n.Parts {
		if text, ok := part.(*syntax.Text); ok {
			parts = append(parts, target.Text(text.Value))
		} else {
			parts = append(parts, t.Shown(part, t.Read(part)))
		}
	}
	text := target.Join(parts...)
	switch n.Quote {
	case syntax.Symbol:
		return Value{Expr: text, Type: Of(Symbol)}
	case syntax.Command:
		return Value{Expr: target.Field(Shell(text), "stdout"), Type: Of(String), Fresh: true}
	case syntax.Regexp:
		return t.regexp(n, text)
	}
	return Value{Expr: text, Type: Of(String), Fresh: true}
}

// Shell runs a command whose failure is no error.
func Shell(command target.Expr) target.Expr {
	return target.Builtin("shell", command, &target.Map{Items: []*target.Item{{Key: "check", Value: &target.Literal{Value: false}}}})
}

func (t *Translator) regexp(n *syntax.String, source target.Expr) Value {
	text, _ := n.Constant()
	if strings.Trim(n.Flags, "imxu") != "" || slices.ContainsFunc([]string{`\K`, `\g<`, `\X`, `(?~`, `&&[`, `++`, `*+`, `?+`}, func(s string) bool {
		before, _, found := strings.Cut(text, s)
		return found && !strings.HasSuffix(before, `\`)
	}) {
		t.Refuse(n, "the regular expression uses a feature that only Ruby has; write it in a plainer way")
	}
	call := target.Ruby("regexp", source)
	if n.Flags != "" {
		call.Args = append(call.Args, target.Text(n.Flags))
	}
	return Value{Expr: call, Type: Of(Regexp)}
}

func (t *Translator) span(n *syntax.Range) Value {
	call := target.Ruby(map[bool]string{false: "range", true: "range_before"}[n.Exclusive])
	for _, end := range []syntax.Node{n.From, n.To} {
		v := null()
		if end != nil {
			v = t.Read(end)
		}
		if !v.Type.May(Number | Nil) {
			t.Refuse(n, "a range of strings has no translation; list its members")
		}
		call.Args = append(call.Args, v.Expr)
	}
	return Value{Expr: call, Type: Of(Range)}
}

// special reads a variable that is not local.
func (t *Translator) special(n *syntax.Variable) Value {
	if n.Name == "$~" {
		return t.lastMatch()
	}
	if number, err := strconv.Atoi(strings.Replace(n.Name[1:], "&", "0", 1)); n.Name[0] == '$' && err == nil && n.Name != "$0" {
		return t.lastMatch(target.Int(number))
	}
	return t.Refuse(n, "the variable %s has no translation; use a local variable", n.Name)
}

func (t *Translator) lastMatch(group ...target.Expr) Value {
	frame := t.scope.frame()
	t.learn(frame.node, "$~")
	v := Value{Expr: target.Ruby("last_match", t.noting(nil)...), Type: Of(Match | Nil)}
	if group != nil {
		v = Value{Expr: target.Ruby("last_match", append(t.noting(nil), group...)...), Type: Of(String | Nil), Fresh: true}
	}
	return v
}

// noting adds $~ to the arguments of a function that matches, if anything reads it.
func (t *Translator) noting(args []target.Expr) []target.Expr {
	if matches := t.scope.frame().matches; matches != nil {
		return append(args, matches)
	}
	return args
}
