package chef

import (
	"slices"
	"strings"

	"agentd/cmd/internal/importer/project"
	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
	"agentd/cmd/internal/importer/translate"
)

// A module's methods may call those of whatever includes it: the node, a resource with its properties, or an action.

// nodeMethods are those of Chef::Node that a module mixed into it calls without a receiver.
var nodeMethods = strings.Fields("dig read fetch key? attribute? name chef_environment run_state role? recipe? roles tags default normal override")

// nameNode makes the methods of Chef::Node's mixins say node where they mean it.
func (l *libraries) nameNode() {
	for _, m := range l.ancestors(l.inNode, nil) {
		m.ofNode = true
		for _, defined := range m.mixed {
			eachCall(defined.def.Body, func(call *syntax.Call) {
				merged := isCallOf(call.Receiver, "attributes") || isCallOf(call.Receiver, "construct_attributes")
				if isWord(call.Receiver, "self") || merged && call.Name == "[]" ||
					call.Receiver == nil && slices.Contains(nodeMethods, call.Name) && l.mixedIn(l.inNode, call.Name) == nil {
					call.Receiver = &syntax.Call{Span: call.Span, Name: "node"}
				}
			})
		}
	}
}

// noteIncluder records what a custom resource offers to the modules that it includes.
func (l *libraries) noteIncluder(f *file) {
	if f.kind != project.Resource {
		return
	}
	for _, n := range f.ruby.Body {
		call, ok := n.(*syntax.Call)
		if !ok {
			continue
		}
		_, names := mixin(call)
		for _, m := range l.ancestors(l.named(nil, names), nil) {
			m.resources = append(m.resources, f)
			for _, defined := range m.mixed {
				defined.onResource = true
			}
		}
	}
	syntax.Walk(&syntax.Sequence{Body: f.ruby.Body}, func(n syntax.Node) bool {
		if def, ok := n.(*syntax.Def); ok && len(def.Params) == 0 {
			for _, m := range l.ancestors(f.mixins, nil) {
				m.callbacks = append(m.callbacks, def.Name)
			}
		}
		return true
	})
}

// isProperty reports whether a bare name reads a property, in the file's own code or in a module's.
func (f *file) isProperty(inside *module, name string) bool {
	if inside == nil {
		return name == "name" || f.typ != nil && f.typ.properties[name] != nil
	}
	return !slices.Contains(inside.callbacks, name) && slices.ContainsFunc(inside.resources, func(includer *file) bool { return includer.isProperty(nil, name) })
}

// callsBack reports whether a call in a module means a method of the action that includes it.
func (f *file) callsBack(inside *module, call *syntax.Call) bool {
	return inside != nil && isCallOf(call, call.Name) && slices.Contains(inside.callbacks, call.Name) && f.callee(inside, call) == nil
}

// callbackKey is the key of this under which an action offers a method.
func callbackKey(name string) string { return "own_" + translate.Identifier(name) }

// offerCallbacks gives the statements by which an action lets its modules call its methods.
func (r *resourceFile) offerCallbacks(t *translate.Translator) (offers []target.Stmt) {
	for _, def := range r.defs {
		called := false
		for _, m := range r.library.ancestors(r.mixins, nil) {
			for _, defined := range m.mixed {
				eachCall(defined.def.Body, func(call *syntax.Call) { called = called || call.Name == def.Name && defined.file.callsBack(m, call) })
			}
		}
		if !called || len(def.Params) > 0 {
			continue
		}
		if r.made[def] == nil {
			r.made[def] = &syntax.Call{Span: def.Span, Name: def.Name}
		}
		offers = append(offers, &target.Set{Place: target.Field(r.this, callbackKey(def.Name)), Value: target.Lambda(t.Read(r.made[def]).Expr)})
	}
	return offers
}
