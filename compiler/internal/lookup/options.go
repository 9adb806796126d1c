package lookup

import (
	"fmt"
	"maps"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"agentd/converger/diag"
	"agentd/converger/value"
)

// toggle is a bool that may be spelled as text, as it is inside a term.
type toggle bool

func (*toggle) Kind() string { return "bool" }

func (f *toggle) Set(v any) error {
	text, _ := value.Scalar(v)
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		*f = true
	case "false", "no", "off", "0":
		*f = false
	default:
		return fmt.Errorf("must be true or false, not %s", value.Show(v))
	}
	return nil
}

// number is an int that may be spelled as text.
type number int

func (*number) Kind() string { return "int" }

func (n *number) Set(v any) error {
	text, _ := value.Scalar(v)
	parsed, err := strconv.Atoi(text)
	if err != nil {
		return fmt.Errorf("must be a whole number, not %s", value.Show(v))
	}
	*n = number(parsed)
	return nil
}

var inlineName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:^|\s+)([a-z_]+)=`) })

// splitInline reads "SUBJECT name=value name='a value'".
func splitInline(term string) (subject string, options map[string]any, err error) {
	seen, invisible := diag.Visible(term)
	if len(inlineName().FindAllStringIndex(seen, -1)) > len(inlineName().FindAllStringIndex(term, -1)) {
		return "", nil, misuse("before an option in the term %q, %w", term, invisible)
	}
	subject, options = term, map[string]any{}
	if first := inlineName().FindStringIndex(term); first != nil {
		subject = term[:first[0]]
	}
	if subject == "" {
		return "", nil, misuse("the term %q must start with what to look up; name=value options follow that", term)
	}
	for rest := term[len(subject):]; rest != ""; {
		match := inlineName().FindStringSubmatchIndex(rest)
		if match == nil || match[0] > 0 {
			return "", nil, misuse("the term %q has text after a closing quote; move it inside", term)
		}
		name := rest[match[2]:match[3]]
		var closed bool
		if options[name], rest, closed = inlineValue(rest[match[1]:]); !closed {
			return "", nil, misuse("the term %q has a quote that is not closed", term)
		}
	}
	return subject, options, nil
}

func inlineValue(text string) (v, rest string, closed bool) {
	if strings.HasPrefix(text, `"`) || strings.HasPrefix(text, "'") {
		v, rest, closed = strings.Cut(text[1:], text[:1])
		return v, strings.TrimRight(rest, " "), closed
	}
	// The = in front keeps a value such as a=b from being read as the next option.
	if next := inlineName().FindStringIndex("=" + text); next != nil {
		return text[:next[0]-1], text[next[0]-1:], true
	}
	return strings.TrimRight(text, " "), "", true
}

// eachInlineTerm is eachTerm for terms that may end in options, which outrank those of the call.
func eachInlineTerm[O any](c *Call, find func(c *Call, subject string, options O) ([]any, error)) ([]any, error) {
	plain := *c
	plain.Options = nil
	return eachTerm(&plain, func(term string, _ struct{}) ([]any, error) {
		subject, inline, err := splitInline(term)
		if err != nil {
			return nil, err
		}
		one := *c
		one.Options = map[string]any{}
		maps.Copy(one.Options, c.Options)
		maps.Copy(one.Options, inline)
		options, err := decode[O](one.Options)
		if err != nil {
			return nil, err
		}
		return find(&one, subject, options)
	})
}
