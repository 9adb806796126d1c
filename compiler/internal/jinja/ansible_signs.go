package jinja

import (
	"bytes"
	"regexp"
	"strings"
	"sync"

	"agentd/compiler/internal/jinja/syntax"
	"agentd/converger/value"
)

const dialectAdvice = `; for a role's template, use dialect: "ansible" and vars_files, or else put {# agent:ignore dialect #} in the template`

var (
	// expression finds braces around a name, alone or followed by what only Jinja2 would put there.
	expression = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\$?\{\{-?\s*[A-Za-z_][\w.]*\s*(?:(?:[|\[(~+*/]|- |(?:if|or|and|is) )[^{}]*)?-?\}\}`)
	})
	// goTemplate finds the marks of Go's templates, whose "{{ end }}" would pass for a name.
	goTemplate = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\{\{-?\s*(?:[.$]|(?:end|else)\s*-?\}\})|\{\{[^{}]*[\s(][.$][A-Za-z]`)
	})
	// placeholder is how Grafana, Mustache and the like are written. The variables of roles have a prefix and an underscore.
	placeholder = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\{\{[A-Za-z0-9.]+\}\}$`) })
	silencer    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{#[-+]?\s*agent:ignore\s+dialect\b`) })
)

// warnOfHeader warns of a first line that Ansible would take for options.
func (r *render) warnOfHeader() {
	if !r.ansible && strings.HasPrefix(r.top.Source(), "#jinja2:") {
		r.warnOfDialect(r.top, 0, `the line "#jinja2:" is copied into the file, and its options are ignored`)
	}
}

// warnOfBraces warns if printed holds an expression that came from data, which Ansible would have rendered.
// It quotes nothing, since the data may be secret.
func (s *scope) warnOfBraces(at syntax.At, printed []byte) {
	if s.ansible || !bytes.Contains(printed, []byte("{{")) || s.warnedTemplates[s.top.Name] {
		return
	}
	for _, found := range expression().FindAll(printed, -1) {
		if s.expressionsInData()[string(found)] {
			s.warnOfDialect(s.template, at, "a value with {{ … }} in it is written as it is, not rendered")
			return
		}
	}
}

// expressionsInData gathers those in the variables and attributes. Braces that the template itself spells, or
// that a lookup or secret gives, are not among them.
func (r *render) expressionsInData() map[string]bool {
	if r.inData != nil {
		return r.inData
	}
	r.inData = map[string]bool{}
	data := []any{r.given}
	if r.Attributes != nil {
		data = append(data, r.Attributes())
	}
	value.MapText(data, func(text string) string {
		if !strings.Contains(text, "{{") || goTemplate().MatchString(text) || r.secrets != nil && r.secrets.Holds(text) {
			return text
		}
		for _, found := range expression().FindAllString(text, -1) {
			r.inData[found] = found[0] != '$' && !placeholder().MatchString(found)
		}
		return text
	})
	return r.inData
}

// warnOfDialect warns once for each template that is rendered, whatever it includes.
func (r *render) warnOfDialect(t *syntax.Template, at syntax.At, text string) {
	if r.warnedTemplates[r.top.Name] {
		return
	}
	r.warnedTemplates[r.top.Name] = true
	if !silencer().MatchString(r.top.Source()) && !silencer().MatchString(t.Source()) {
		r.warn(t.Position(at), text+dialectAdvice)
	}
}
