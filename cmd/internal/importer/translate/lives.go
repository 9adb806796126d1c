package translate

import (
	"fmt"

	"agentd/cmd/internal/importer/syntax"
)

// typeOf is the type of the values that a variable may have here.
func (t *Translator) typeOf(v *variable) *Type {
	if _, late := t.reach(v, &syntax.Word{}); late && !v.captured {
		v.captured, t.changed = true, true
	}
	if v.captured {
		return &v.typ
	}
	return v.life
}

// reuse starts a new type for a variable whose value is surely replaced, so that one hash's keys are not taken for the next one's.
func (t *Translator) reuse(v *variable) {
	v.lives++
	v.life = &t.variableIn(v.scope.node, fmt.Sprint(v.name, "#", v.lives)).typ
}

// SymbolTest gives x for x.is_a?(Symbol), and otherwise nil.
func SymbolTest(n syntax.Node) syntax.Node {
	if call, ok := n.(*syntax.Call); ok && (call.Name == "is_a?" || call.Name == "kind_of?" || call.Name == "instance_of?") && len(call.Args) == 1 && !call.Safe {
		if class, ok := call.Args[0].(*syntax.Constant); ok && class.Name == "Symbol" {
			return call.Receiver
		}
	}
	return nil
}

// asSymbol translates a branch in which subject is known to be a symbol.
func (t *Translator) asSymbol(subject syntax.Node, body []syntax.Node, translate func()) {
	assigns := false
	syntax.Walk(&syntax.Sequence{Body: body}, func(n syntax.Node) bool {
		_, isAssign := n.(*syntax.Assign)
		assigns = assigns || isAssign
		return true
	})
	if name, ok := subject.(*syntax.Variable); ok && !assigns && t.find(name.Name) != nil {
		v := t.find(name.Name)
		defer func(before *Type) { v.life = before }(v.life)
		v.life = &Type{Kind: Symbol}
	}
	translate()
}
