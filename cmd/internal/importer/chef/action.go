package chef

import (
	"slices"
	"strings"

	"agentd/cmd/internal/importer/catalog"
	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
	"agentd/cmd/internal/importer/translate"
)

// body is the Dialect of an action, and of every other block and method of a custom resource or a library.
type body struct {
	translate.Dialect
	*unit
	has needs
	// inside is the module around a library's method.
	inside *module
	// onResource means that a property's bare name reads it, and alias is a block's parameter that stands for new_resource.
	onResource bool
	alias      string
	// bound holds the values of names that the code around this gives.
	bound map[string]translate.Value
	// current is the map that load_current_value fills.
	current *target.Var
	// root is set inside with_run_context :root.
	root bool
}

func (u *unit) body(has needs) body { return body{Dialect: recipe{file: u.file}, unit: u, has: has} }

func (b body) need(t *translate.Translator, n syntax.Node, wanted needs) {
	if wanted&^b.has != 0 {
		t.Refuse(n, "this needs the resource or its action, which is not at hand here; work the value out in the action")
	}
}

// ofThis reads a key of this.
func (b body) ofThis(t *translate.Translator, n syntax.Node, key string) target.Expr {
	b.need(t, n, needsThis)
	return target.Field(b.this, key)
}

// otherAction names the action that a call of action_x runs.
func (f *file) otherAction(call *syntax.Call) string {
	if name, ok := strings.CutPrefix(call.Name, "action_"); ok && f.typ != nil && slices.Contains(f.typ.actions, name) {
		return name
	}
	return ""
}

// check refuses a node that cannot stand where it does.
func (b body) check(t *translate.Translator, n syntax.Node) {
	if why := b.refused[n]; why != "" {
		t.Refuse(n, "%s", why)
	}
	if call, ok := n.(*syntax.Call); ok {
		if m := b.callee(b.inside, call); m != nil && (!m.ofObject() || call.Receiver == nil) && !b.declares(call) {
			b.need(t, n, b.needs(m))
		}
	}
}

// Statement implements translate.Dialect.
func (b body) Statement(t *translate.Translator, n syntax.Node) bool {
	if b.check(t, n); b.mixesIn(b.inside, n) || b.fillsPart(t, n) {
		return true
	}
	call := syntax.Bare(n)
	switch {
	case call == nil:
	case b.callee(b.inside, call) != nil && !b.declares(call):
		return false
	case b.current != nil && call.Name == "current_value_does_not_exist!":
		t.Emit(&target.Return{Value: target.Null()})
		return true
	case b.current != nil && b.typ.properties[call.Name] != nil && len(call.Args) == 1:
		t.Emit(&target.Set{Place: target.Field(b.current, call.Name), Value: t.Copied(call.Args[0]).Expr})
		return true
	case b.otherAction(call) != "":
		t.Do(&target.Call{Callee: b.ofThis(t, n, "run_action"), Args: []target.Expr{target.Text(b.otherAction(call))}})
		return true
	case call.Name == "with_run_context" && call.Block != nil:
		if which, _ := firstLiteral(call); which != "root" {
			t.Refuse(n, "only the root context can be named here; declare the resource with at_end, or in the action")
		}
		b.root = true
		t.With(b, func() { t.Inline(call.Block, call.Block.Body) })
		return true
	case b.root && b.accumulate(t, call):
		return true
	case b.declares(call):
		if b.checkHidden(t, call); b.root {
			b.checkRoot(t, call.Name, call)
		}
	case b.root && call.Block != nil && (call.Name == "edit_resource" || call.Name == "find_resource"):
		typeName, _ := firstLiteral(call)
		b.checkRoot(t, typeName, call)
	}
	return b.Dialect.Statement(t, n)
}

// declares reports whether a call declares a resource.
func (u *unit) declares(call *syntax.Call) bool {
	_, isType := u.resourceType(call.Name)
	return isType && call.Receiver == nil && len(call.Args) == 1 && (call.Block != nil || u.ownMethods[call.Name] == nil)
}

// checkHidden refuses a helper's name that, in a resource's block, means that resource's own property.
func (b body) checkHidden(t *translate.Translator, declared *syntax.Call) {
	typ, _ := b.resourceType(declared.Name)
	if declared.Block == nil || typ.Unported != "" {
		return
	}
	eachCall(declared.Block.Body, func(call *syntax.Call) {
		// The name property has the helper's value too, if that is the resource's name.
		same := isCallOf(declared.Args[0], call.Name) && setting(declared.Block, call.Name) == nil && (call.Name == declared.Name+"_name" || call.Name == "path")
		hidden := !same && typ.Property(call.Name, catalog.Value{}).Name != ""
		if hidden && isCallOf(call, call.Name) && call.Block == nil && (b.callee(b.inside, call) != nil || call.Name == "action") {
			t.Refuse(call, "in a resource's block, the name of a helper means that resource's own property; put the value in a variable first")
		}
	})
}

