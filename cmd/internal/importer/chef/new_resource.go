package chef

import (
	"slices"

	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
	"agentd/cmd/internal/importer/translate"
)

// ofResource translates a call on new_resource.
func (b body) ofResource(t *translate.Translator, call *syntax.Call) translate.Value {
	switch m := b.ownMethods[call.Name]; {
	case m != nil && m.onResource:
		if b.made[call] == nil {
			b.made[call] = &syntax.Call{Span: call.Span, Name: call.Name, Args: call.Args, Block: call.Block}
		}
		return t.Read(b.made[call])
	case call.Name == "property_is_set?" && len(call.Args) == 1:
		return b.isSet(t, call)
	case (call.Name == "send" || call.Name == "public_send") && len(call.Args) == 1 && call.Block == nil:
		return b.computedProperty(t, call)
	case len(call.Args) > 0 || call.Block != nil:
		t.Refuse(call, "the resource is changed, or asked in a way that has no translation; keep the value in a variable")
	}
	switch call.Name {
	case "to_s":
		return translate.Value{Expr: target.Join(b.ofThis(t, call, "type"), target.Text("["), b.ofThis(t, call, "name"), target.Text("]")), Type: translate.Of(translate.String)}
	case "sensitive":
		return translate.Boolean(b.ofThis(t, call, "sensitive"))
	case "declared_type":
		return translate.Value{Expr: b.ofThis(t, call, "type"), Type: translate.Of(translate.Symbol)}
	case "cookbook_name":
		return translate.Value{Expr: b.ofThis(t, call, "cookbook"), Type: translate.Of(translate.String)}
	}
	if b.need(t, call, needsResource); call.Name != "to_hash" && call.Name != "to_h" {
		return b.readProperty(t, call, b.r)
	}
	for _, p := range b.knownProperties("") {
		if isWord(p.options["desired_state"], "false") && p.options["default"] != nil {
			t.Refuse(call, "to_hash leaves out some defaults in Chef; build the hash from the properties that are needed")
		}
	}
	return translate.Value{Expr: target.Builtin("copy", b.r), Type: translate.Of(translate.Map)}
}

// computedProperty translates new_resource.send(name). It fails when it runs, unless name is that of a property.
func (b body) computedProperty(t *translate.Translator, call *syntax.Call) translate.Value {
	kind := translate.Any
	for _, p := range b.knownProperties("") {
		kind |= p.kind()
	}
	b.need(t, call, needsResource)
	return translate.Value{Expr: target.Ruby("fetch", b.r, t.Read(call.Args[0]).Expr), Type: translate.Of(kind)}
}

// knownProperties lists the properties of a name, or all, that new_resource may have. A library may serve any type.
func (u *unit) knownProperties(name string) (found []*customProperty) {
	for _, f := range u.files {
		if f.typ == nil || u.typ != nil && f.typ != u.typ && !u.isPartial() {
			continue
		}
		for _, p := range f.typ.properties {
			if name == "" || p.name == name {
				found = append(found, p)
			}
		}
	}
	return found
}

func (b body) readProperty(t *translate.Translator, call *syntax.Call, of target.Expr) translate.Value {
	var kind translate.Kind
	for _, p := range b.knownProperties(call.Name) {
		kind |= p.kind()
	}
	if call.Name == "name" {
		kind = translate.String
	} else if kind == 0 || slices.Contains(commonProperties, call.Name) {
		t.Refuse(call, "the resource has no property %s here; read a property that it declares", call.Name)
	}
	return translate.Value{Expr: target.Field(of, call.Name), Type: translate.Of(kind)}
}

// isSet translates property_is_set?, unless Chef could count a property as set that is not so here.
func (b body) isSet(t *translate.Translator, call *syntax.Call) translate.Value {
	name, literal := firstLiteral(call)
	for _, p := range b.knownProperties(name) {
		switch fallback := p.options["default"]; {
		case fallback == nil && literal || isWord(fallback, "nil"):
		case !literal:
			t.Refuse(call, "property_is_set? is given a computed name; name the property")
		case p.givenUnknown && !p.keepsNil():
			t.Refuse(call, "a declaration may give this property nil, which only Chef counts as set; list nil in its type, or drop its default")
		case !isFrozen(fallback) && b.readsUnasked(name):
			t.Refuse(call, "in Chef, reading this property's default also sets it; test its value instead")
		}
	}
	return translate.Boolean(&target.Call{Callee: b.ofThis(t, call, "is_set"), Args: []target.Expr{t.Read(call.Args[0]).Expr}})
}

func isFrozen(n syntax.Node) bool {
	switch n := n.(type) {
	case *syntax.Word, *syntax.Int, *syntax.Float:
		return true
	case *syntax.String:
		return n.Quote == syntax.Symbol
	}
	return false
}

// readsUnasked reports whether the file reads a property outside "if property_is_set?" of it.
func (u *unit) readsUnasked(name string) (found bool) {
	var visit func(syntax.Node) bool
	visit = func(n syntax.Node) bool {
		if test, ok := n.(*syntax.If); ok {
			if call := syntax.Bare(test.Condition); call != nil && call.Name == "property_is_set?" {
				if asked, _ := firstLiteral(call); asked == name {
					syntax.Walk(&syntax.Sequence{Body: test.Else}, visit)
					return false
				}
			}
		}
		call, ok := n.(*syntax.Call)
		found = found || ok && len(call.Args) == 0 && (call.Name == name || call.Name == "to_hash") && (call.Receiver == nil || isCallOf(call.Receiver, "new_resource"))
		return true
	}
	syntax.Walk(&syntax.Sequence{Body: u.ruby.Body}, visit)
	return found
}
