package attrs

import (
	"slices"

	"agentd/compiler/document"
	"agentd/converger/value"
)

// entry is what one level holds at one path: a map, or a leaf. A list is a leaf.
type entry struct {
	fields map[string]*entry
	// order lists the keys of fields as they were first written.
	order []string
	leaf  any
	// writes made this leaf, or wrote this map empty.
	writes []*write
}

func (e *entry) isMap() bool { return e != nil && e.fields != nil }

func (e *entry) isList() bool {
	_, ok := e.leaf.([]any)
	return ok
}

func (e *entry) child(key string) *entry {
	if e == nil {
		return nil
	}
	return e.fields[key]
}

// put adds a key last, or replaces its entry in place.
func (e *entry) put(key string, child *entry) {
	if e.fields[key] == nil {
		e.order = append(e.order, key)
	}
	e.fields[key] = child
}

// absorb merges n into e, which may be nil, and returns what takes its place.
func (e *entry) absorb(n *document.Node, w *write) *entry {
	switch {
	case n.Fields != nil:
		if !e.isMap() {
			e = &entry{fields: make(map[string]*entry, len(n.Fields)), order: make([]string, 0, len(n.Fields))}
		}
		if len(n.Fields) == 0 {
			e.writes = append(e.writes, w)
		}
		for _, key := range n.Keys() {
			e.put(key, e.fields[key].absorb(n.Fields[key], w))
		}
		return e
	case n.Items != nil && e != nil && e.isList():
		return &entry{leaf: join(e.leaf.([]any), n.Plain().([]any)), writes: append(e.writes, w)}
	}
	return &entry{leaf: n.Plain(), writes: []*write{w}}
}

// join is the union of two lists, in order of first appearance.
func join(lower, higher []any) []any {
	joined := make([]any, 0, len(lower)+len(higher))
	seen := make(map[string]bool, cap(joined))
	for _, item := range slices.Concat(lower, higher) {
		// Functions all look alike, so none counts as a repeat.
		if shown := value.Show(item); !seen[shown] || value.IsLate(item) {
			seen[shown] = true
			joined = append(joined, item)
		}
	}
	return joined
}

// stack is what every slot holds at one path.
type stack [slots]*entry

func (s stack) child(key string) stack {
	for slot, e := range s {
		s[slot] = e.child(key)
	}
	return s
}

func highest(entries []*entry) *entry {
	for _, e := range slices.Backward(entries) {
		if e != nil {
			return e
		}
	}
	return nil
}

// visible drops the entries that others replace. What is left is maps, lists of one group, or one scalar.
func (s stack) visible() stack {
	winner := highest(s[:])
	open := true
	for g := len(groupBounds) - 1; g > 0; g-- {
		group := s[groupBounds[g-1]:groupBounds[g]]
		top := highest(group)
		if top == nil {
			continue
		}
		if open && (top == winner || top.isMap()) {
			dropReplaced(group, top)
		} else {
			clear(group)
		}
		open = open && top.isMap()
	}
	return s
}

// dropReplaced keeps top and the unbroken run of maps, or of lists, that ends in it.
func dropReplaced(group []*entry, top *entry) {
	for i, e := range slices.Backward(group) {
		if e == nil || e == top || (e.isMap() && top.isMap()) || (e.isList() && top.isList()) {
			continue
		}
		clear(group[:i+1])
		return
	}
}

// descend returns the visible entries at path.
func (s stack) descend(path []string) stack {
	for _, key := range path {
		s = s.child(key).visible()
	}
	return s
}

// keys are in Chef's order: those of the lowest level first, and then those that each higher one adds.
func (s stack) keys() (keys []string) {
	for slot, e := range s {
		if e == nil {
			continue
		}
		keys = slices.Grow(keys, len(e.order))
		for _, key := range e.order {
			if !slices.ContainsFunc(s[:slot], func(lower *entry) bool { return lower.child(key) != nil }) {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// merged builds the value of visible entries, reusing and filling cache.
func (s stack) merged(cache *snapshot) any {
	if !cache.current {
		if highest(s[:]).isMap() {
			cache.value = s.mergedMap(cache)
		} else {
			cache.value = s.mergedLeaf()
		}
		cache.current = true
	}
	return cache.value
}

func (s stack) mergedMap(cache *snapshot) map[string]any {
	keys := s.keys()
	fields := make(map[string]any, len(keys))
	for _, key := range keys {
		fields[key] = s.child(key).visible().merged(cache.child(key))
	}
	return value.WithOrder(fields, keys)
}

func (s stack) mergedLeaf() any {
	var leaf any
	for _, e := range s {
		if e == nil {
			continue
		}
		if lower, ok := leaf.([]any); ok {
			leaf = join(lower, e.leaf.([]any))
		} else {
			leaf = e.leaf
		}
	}
	return leaf
}

// snapshot caches merged values by path. A value is replaced, never changed, since callers keep it.
type snapshot struct {
	value    any
	current  bool
	children map[string]*snapshot
}

func (c *snapshot) child(key string) *snapshot {
	if c.children[key] == nil {
		if c.children == nil {
			c.children = map[string]*snapshot{}
		}
		c.children[key] = &snapshot{}
	}
	return c.children[key]
}

// forget drops what is cached at, above and below path.
func (c *snapshot) forget(path []string) {
	for _, key := range path {
		c.value, c.current = nil, false
		if c = c.children[key]; c == nil {
			return
		}
	}
	*c = snapshot{}
}