// Value implements translate.Dialect.
func (b body) Value(t *translate.Translator, n syntax.Node) (translate.Value, bool) {
	b.check(t, n)
	switch n := n.(type) {
	case *syntax.Word:
		if n.Name == ownFields {
			return b.fields(t, n), true
		}
	case *syntax.Variable:
		if v, ok := b.bound[n.Name]; ok {
			return v, true
		} else if n.Name == givenNode {
			return translate.Value{Expr: b.host, Type: translate.Of(translate.Map)}, true
		} else if isField(n) {
			return translate.Value{Expr: target.Builtin("get", b.fields(t, n).Expr, target.Text(n.Name)), Type: translate.Of(translate.Any)}, true
		}
	case *syntax.Rescue:
		if v, ok := b.isDeclared(t, n); ok {
			return v, true
		}
	case *syntax.Call:
		if v, ok := b.call(t, n); ok {
			return v, true
		}
	}
	if v, ok := b.useLibraryIn(t, b.inside, n); ok {
		return v, true
	}
	return b.Dialect.Value(t, n)
}

func (b body) isResource(n syntax.Node) bool {
	v, isVariable := n.(*syntax.Variable)
	return isCallOf(n, "new_resource") || isVariable && v.Name == b.alias || b.onResource && b.current == nil && isWord(n, "self")
}

func (b body) call(t *translate.Translator, call *syntax.Call) (translate.Value, bool) {
	if v, ok := b.part(t, call); ok {
		return v, true
	}
	switch {
	case b.isResource(call.Receiver):
		return b.ofResource(t, call), true
	case isCallOf(call.Receiver, "current_resource") && len(call.Args) == 0 && call.Name != "nil?" && call.Name != "!":
		v := b.readProperty(t, call, b.ofThis(t, call, "current"))
		if v.Type = v.Type.Or(translate.Nil); call.Safe {
			v.Expr = target.Builtin("get", b.ofThis(t, call, "current"), target.Text(call.Name))
		}
		return v, true
	case b.inside != nil && lazyOf(call) != nil:
		function, _ := t.Function(call.Block, translate.Closure{})
		return translate.Value{Expr: function, Type: translate.Of(translate.Proc)}, true
	case call.Receiver != nil || b.callee(b.inside, call) != nil:
		return translate.Value{}, false
	}
	if v, ok := b.bound[call.Name]; ok && len(call.Args) == 0 {
		return v, true
	}
	switch name := call.Name; {
	case b.inside != nil && slices.Contains(b.inside.readers, name):
		return translate.Value{Expr: target.Builtin("get", b.fields(t, call).Expr, target.Text("@"+name)), Type: translate.Of(translate.Any)}, true
	case b.callsBack(b.inside, call):
		return translate.Value{Expr: &target.Call{Callee: b.ofThis(t, call, callbackKey(name))}, Type: translate.Of(translate.Any)}, true
	case name == "new_resource":
		t.Refuse(call, "the resource itself is used as a value; pass the properties that are needed")
	case name == "current_resource":
		return translate.Value{Expr: b.ofThis(t, call, "current"), Type: translate.Of(translate.Map | translate.Nil)}, true
	case name == "action" && len(call.Args) == 0 && !b.onResource:
		return translate.Value{Expr: b.ofThis(t, call, "action"), Type: translate.Of(translate.Symbol)}, true
	case name == "run_action" && len(call.Args) == 1:
		return translate.Value{Expr: &target.Call{Callee: b.ofThis(t, call, name), Args: []target.Expr{t.Read(call.Args[0]).Expr}}, Type: translate.Of(translate.Nil)}, true
	case call.Block != nil && (name == "converge_if_changed" || name == "converge_by" && len(call.Args) == 1):
		return b.converge(t, call), true
	case b.current != nil && b.typ.properties[name] != nil && !b.typ.properties[name].isCopied():
		if p := b.typ.properties[name]; p.options["default"] != nil || p.options["coerce"] != nil || len(call.Args) > 0 {
			t.Refuse(call, "load_current_value reads a value that it is still loading; keep the value in a variable")
		}
		return translate.Value{Expr: target.Builtin("get", b.current, target.Text(name)), Type: translate.Of(translate.Any)}, true
	case name == "property_is_set?" || name == "cookbook_name" && b.has != 0, b.onResource && b.isProperty(b.inside, name):
		return b.ofResource(t, call), true
	}
	return translate.Value{}, false
}

// converge translates converge_by and converge_if_changed.
func (b body) converge(t *translate.Translator, call *syntax.Call) translate.Value {
	change := &target.Call{Callee: b.ofThis(t, call, map[string]string{"converge_by": "change", "converge_if_changed": "if_changed"}[call.Name])}
	for _, arg := range call.Args {
		change.Args = append(change.Args, t.Read(arg).Expr)
	}
	if does := b.effectsOf(b.inside, call.Block, map[*method]bool{}); does == declaresResource {
		change.Args = append(change.Args, &target.Map{Items: []*target.Item{{Key: "dry_run_safe", Value: &target.Literal{Value: true}}}})
	}
	function, _ := t.Function(call.Block, translate.Closure{Discard: true, Immediate: true})
	change.Args = append(change.Args, function)
	return translate.Value{Expr: change, Type: translate.Of(translate.Any)}
}
