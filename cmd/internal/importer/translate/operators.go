package translate

import (
	"strings"

	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
)

func arithmetic(a, b Type) Type {
	switch {
	case a.Is(Int) && b.Is(Int):
		return Of(Int)
	case a.Is(Float) || b.Is(Float):
		return Of(Float)
	}
	return Of(Number)
}

// operator translates a call of a binary operator, and reports false for any other call.
func (t *Translator) operator(n *syntax.Call, left Value) (Value, bool) {
	if len(n.Args) != 1 || !strings.Contains(" == != < <= > >= + - * / % ** =~ !~ === [] ", " "+n.Name+" ") {
		return Value{}, false
	}
	if n.Name == "===" {
		return Boolean(t.fits(n.Receiver, n.Args[0], t.Read(n.Args[0]))), true
	}
	right := t.Read(n.Args[0])
	if isObject(left.Type) || isObject(right.Type) {
		return t.objectOperator(n, left, right), true
	}
	switch n.Name {
	case "[]":
		return t.Index(n, left, right), true
	case "==", "!=":
		t.compared(n, left.Type, right.Type)
		t.spelledAlike(n.Receiver, left.Type, n.Args[0])
		t.spelledAlike(n.Args[0], right.Type, n.Receiver)
		return Boolean(target.Op(left.Expr, n.Name, right.Expr)), true
	case "<", "<=", ">", ">=":
		return Boolean(target.Op(left.strict(), n.Name, right.strict())), true
	case "=~", "!~":
		return t.matchOperator(n, left, right), true
	}
	return t.calculate(n, left, right), true
}

func (t *Translator) matchOperator(n *syntax.Call, left, right Value) Value {
	if literal, ok := n.Receiver.(*syntax.String); ok && n.Name == "=~" && literal.Quote == syntax.Regexp {
		if source, _ := literal.Constant(); strings.Contains(strings.NewReplacer("(?<=", "", "(?<!", "").Replace(source), "(?<") {
			t.Refuse(n, "=~ sets variables from the named groups; use match, and read the groups from its result")
		}
	}
	args := t.noting([]target.Expr{left.Expr, right.Expr})
	if n.Name == "!~" {
		return Boolean(target.Not(target.Ruby("is_match", args...)))
	}
	return Value{Expr: target.Ruby("match_position", args...), Type: Of(Int | Nil), Test: target.Ruby("is_match", args...)}
}

// calculate uses the script's own operator where the types make it mean the same.
func (t *Translator) calculate(n *syntax.Call, left, right Value) Value {
	a, b := left.Type.without(Nil), right.Type.without(Nil)
	native := target.Op(left.strict(), n.Name, right.strict())
	helper := target.Ruby(map[string]string{"-": "minus", "*": "multiply", "/": "divide", "%": "modulo", "**": "power"}[n.Name], left.strict(), right.strict())
	numbers, result := a.Is(Number) || b.Is(Number) && (n.Name == "+" || n.Name == "-") || n.Name == "/" || n.Name == "**", arithmetic(a, b)
	if n.Name == "+" && a.May(String) && !b.Is(String) {
		// A script would add the text of any value to a string, where Ruby fails.
		native = target.Ruby("add", left.strict(), right.strict())
	}
	switch {
	case n.Name == "+" && numbers:
		return Value{Expr: native, Type: result}
	case n.Name == "+" && (a.Is(String) || b.Is(String)):
		return Value{Expr: native, Type: Of(String), Fresh: true}
	case n.Name == "+" && (a.Is(List) || b.Is(List)):
		return Value{Expr: native, Type: t.container(n.Args[0], "sum", List, a.Item(), b.Item())}
	case n.Name == "+":
		return Value{Expr: native, Type: t.Join(a, b), Fresh: !a.May(List)}
	case numbers && (n.Name == "-" || keepsSign(left, right) && (n.Name == "*" || n.Name == "/" && result.Is(Float))):
		return Value{Expr: native, Type: result}
	case numbers:
		return Value{Expr: helper, Type: result}
	case n.Name == "%" && a.May(String):
		t.formatted(n, left, right.Type.Item(), right.Type.without(List|Map))
		if !a.Is(String) {
			return Value{Expr: helper, Type: Of(String | Number)}
		}
	case n.Name == "-":
		t.compared(n, a.Item(), b.Item())
	}
	if a.Is(String) || n.Name == "*" && b.Is(String) {
		return Value{Expr: helper, Type: Of(String), Fresh: true}
	}
	return Value{Expr: helper, Type: a.Or(Float)}
}

