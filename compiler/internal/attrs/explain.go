package attrs

import (
	"cmp"
	"slices"

	"agentd/compiler/document"
	"agentd/converger/diag"
)

// Setting is one write as seen from a path. A fact gathered from the host has no position.
type Setting struct {
	Level Level
	Value any
	At    diag.Pos
	// Won says that the write contributes to the merged value.
	Won bool
}

// Explain returns every write that set path or something below it, lowest first, including those
// that a later write at the same level replaced.
func (t *Tree) Explain(path []string) []Setting {
	if t.gatherFor(path) != nil {
		return nil // Get reports the error.
	}
	winners := map[*write]bool{}
	t.roots.descend(path).collectWrites(winners)

	writes := t.history.touching(path)
	slices.SortFunc(writes, func(a, b *write) int { return cmp.Or(cmp.Compare(a.level, b.level), cmp.Compare(a.order, b.order)) })
	settings := make([]Setting, 0, len(writes))
	for _, w := range writes {
		v, at := w.seenFrom(path)
		settings = append(settings, Setting{Level: w.level, Value: v, At: at, Won: winners[w]})
	}
	if host := (stack{t.roots[gatheredSlot]}).descend(path); host != (stack{}) && len(t.gathered) > 0 {
		place, _ := slices.BinarySearchFunc(settings, Fact, func(s Setting, l Level) int { return cmp.Compare(s.Level, l) })
		// Gathered facts come from no write.
		settings = slices.Insert(settings, place, Setting{Level: Fact, Value: host.merged(&snapshot{}), Won: winners[nil]})
	}
	return settings
}

func (s stack) collectWrites(into map[*write]bool) {
	for _, e := range s {
		if e != nil {
			for _, w := range e.writes {
				into[w] = true
			}
		}
	}
	for _, key := range s.keys() {
		s.child(key).visible().collectWrites(into)
	}
}

// seenFrom returns what w put at path. A write further down shows as nested maps.
func (w *write) seenFrom(path []string) (any, diag.Pos) {
	if len(w.path) <= len(path) {
		n := w.within(path)
		return n.Plain(), n.At
	}
	v := w.node.Plain()
	for _, key := range slices.Backward(w.path[len(path):]) {
		v = map[string]any{key: v}
	}
	return v, w.node.At
}

// history indexes writes by their path, so that explaining a leaf does not visit its neighbours.
type history struct {
	writes   []*write
	children map[string]*history
}

func (h *history) add(w *write) {
	for _, key := range w.path {
		if h.children[key] == nil {
			if h.children == nil {
				h.children = map[string]*history{}
			}
			h.children[key] = &history{}
		}
		h = h.children[key]
	}
	h.writes = append(h.writes, w)
}

func (h *history) touching(path []string) []*write {
	var writes []*write
	for _, key := range path {
		for _, w := range h.writes {
			if w.within(path) != nil {
				writes = append(writes, w)
			}
		}
		if h = h.children[key]; h == nil {
			return writes
		}
	}
	return h.appendAll(writes)
}

func (h *history) appendAll(writes []*write) []*write {
	writes = append(writes, h.writes...)
	for _, child := range h.children {
		writes = child.appendAll(writes)
	}
	return writes
}

// EachWrite visits what has been written so far, in order. It gathers no fact and merges nothing.
func (t *Tree) EachWrite(visit func(path []string, n *document.Node)) {
	writes := t.history.appendAll(nil)
	slices.SortFunc(writes, func(a, b *write) int { return cmp.Compare(a.order, b.order) })
	for _, w := range writes {
		visit(w.path, w.node)
	}
}
