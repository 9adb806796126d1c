package jinja

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"agentd/compiler/internal/jinja/py"
	"agentd/compiler/internal/jinja/syntax"
	"agentd/converger/diag"
)

// This file has how the ansible dialect turns what a template prints into its result.

// Options choose a template's dialect and its further variables.
type Options struct {
	Ansible bool
	// Defaults is nil if there are no vars files.
	Defaults Defaults
	// Host gives one of Ansible's facts or magic variables. ownFacts says that the variables have an ansible_facts, which replaces the host's.
	Host func(name string, ownFacts bool) (v any, found bool, err error)
}

const (
	managedText = "Ansible managed"
	// omitText stands for Ansible's omit, whose suffix is random.
	omitText = "__omit_place_holder__0000000000000000000000000000000000000000"
)

// printed counts the pieces of an output. Ansible leaves the text as it is if the only one is Verbatim.
type printed struct {
	pieces   int
	verbatim bool
}

// finalized is what Ansible prints in place of v.
func (s *scope) finalized(v any) any {
	_, s.printed.verbatim = v.(py.Verbatim)
	s.printed.pieces++
	if list, ok := v.(*py.List); ok && list.Shape >= py.Range {
		return py.NewList(list.Items)
	} else if v == nil {
		return ""
	}
	return v
}

// refuseOmit is for what has just been added to the file's own text.
func (s *scope) refuseOmit(added []byte) error {
	if s.isFile && s.capturing == 0 && bytes.Contains(added, []byte(omitText)) {
		return errors.New("omit is printed here, for which Ansible writes a random placeholder; test for it with != omit, or give a value")
	}
	return nil
}

// asData turns text that looks like a list, a map or a bool into one.
func (r *render) asData(text string, p printed) (any, error) {
	if p.pieces == 1 && p.verbatim {
		return py.Verbatim(text), nil
	}
	if !strings.HasPrefix(text, "[") && !strings.HasPrefix(text, "{") && text != "True" && text != "False" {
		return text, nil
	}
	v, isLiteral, err := syntax.ReadPython(text)
	if !isLiteral {
		return text, nil
	}
	r.noteMade(v, text)
	return v, cmp.Or(err, r.meter.Spend(len(text)/py.BytesPerStep))
}

// result is captured for the body of a macro or of a set block, whose text Ansible may turn into data.
func (s *scope) result(produce func() error) (any, error) {
	outer := s.printed
	s.printed = printed{}
	text, err := s.captured(produce)
	own := s.printed
	if s.printed = outer; err != nil || !s.page.makesData {
		return text, err
	}
	return s.asData(text, own)
}

// renderInner renders a default, or a template for the lookup, with Ansible's rules whatever the caller's dialect.
func (r *render) renderInner(t *syntax.Template, load Loader, vars *variables, makesData bool) (any, error) {
	inner := &render{Engine: r.Engine, load: load, globals: r.globals, ansible: true, vars: vars, overlaid: t.HasHeader}
	defer func(was bool) { r.meter.Ansible = was }(r.meter.Ansible)
	r.meter.Ansible = true
	if !t.HasHeader {
		vars.makesData = makesData
	}
	p := &page{variables: vars.given, seesVariables: true, makesData: makesData, ancestry: []*syntax.Template{t}}
	if err := r.nested(func() error { return p.run(inner, nil, 0) }); err != nil {
		return nil, err
	}
	var v any = string(inner.out)
	var err error
	if makesData {
		v, err = inner.asData(string(inner.out), inner.printed)
	}
	if text, ok := py.Text(v); ok {
		if ended := t.WithFinalNewlines(text); ended != text {
			v = ended
		}
	}
	return v, diag.At(t.Position(0), err)
}

// includedMakesData says whether the macros of a template that is included or imported now turn text into data. Ansible
// keeps that choice in its environment, where rendering any default turns it on, and it renders those that a frame mentions on entering it.
func (s *scope) includedMakesData() bool {
	if !s.ansible || s.overlaid {
		return s.ansible && s.page.makesData
	}
	for outer := s; outer != nil && !s.vars.makesData; outer = outer.parent {
		if outer.frame != nil && outer.page.seesVariables && !outer.searched {
			outer.searched = true
			for name, setFirst := range outer.frame.SetFirst {
				s.vars.makesData = s.vars.makesData || !setFirst && !outer.binds(name) && s.vars.hasTags(name)
			}
		}
	}
	return s.vars.makesData
}

// AsRole returns the Loader that looks where Ansible does: in templates/, in the role, and then beside source.
func AsRole(load Loader, source string) Loader {
	places := map[string]string{}
	return func(name, _ string) (display string, text []byte, err error) {
		if place, known := places[name]; known {
			return load(place, "")
		}
		relative := strings.TrimLeft(name, "/")
		var first error
		for _, place := range []string{relative, strings.TrimPrefix(path.Clean(relative), "templates/"), path.Join(path.Dir(source), relative)} {
			if name == source {
				place = source
			}
			if display, text, err = load(place, ""); !errors.Is(err, fs.ErrNotExist) {
				places[name] = place
				return display, text, err
			} else if first == nil {
				first = err
			}
		}
		return "", nil, first
	}
}

// ansibleFunction gives the globals that Ansible adds to Jinja2's, apart from the lookups.
func ansibleFunction(name string) any {
	switch name {
	case "undef":
		return function(func(args *py.Args) (any, error) {
			hint, _ := args.Keyword("hint")
			if len(args.Positional) > 0 {
				hint = args.Positional[0]
			}
			if text, _ := py.Text(hint); text != "" {
				return py.Missing("%s", text), nil
			}
			return py.Missing("this variable has no default; give it a value"), nil
		})
	case "now", "lipsum":
		return function(func(*py.Args) (any, error) {
			return nil, fmt.Errorf("%s() is not supported, because the file would change on every run; pass the value in variables", name)
		})
	}
	return nil
}
