package chef

import (
	"cmp"
	"slices"
	"strings"

	"agentd/cmd/internal/importer/project"
	"agentd/cmd/internal/importer/syntax"
)

// module is a module or class of the repo's libraries, from all the files that open it.
type module struct {
	name string
	// own holds the methods that are called on the module itself, and mixed those of what includes it.
	own, mixed map[string]*method
	includes   []string
	class      *syntax.Module
	// readers names a class's attr_readers.
	readers []string
	// standsFor gives, for to_s, to_str and <=>, the instance variable to which the class hands that method on.
	standsFor map[string]string
	// ofNode is set for a mixin of Chef::Node. resources lists the files that include it outside action_class.
	ofNode    bool
	resources []*file
	// callbacks names the methods of the custom resources that include it.
	callbacks []string
}

// method is a def in a library or a custom resource.
type method struct {
	def  *syntax.Def
	file *file
	// module is nil in a custom resource.
	module *module
	// onResource means that a property's bare name reads it.
	onResource bool
	// takesNode is set for a method of Chef::Node that is given its node first, since that may be a search's result.
	takesNode bool
}

// libraries is what the repo's libraries define.
type libraries struct {
	modules map[string]*module
	// constants gives the file of each constant, by its whole path.
	constants map[string]*file
	methods   map[*syntax.Def]*method
	// everywhere, inNode and inTemplates list the modules that are mixed into the DSL, into Chef::Node and into some template.
	everywhere, inNode, inTemplates []*module
	definitions                     map[string]*file
}

// dslClasses are the classes and modules whose methods recipes and resources have.
var dslClasses = strings.Fields("Object Kernel Chef::Recipe Chef::Resource Chef::Provider Chef::DSL::Recipe Chef::DSL::Resources Chef::DSL::Universal")

func (r *repo) libraries() *libraries {
	if r.library != nil {
		return r.library
	}
	l := &libraries{modules: map[string]*module{}, constants: map[string]*file{}, methods: map[*syntax.Def]*method{}, definitions: map[string]*file{}}
	r.library = l
	for _, f := range r.files {
		if f.ruby != nil && (f.kind == project.Library || f.kind == project.Resource) {
			f.respell()
		}
		if f.ruby != nil && f.kind == project.Library {
			l.read(f, l.open("Object"), f.ruby.Body, false)
		}
	}
	for _, name := range dslClasses {
		l.everywhere = append(l.everywhere, l.open(name))
	}
	l.inNode = []*module{l.open("Chef::Node")}
	for _, f := range r.files {
		if f.ruby != nil {
			eachCall(f.ruby.Body, func(call *syntax.Call) { l.note(f, call) })
			l.noteIncluder(f)
		}
	}
	l.nameNode()
	l.passNodes(r.files)
	r.customTypes()
	return l
}

func (l *libraries) open(name string) *module {
	if l.modules[name] == nil {
		l.modules[name] = &module{name: name, own: map[string]*method{}, mixed: map[string]*method{}, standsFor: map[string]string{}}
	}
	return l.modules[name]
}

// inner is the whole path of a name that is defined in m.
func (m *module) inner(name string) string {
	if m.name == "Object" {
		return name
	}
	return m.name + "::" + name
}

func (l *libraries) read(f *file, m *module, body []syntax.Node, onSelf bool) {
	both := false
	for _, n := range body {
		switch n := n.(type) {
		case *syntax.Module:
			if n.Name == "self" {
				l.read(f, m, n.Body, true)
				continue
			}
			inner := l.open(m.inner(n.Name))
			if n.Class {
				inner.class = n
			}
			l.read(f, inner, n.Body, false)
		case *syntax.Def:
			if field := m.delegate(n); field != "" && !onSelf {
				m.standsFor[n.Name] = field
				continue
			}
			l.methods[n] = &method{def: n, file: f, module: m}
			if onSelf || n.OnSelf || both {
				m.own[n.Name] = l.methods[n]
			}
			if !onSelf && !n.OnSelf {
				m.mixed[n.Name] = l.methods[n]
			}
			if n.Name == "initialize" && l.methods[n].ofObject() {
				returnObject(n)
			}
		case *syntax.Assign:
			if constant, ok := n.Target.(*syntax.Constant); ok {
				l.constants[m.inner(constant.Name)] = f
			}
		case *syntax.Call:
			both = m.readCall(n) || both
		}
	}
}