// keepsSign is false where 0.0 may be scaled by a negative number, which a script answers with 0.0 and Ruby with -0.0.
func keepsSign(left, right Value) bool {
	literal, ok := right.Expr.(*target.Literal)
	return left.Type.Is(Int) || ok && !negative(literal)
}

// formatted refuses what format would print with a symbol's colon.
func (t *Translator) formatted(n syntax.Node, pattern Value, args ...Type) {
	text, _ := target.TextOf(pattern.Expr)
	for _, arg := range args {
		if strings.Contains(text, "%p") || arg.Is(List) {
			t.inspected(n, arg)
		}
	}
}

func (t *Translator) negate(v Value) Value {
	if literal, ok := v.Expr.(*target.Literal); ok {
		if n, ok := literal.Value.(int64); ok {
			return Value{Expr: &target.Literal{Value: -n}, Type: v.Type}
		}
	}
	if v.Type.Is(Int) {
		return Value{Expr: &target.Unary{Operator: "-", Operand: v.Expr}, Type: v.Type}
	}
	// A script subtracts from zero, which would lose the sign of -0.0.
	return Value{Expr: target.Op(target.Int(-1), "*", v.strict()), Type: arithmetic(v.Type, Of(Int))}
}

var classes = map[string]Kind{
	"NilClass": Nil, "TrueClass": 0, "FalseClass": 0, "Integer": Int, "Float": Float, "Numeric": Number, "String": String, "Symbol": Symbol,
	"Array": List, "Hash": Map, "Regexp": Regexp, "Range": Range, "Proc": Proc, "Enumerable": List | Map | Range,
}

// isA tests for a class, and reports false if class does not name one of Ruby's own.
func (t *Translator) isA(class, subject syntax.Node, v Value) (target.Expr, bool) {
	constant, ok := class.(*syntax.Constant)
	if !ok {
		return nil, false
	}
	kind, ok := classes[constant.Name]
	if !ok {
		return nil, false
	}
	if kind == Symbol && v.Type.May(String) || kind == String && v.Type.May(Symbol) {
		return t.isSpelledAs(kind, class, subject, v), true
	}
	if native, ok := map[Kind]string{Int: "is_int", Float: "is_float", String: "is_string", Symbol: "is_string", List: "is_array", Map: "is_map"}[kind]; ok {
		return target.Builtin(native, v.Expr), true
	}
	return target.Ruby("is_a", v.Expr, target.Text(constant.Name)), true
}

// fits translates the test of a when.
func (t *Translator) fits(pattern, source syntax.Node, subject Value) target.Expr {
	if test, ok := t.isA(pattern, source, subject); ok {
		return test
	}
	if splat, ok := pattern.(*syntax.Splat); ok {
		list := t.Read(splat.Value)
		if !list.Type.Item().Is(Text | Number) {
			t.Refuse(pattern, "* in a when is translated only for strings and numbers; list the cases")
		}
		t.compared(pattern, list.Type.Item(), subject.Type)
		return target.Builtin("contains", list.Expr, subject.Expr)
	}
	v := t.Read(pattern)
	t.compared(pattern, v.Type, subject.Type)
	if v.Type.May(Regexp | Range | Proc | Object) {
		return target.Ruby("when", t.noting([]target.Expr{v.Expr, subject.Expr})...)
	}
	return target.Op(subject.Expr, "==", v.Expr)
}
