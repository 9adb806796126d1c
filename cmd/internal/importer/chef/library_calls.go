package chef

import (
	"slices"
	"strings"

	"agentd/cmd/internal/importer/project"
	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
	"agentd/cmd/internal/importer/translate"
)

// useLibrary translates a call of a library's method, or a read of its constant, in any kind of file.
func (f *file) useLibrary(t *translate.Translator, n syntax.Node) (translate.Value, bool) {
	return f.useLibraryIn(t, nil, n)
}

// useLibraryIn is useLibrary for code inside a module, or inside none.
func (f *file) useLibraryIn(t *translate.Translator, inside *module, n syntax.Node) (translate.Value, bool) {
	switch n := n.(type) {
	case *syntax.Constant:
		return f.libraryConstant(t, inside, n)
	case *syntax.Call:
		if m := f.resolve(t, inside, n); m != nil {
			return f.callMethod(t, m, n), true
		} else if v, ok := f.useDefinition(t, n); ok {
			return v, true
		}
		return f.useObject(t, inside, n)
	}
	return translate.Value{}, false
}

// resolve finds the library's method that a call means, or nil. t may be nil.
func (f *file) resolve(t *translate.Translator, inside *module, call *syntax.Call) *method {
	l := f.libraries()
	if m := l.onOtherNode(call); m != nil && m.takesNode {
		return m
	}
	switch receiver := call.Receiver.(type) {
	case nil:
		switch {
		case t != nil && t.Defined(call.Name) != nil:
			return nil
		case inside != nil && inside.own[call.Name] != nil:
			return inside.own[call.Name]
		case inside != nil && inside.ofNode:
			return l.mixedIn(append(l.inNode, inside), call.Name)
		case f.kind == project.Template:
			return f.templateHelper(call.Name)
		case f.kind == project.Attributes:
			return l.mixedIn(slices.Concat([]*module{l.open("Object")}, l.inNode, f.mixins), call.Name)
		}
		return l.mixedIn(slices.Concat(l.everywhere, f.mixins, []*module{inside}), call.Name)
	case *syntax.Constant:
		for _, m := range l.named(inside, []string{receiver.Name}) {
			return m.own[call.Name]
		}
	case *syntax.Word:
		if receiver.Name == "self" && inside != nil {
			return inside.own[call.Name]
		}
	case *syntax.Call:
		if isNode(receiver) {
			return l.mixedIn(l.inNode, call.Name)
		}
	}
	return nil
}

func (f *file) callMethod(t *translate.Translator, m *method, call *syntax.Call) translate.Value {
	if f.kind == project.Template && call.Receiver == nil && m.readsInstance() {
		t.Refuse(call, "the helper reads the template's @variables; pass them as arguments")
	} else if f.kind != project.Resource && f.kind != project.Library && f.needs(m) != 0 {
		t.Refuse(call, "the library's method needs a custom resource's action; call it in one")
	}
	if m.takesNode && (call.Receiver == nil || isNode(call.Receiver)) {
		return f.callOn(t, nodeGlobal(), m, call)
	} else if m.takesNode {
		return f.callOn(t, t.Read(call.Receiver).Expr, m, call)
	}
	return t.CallDefined(f.member(t, call, m.file, m.def.Name+"()"), m.def, call)
}

// member names a method or constant of a library, which may be this file.
func (f *file) member(t *translate.Translator, n syntax.Node, library *file, name string) target.Expr {
	if library != f {
		return target.Field(library.module(), translate.Identifier(name))
	}
	v, ok := t.Member(name)
	if !ok {
		t.Refuse(n, "the file defines the name twice; give each a name of its own")
	}
	return v.Expr
}

func (f *file) libraryConstant(t *translate.Translator, inside *module, n *syntax.Constant) (translate.Value, bool) {
	l, all := f.libraries(), paths(inside, n.Name)
	if _, own := t.Member(n.Name); own {
		return translate.Value{}, false
	}
	for _, m := range l.ancestors(slices.Concat(l.everywhere, f.mixins, []*module{inside}), nil) {
		all = append(all, m.inner(n.Name))
	}
	for _, path := range append(all, "Chef::"+n.Name) {
		if library := l.constants[path]; library != nil {
			return translate.Value{Expr: f.member(t, n, library, path[strings.LastIndex(path, ":")+1:]), Type: translate.Of(translate.Any)}, true
		}
	}
	return translate.Value{}, false
}

// libraryName is the name in libraries/ of what a library, definition or partial becomes.
func (f *file) libraryName() string {
	name := strings.TrimSuffix(strings.TrimPrefix(f.dest, "cookbooks/"+f.cookbook+"/"+f.folder()+"/"), ".rb")
	name = strings.ReplaceAll(strings.ReplaceAll(name, "/_", "_"), "/", "_")
	switch {
	case f.folder() == "definitions":
		return "define_" + name
	case f.folder() == "providers":
		return "provider_" + name
	case f.folder() == "resources" && !strings.HasPrefix(name, "partial"):
		return "partial" + name
	}
	return name
}

// module imports a library under a name in Ruby's style, which cannot hide a resource type or a function.
func (f *file) module() *target.Module {
	words := f.libraryName()
	if slices.ContainsFunc(f.files, func(other *file) bool {
		return other != f && other.folder() == f.folder() && other.libraryName() == words
	}) || words < "A" {
		words = f.cookbook + "_" + words
	}
	m := &target.Module{Path: f.cookbook + "/" + f.libraryName()}
	for _, word := range strings.FieldsFunc(words, func(r rune) bool { return strings.ContainsRune("_-. ", r) }) {
		m.As += strings.ToUpper(word[:1]) + word[1:]
	}
	return m
}

// mixesIn reports whether a statement only makes the repo's own modules callable, which the import has seen to.
func (f *file) mixesIn(inside *module, n syntax.Node) bool {
	call, ok := n.(*syntax.Call)
	if !ok {
		return false
	}
	into, names := mixin(call)
	// Chef's own mixins hold only what recipes have anyway.
	names = slices.DeleteFunc(names, func(name string) bool {
		return strings.HasPrefix(name, "Chef::Mixin::") || strings.HasPrefix(name, "Chef::DSL::")
	})
	return names != nil && len(f.libraries().named(inside, names)) == len(names) && (into == "" || into == "Chef::Node" || slices.Contains(dslClasses, into))
}