// readCall applies a call in the module's body. It reports whether the methods defined after it are the module's own as well as mixed in.
func (m *module) readCall(n *syntax.Call) (both bool) {
	names, _ := literalNames(n.Args...)
	switch {
	case n.Receiver != nil:
	case n.Name == "include":
		m.includes = append(m.includes, constantNames(n.Args)...)
	case n.Name == "attr_reader":
		m.readers = append(m.readers, names...)
	case n.Name == "module_function" || n.Name == "extend" && len(n.Args) == 1 && isWord(n.Args[0], "self"):
		both = len(names) == 0
		for name, defined := range m.mixed {
			if n.Name == "extend" || slices.Contains(names, name) {
				m.own[name] = defined
			}
		}
	}
	return both
}

func constantNames(nodes []syntax.Node) (names []string) {
	for _, n := range nodes {
		if constant, ok := n.(*syntax.Constant); ok {
			names = append(names, constant.Name)
		}
	}
	return names
}

// mixin reads "include M", "extend M", "C.include(M)" and "C.send(:include, M)". into is "" for the first two.
func mixin(call *syntax.Call) (into string, modules []string) {
	verb, args := call.Name, call.Args
	if sent, ok := firstLiteral(call); ok && verb == "send" {
		verb, args = sent, args[1:]
	}
	class, onClass := call.Receiver.(*syntax.Constant)
	switch {
	case verb != "include" && verb != "extend" || len(constantNames(args)) != len(args):
		return "", nil
	case onClass && verb == "include":
		return class.Name, constantNames(args)
	case call.Receiver != nil && !isWord(call.Receiver, "self"):
		return "", nil
	}
	return "", constantNames(args)
}

// note records the mixins and definitions that any file makes.
func (l *libraries) note(f *file, call *syntax.Call) {
	l.dropHelpers(call)
	switch into, names := mixin(call); {
	case into == "Chef::Node" || slices.Contains(dslClasses, into):
		l.open(into).includes = append(l.open(into).includes, names...)
	case into == "" && names != nil && f.folder() != "libraries":
		f.mixins = append(f.mixins, l.named(nil, names)...)
	case call.Receiver == nil && call.Name == "define" && f.folder() == "definitions":
		if name, ok := firstLiteral(call); ok {
			l.definitions[name] = f
		}
	}
}

// paths lists what a constant may mean inside a module, innermost first.
func paths(inside *module, name string) (all []string) {
	if inside != nil {
		for parts := strings.Split(inside.name, "::"); len(parts) > 0; parts = parts[:len(parts)-1] {
			all = append(all, strings.Join(parts, "::")+"::"+name)
		}
	}
	return append(all, name)
}

// named finds those of some modules that the repo defines.
func (l *libraries) named(inside *module, names []string) (found []*module) {
	for _, name := range names {
		// Recipes and resources are evaluated inside the class Chef.
		all := append(paths(inside, name), "Chef::"+name)
		if i := slices.IndexFunc(all, func(path string) bool { return l.modules[path] != nil }); i >= 0 {
			found = append(found, l.modules[all[i]])
		}
	}
	return found
}

// ancestors lists some modules and what they include, in the order in which Ruby searches them.
func (l *libraries) ancestors(modules []*module, found []*module) []*module {
	for _, m := range slices.Backward(modules) {
		if m != nil && !slices.Contains(found, m) {
			found = l.ancestors(l.named(m, m.includes), append(found, m))
		}
	}
	return found
}

func (l *libraries) mixedIn(modules []*module, name string) (found *method) {
	for _, m := range l.ancestors(modules, nil) {
		found = cmp.Or(found, m.mixed[name])
	}
	return found
}
