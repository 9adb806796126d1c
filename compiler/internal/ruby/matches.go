package ruby

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/dlclark/regexp2"
)

var patternFunctions = map[string]function{
	"regexp":        {1, 2, func(c *call) any { return c.compile(c.string(0), as[string](c, c.optional(1, ""))) }},
	"regexp_escape": onText(escapePattern),
	"matches":       {0, 0, func(*call) any { return &lastMatch{} }},
	"last_match": {1, 2, func(c *call) any {
		m := as[*lastMatch](c, c.args[0]).match
		if m == nil {
			return nil
		} else if c.has(1) {
			return m.group(c, c.args[1])
		}
		return m
	}},
	"match":    {2, 2, func(c *call) any { m := c.match(); return pick(m != nil, m, nil) }},
	"is_match": {2, 2, func(c *call) any { return c.match() != nil }},
	"match_position": {2, 2, func(c *call) any {
		if m := c.match(); m != nil {
			return m.start
		}
		return nil
	}},
	"captures": {1, 1, func(c *call) any { return slices.Clone(as[*match](c, c.args[0]).groups[1:]) }},
	"sub":      {3, 3, func(c *call) any { return c.substitute(1) }},
	"gsub":     {3, 3, func(c *call) any { return c.substitute(many) }},
	"scan":     {2, 2, scan},
	"split":    {1, 3, split},
}

// match is a MatchData. start and end count characters.
type match struct {
	pattern    *pattern
	subject    []rune
	start, end int
	groups     []any
}

// lastMatch is $~, which belongs to one file or method. Given as a last argument, it is told of each match.
type lastMatch struct{ match *match }

func (*match) Class() string     { return "MatchData" }
func (*lastMatch) Class() string { return "$~" }

func (m *match) group(c *call, key any) any {
	if name, ok := key.(string); ok {
		number := m.pattern.compiled.GroupNumberFromName(name)
		if number < 0 {
			c.fail("the regular expression has no group %q", name)
		}
		return m.groups[number]
	}
	number := int(as[int64](c, key))
	if number < 0 {
		number += len(m.groups)
	}
	if number < 0 || number >= len(m.groups) {
		return nil
	}
	return m.groups[number]
}

func (c *call) note(m *match) {
	if c.last != nil {
		c.last.match = m
	}
}

// matches finds up to most matches, and notes the last.
func (c *call) matches(p *pattern, s string, most int) (all []*match) {
	if c.text(4 * len(s)); !utf8.ValidString(s) {
		c.fail("the text is not UTF-8")
	}
	c.note(nil)
	subject := []rune(s)
	found, err := p.compiled.FindRunesMatch(subject)
	for found != nil {
		all = append(all, c.matchOf(p, subject, found))
		if c.note(all[len(all)-1]); len(all) == most {
			break
		}
		found, err = p.compiled.FindNextMatch(found)
	}
	if err != nil {
		// regexp2's own message quotes the text, which may be long or secret.
		c.fail("/%s/ took more than %v to match; simplify it", p.source, matchTimeout)
	}
	return all
}

func (c *call) matchOf(p *pattern, subject []rune, found *regexp2.Match) *match {
	const stepsPerGroup = 10
	m := &match{pattern: p, subject: subject, start: found.Index, end: found.Index + found.Length}
	for _, group := range found.Groups() {
		c.step(stepsPerGroup + group.Length/8)
		m.groups = append(m.groups, pick(len(group.Captures) > 0, group.String(), nil))
	}
	return m
}

func (c *call) find(p *pattern, s string) *match {
	if all := c.matches(p, s, 1); all != nil {
		return all[0]
	}
	return nil
}

// match takes the text and the regexp in either order, as =~ does.
func (c *call) match() *match {
	subject, test := c.args[0], c.args[1]
	if _, ok := subject.(*pattern); ok {
		subject, test = test, subject
	}
	if source, ok := test.(string); ok {
		test = c.compile(source, "")
	}
	if subject == nil {
		c.note(nil)
		return nil
	}
	return c.find(as[*pattern](c, test), as[string](c, subject))
}

