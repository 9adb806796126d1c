package jinja

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"agentd/compiler/internal/jinja/py"
	"agentd/compiler/internal/jinja/syntax"
	"agentd/compiler/internal/jinja/varsfile"
	"agentd/converger/diag"
)

// Defaults are the variables of a template's vars files.
type Defaults interface {
	// Read returns the default that outranks the others of its name, or nil.
	Read(name string) (*varsfile.Default, error)
	// Peek is Read for a default whose value does not reach the output, so the read is not recorded.
	Peek(name string) *varsfile.Default
	Names() []string
}

// variables is what a template sees beyond its own names, if it has vars files or the ansible dialect.
type variables struct {
	*shared
	given map[string]any
	// values holds each variable that has been read. Templates get copies.
	values map[string]any
	// reading lists the defaults that are being rendered, outermost first.
	reading []string
}

// shared is the part of variables that a lookup's template_vars leave as it is.
type shared struct {
	Options
	copier
	// makesData is whether Ansible's environment now turns text into data.
	makesData bool
}

func newVariables(o Options, given map[string]any) *variables {
	return &variables{shared: &shared{Options: o}, given: given, values: map[string]any{}}
}

// source finds a variable without rendering it. It is either a default or a value.
func (v *variables) source(name string) (d *varsfile.Default, plain any, found bool, err error) {
	if plain, found = v.given[name]; found {
		plain, err = py.Read(plain)
		return nil, plain, true, err
	}
	// Ansible's own values outrank a role's.
	switch name {
	case "ansible_managed":
		return nil, managedText, true, nil
	case "omit":
		return nil, omitText, true, nil
	}
	if v.Defaults != nil {
		if d, err = v.Defaults.Read(name); d != nil || err != nil {
			return d, nil, true, err
		}
	}
	facts, ownFacts := v.given["ansible_facts"]
	if short, isFact := strings.CutPrefix(name, "ansible_"); isFact && py.IsMap(facts) {
		if plain, found, err = py.Lookup(facts, short); found || err != nil {
			return nil, plain, found, err
		}
	}
	if v.Host != nil {
		plain, found, err = v.Host(name, ownFacts)
	}
	return nil, plain, found, err
}

func (v *variables) peek(name string) *varsfile.Default {
	if _, given := v.given[name]; given || v.Defaults == nil {
		return nil
	}
	return v.Defaults.Peek(name)
}

// hasTags reports whether reading a variable makes Ansible render anything.
func (v *variables) hasTags(name string) (found bool) {
	if d := v.peek(name); d != nil {
		_, _ = d.Decode(func(text string, _ diag.Pos) (any, error) { // a fault shows when the default is read
			var plain any = text
			if match := loneName().FindStringSubmatch(text); match != nil {
				if other := v.peek(match[1]); other != nil {
					plain = other.Value
				} else if given, ok := v.given[match[1]]; ok {
					plain = given
				}
			}
			found = found || !keepsType(plain)
			return nil, nil
		})
	}
	return found
}

// variable returns a copy of a variable, which the caller may change.
func (r *render) variable(name string) (v any, found bool, err error) {
	v, again := r.vars.values[name]
	if !again {
		d, plain, found, err := r.vars.source(name)
		if v = plain; d != nil {
			v, err = r.renderDefault(name, d)
		}
		if !found || err != nil {
			return nil, found, err
		}
		if v, err = adopt(&r.meter, v); err != nil {
			return nil, true, err
		}
		r.vars.values[name] = v
	}
	v, err = r.vars.copy(&r.meter, v, again)
	return v, true, err
}

