package syntax

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

func (r *reader) primary() Expr {
	at := r.here()
	switch r.current().kind {
	case nameToken:
		return r.nameOrConstant(at, r.name())
	case stringToken:
		return r.adjacentStrings(at)
	case integerToken:
		return r.integer(at, r.next().text)
	case floatToken:
		text := r.next().text
		number, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
		if err != nil || strings.HasSuffix(text, ".") {
			r.failAt(at, "%s is not a valid number", text)
		}
		return &Literal{at, number}
	}
	return r.bracketed(at)
}

func (r *reader) bracketed(at At) Expr {
	switch {
	case r.takePair("(", ")"):
		return &List{At: at, Tuple: true}
	case r.take("("):
		inner := r.tuple(r.expression)
		r.expect(")")
		return inner
	case r.take("["):
		list := &List{At: at}
		r.separated("]", func() { list.Items = append(list.Items, r.expression()) })
		return list
	case r.take("{"):
		dict := &Dict{At: at}
		r.separated("}", func() {
			dict.Keys = append(dict.Keys, r.expression())
			r.expect(":")
			dict.Values = append(dict.Values, r.expression())
		})
		return dict
	}
	r.expected("a value")
	return &Literal{At: at}
}

func constant(name string) (v any, found bool) {
	switch name {
	case "true", "True":
		return true, true
	case "false", "False":
		return false, true
	}
	return nil, name == "none" || name == "None"
}

func (r *reader) nameOrConstant(at At, name string) Expr {
	if v, found := constant(name); found {
		return &Literal{at, v}
	}
	switch name {
	case "varargs":
		r.mentions.varargs++
	case "kwargs":
		r.mentions.kwargs++
	case "caller":
		r.mentions.caller++
	}
	return &Name{at, name}
}

func (r *reader) integer(at At, text string) Expr {
	number, err := strconv.ParseInt(text, 0, 64)
	switch {
	case err != nil:
		r.failAt(at, "%s is not a 64-bit integer; quote it if it is meant as text", text)
	case number != 0 && text[0] == '0' && (isDigit(text[1]) || text[1] == '_'):
		r.failAt(at, "a number cannot start with 0; write '%s' for text or 0o%s for an octal number", text, text[1:])
	}
	return &Literal{at, number}
}

func (r *reader) adjacentStrings(at At) Expr {
	var text []byte
	for r.current().kind == stringToken {
		var err error
		quoted := r.next().text
		// In a variable's {{ }}, Ansible doubles each backslash, so that none escapes anything.
		if r.template.value.File != "" && r.open[len(r.open)-1] == printTag {
			if strings.Contains(quoted[1:len(quoted)-1], quoted[:1]) {
				r.failAt(at, "a backslash cannot escape a quote in the {{ }} of a variable; use the other kind of quotes")
			}
			text = append(text, quoted[1:len(quoted)-1]...)
		} else if text, err = appendUnescaped(text, quoted[1:len(quoted)-1]); err != nil {
			r.failAt(at, "%w", err)
		}
	}
	return &Literal{at, string(text)}
}

// appendUnescaped reads Python's escapes. An unknown one, such as \d, keeps its backslash.
func appendUnescaped(out []byte, text string) ([]byte, error) {
	for {
		plain, rest, found := strings.Cut(text, `\`)
		if out = append(out, plain...); !found {
			return out, nil
		}
		switch c := rest[0]; {
		case c == '\n':
			text = rest[1:]
		case c == '\'' || c == '"':
			out, text = append(out, c), rest[1:]
		case '0' <= c && c <= '7':
			code := rune(0)
			for n := 0; n < 3 && rest != "" && '0' <= rest[0] && rest[0] <= '7'; n++ {
				code, rest = code*8+rune(rest[0]-'0'), rest[1:]
			}
			out, text = utf8.AppendRune(out, code), rest
		case strings.IndexByte(`\abfnrtvxuU`, c) >= 0:
			code, _, tail, err := strconv.UnquoteChar(text[len(plain):], 0)
			if err != nil {
				return nil, fmt.Errorf(`the escape \%c in this string is not valid; write \\ for a backslash`, c)
			}
			out, text = utf8.AppendRune(out, code), tail
		case c == 'N':
			return nil, errors.New(`the escape \N is not supported; write the character itself, or \\ for a backslash`)
		case c >= utf8.RuneSelf:
			return nil, errors.New(`a backslash cannot escape a character beyond ASCII; write \\ for the backslash`)
		default:
			out, text = append(out, '\\'), rest
		}
	}
}