// sought reads the second argument, which is a regexp, or a string to find as it is.
func (c *call) sought() *pattern {
	if s, ok := c.args[1].(string); ok {
		return c.compile(escapePattern(s), "")
	}
	return as[*pattern](c, c.args[1])
}

func (c *call) substitute(most int) string {
	s := c.string(0)
	all := c.matches(c.sought(), s, most)
	if all == nil {
		return s
	}
	var out strings.Builder
	done := 0
	for _, m := range all {
		c.write(&out, string(m.subject[done:m.start]))
		c.note(m)
		switch replacement := c.args[2].(type) {
		case Func:
			c.write(&out, c.show(c.yield(replacement, m.groups[0])))
		case Map:
			item, _ := c.lookUp(replacement, m.groups[0])
			c.write(&out, c.show(item))
		default:
			c.expand(&out, c.string(2), m)
		}
		done = m.end
	}
	c.note(all[len(all)-1])
	return out.String() + string(all[0].subject[done:])
}

func (c *call) expand(out *strings.Builder, replacement string, m *match) {
	for {
		before, after, _ := strings.Cut(replacement, `\`)
		if after == "" {
			c.write(out, replacement)
			return
		}
		text, rest := `\`+after[:1], after[1:]
		switch code := after[0]; {
		case code == '&' || code == '0':
			text = c.show(m.groups[0])
		case code >= '1' && code <= '9':
			text = c.show(pick(namedGroup().MatchString(m.pattern.source), nil, m.group(c, int64(code-'0'))))
		case code == '\\':
			text = `\`
		case code == '`':
			text = string(m.subject[:m.start])
		case code == '\'':
			text = string(m.subject[m.end:])
		case strings.HasPrefix(after, "k<"):
			text, rest, _ = strings.Cut(after[2:], ">")
			text = c.show(m.group(c, text))
		}
		c.write(out, before+text)
		replacement = rest
	}
}

func scan(c *call) any {
	all := []any{}
	for _, m := range c.matches(c.sought(), c.string(0), many) {
		all = append(all, pick(len(m.groups) > 1, &Array{m.groups[1:]}, m.groups[0]))
	}
	return all
}

func split(c *call) any {
	s, most := c.string(0), int(as[int64](c, c.optional(2, int64(0))))
	if s == "" || most == 1 {
		return pick(s == "", []any{}, []any{s})
	}
	var separator *pattern
	if given := c.optional(1, nil); given == nil || given == " " {
		s, separator = strings.TrimLeft(s, spaces+"\x00"), c.compile(`[\s\x00]+`, "")
	} else {
		separator = c.sought()
	}
	subject, fields, done, count := []rune(s), []any{}, 0, 1
	for _, m := range c.matches(separator, s, many) {
		if count == most {
			break
		}
		if m.end == m.start && m.start == done {
			continue
		}
		fields = append(fields, string(subject[done:m.start]))
		fields = append(fields, slices.DeleteFunc(m.groups[1:], func(group any) bool { return group == nil })...)
		done, count = m.end, count+1
	}
	fields = append(fields, string(subject[done:]))
	for most == 0 && len(fields) > 0 && fields[len(fields)-1] == "" {
		fields = fields[:len(fields)-1]
	}
	return fields
}

// Subjects lists the texts from which the matches and other objects among some values were read. A group or field may be part of a secret.
func Subjects(values []any) (texts []string) {
	for _, v := range values {
		if last, ok := v.(*lastMatch); ok && last.match != nil {
			v = last.match
		}
		switch v := v.(type) {
		case *match:
			texts = append(texts, string(v.subject))
		case *record:
			texts = append(texts, v.source)
		case *version:
			texts = append(texts, v.source)
		case *address:
			texts = append(texts, v.Addr().String())
		}
	}
	return texts
}