func (r *render) renderDefault(name string, d *varsfile.Default) (any, error) {
	vars := r.vars
	if i := slices.Index(vars.reading, name); i >= 0 {
		return nil, diag.Errorf(d.At, "these defaults are made from one another: %s → %s; give one of them a value of its own",
			strings.Join(vars.reading[i:], " → "), name)
	}
	vars.reading = append(vars.reading, name)
	defer func() { vars.reading = vars.reading[:len(vars.reading)-1] }()
	v, err := d.Decode(r.renderText)
	if py.FromUndefined(err) {
		// As in Ansible, all of a variable is undefined if any part of it needs what is undefined.
		return &py.Undefined{Explain: func() error { return err }}, nil
	}
	return v, err
}

// loneName matches a string that is nothing but one variable.
var loneName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\{\{\s*(\w+)\s*\}\}\n?$`) })

// keepsType is for the value, as it is written, of a lone variable. Any other passes through text.
func keepsType(v any) bool {
	_, isNumber := py.Float(v)
	return isNumber || v == nil
}

// renderText gives the value of a string with tags.
func (r *render) renderText(text string, at diag.Pos) (any, error) {
	if match := loneName().FindStringSubmatch(text); match != nil {
		d, plain, found, err := r.vars.source(match[1])
		if d != nil {
			plain = d.Value
		}
		if err != nil || found && keepsType(plain) {
			return plain, diag.At(at, err)
		}
	}
	t, err := r.parse(at.File, text, syntax.Options{Settings: syntax.Ansible, Header: true, Value: at})
	if err != nil {
		return nil, err
	}
	v, err := r.renderInner(t, r.load, r.vars, true)
	return v, diag.At(at, cmp.Or(err, r.meter.Spend(1)))
}

// fetch gives a name that the template has not set. owner keeps the copy, so that a change to it lasts as long as in Ansible.
func (s *scope) fetch(name string, owner *scope) (v any, found bool, err error) {
	if v, found = owner.copies[name]; found {
		return v, true, nil
	}
	if v, found, err = s.variable(name); found && err == nil {
		if owner.copies == nil {
			owner.copies = map[string]any{}
		}
		owner.copies[name] = v
	}
	return v, found, err
}

// lookupInFrames is lookup in the ansible dialect, where Jinja2's rules for which names reach where hold exactly.
func (s *scope) lookupInFrames(name string) (any, error) {
	owner, inside := s, true
	for outer := s; outer != nil; outer = outer.parent {
		if i := outer.index(name); i >= 0 && (outer.page == s.page || reachesIncluded(name, outer)) {
			return outer.bindings[i].value, nil
		}
		if !inside || outer.frame == nil {
			continue
		}
		if _, mentioned := outer.frame.SetFirst[name]; mentioned {
			owner = outer
		}
		if inside = !outer.outermost; !inside && owner.frame != nil && owner.frame.SetFirst[name] {
			return py.Missing("%q is undefined here, because the template sets it further down; set it first, or give that variable another name", name), nil
		}
	}
	_, isGlobal := s.globals[name]
	if _, given := s.vars.given[name]; s.page.seesVariables && (given || !isGlobal || s.vars.peek(name) != nil) {
		if v, found, err := s.fetch(name, owner); found || err != nil {
			return v, err
		}
	}
	if v := ansibleFunction(name); v != nil {
		return v, nil
	}
	if name == "node" || name == "secret" {
		return py.Missing("%q is undefined by itself in the ansible dialect; pass it in variables, or write node.hostname or secret('name')", name), nil
	}
	v, err := s.global(name)
	if err != nil {
		return nil, err
	}
	return adopt(&s.meter, v)
}

// reachesIncluded says whether an included template sees a name that from has set.
func reachesIncluded(name string, from *scope) bool {
	switch name {
	case "context", "environment", "template":
		return false
	case "loop":
		return from.frame == nil || from.frame.UsesLoop
	}
	return true
}

// lateVariable is a default as a lookup sees it: it is rendered only if the lookup reads it.
type lateVariable struct {
	render *render
	name   string
}

func (l lateVariable) Call(...any) (any, error) {
	v, _, err := l.render.variable(l.name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", l.name, err)
	}
	return l.render.meter.Walk().Export(v)
}
