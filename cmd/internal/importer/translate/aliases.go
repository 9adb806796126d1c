package translate

import (
	"slices"

	"agentd/cmd/internal/importer/syntax"
)

// A script's strings cannot change, its resources copy their properties, and its loops walk a list as it was.
// This file finds the changes in place for which any of that would show.

// reach is the earliest offset from which a use of v at n can have an effect, and whether that use may also come last.
func (t *Translator) reach(v *variable, n syntax.Node) (start int, late bool) {
	inside := t.repeats[min(v.scope.depth, len(t.repeats)):]
	if len(inside) == 0 {
		return n.At().Start, false
	}
	return inside[0].start, slices.ContainsFunc(inside, func(r repeat) bool { return r.late })
}

// lend notes that a variable's string gets another name at n.
func (t *Translator) lend(value Value, n syntax.Node) Value {
	if v := value.owner; v != nil {
		if start, _ := t.reach(v, n); start < v.lent {
			v.lent, t.changed = start, true
		}
	}
	value.owner = nil
	return value
}

// partOf is the list or hash from which n takes a part, or nil.
func partOf(n syntax.Node) syntax.Node {
	if call, ok := n.(*syntax.Call); ok && slices.Contains([]string{"[]", "fetch", "dig", "first", "last", "find"}, call.Name) {
		return call.Receiver
	}
	return nil
}

func wholeOf(n syntax.Node) syntax.Node {
	for partOf(n) != nil {
		n = partOf(n)
	}
	return n
}

// root is the variable that n names or takes a part of, or nil.
func (t *Translator) root(n syntax.Node) *variable {
	n = wholeOf(n)
	if constant, ok := n.(*syntax.Constant); ok {
		return t.find(constant.Name)
	}
	return t.local(n)
}

// holder is the variable that n names. For a part such as config["hosts"], it is a stand-in for that spelling.
func (t *Translator) holder(n syntax.Node) *variable {
	v := t.root(n)
	if v == nil || partOf(n) == nil {
		return v
	}
	part := t.variableIn(v.scope.node, t.File.Source(n))
	part.scope = v.scope
	t.link(v, part)
	return part
}

func (t *Translator) link(whole, part *variable) {
	if whole != nil && part != nil && whole != part && !t.links[[2]*variable{whole, part}] {
		t.links[[2]*variable{whole, part}] = true
		whole.shares, t.changed = append(whole.shares, part), true
	}
}

// held visits the holders whose very list or map may be n's value, or a part of it.
func (t *Translator) held(n syntax.Node, visit func(*variable)) {
	syntax.Walk(n, func(inner syntax.Node) bool {
		if v := t.holder(inner); v != nil {
			visit(v)
		}
		switch inner := inner.(type) {
		case *syntax.Hash, *syntax.Pair, *syntax.Array, *syntax.Logic, *syntax.Sequence:
			return true
		case *syntax.If:
			for _, branch := range [][]syntax.Node{inner.Then, inner.Else} {
				if len(branch) > 0 {
					t.held(branch[len(branch)-1], visit)
				}
			}
		}
		return false
	})
}

func (t *Translator) contain(whole *variable, value syntax.Node) {
	t.held(value, func(part *variable) { t.link(whole, part) })
}

// share notes what an assignment makes its left side share.
func (t *Translator) share(left, value syntax.Node) {
	t.contain(t.holder(left), value)
	t.link(t.holder(value), t.holder(left))
}

// Copied translates a value of which agentd takes a copy, where the source keeps the very object.
// A later change to it in place is refused.
func (t *Translator) Copied(n syntax.Node) Value {
	t.markCopied(n)
	return t.Value(n)
}

func (t *Translator) markCopied(n syntax.Node) {
	var mark func(*variable)
	mark = func(v *variable) {
		start, _ := t.reach(v, n)
		if before, seen := t.marked[v]; seen && before <= start {
			return
		}
		if t.marked[v] = start; start < v.copied {
			v.copied, t.changed = start, true
		}
		for _, part := range v.shares {
			mark(part)
		}
	}
	t.held(n, mark)
}

// walking describes the loop that a call of each becomes.
func walking(n *syntax.Call, receiver Value, params []*syntax.Param, second *syntax.Param) repeat {
	r := repeat{start: n.Block.Start, walked: receiver.owner}
	if n.Name == "each_with_index" {
		r.position = second.Name
	} else if len(params) > 0 && (n.Name == "each_key" || len(params) == 2) {
		r.position = params[0].Name
	}
	return r
}

// changes refuses a change in place to a list or hash that a resource has copied, or that a loop is walking.
func (t *Translator) changes(n syntax.Node, changed Value) {
	call, ok := n.(*syntax.Call)
	if !ok || changed.Type.Is(String) {
		return
	}
	v := t.holder(call.Receiver)
	if v == nil {
		return
	}
	if _, late := t.reach(v, n); v.copied <= n.At().Start || late && v.copied <= len(t.File.Text) {
		t.Refuse(n, "a list or hash is changed after a resource was given it, and the resource has a copy; build it first, or make the property lazy")
	}
	for _, r := range t.repeats {
		if r.walked == nil || r.walked != v && (!t.links[[2]*variable{r.walked, v}] || !t.links[[2]*variable{v, r.walked}]) {
			continue
		}
		// The loop has already taken the item of this turn, so that one may change.
		ownItem := len(call.Args) == 1 && t.File.Source(call.Args[0]) == r.position && (call.Name == "[]" || call.Name == "delete" && !changed.Type.Is(List))
		if !ownItem {
			t.Refuse(n, "a list or hash is changed inside a loop over it; collect the changes in another")
		}
	}
}
