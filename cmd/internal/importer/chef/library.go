package chef

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
	"agentd/cmd/internal/importer/translate"
)

// libraryFile is a file in libraries/. All its modules become one export.
type libraryFile struct {
	*unit
	plain []syntax.Node
	// around gives the module of each plain statement.
	around map[syntax.Node]*module
	defs   []*syntax.Def
	// lost holds the classes and methods that cannot even be declared, so that nothing calls them.
	lost []syntax.Node
}

const patchesChef = "the library changes a class of Chef or Ruby, and with it what OTHER FILES mean, though they are reported as translated; " +
	"find the code that relies on the change, and say it there"

// isForeign reports whether Chef or Ruby defines a class.
func isForeign(name string) bool {
	inChef, ok := strings.CutPrefix(name, "Chef::")
	first, _, _ := strings.Cut(inChef, "::")
	if ok {
		return slices.Contains(strings.Fields("Application Client Config CookbookVersion DSL DataBag DataBagItem EncryptedDataBagItem Environment HTTP Log Mixin "+
			"Node Platform Property Provider Recipe Resource ResourceCollection Role RunContext RunList Runner Search"), first)
	}
	return slices.Contains(strings.Fields("Array Comparable Dir Enumerable Erubis File Float Hash IO IPAddr Integer Mash Mixlib NilClass Numeric Ohai String Symbol Time"), first)
}

// patches reports whether the module's methods replace or add to those of a class whose calls the import cannot follow.
func (m *module) patches() bool {
	// A module of the repo's own may live in one of Chef's, as Chef::Recipe::Helpers does.
	own := m.class == nil && strings.Count(m.name, "::") > 1 && !strings.HasPrefix(m.name, "Chef::Mixin::") && !strings.HasPrefix(m.name, "Chef::DSL::") ||
		strings.HasPrefix(m.name, "Chef::Recipe::")
	return isForeign(m.name) && !own && m.name != "Chef::Node" && !slices.Contains(dslClasses, m.name)
}

func importLibrary(f *file) []translate.Unported {
	l := &libraryFile{unit: newUnit(f), around: map[syntax.Node]*module{}}
	l.sort(l.library.open("Object"), f.ruby.Body)
	l.refuseBorrowedFiles()
	kept := slices.Clone(l.plain)
	for _, def := range l.defs {
		kept = append(kept, def)
	}
	return l.write(l.libraryScript(), kept, true, l.emit)
}

// refuseBorrowedFiles refuses the declarations whose files Chef would look for in the caller's cookbook.
func (u *unit) refuseBorrowedFiles() {
	eachCall(u.ruby.Body, func(call *syntax.Call) {
		if slices.Contains([]string{"template", "cookbook_file", "remote_directory"}, call.Name) && u.declares(call) && (call.Block == nil || setting(call.Block, "cookbook") == nil) {
			u.refused[call] = "Chef looks for this file in the cookbook of whichever recipe calls the library; give cookbook"
		}
	})
}

func (l *libraryFile) sort(m *module, nodes []syntax.Node) {
	for _, n := range nodes {
		inner, isModule := n.(*syntax.Module)
		if isModule && inner.Name == "self" {
			l.sort(m, inner.Body)
			continue
		} else if isModule {
			opened := l.library.open(m.inner(inner.Name))
			if len(inner.Body) == 0 || inner.Parent == nil && (!inner.Class || len(opened.own) > 0 || isForeign(opened.name) || l.library.isPlainClass(opened)) {
				l.sort(opened, inner.Body)
				continue
			} else if l.refused[n] = patchesChef; !isForeign(opened.name) {
				l.lose(n, notPlainClass)
				continue
			}
		}
		l.place(n)
		def, isDef := n.(*syntax.Def)
		call, isCall := n.(*syntax.Call)
		switch {
		case m.patches() && !isModule, isDef && m.name == "Chef::Resource" && def.Name == "initialize":
			l.refused[n] = patchesChef
		case isDef && l.library.methods[def] == nil && m.standsFor[def.Name] != "":
			continue
		case isDef && !plainNamePattern().MatchString(def.Name):
			l.lose(n, "a method is an operator or a setter; give it a plain name")
			continue
		case isDef:
			l.defs = append(l.defs, def)
			continue
		case setsField(n):
			l.lose(n, "a module has an instance variable; use a variable of the file")
			continue
		case l.mixesIn(m, n), isCall && l.isIdle(call):
			continue
		case isCall && len(constantNames([]syntax.Node{call.Receiver})) == 1 && isForeign(constantNames([]syntax.Node{call.Receiver})[0]):
			l.refused[n] = patchesChef
		}
		l.plain, l.around[n] = append(l.plain, n), m
	}
}

var plainNamePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\w+[?!]?$`) })

func (l *libraryFile) lose(n syntax.Node, why string) {
	if _, placed := l.above[n]; !placed {
		l.place(n)
	}
	l.lost, l.refused[n] = append(l.lost, n), why
}

func (l *libraryFile) isIdle(call *syntax.Call) bool {
	_, named := literalNames(call.Args...)
	return call.Receiver == nil && (call.Name == "extend" && len(call.Args) == 1 && isWord(call.Args[0], "self") ||
		named && slices.Contains(strings.Fields("require require_relative private public protected private_constant private_class_method module_function attr_reader"), call.Name))
}

func (l *libraryFile) emit(t *translate.Translator) {
	var names []string
	for _, n := range l.plain {
		in := l.body(0)
		in.inside = l.around[n]
		l.statement(t, in, n)
		if assignment, ok := n.(*syntax.Assign); ok {
			names = append(names, constantNames([]syntax.Node{assignment.Target})...)
		}
	}
	for _, n := range l.lost {
		// Inside a function, it does not fail those who import the rest.
		layout := l.layout(t, n)
		standIn := t.Contained(n, func() translate.Value { return t.Refuse(n, "%s", l.refused[n]) })
		t.Emit(&target.Set{Layout: layout, Place: t.NewVar("not_translated"), Value: target.Lambda(standIn.Expr), Declare: true})
	}
	l.define(t, l.defs)
	for _, def := range l.defs {
		names = append(names, def.Name+"()")
	}
	exported := &target.Map{Tall: true}
	for _, name := range names {
		if v, ok := t.Member(name); ok {
			put(exported, translate.Identifier(name), v.Expr)
		}
	}
	t.Emit(&target.Return{Layout: target.Layout{Above: []string{""}}, Value: exported, Export: true})
}
