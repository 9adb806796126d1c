package jinja

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentd/compiler/internal/jinja/py"
	"agentd/compiler/internal/jinja/syntax"
	"agentd/converger/diag"
	"agentd/converger/value"
)

// page is one run of a template together with those that it extends.
type page struct {
	variables map[string]any
	// seesVariables is false for a template that is included or imported without context.
	seesVariables bool
	// makesData says that its macros and set blocks turn text that looks like data into data.
	makesData bool
	// top is the outermost scope of the template that is running.
	top *scope
	// ancestry holds the template, then its parent, and so on.
	ancestry []*syntax.Template
	// extendedAt is where the running template named its parent.
	extendedAt syntax.At
}

// renderPage renders t, which sees the bindings of outer and then variables. It returns the last top scope.
func (s *scope) renderPage(t *syntax.Template, outer *scope, variables map[string]any) (*scope, error) {
	p := &page{variables: variables, seesVariables: outer != nil && s.page.seesVariables, makesData: s.includedMakesData(), ancestry: []*syntax.Template{t}}
	err := p.run(s.render, outer, 0)
	return p.top, err
}

func (p *page) run(r *render, outer *scope, generation int) error {
	top := &scope{render: r, template: p.ancestry[generation], page: p, parent: outer}
	p.top, top.frame, top.outermost = top, top.template.Frames[nil], true
	if err := top.run(top.template.Body); err != nil || !top.muted {
		return err
	}
	at := p.extendedAt
	return top.fail(at, top.nested(func() error { return p.run(r, top, generation+1) }))
}

// nested runs another template or a block, one call deeper.
func (r *render) nested(run func() error) error {
	if err := r.enter(); err != nil {
		return err
	}
	defer r.leave()
	return run()
}

// referenced loads the template that a tag names. It is nil if it is missing and may be.
func (s *scope) referenced(reference syntax.Reference) (*syntax.Template, error) {
	v, err := s.defined(reference.Template)
	if err != nil {
		return nil, err
	}
	names := []any{v}
	if py.IsList(v) {
		if names, err = py.Items(v); err != nil {
			return nil, s.fail(reference.At, err)
		}
	}
	t, err := s.firstTemplate(s.load, names, s.template, reference.IgnoreMissing)
	return t, s.fail(reference.At, err)
}

func (s *scope) extend(node *syntax.Extends) error {
	if s.muted {
		return s.template.Errorf(node.At, "the template already extends another; it can have only one parent")
	}
	parent, err := s.referenced(node.Reference)
	if err != nil {
		return err
	}
	if slices.Contains(s.page.ancestry, parent) {
		return s.template.Errorf(node.At, "%s ends up extending itself", parent.Name)
	}
	s.page.ancestry, s.page.extendedAt, s.muted = append(s.page.ancestry, parent), node.At, true
	return nil
}

func (s *scope) include(node *syntax.Include) error {
	t, err := s.referenced(node.Reference)
	if t == nil {
		return err
	}
	return s.fail(node.At, s.nested(func() (err error) {
		if node.WithContext {
			_, err = s.renderPage(t, s, s.page.variables)
		} else {
			_, err = s.renderPage(t, nil, nil)
		}
		return err
	}))
}

func (s *scope) block(node *syntax.Block) error {
	if s.muted && s == s.page.top {
		return nil
	}
	outer := s.page.top
	if node.Scoped {
		outer = s
	}
	version := s.page.blockVersion(node.Name, 0, outer)
	if version.block.Required {
		return s.template.Errorf(node.At, "the block %s is required; define it in the template that extends this one", node.Name)
	}
	return s.fail(node.At, s.nested(version.run))
}

// blockVersion is a block as one template of a page defines it.
type blockVersion struct {
	block      *syntax.Block
	generation int
	outer      *scope
}

// blockVersion finds the first definition of a block from the given generation on, or nil.
func (p *page) blockVersion(name string, generation int, outer *scope) *blockVersion {
	for ; generation < len(p.ancestry); generation++ {
		for _, block := range p.ancestry[generation].Blocks {
			if block.Name == name {
				return &blockVersion{block, generation, outer}
			}
		}
	}
	return nil
}

func (b *blockVersion) run() error {
	inner := b.outer.child()
	inner.template, inner.muted = inner.page.ancestry[b.generation], false
	inner.frame, inner.outermost = inner.template.Frames[b.block], true
	inner.bind("super", b.super())
	return inner.run(b.block.Body)
}

func (b *blockVersion) super() any {
	if super := b.outer.page.blockVersion(b.block.Name, b.generation+1, b.outer); super != nil {
		return super
	}
	return py.Missing("no parent template has a block %s for super() to render", b.block.Name)
}

func (b *blockVersion) AttributeNames() []string { return []string{"super"} }

func (b *blockVersion) Attribute(name string) (v any, found bool, err error) {
	return b.super(), name == "super", nil
}

func (b *blockVersion) Kind() string { return "the block " + b.block.Name }

func (b *blockVersion) Invoke(args *py.Args) (any, error) {
	if len(args.Positional)+len(args.Keywords) > 0 {
		return nil, errors.New("a block takes no arguments")
	}
	return b.outer.captured(b.run)
}

// ownBlocks is the variable "self".
type ownBlocks struct{ page *page }

func (o ownBlocks) Kind() string { return "the template" }

func (o ownBlocks) Attribute(name string) (v any, found bool, err error) {
	version := o.page.blockVersion(name, 0, o.page.top)
	return version, version != nil, nil
}

func (o ownBlocks) AttributeNames() (names []string) {
	for _, t := range o.page.ancestry {
		for _, block := range t.Blocks {
			names = append(names, block.Name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// module is an imported template.
type module struct {
	fields
	name string
}

func (m *module) Kind() string { return "the template " + m.name }

func (s *scope) importNames(node *syntax.Import) error {
	t, err := s.referenced(node.Reference)
	if err != nil {
		return err
	}
	m, err := s.module(t, node.WithContext)
	if err != nil {
		return s.fail(node.At, err)
	}
	if node.As != "" {
		s.put(binding{name: node.As, value: m, imported: true})
	}
	for i, name := range node.Names {
		v, found := m.fields[name]
		if !found {
			v = &py.Undefined{Explain: func() error {
				return fmt.Errorf("%s does not define %q%s", t.Name, name, diag.SuggestOrList(name, value.Keys(m.fields)))
			}}
		}
		s.put(binding{name: node.Aliases[i], value: v, imported: true})
	}
	return nil
}

func (s *scope) module(t *syntax.Template, withContext bool) (*module, error) {
	var outer, top *scope
	var variables map[string]any
	if withContext {
		outer, variables = s.snapshot(), s.page.variables
	} else if m := s.modules[t]; m != nil {
		return m, nil
	}
	_, err := s.captured(func() error {
		return s.nested(func() (err error) {
			top, err = s.renderPage(t, outer, variables)
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	m := &module{fields{}, t.Name}
	for ; top != outer; top = top.parent {
		for _, b := range top.bindings {
			if _, shadowed := m.fields[b.name]; !shadowed && !b.imported && !strings.HasPrefix(b.name, "_") {
				m.fields[b.name] = b.value
			}
		}
	}
	if !withContext {
		if s.modules == nil {
			s.modules = map[*syntax.Template]*module{}
		}
		s.modules[t] = m
	}
	return m, nil
}
