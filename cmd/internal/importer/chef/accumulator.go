package chef

import (
	"maps"
	"slices"

	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
	"agentd/cmd/internal/importer/translate"
)

// accumulate translates a declaration in the root context that has a delayed_action, as a call of at_end.
func (b body) accumulate(t *translate.Translator, call *syntax.Call) bool {
	typeName, edits := call.Name, call.Name == "edit_resource" || call.Name == "find_resource"
	if edits && len(call.Args) == 2 {
		typeName, _ = firstLiteral(call)
	} else if !b.declares(call) {
		return false
	}
	if call.Block == nil || setting(call.Block, "delayed_action") == nil {
		return false
	}
	declared := ""
	if action := setting(call.Block, "action"); action != nil {
		declared, _ = firstLiteral(action)
	} else if typeName == "service" {
		declared = "nothing"
	}
	if declared != "nothing" || call.Name == "edit_resource" && setting(call.Block, "variables") != nil {
		t.Refuse(call, "a delayed resource also acts in its place, or has its variables replaced; write it with at_end")
	}
	properties, parts := splitParts(call.Block)
	if b.made[call] == nil {
		b.made[call] = &syntax.Call{Span: call.Span, Name: typeName, Args: call.Args[len(call.Args)-1:], Block: &syntax.Block{Span: call.Block.Span, Body: properties}}
	}
	if b.root = false; len(call.Block.Params) == 1 {
		b.alias = call.Block.Params[0].Name
	}
	t.With(b, func() {
		declaration := b.declaration(t, b.made[call])
		atEnd := target.Builtin("at_end", append([]target.Expr{target.Text(declaration.Function())}, declaration.Args...)...)
		if parts == nil {
			t.Do(atEnd)
			return
		}
		bound := map[string]translate.Value{"variables": {Expr: t.Temporary("variables", atEnd), Type: translate.Of(translate.Map)}}
		maps.Copy(bound, b.bound)
		b.bound = bound
		t.With(b, func() { t.Inline(call.Block, parts) })
	})
	return true
}

// declaration translates a declaration, and gives the call that it ends with instead of emitting that.
func (b body) declaration(t *translate.Translator, call *syntax.Call) *target.Call {
	statements := t.Body(func() { b.Statement(t, call) })
	for i, s := range statements {
		if last, ok := s.(*target.Do); ok && i == len(statements)-1 {
			if declared, ok := last.Value.(*target.Call); ok {
				return declared
			}
		}
		t.Emit(s)
	}
	t.Refuse(call, "there is no type %s here; write the declaration in Tengo", call.Name)
	return nil
}

// setting finds the statement of a block that sets a property.
func setting(block *syntax.Block, name string) *syntax.Call {
	for _, n := range block.Body {
		if call := syntax.Bare(n); call != nil && call.Name == name && len(call.Args) > 0 {
			return call
		}
	}
	return nil
}

// splitParts separates the properties of a delayed resource from the statements that add to its variables.
func splitParts(block *syntax.Block) (properties, parts []syntax.Node) {
	for _, n := range block.Body {
		adds := false
		eachCall([]syntax.Node{n}, func(call *syntax.Call) { adds = adds || isCallOf(call, "variables") })
		switch call := syntax.Bare(n); {
		case adds:
			parts = append(parts, n)
		case call != nil && call.Name == "delayed_action":
			properties = append(properties, &syntax.Call{Span: call.Span, Name: "action", Args: call.Args})
		case call == nil || call.Name != "action":
			properties = append(properties, n)
		}
	}
	return properties, parts
}

// delayedTemplate returns the name in find_resource!(:template, name), if the cookbook's templates are of at_end's kind.
func (u *unit) delayedTemplate(n syntax.Node) syntax.Node {
	call := syntax.Bare(n)
	if call == nil || call.Name != "find_resource!" || len(call.Args) != 2 || call.Block != nil {
		return nil
	}
	delays := false
	for _, f := range u.files {
		if f.cookbook == u.cookbook && f.ruby != nil {
			eachCall(f.ruby.Body, func(call *syntax.Call) { delays = delays || call.Name == "delayed_action" })
		}
	}
	if typeName, _ := firstLiteral(call); typeName != "template" || !delays {
		return nil
	}
	return call.Args[1]
}

// givesTemplate reports whether n finds a delayed template, by itself or as the last thing that a method does.
func (b body) givesTemplate(n syntax.Node) bool {
	if call := syntax.Bare(n); call != nil {
		if m := b.callee(b.inside, call); m != nil && len(m.def.Body) > 0 {
			n = m.def.Body[len(m.def.Body)-1]
		}
	}
	return b.delayedTemplate(n) != nil
}

// part translates the ways to reach a delayed template. As a value, that is a map which holds only its variables.
func (b body) part(t *translate.Translator, call *syntax.Call) (translate.Value, bool) {
	v := translate.Value{Type: translate.Of(translate.Map)}
	if name := b.delayedTemplate(call); name != nil {
		v.Expr = &target.Map{Items: []*target.Item{{Key: "variables", Value: target.Builtin("at_end", target.Text("template"), t.Read(name).Expr)}}}
	} else if call.Name == "variables" && len(call.Args) == 0 && b.givesTemplate(call.Receiver) {
		v.Expr = target.Field(t.Read(call.Receiver).Expr, "variables")
	}
	return v, v.Expr != nil
}

// fillsPart translates "template.variables[a][b] ||= value", whose left side may safely be evaluated twice.
func (b body) fillsPart(t *translate.Translator, n syntax.Node) bool {
	assignment, ok := n.(*syntax.Assign)
	if !ok || assignment.Operator != "||" {
		return false
	}
	root, keys := indexes(assignment.Target)
	if call, ok := root.(*syntax.Call); !ok || keys == nil || call.Name != "variables" || !b.givesTemplate(call.Receiver) {
		return false
	}
	place := t.Read(root).Expr
	for _, key := range keys {
		place = &target.Index{Of: place, Key: t.Read(key).Expr}
	}
	t.Emit(&target.If{Condition: target.Not(t.Condition(assignment.Target)), Then: []target.Stmt{&target.Set{Place: place, Value: t.Value(assignment.Value).Expr}}})
	return true
}

// isDeclared translates "!find_resource!(type, name).nil?" with a rescue that gives false.
func (b body) isDeclared(t *translate.Translator, n *syntax.Rescue) (translate.Value, bool) {
	if len(n.Body) != 1 || len(n.Handlers) != 1 || !isWord(n.Handlers[0], "false") {
		return translate.Value{}, false
	}
	var names []string
	var name syntax.Node
	for call, _ := n.Body[0].(*syntax.Call); call != nil; call, _ = call.Receiver.(*syntax.Call) {
		names, name = append(names, call.Name), b.delayedTemplate(call)
	}
	if name == nil || !slices.Equal(names, []string{"!", "nil?", "find_resource!"}) {
		return translate.Value{}, false
	}
	return translate.Boolean(target.Op(target.Builtin("find_resource", target.Text("template"), t.Read(name).Expr), "!=", target.Null())), true
}
