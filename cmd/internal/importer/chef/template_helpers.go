package chef

import (
	"runtime"
	"slices"

	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
	"agentd/cmd/internal/importer/translate"
)

// A template cannot import a library, so a method that is one expression is written out where it is called.

// dropHelpers removes each "helpers M" that names the repo's own modules.
func (l *libraries) dropHelpers(call *syntax.Call) {
	if call.Block == nil {
		return
	}
	call.Block.Body = slices.DeleteFunc(call.Block.Body, func(n syntax.Node) bool {
		set := syntax.Bare(n)
		if set == nil || set.Name != "helpers" || set.Block != nil || len(l.named(nil, constantNames(set.Args))) != len(set.Args) {
			return false
		}
		l.inTemplates = append(l.inTemplates, l.named(nil, constantNames(set.Args))...)
		return true
	})
}

// templateHelper finds the method of a name among templates' helpers: the cookbook's own, or else the only one.
func (f *file) templateHelper(name string) *method {
	var found []*method
	for _, m := range f.library.ancestors(f.library.inTemplates, nil) {
		if defined := m.mixed[name]; defined != nil && defined.file.cookbook == f.cookbook {
			return defined
		} else if defined != nil {
			found = append(found, defined)
		}
	}
	if len(found) != 1 {
		return nil
	}
	return found[0]
}

// inlined is the Dialect of a method's expression inside a template.
type inlined struct {
	translate.Dialect
	template *file
	method   *method
	args     map[string]translate.Value
}

// argumentMark sets a method's parameters apart from the template's variables.
const argumentMark = "argument "

// Value implements translate.Dialect.
func (d inlined) Value(t *translate.Translator, n syntax.Node) (translate.Value, bool) {
	if v, ok := n.(*syntax.Variable); ok && d.args[v.Name].Expr != nil {
		return d.args[v.Name], true
	} else if v, ok := d.template.useLibraryIn(t, d.method.module, n); ok {
		return v, true
	}
	return d.Dialect.Value(t, n)
}

func (f *file) inline(t *translate.Translator, m *method, call *syntax.Call) (v translate.Value) {
	const why = "a template cannot call a library, and this method is more than one plain expression; pass its result in variables"
	if len(m.def.Body) != 1 || m.inlining || call.Block != nil || m.ofObject() {
		t.Refuse(call, why)
	}
	in, given := inlined{t.Dialect(), f, m, map[string]translate.Value{}}, call.Args
	for _, p := range m.def.Params {
		switch {
		case p.Kind == syntax.Rest:
			in.args[argumentMark+p.Name], given = t.List(call, given), nil
		case p.Kind != syntax.Positional || len(given) == 0:
			t.Refuse(call, why)
		default:
			in.args[argumentMark+p.Name], given = t.Value(given[0]), given[1:]
		}
	}
	var marked []*syntax.Variable
	plain := len(given) == 0
	syntax.Walk(m.def.Body[0], func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Variable:
			if in.args[argumentMark+n.Name].Expr != nil {
				n.Name, marked = argumentMark+n.Name, append(marked, n)
			}
		case *syntax.Param:
			// It would hide an argument, or a variable in one.
			plain = plain && in.args[argumentMark+n.Name].Expr == nil && !usesVariable(in.args, n.Name)
		case *syntax.Assign, *syntax.Jump:
			plain = false
		}
		return true
	})
	defer func(source *syntax.File) {
		for _, n := range marked {
			n.Name = n.Name[len(argumentMark):]
		}
		t.File, m.inlining = source, false
		// A refusal must name the template's line, and not the library's.
		if cause := recover(); cause != nil {
			if _, isBug := cause.(runtime.Error); isBug {
				panic(cause)
			}
			t.Refuse(call, why)
		}
	}(t.File)
	if !plain {
		t.Refuse(call, why)
	}
	// Without its comments, which stay in the library.
	t.File, m.inlining = &syntax.File{Text: m.file.ruby.Text}, true
	t.With(in, func() { v = t.Value(m.def.Body[0]) })
	return v
}

func usesVariable(args map[string]translate.Value, name string) (found bool) {
	for _, arg := range args {
		target.WalkExpr(arg.Expr, func(e target.Expr) {
			v, ok := e.(*target.Var)
			found = found || ok && v.Name == name
		})
	}
	return found
}
