package translate

import (
	"slices"
	"strings"

	"agentd/cmd/internal/importer/syntax"
)

var changingCalls = strings.Fields("<< push append unshift prepend insert concat delete delete_at delete_if keep_if clear pop shift store update replace")

// ChangesReceiver reports whether a method of this name changes a list or hash in place.
func ChangesReceiver(name string) bool {
	return len(name) > 1 && strings.HasSuffix(name, "!") || slices.Contains(changingCalls, name)
}

// paramUse is what a method does with the very object that one of its parameters holds.
type paramUse struct {
	// changed is a change in place, and declared means that a resource's block takes the object.
	changed, declared bool
	// passed means that another method is given it.
	passed bool
}

func useOf(def *syntax.Def, param string) (use paramUse) {
	names := map[string]bool{param: true}
	holds := func(n syntax.Node) bool {
		v, ok := wholeOf(n).(*syntax.Variable)
		return ok && names[v.Name]
	}
	given := func(n syntax.Node) bool {
		hash, ok := n.(*syntax.Hash)
		return holds(n) || ok && slices.ContainsFunc(hash.Pairs, func(pair *syntax.Pair) bool { return holds(pair.Value) })
	}
	declarationEnd := 0
	syntax.Walk(def, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Assign:
			if v, ok := n.Target.(*syntax.Variable); !ok {
				use.changed = use.changed || holds(n.Target)
			} else if holds(n.Value) {
				names[v.Name] = true
			}
		case *syntax.Call:
			switch {
			case holds(n.Receiver):
				use.changed = use.changed || ChangesReceiver(n.Name)
				if n.Block != nil {
					for _, item := range n.Block.Params {
						names[item.Name] = true
					}
				}
			case n.Receiver != nil:
			case n.Block != nil && len(n.Args) == 1:
				declarationEnd = max(declarationEnd, n.End)
			case slices.ContainsFunc(n.Args, given):
				use.declared, use.passed = use.declared || n.Start < declarationEnd, use.passed || n.Start >= declarationEnd
			}
		}
		return true
	})
	return use
}

// followArgument applies the rules for changes in place to what a method does with an argument.
func (t *Translator) followArgument(call *syntax.Call, def *syntax.Def, param string, arg syntax.Node, v Value) {
	use := useOf(def, param)
	// What a further method does is not known. Most values of unknown type are strings, so only a sure list or hash counts.
	if use.changed || use.passed && v.Type.Is(List|Map) {
		t.changes(&syntax.Call{Span: call.Span, Receiver: arg, Name: def.Name}, v)
	}
	if use.declared {
		t.markCopied(arg)
	}
}
