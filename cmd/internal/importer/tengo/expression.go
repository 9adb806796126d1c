package tengo

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"agentd/cmd/internal/importer/target"
)

// width is the longest that a list, map or function may be on one line, with its indentation.
const width = 90

var (
	identifier = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`) })
	precedence = map[string]int{"||": 1, "&&": 2, "==": 3, "!=": 3, "<": 3, "<=": 3, ">": 3, ">=": 3, "+": 4, "-": 4, "*": 5, "/": 5, "%": 5}
)

const unary, primary = 6, 7

func strength(e target.Expr) int {
	switch e := e.(type) {
	case *target.Choice:
		return 0
	case *target.Binary:
		return precedence[e.Operator]
	case *target.Unary:
		return unary
	case *target.Literal:
		if _, isText := e.Value.(string); !isText {
			return unary
		}
	}
	return primary
}

func (p printer) operand(e target.Expr, least int) string {
	if strength(e) < least {
		return "(" + p.expr(e) + ")"
	}
	return p.expr(e)
}

func (p printer) expr(e target.Expr) string {
	switch e := e.(type) {
	case *target.Literal:
		return literal(e.Value)
	case *target.Format:
		return p.format(e)
	case *target.Var:
		return e.Name
	case *target.Global:
		return e.Name
	case *target.Module:
		return e.Name()
	case *target.List:
		return p.items("[", "]", e.Items, e.Tall)
	case *target.Map:
		return p.items("{", "}", e.Items, e.Tall)
	case *target.Index:
		if key, ok := target.TextOf(e.Key); ok && identifier().MatchString(key) {
			return p.operand(e.Of, primary) + "." + key
		}
		return p.operand(e.Of, primary) + "[" + p.expr(e.Key) + "]"
	case *target.Call:
		return p.call(e)
	case *target.Unary:
		return e.Operator + p.operand(e.Operand, primary)
	case *target.Binary:
		own := precedence[e.Operator]
		right := own + 1
		if e.Operator == "&&" || e.Operator == "||" {
			right = own
		}
		return p.operand(e.Left, own) + " " + e.Operator + " " + p.operand(e.Right, right)
	case *target.Choice:
		return p.operand(e.Condition, 1) + " ? " + p.operand(e.Then, 1) + " : " + p.expr(e.Else)
	case *target.Func:
		return p.function(e)
	}
	panic(fmt.Sprintf("cannot print %T", e))
}

func (p printer) call(e *target.Call) string {
	args := make([]string, len(e.Args))
	for i, arg := range e.Args {
		args[i] = p.expr(arg)
	}
	if e.Spread {
		args[len(args)-1] += "..."
	}
	return p.operand(e.Callee, primary) + "(" + strings.Join(args, ", ") + ")"
}

func literal(v any) string {
	switch v := v.(type) {
	case nil:
		return "null"
	case string:
		if readsBetterRaw(v) {
			return "`" + v + "`"
		}
		return strconv.Quote(v)
	case float64:
		text := strconv.FormatFloat(v, 'g', -1, 64)
		if !strings.ContainsAny(text, ".e") {
			text += ".0"
		}
		return text
	}
	return fmt.Sprint(v)
}

// readsBetterRaw is true of text with several lines, quotes or backslashes that backticks can hold.
func readsBetterRaw(text string) bool {
	if strings.ContainsFunc(text, func(r rune) bool { return r == '`' || r != '\n' && !unicode.IsPrint(r) }) || strings.Contains(text, " \n") {
		return false
	}
	return strings.Contains(strings.Trim(text, "\n"), "\n") || strings.ContainsAny(text, `"\`) && !strings.Contains(text, "\n")
}

// format writes f("…"). A part that cannot stand inside the literal is added to it with +.
func (p printer) format(e *target.Format) string {
	var terms []string
	var run strings.Builder
	interpolates, sum := false, false
	flush := func() {
		if interpolates {
			terms = append(terms, "f("+literal(run.String())+")")
		} else if run.Len() > 0 || len(terms) == 0 {
			terms = append(terms, literal(run.String()))
		}
		run.Reset()
		interpolates = false
	}
	for _, part := range e.Parts {
		text, isText := target.TextOf(part)
		if isText && !strings.Contains(text, "#{") {
			run.WriteString(text)
			continue
		}
		code := p.operand(part, 0)
		if !isText && !strings.ContainsAny(code, "\n`\\{}") {
			run.WriteString("#{" + code + "}")
			interpolates = true
			continue
		}
		if strength(part) <= precedence["+"] {
			code = "(" + code + ")"
		}
		flush()
		terms, sum = append(terms, code), true
	}
	if run.Len() > 0 || !sum {
		flush()
	}
	if !sum {
		return terms[0]
	}
	return "(" + strings.Join(terms, " + ") + ")"
}

func (p printer) items(opener, closer string, items []*target.Item, tall bool) string {
	inner, texts := p.deeper(), make([]string, len(items))
	for i, item := range items {
		if texts[i] = inner.expr(item.Value); opener == "{" {
			key := item.Key
			if !identifier().MatchString(key) {
				key = strconv.Quote(key)
			}
			texts[i] = key + ": " + texts[i]
		}
		tall = tall || len(item.Above) > 0 || item.Beside != ""
	}
	if flat := strings.Join(texts, ", "); len(items) == 0 || !tall && p.fits(flat) {
		return opener + flat + closer
	}
	var out strings.Builder
	for i, item := range items {
		out.WriteString(inner.line(&item.Layout, texts[i]+",", i == 0))
	}
	return opener + "\n" + out.String() + p.indent + closer
}

func (p printer) fits(text string) bool {
	return len(p.indent)+len(text) <= width && !strings.Contains(text, "\n")
}

func (p printer) function(e *target.Func) string {
	names := make([]string, len(e.Params))
	for i, param := range e.Params {
		names[i] = param.Name
	}
	if e.Variadic {
		names[len(names)-1] = "..." + names[len(names)-1]
	}
	head, body := "func("+strings.Join(names, ", ")+") ", p.braces(e.Body)
	if len(e.Body) == 1 && len(e.Body[0].Notes().Above) == 0 && e.Body[0].Notes().Beside == "" {
		if only := strings.TrimSpace(body[1 : len(body)-1]); p.fits(head + only) {
			return head + "{ " + only + " }"
		}
	}
	return head + body
}
