package attrs

import (
	"fmt"
	"slices"
	"strings"

	"agentd/compiler/document"
	"agentd/converger/diag"
	"agentd/converger/value"
)

// write is one call of Set or Merge.
type write struct {
	order int
	level Level
	path  []string
	node  *document.Node
}

// Set replaces what level holds at path, and creates its parents.
func (t *Tree) Set(level Level, path []string, n *document.Node) error {
	if level == Fact && (len(path) == 0 || path[0] != "facts") {
		return diag.Errorf(n.At, "a cookbook's own facts belong under node.facts; set %s there", strings.Join(path, "."))
	}
	parent := t.roots[level.slot()]
	for i := 0; i < len(path)-1 && parent != nil; i++ {
		if parent = parent.child(path[i]); parent != nil && !parent.isMap() {
			return diag.Errorf(n.At, "cannot set %s: at level %s, %s is %s, set at %s; assign a map to it first",
				strings.Join(path, "."), level, strings.Join(path[:i+1], "."), value.Kind(parent.leaf), parent.at(path[:i+1]))
		}
	}
	w, err := t.admit(level, path, n)
	if err != nil {
		return err
	}
	fresh := (*entry)(nil).absorb(n, w)
	if len(path) == 0 {
		t.roots[level.slot()] = fresh
		return nil
	}
	parent = t.roots[level.slot()]
	for _, key := range path[:len(path)-1] {
		if parent.fields[key] == nil {
			parent.put(key, &entry{fields: map[string]*entry{}})
		}
		parent = parent.fields[key]
	}
	parent.put(path[len(path)-1], fresh)
	return nil
}

// Remove takes path out of the levels from first to last. Their writes stay in the history.
func (t *Tree) Remove(first, last Level, path []string) {
	key := path[len(path)-1]
	for _, parent := range t.roots[first : last+1] {
		for _, name := range path[:len(path)-1] {
			parent = parent.child(name)
		}
		if parent.child(key) != nil {
			delete(parent.fields, key)
			parent.order = slices.DeleteFunc(parent.order, func(other string) bool { return other == key })
		}
	}
	t.writes++
	t.cache.forget(path)
}

// Merge merges the map n into level: maps merge, lists join without repeats, and the rest is replaced.
func (t *Tree) Merge(level Level, n *document.Node) error {
	w, err := t.admit(level, nil, n)
	if err == nil {
		t.roots[level.slot()].absorb(n, w)
	}
	return err
}

// admit checks a write and records it. A write that is refused leaves the tree as it was.
func (t *Tree) admit(level Level, path []string, n *document.Node) (*write, error) {
	if len(path) == 0 && n.Fields == nil {
		return nil, diag.Errorf(n.At, "%s attributes must be a map, not %s", level, value.Kind(n.Plain()))
	}
	if len(path)+depth(n) > value.MaxDepth {
		return nil, diag.Errorf(n.At, "attributes nest more than %d deep; flatten them", value.MaxDepth)
	}
	if level != Fact {
		if err := t.check(level, path, n); err != nil {
			return nil, err
		}
	}
	t.writes++
	w := &write{order: t.writes, level: level, path: slices.Clone(path), node: n}
	t.history.add(w)
	t.cache.forget(path)
	return w, nil
}

func depth(n *document.Node) int {
	if n.Fields == nil && n.Items == nil {
		return 0
	}
	deepest := 0
	for _, field := range n.Fields {
		deepest = max(deepest, depth(field))
	}
	for _, item := range n.Items {
		deepest = max(deepest, depth(item))
	}
	return deepest + 1
}

func (t *Tree) check(level Level, path []string, n *document.Node) error {
	names := path[:min(len(path), 1)]
	if len(path) == 0 {
		names = value.Keys(n.Fields)
	}
	for _, name := range names {
		if err := t.gather(name); err != nil {
			return diag.At(n.At, err)
		}
	}
	all := t.roots
	for _, key := range path {
		all = all.child(key)
	}
	if err := checkWords(all, level, slices.Clip(path), n); err != nil {
		return err
	}
	if t.warn != nil {
		facts := t.roots
		clear(facts[:gatheredSlot])
		t.warnIfHidden(facts, slices.Clip(path), 0, n)
	}
	return nil
}

// checkWords refuses to let an unquoted yes or no stand above a bool: being text, "no" would count as true.
func checkWords(all stack, level Level, path []string, n *document.Node) error {
	if all == (stack{}) {
		return nil
	}
	for _, key := range value.Keys(n.Fields) {
		if err := checkWords(all.child(key), level, append(path, key), n.Fields[key]); err != nil {
			return err
		}
	}
	for slot, other := range all[:gatheredSlot] {
		if other == nil {
			continue
		}
		lower, higher := other.leaf, n.Value
		if slot > level.slot() {
			lower, higher = higher, lower
		}
		word, isWord := higher.(value.Word)
		if _, isBool := lower.(bool); !isWord || !isBool {
			continue
		}
		boolAt := n.At
		if slot <= level.slot() {
			boolAt = other.at(path)
		}
		return diag.Errorf(word.At, "%s is a bool at %s, but %w", strings.Join(path, "."), boolAt, word.Ambiguous())
	}
	return nil
}

// warnIfHidden follows the facts, which stand at path[:reached], down to n and through it.
func (t *Tree) warnIfHidden(facts stack, path []string, reached int, n *document.Node) {
	fact := highest(facts[:])
	switch {
	case fact == nil:
	case fact.isMap() && reached < len(path):
		t.warnIfHidden(facts.descend(path[reached:reached+1]), path, reached+1, n)
	case fact.isMap() && n.Fields != nil:
		for _, key := range value.Keys(n.Fields) {
			t.warnIfHidden(facts, append(path, key), reached, n.Fields[key])
		}
	default:
		t.warn(n.At, fmt.Sprintf("setting %s has no effect, because the fact node.%s hides it; use another name",
			strings.Join(path, "."), strings.Join(path[:reached], ".")))
	}
}

// at returns where the leaf e, which stands at path, was last written.
func (e *entry) at(path []string) diag.Pos {
	return e.writes[len(e.writes)-1].within(path).At
}

// within returns the part of the written value that stands at path, or nil. Path starts with w.path.
func (w *write) within(path []string) *document.Node {
	n := w.node
	for _, key := range path[len(w.path):] {
		if n = n.Fields[key]; n == nil {
			break
		}
	}
	return n
}

// Writes counts the assignments so far.
func (t *Tree) Writes() int { return t.writes }
