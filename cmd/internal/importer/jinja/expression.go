package jinja

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"agentd/cmd/internal/importer/target"
)

// How tightly Jinja2's forms bind.
const (
	choice = iota
	disjunction
	conjunction
	negation
	comparison
	sum
	concatenation
	product
	sign
	filtered
	primary
)

var (
	identifier = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`) })
	operators  = map[string]code{
		"||": {"or", disjunction}, "&&": {"and", conjunction}, "+": {"+", sum}, "-": {"-", sum}, "*": {"*", product}, "/": {"/", product}, "%": {"%", product},
		"==": {"==", comparison}, "!=": {"!=", comparison}, "<": {"<", comparison}, "<=": {"<=", comparison}, ">": {">", comparison}, ">=": {">=", comparison},
	}
	// A dot would find one of these methods of a map if the key is missing.
	mapMethods = strings.Fields("items keys values get update pop popitem setdefault copy clear")
)

// code is a printed expression.
type code struct {
	text     string
	strength int
}

func (c code) atLeast(strength int) string {
	if c.strength < strength {
		return "(" + c.text + ")"
	}
	return c.text
}

func (p *printer) expr(e target.Expr) code {
	switch e := e.(type) {
	case *target.Literal:
		return literal(e.Value)
	case *target.Format:
		if len(e.Parts) == 1 {
			return filter(p.expr(e.Parts[0]), "string")
		}
		var parts []string
		for _, part := range e.Parts {
			parts = append(parts, p.expr(part).atLeast(filtered))
		}
		return code{strings.Join(parts, " ~ "), sum}
	case *target.Var:
		if p.shared[e] {
			return code{e.Name + ".value", primary}
		}
		return code{e.Name, primary}
	case *target.Global:
		return code{e.Name, primary}
	case *target.List:
		return code{"[" + p.items(e.Items, false) + "]", primary}
	case *target.Map:
		return code{"{" + p.items(e.Items, true) + "}", primary}
	case *target.Index:
		if member := libraryMember(e); member != nil {
			return function("ruby.library")(p, member)
		}
		return p.index(e.Of, e.Key)
	case *target.Call:
		return p.call(e)
	case *target.Unary:
		if e.Operator == "!" {
			return not(p.expr(e.Operand))
		}
		return code{"-" + p.expr(e.Operand).atLeast(primary), sign}
	case *target.Binary:
		return p.binary(e)
	case *target.Choice:
		return code{p.expr(e.Then).atLeast(disjunction) + " if " + p.expr(e.Condition).atLeast(disjunction) + " else " + p.expr(e.Else).text, choice}
	case *target.Func:
		return code{p.macro(p.freeName("block"), e), primary}
	}
	panic(fmt.Sprintf("cannot print %T", e))
}

func not(c code) code { return code{"not " + c.atLeast(filtered), negation} }

func (p *printer) items(items []*target.Item, keyed bool) string {
	texts := make([]string, len(items))
	for i, item := range items {
		if texts[i] = p.expr(item.Value).text; keyed {
			texts[i] = quote(item.Key) + ": " + texts[i]
		}
	}
	return strings.Join(texts, ", ")
}

func (p *printer) index(of, key target.Expr) code {
	if name, ok := target.TextOf(key); ok && identifier().MatchString(name) && !slices.Contains(mapMethods, name) {
		return code{p.expr(of).atLeast(primary) + "." + name, primary}
	}
	return code{p.expr(of).atLeast(primary) + "[" + p.expr(key).text + "]", primary}
}

func (p *printer) binary(e *target.Binary) code {
	if e.Operator == "==" || e.Operator == "!=" {
		is := map[string]string{"==": " is ", "!=": " is not "}[e.Operator]
		if right, ok := e.Right.(*target.Literal); ok && (right.Value == nil || right.Value == true || right.Value == false) {
			return code{p.expr(e.Left).atLeast(filtered) + is + literal(right.Value).text, comparison}
		}
		if !neverBoolLike(e.Left) && !neverBoolLike(e.Right) && (!isNumber(e.Left) || !isNumber(e.Right)) {
			equal := p.ruby("equal", e.Left, e.Right)
			if e.Operator == "!=" {
				return not(equal)
			}
			return equal
		}
	}
	operator := operators[e.Operator]
	left, right := operator.strength, operator.strength+1
	if operator.strength == comparison {
		left = right
	} else if operator.strength <= conjunction {
		right = left
	}
	return code{p.expr(e.Left).atLeast(left) + " " + operator.text + " " + p.expr(e.Right).atLeast(right), operator.strength}
}

// neverBoolLike is false of what may be, or hold, a bool, 0 or 1, which Jinja2 takes for one another.
func neverBoolLike(e target.Expr) bool {
	switch e := e.(type) {
	case *target.Format:
		return true
	case *target.Literal:
		return !slices.Contains([]any{true, false, int64(0), int64(1), 0.0, 1.0}, e.Value)
	}
	return false
}

func isNumber(e target.Expr) bool {
	switch e := e.(type) {
	case *target.Literal:
		return e.Value != true && e.Value != false
	case *target.Call:
		return slices.Contains([]string{"len", "ruby.size", "ruby.count", "ruby.to_i", "ruby.modulo"}, e.Function())
	case *target.Binary:
		return e.Operator == "%"
	}
	return false
}

func literal(v any) code {
	text := fmt.Sprint(v)
	switch v := v.(type) {
	case nil:
		text = "none"
	case string:
		text = quote(v)
	case float64:
		if text = strconv.FormatFloat(v, 'g', -1, 64); !strings.ContainsAny(text, ".e") {
			text += ".0"
		}
	}
	if text[0] == '-' {
		return code{text, sign}
	}
	return code{text, primary}
}

func quote(text string) string {
	if !utf8.ValidString(text) {
		return bytesOf(text)
	}
	return strconv.Quote(text)
}
