package ruby

import (
	"math"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"
)

// These write what Ruby 3.1's Psych does with libyaml 0.2.5, and fail for the values whose form depends on those versions.
var yamlFunctions = map[string]function{
	"dump_yaml": {1, 1, func(c *call) any { return c.yaml(c.args[0]) }},
	"to_yaml": {1, 1, func(c *call) any {
		// Chef's attributes make a plain copy of themselves first.
		return c.yaml(c.copyIfFrozen(c.args[0]))
	}},
}

func frozen(v any) bool {
	attribute, ok := v.(interface{ Frozen() bool })
	return ok && attribute.Frozen()
}

func (c *call) copyIfFrozen(v any) any {
	if frozen(v) {
		return c.copy(v, true, 0)
	}
	return v
}

type yamlWriter struct {
	*call
	out    strings.Builder
	column int
	seen   map[any]bool
}

func (c *call) yaml(v any) string {
	if class(v) != "Hash" && class(v) != "Array" {
		c.refuse(v)
	}
	w := &yamlWriter{call: c, seen: map[any]bool{}}
	w.put("---")
	w.node(v, 0, false, 0)
	return w.out.String() + "\n"
}

func (w *yamlWriter) put(text string) {
	w.write(&w.out, text)
	w.column += utf8.RuneCountInString(text)
}

func (w *yamlWriter) newline(indent int) {
	w.put("\n" + strings.Repeat(" ", indent))
	w.column = indent
}

// node writes v after a key or, if inList, after a dash. The members of a hash, and the further lines of a string, start at indent.
func (w *yamlWriter) node(v any, indent int, inList bool, depth int) {
	start := func(i, indent int) {
		if i == 0 && inList {
			w.put(" ")
		} else {
			w.newline(indent)
		}
	}
	switch v := v.(type) {
	case nil:
	case string:
		w.put(" ")
		w.scalar(v, indent, false)
	case List:
		if w.enter(v); v.Len() == 0 {
			w.put(" []")
		}
		if !inList {
			indent = max(indent-2, 0)
		}
		for i := range v.Len() {
			start(i, indent)
			w.put("-")
			w.node(v.At(i), indent+2, true, w.deeper(depth))
		}
	case Map:
		if w.enter(v); v.Len() == 0 {
			w.put(" {}")
		}
		for i, key := range v.Keys() {
			start(i, indent)
			w.scalar(key, indent, true)
			w.put(":")
			item, _ := v.Get(key)
			w.node(item, indent+2, false, w.deeper(depth))
		}
	default:
		if f, ok := v.(float64); ok && (math.IsInf(f, 0) || math.IsNaN(f)) {
			w.fail("%s is not supported", showFloat(f))
		}
		w.put(" " + w.inspect(v, depth))
	}
}

func (w *yamlWriter) enter(collection any) {
	if frozen(collection) {
		w.fail("Chef would write an attribute with the name of its class; copy it with ruby.to_h or ruby.to_a first")
	}
	if reflect.ValueOf(collection).Comparable() {
		if w.seen[collection] {
			w.fail("the value holds one list or map twice, which Ruby would write with an anchor; copy it with ruby.dup")
		}
		w.seen[collection] = true
	}
}

var (
	// otherType is text that Psych would read as something other than a string.
	otherType = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:(?i:|null|yes|true|on|no|false|off)|:.+|\d{4}-\d\d?-\d\d?(?:[Tt]|\s+)\d\d?:\d\d:\d\d(?:\.\d*)?(?:\s*(?:Z|[-+]\d\d?:?(?:\d\d)?))?|` +
			`\d[\d_]*(?::[0-5]?\d){1,2}(?:\.[\d_]*)?|\d[\d_,]*\.\d*(?:[eE][-+]\d+)?|0b[01_,]+|0[0-7_,]+|0|[1-9](?:[,_]?\d)*|0x[\da-fA-F_,]+|0[0-7]*[89].*)$`)
	})
	oddStart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[^\pL\pM\p{Nd}\p{Pc}][^"]*$`) })
	notPlain = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile("^(?:[ #,\\[\\]{}&*!|>'\"%@`]|[-?] |---|\\.\\.\\.)|: | #|[ :]$")
	})
	escapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\t", `\t`, "\r", `\r`)
)

func (w *yamlWriter) scalar(s string, indent int, isKey bool) {
	const longestKey = 128
	w.step(len(s) / 4)
	lines := strings.Contains(s, "\n")
	unusual := func(r rune) bool {
		return r >= utf8.RuneError || !unicode.IsGraphic(r) && !strings.ContainsRune("\n\t\r", r)
	}
	if s == "<<" || strings.ContainsFunc(s, unusual) || isKey && (len(s) > longestKey || strings.ContainsAny(s, "\n\r")) ||
		lines && (strings.HasSuffix(s, "\n\n") || !strings.Contains(s[:len(s)-1], "\n")) {
		w.fail("the way in which Ruby writes one of the strings depends on its version; use to_yaml, and compare the result")
	}
	_, noDate := time.Parse("2006-1-2", s)
	switch {
	case strings.ContainsAny(s, "\t\r") || lines && (strings.HasSuffix(s, " ") || strings.Contains(s, " \n")),
		!lines && (s == "y" || s == "n" || oddStart().MatchString(s)):
		w.fold(`"`, escapes.Replace(s), indent, isKey)
	case lines:
		w.literal(s, indent)
	case noDate == nil || otherType().MatchString(s) || notPlain().MatchString(s):
		w.fold("'", strings.ReplaceAll(s, "'", "''"), indent, isKey)
	default:
		w.fold("", s, indent, isKey)
	}
}

// fold breaks a long line at a space.
func (w *yamlWriter) fold(quote, s string, indent int, isKey bool) {
	const width = 80
	w.put(quote)
	for i, r := range s {
		inner := r == ' ' && i > 0 && i < len(s)-1 && s[i-1] != ' '
		if !inner || isKey || w.column <= width || s[i+1] == ' ' && quote != `"` {
			w.put(string(r))
		} else if w.newline(indent); s[i+1] == ' ' {
			w.put(`\`)
		}
	}
	w.put(quote)
}

func (w *yamlWriter) literal(s string, indent int) {
	if w.put("|"); s[0] == ' ' || s[0] == '\n' {
		w.put("2")
	}
	body, ended := strings.CutSuffix(s, "\n")
	if !ended {
		w.put("-")
	}
	for line := range strings.SplitSeq(body, "\n") {
		if line == "" {
			w.newline(0)
			continue
		}
		w.newline(indent)
		w.put(line)
	}
}
