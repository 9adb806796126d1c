// Package attrs holds a node's attributes at every level, merges them as Chef does, and remembers
// where each was set.
package attrs

import (
	"reflect"
	"slices"

	"agentd/compiler/document"
	"agentd/converger/diag"
	"agentd/converger/value"
)

// Facts describes the host. Get gathers a top-level name on its first call and is cheap from then on.
type Facts interface {
	Names() []string
	Get(name string) (v any, found bool, err error)
}

// Tree is the attributes and facts of one node. It is not safe for concurrent use.
type Tree struct {
	roots   stack
	cache   snapshot
	history history
	writes  int

	facts     Facts
	factNames []string
	gathered  map[string]any
	warn      func(at diag.Pos, text string)
}

// New returns a tree that holds only facts. Either argument may be nil.
func New(facts Facts, warn func(at diag.Pos, text string)) *Tree {
	t := &Tree{facts: facts, gathered: map[string]any{}, warn: warn}
	for slot := range t.roots {
		t.roots[slot] = &entry{fields: map[string]*entry{}}
	}
	if facts != nil {
		t.factNames = facts.Names()
	}
	return t
}

// Get returns the merged value at path, which later writes leave unchanged. Nothing is found below
// a scalar, a list or a function.
func (t *Tree) Get(path []string) (v any, found bool, err error) {
	if err := t.gatherFor(path); err != nil {
		return nil, false, err
	}
	visible := t.roots.descend(path)
	if visible == (stack{}) {
		return t.named(path)
	}
	cache := &t.cache
	for _, key := range path {
		cache = cache.child(key)
	}
	return visible.merged(cache), true, nil
}

// named reads the keys of node.facts that are found only by name. Whatever the repo sets under such a key replaces it whole.
func (t *Tree) named(path []string) (v any, found bool, err error) {
	source, ok := t.facts.(interface {
		Named(key string) (any, bool, error)
	})
	if !ok || len(path) < 2 || path[0] != "facts" || t.roots.descend(path[:2]) != (stack{}) {
		return nil, false, nil
	}
	v, found, err = source.Named(path[1])
	for _, key := range path[2:] {
		fields, _ := v.(map[string]any)
		v, found = fields[key]
	}
	return v, found, err
}

// GetLevel returns what one level holds at path. For Fact, that is what cookbooks have added.
func (t *Tree) GetLevel(level Level, path []string) (v any, found bool) {
	visible := stack{t.roots[level.slot()]}.descend(path)
	if visible == (stack{}) {
		return nil, false
	}
	return visible.merged(&snapshot{}), true
}

// Keys returns the sorted keys of the map at path. At the root it gathers no fact.
func (t *Tree) Keys(path []string) []string {
	if len(path) > 0 && t.gatherFor(path) != nil {
		return nil // Get reports the error.
	}
	keys := t.roots.descend(path).keys()
	if len(path) == 0 {
		keys = append(keys, t.factNames...)
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// Attributes returns everything merged, without facts, in a new map.
func (t *Tree) Attributes() map[string]any {
	roots := t.roots
	clear(roots[gatheredSlot:])
	return roots.mergedMap(&snapshot{})
}

// gatherFor brings in the facts that a read of path can see.
func (t *Tree) gatherFor(path []string) error {
	if len(path) > 0 {
		return t.gather(path[0])
	}
	for _, name := range t.factNames {
		if err := t.gather(name); err != nil {
			return err
		}
	}
	return nil
}

// gather asks for the fact every time, so that the tree follows when the facts are reloaded.
func (t *Tree) gather(name string) error {
	if !slices.Contains(t.factNames, name) {
		return nil
	}
	fact, found, err := t.facts.Get(name)
	if err != nil {
		return err
	}
	if known, had := t.gathered[name]; had == found && identical(known, fact) {
		return nil
	}
	root := t.roots[gatheredSlot]
	delete(root.fields, name)
	delete(t.gathered, name)
	if found {
		t.gathered[name] = fact
		root.fields[name] = root.child(name).absorb(document.FromValue(fact, diag.Pos{}), nil)
	}
	// The order must not depend on which fact was read first.
	root.order = value.Keys(root.fields)
	t.cache.forget([]string{name})
	return nil
}

// identical compares maps by address, which keeps a read of a large fact constant in cost.
func identical(a, b any) bool {
	left, leftIsMap := a.(map[string]any)
	right, rightIsMap := b.(map[string]any)
	if leftIsMap && rightIsMap {
		return reflect.ValueOf(left).UnsafePointer() == reflect.ValueOf(right).UnsafePointer()
	}
	return value.Equal(a, b)
}
