package syntax

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"agentd/compiler/internal/jinja/py"
)

// Python refuses brackets that nest deeper than this.
const maxPythonNesting = 200

// ReadPython is Python's ast.literal_eval, with JSON's true, false and null, as Ansible applies it to rendered text.
// err is for a literal that Python reads and a template cannot hold.
func ReadPython(text string) (v any, isLiteral bool, err error) {
	p := &python{rest: strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)}
	if v = p.value(); p.take(",") {
		items := []any{v}
		for p.skip(); p.rest != "" && p.rest[0] != '\n' && !p.failed; p.skip() {
			if items = append(items, p.value()); !p.take(",") {
				break
			}
		}
		v = py.NewTuple(items...)
	}
	// Python takes blanks on a last line without a line break for indentation.
	lastLine := p.rest[strings.LastIndexByte(p.rest, '\n')+1:]
	indented := strings.Contains(p.rest, "\n") && lastLine != "" && strings.Trim(lastLine, " \t") == ""
	p.depth++
	if p.skip(); p.failed || p.rest != "" || indented || strings.ContainsRune(text, 0) {
		return nil, false, nil
	}
	return v, true, p.unsupported
}

type python struct {
	rest string
	// depth counts the open brackets, inside which a line break is a blank.
	depth       int
	failed      bool
	unsupported error
}

func (p *python) refuse(what string) {
	p.unsupported = cmp.Or(p.unsupported, fmt.Errorf("the text is what Ansible would turn into data, but it holds %s, which is not supported; to keep it as text, add | string", what))
}

func (p *python) skip() {
	for {
		switch {
		case startsWithAny(p.rest, " \t\f"), p.depth > 0 && startsWithAny(p.rest, "\n"):
			p.rest = p.rest[1:]
		case strings.HasPrefix(p.rest, "\\\n"):
			p.rest = p.rest[2:]
		case startsWithAny(p.rest, "#"):
			comment, _, _ := strings.Cut(p.rest, "\n")
			p.rest = p.rest[len(comment):]
		default:
			return
		}
	}
}

func (p *python) take(mark string) (found bool) {
	p.skip()
	p.rest, found = strings.CutPrefix(p.rest, mark)
	return found
}

// items reads up to closer, and reports whether it met a comma.
func (p *python) items(closer string, item func()) (comma bool) {
	p.depth++
	p.failed = p.failed || p.depth > maxPythonNesting
	for !p.failed && !p.take(closer) {
		if item(); !p.take(",") {
			p.failed = p.failed || !p.take(closer)
			break
		}
		comma = true
	}
	p.depth--
	return comma
}

func (p *python) value() any {
	var items []any
	add := func() { items = append(items, p.value()) }
	switch {
	case p.take("["):
		p.items("]", add)
		return py.NewList(items)
	case p.take("("):
		if comma := p.items(")", add); !comma && len(items) == 1 {
			return items[0]
		}
		return py.NewTuple(items...)
	case p.take("{"):
		return p.dict()
	case p.atString():
		return p.strings()
	case p.take("..."), p.take("set()"):
		p.refuse("an ellipsis or a set")
		return nil
	case startsWithAny(p.rest, "+-.0123456789"):
		return p.number()
	}
	name := p.rest[:nameLength(p.rest)]
	p.rest = p.rest[len(name):]
	v, found := constant(name)
	p.failed = p.failed || !found && name != "null" || name == "none"
	return v
}

func (p *python) dict() any {
	dict, pairs, members := &py.Dict{}, 0, 0
	p.items("}", func() {
		key := p.value()
		if !p.take(":") {
			members++
			p.refuse("a set")
		} else if pairs++; dict.Set(key, p.value()) != nil {
			p.refuse("a list or map as a key")
		}
	})
	p.failed = p.failed || pairs > 0 && members > 0
	return dict
}

var pythonNumber = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(strings.ReplaceAll(
		`^(?:0[bB](?:_?[01])+|0[oO](?:_?[0-7])+|0[xX](?:_?[[:xdigit:]])+|(?:DIGITS\.?(?:DIGITS)?|\.DIGITS)(?:[eE][-+]?DIGITS)?)`, "DIGITS", `\d(?:_?\d)*`))
})

func (p *python) number() any {
	sign := ""
	if p.take("-") {
		sign = "-"
	} else {
		p.take("+")
	}
	p.skip()
	text := pythonNumber().FindString(p.rest)
	p.rest = p.rest[len(text):]
	digits := strings.ToLower(strings.ReplaceAll(text, "_", ""))
	hasBase := strings.ContainsAny(digits, "box")
	if !hasBase && strings.ContainsAny(digits, ".e") {
		number, _ := strconv.ParseFloat(sign+digits, 64) // out of range gives infinity, as in Python
		return number
	}
	number, err := strconv.ParseInt(sign+digits, 0, 64)
	switch {
	case text == "", !hasBase && digits[0] == '0' && strings.Trim(digits, "0") != "":
		p.failed = true
	case errors.Is(err, strconv.ErrRange):
		p.refuse("an integer beyond 64 bits")
	}
	return number
}

func (p *python) atString() bool {
	p.skip()
	prefix := p.rest[:nameLength(p.rest)]
	switch strings.ToLower(prefix) {
	case "", "u", "r", "b", "br", "rb":
		return startsWithAny(p.rest[len(prefix):], `'"`)
	}
	return false
}

// strings reads adjacent strings as one.
func (p *python) strings() string {
	var text []byte
	for !p.failed && p.atString() {
		prefix := strings.ToLower(p.rest[:nameLength(p.rest)])
		p.rest = p.rest[len(prefix):]
		var err error
		switch content := p.quoted(); {
		case strings.Contains(prefix, "b"):
			p.refuse("bytes")
		case prefix == "r":
			text = append(text, content...)
		default:
			if text, err = appendUnescaped(text, content); err != nil {
				p.refuse("an unusual escape")
			}
		}
	}
	return string(text)
}

func (p *python) quoted() string {
	quote := p.rest[:1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(p.rest, triple) {
		quote = triple
	}
	text := p.rest[len(quote):]
	for i := 0; i < len(text) && (text[i] != '\n' || len(quote) > 1); i++ {
		if text[i] == '\\' {
			i++
		} else if strings.HasPrefix(text[i:], quote) {
			p.rest = text[i+len(quote):]
			return text[:i]
		}
	}
	p.failed = true
	return ""
}
