package chef

import (
	"slices"
	"strings"

	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
	"agentd/cmd/internal/importer/translate"
)

// An object of a library's class is a map of its instance variables, and its methods are functions that take it first.
// A call is bound by the method's name alone, so a class is translated only if no other value has methods of those names.

const notPlainClass = "the class inherits, or has a method that other values have too, such as to_s; use a map and functions"

func (m *method) ofObject() bool {
	return m.module != nil && m.module.class != nil && m.module.mixed[m.def.Name] == m && !isForeign(m.module.name) && m.module.name != "Object"
}

// owners lists the classes whose objects answer to a name.
func (l *libraries) owners(name string) (found []*module) {
	for _, m := range l.modules {
		if m.class != nil && !isForeign(m.name) && m.name != "Object" && (m.mixed[name] != nil || slices.Contains(m.readers, name)) {
			found = append(found, m)
		}
	}
	return found
}

// hooks holds the methods that Ruby calls by itself, or that other values have too.
var hooks = strings.Fields("to_s to_str to_a to_ary to_h to_hash to_json inspect hash each call method_missing stdout stderr exitstatus")

func isTaken(name string) bool {
	return slices.Contains(hooks, name) || translate.IsRubyMethod(name)
}

// delegate gives the instance variable that a to_s or to_str returns, or by which a <=> compares. It is "" for any other method.
// The object names that variable under "#to_s" or "#<=>", where the ruby module looks for it.
func (m *module) delegate(def *syntax.Def) string {
	if m.class == nil || isForeign(m.name) || def.OnSelf || len(def.Body) != 1 {
		return ""
	}
	field := func(n syntax.Node) string {
		if v, ok := n.(*syntax.Variable); ok && isField(v) {
			return v.Name
		} else if call := syntax.Bare(n); call != nil && len(call.Args) == 0 && m.onlyReads(call.Name) {
			return "@" + call.Name
		}
		return ""
	}
	if (def.Name == "to_s" || def.Name == "to_str") && len(def.Params) == 0 {
		return field(def.Body[0])
	}
	call, ok := def.Body[0].(*syntax.Call)
	if !ok || def.Name != "<=>" || call.Name != "<=>" || len(def.Params) != 1 || len(call.Args) != 1 {
		return ""
	}
	if theirs, ok := call.Args[0].(*syntax.Call); ok && m.onlyReads(theirs.Name) && field(call.Receiver) == "@"+theirs.Name {
		if other, ok := theirs.Receiver.(*syntax.Variable); ok && other.Name == def.Params[0].Name {
			return "@" + theirs.Name
		}
	}
	return ""
}

// onlyReads reports whether a name is an attr_reader that no method of the class replaces.
func (m *module) onlyReads(name string) bool {
	return slices.Contains(m.readers, name) && !slices.ContainsFunc(m.class.Body, func(n syntax.Node) bool {
		def, ok := n.(*syntax.Def)
		return ok && def.Name == name
	})
}

// isPlainClass reports whether each call on the class's objects can be told by its name.
func (l *libraries) isPlainClass(m *module) bool {
	names := slices.Clone(m.readers)
	for name := range m.mixed {
		if name != "initialize" {
			names = append(names, name)
		}
	}
	return m.class.Parent == nil && m.comparesPlainly() && len(l.named(m, m.includes)) == 0 &&
		!slices.ContainsFunc(names, func(name string) bool { return isTaken(name) || len(l.owners(name)) > 1 })
}

// comparesPlainly is false if == would go through <=>, or if to_str gives another text than to_s.
func (m *module) comparesPlainly() bool {
	return (m.standsFor["<=>"] == "" || !slices.Contains(m.includes, "Comparable")) && (m.standsFor["to_str"] == "" || m.standsFor["to_str"] == m.standsFor["to_s"])
}

// ofObject finds the class that a call is on, and its method, which is nil for an attr_reader.
func (l *libraries) ofObject(call *syntax.Call) (*module, *method) {
	switch receiver := call.Receiver.(type) {
	case nil, *syntax.Constant, *syntax.Word:
		return nil, nil
	case *syntax.Call:
		if isNode(receiver) || isCallOf(receiver, "new_resource") {
			return nil, nil
		}
	}
	if owners := l.owners(call.Name); len(owners) == 1 && !isTaken(call.Name) && !call.Safe && l.isPlainClass(owners[0]) {
		return owners[0], owners[0].mixed[call.Name]
	}
	return nil, nil
}

// useObject translates Class.new, and a call on an object.
func (f *file) useObject(t *translate.Translator, inside *module, call *syntax.Call) (translate.Value, bool) {
	l := f.libraries()
	if classes := l.named(inside, constantNames([]syntax.Node{call.Receiver})); call.Name == "new" && classes != nil && classes[0].class != nil && !isForeign(classes[0].name) {
		return f.construct(t, classes[0], call), true
	}
	class, m := l.ofObject(call)
	if class == nil {
		return translate.Value{}, false
	}
	receiver := t.Read(call.Receiver)
	if v, ok := t.ObjectMethod(call, receiver); ok {
		return v, true
	}
	object := receiver.Expr
	if m == nil {
		return translate.Value{Expr: target.Builtin("get", object, target.Text("@"+call.Name)), Type: translate.Of(translate.Any)}, true
	}
	return f.callOn(t, object, m, call), true
}

func (f *file) callOn(t *translate.Translator, object target.Expr, m *method, call *syntax.Call) translate.Value {
	v := t.CallDefined(f.member(t, call, m.file, m.def.Name+"()"), m.def, call)
	if made, ok := v.Expr.(*target.Call); ok {
		made.Args = slices.Insert(made.Args, 0, object)
	}
	return v
}

func (f *file) construct(t *translate.Translator, class *module, call *syntax.Call) translate.Value {
	if !f.library.isPlainClass(class) {
		t.Refuse(call, notPlainClass)
	}
	fields := &target.Map{}
	for _, name := range []string{"to_s", "<=>"} {
		if field := class.standsFor[name]; field != "" {
			put(fields, "#"+name, target.Text(field))
		}
	}
	v := translate.Value{Expr: fields, Type: translate.Of(translate.Any)}
	if initialize := class.mixed["initialize"]; initialize != nil {
		v.Expr = f.callOn(t, v.Expr, initialize, call).Expr
	}
	return v
}

// fields is the map of the instance variables of an object or an action.
func (b body) fields(t *translate.Translator, n syntax.Node) translate.Value {
	if b.has&needsThis == 0 || b.inside != nil && b.inside.class == nil {
		t.Refuse(n, "an instance variable is used outside an action or an object; use a variable of the file")
	}
	return translate.Value{Expr: b.this, Type: translate.Of(translate.Map)}
}

// returnObject makes initialize give its object, so that it serves as the constructor.
func returnObject(def *syntax.Def) {
	eachReturn := func(n syntax.Node) bool {
		if jump, ok := n.(*syntax.Jump); ok && jump.Keyword == "return" && jump.Value == nil {
			jump.Value = &syntax.Word{Span: jump.Span, Name: ownFields}
		}
		return true
	}
	syntax.Walk(def, eachReturn)
	def.Body = append(def.Body, &syntax.Word{Span: syntax.Span{Line: def.EndLine, EndLine: def.EndLine, Start: def.End, End: def.End}, Name: ownFields})
}
