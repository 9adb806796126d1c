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
