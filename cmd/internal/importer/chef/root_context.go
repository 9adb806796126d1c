package chef

import (
	"slices"
	"strings"

	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/translate"
)

// checkRoot refuses a declaration in the root context where a plain one would act differently.
// Chef runs it after the whole custom resource, and does not count it as a change of that resource.
func (b body) checkRoot(t *translate.Translator, typeName string, declared *syntax.Call) {
	actions := setters(declared, "action")
	if len(actions) == 0 && typeName == "service" {
		return
	} else if len(actions) == 1 {
		if name, _ := firstLiteral(actions[0]); name == "nothing" {
			return
		}
	}
	if b.actsAfter(declared) {
		t.Refuse(declared, "in the root context, Chef runs this after the rest of the action; declare it last, outside with_run_context")
	}
	if b.isWatched(t) {
		t.Refuse(declared, "in the root context, a change of this does not send the custom resource's notifications, and here it would; declare it in the recipe, or outside with_run_context")
	}
}

// actsAfter reports whether the action or method around a declaration goes on to act outside the root context.
func (b body) actsAfter(declared *syntax.Call) (acts bool) {
	syntax.Walk(&syntax.Sequence{Body: b.ruby.Body}, func(n syntax.Node) bool {
		call := syntax.Bare(n)
		_, isMethod := n.(*syntax.Def)
		if isMethod || call != nil && call.Name == "action" && call.Block != nil {
			if at := n.At(); at.Start <= declared.Start && declared.End <= at.End {
				syntax.Walk(n, func(inner syntax.Node) bool {
					if root := syntax.Bare(inner); root != nil && root.Name == "with_run_context" {
						return false
					}
					acts = acts || inner.At().Start >= declared.End && b.effectOf(b.inside, inner, map[*method]bool{}) != 0
					return true
				})
			}
			return false
		}
		return true
	})
	return acts
}

// isWatched reports whether a resource of the file's type notifies, or is subscribed to, anywhere in the repo.
func (b body) isWatched(t *translate.Translator) (watched bool) {
	isOwn := func(name string) bool { return b.typ != nil && b.types[name] == b.typ }
	for _, f := range b.files {
		if f.ruby == nil {
			continue
		}
		eachCall(f.ruby.Body, func(call *syntax.Call) {
			watched = watched || isOwn(call.Name) && len(setters(call, "notifies")) > 0
			if call.Name == "subscribes" {
				watched = watched || slices.ContainsFunc(call.Args, func(arg syntax.Node) bool {
					if _, isText := arg.(*syntax.String); !isText {
						return false
					}
					name, _, isID := strings.Cut(visible(t, arg).Text, "[")
					return isID && isOwn(name)
				})
			}
		})
	}
	return watched
}
