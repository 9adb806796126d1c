package jinja

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"agentd/compiler/internal/jinja/py"
	"agentd/compiler/internal/jinja/syntax"
	"agentd/converger/diag"
	"agentd/converger/value"
)

// render is the state of one call of Render.
type render struct {
	*Engine
	load    Loader
	globals map[string]any
	out     []byte
	// modules holds the templates imported without context, which run once.
	modules map[*syntax.Template]*module
	// deciding counts the conditions and comparisons that are being evaluated.
	deciding int

	ansible bool
	// vars is nil in the default dialect without vars files.
	vars *variables
	// isFile is false for a default and for the template of a lookup. overlaid says that the template has a #jinja2: line.
	isFile, overlaid bool
	printed          printed
	// capturing counts the macros and blocks whose output is being kept aside.
	capturing int
	watcher
	// top and given are the template and variables of the call. inData is nil until expressionsInData fills it.
	top    *syntax.Template
	given  map[string]any
	inData map[string]bool
}

// scope holds the names that a template, loop turn, macro call or block has bound, and runs its code.
type scope struct {
	*render
	template *syntax.Template
	page     *page
	parent   *scope
	bindings []binding
	// muted drops output, which is what happens outside blocks after extends.
	muted bool

	// frame is nil in the default dialect. outermost marks that of a template or block, which Jinja2 compiles by itself.
	frame     *syntax.Frame
	outermost bool
	// copies holds the variables that were fetched for this frame.
	copies map[string]any
	// searched is for includedMakesData.
	searched bool
}

type binding struct {
	name  string
	value any
	// imported keeps the name from a template that imports this one.
	imported bool
}

func (s *scope) child() *scope {
	return &scope{render: s.render, template: s.template, page: s.page, parent: s, muted: s.muted}
}

// body returns a child for the body of a statement.
func (s *scope) body(of syntax.Statement) *scope {
	inner := s.child()
	inner.frame = s.template.Frames[of]
	return inner
}

func (s *scope) index(name string) int {
	return slices.IndexFunc(s.bindings, func(b binding) bool { return b.name == name })
}

// binds reports whether the template has set a name here or further out.
func (s *scope) binds(name string) bool {
	return s != nil && (s.index(name) >= 0 || s.parent.binds(name))
}

func (s *scope) bind(name string, v any) { s.put(binding{name: name, value: v}) }

func (s *scope) put(b binding) {
	for i := range s.bindings {
		if s.bindings[i].name == b.name {
			s.bindings[i] = b
			return
		}
	}
	s.bindings = append(s.bindings, b)
}

func (s *scope) lookup(name string) (any, error) {
	if s.ansible {
		return s.lookupInFrames(name)
	}
	for outer := s; outer != nil; outer = outer.parent {
		for i := range outer.bindings {
			if outer.bindings[i].name == name {
				return outer.bindings[i].value, nil
			}
		}
	}
	if v, found := s.page.variables[name]; found {
		return s.outside(name, v)
	}
	if s.vars != nil && s.page.seesVariables {
		if d, err := s.vars.Defaults.Read(name); d != nil || err != nil {
			v, _, err := s.fetch(name, s.page.top)
			return v, err
		}
	}
	return s.global(name)
}

func (s *scope) global(name string) (any, error) {
	v, found := s.globals[name]
	if !found {
		return s.builtinName(name), nil
	}
	return s.outside(name, v)
}

// outside gives a variable or a global as the template sees it.
func (s *scope) outside(name string, v any) (any, error) {
	if _, implicit := v.(Implicit); implicit {
		return s.builtinName(name), nil
	}
	if function, ok := v.(Function); ok {
		return &boundFunction{name, function, s}, nil
	}
	return py.Read(v)
}

func (s *scope) builtinName(name string) any {
	if name == "self" {
		return ownBlocks{s.page}
	}
	if name == "ansible_managed" && !s.ansible {
		return unsetManaged
	}
	if builtin := builtinFunctions()[name]; builtin != nil {
		return &py.Method{Builtin: builtin}
	}
	return &py.Undefined{Explain: func() error {
		known := slices.Concat(value.Keys(s.visible()), value.Keys(builtinFunctions()))
		if s.vars != nil && s.vars.Defaults != nil {
			known = append(known, s.vars.Defaults.Names()...)
		}
		return fmt.Errorf("%q is undefined%s", name, cmp.Or(diag.Suggest(name, known), "; pass it in variables, or add | default(...)"))
	}}
}

// visible returns every name in reach, with derived attributes not yet read.
func (s *scope) visible() map[string]any {
	names := map[string]any{}
	maps.Copy(names, s.globals)
	maps.Copy(names, s.page.variables)
	for _, b := range s.snapshot().bindings {
		names[b.name] = b.value
	}
	return names
}

// snapshot returns one scope with the bindings in reach, which later assignments do not affect.
func (s *scope) snapshot() *scope {
	if s == nil {
		return &scope{}
	}
	flat := s.parent.snapshot()
	for _, b := range s.bindings {
		flat.bind(b.name, b.value)
	}
	return flat
}

// fail ties an error that arose in this template, or in what it called, to a node.
func (s *scope) fail(at syntax.At, err error) error {
	if err == nil {
		return nil
	}
	return s.template.Place(at, err)
}

// assign binds a name, sets an attribute of a namespace, or unpacks v into a tuple of targets.
func (s *scope) assign(target syntax.Expr, v any) error {
	switch target := target.(type) {
	case *syntax.Name:
		s.watch(v)
		s.bind(target.Name, v)
	case *syntax.Attribute:
		owner, err := s.defined(target.Of)
		if err != nil {
			return err
		}
		ns, ok := owner.(*namespace)
		if !ok {
			return s.template.Errorf(target.At, "cannot assign to an attribute of %s; only what namespace() returns takes that", py.Kind(owner))
		}
		ns.fields[target.Name] = v
	case *syntax.List:
		return s.unpack(target, v)
	}
	return nil
}

func (s *scope) unpack(target *syntax.List, v any) error {
	items, err := py.Items(v)
	if err != nil {
		return s.fail(target.At, err)
	}
	if len(items) != len(target.Items) {
		return s.template.Errorf(target.At, "cannot unpack %s of length %d into %d names; to loop over a map, use .items()",
			py.Kind(v), len(items), len(target.Items))
	}
	for i, item := range items {
		if err := s.assign(target.Items[i], item); err != nil {
			return err
		}
	}
	return nil
}
