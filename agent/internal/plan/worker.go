package plan

import (
	"context"
	"reflect"
	"slices"

	"agentd/agent/internal/simulate"
	"agentd/compiler"
	"agentd/converger/event"
	"agentd/converger/value"
)

// mostPrecedents bounds a worker's memory, and the time that it spends on looking for a like node.
const mostPrecedents = 64

// worker compares nodes one after another. It reads each role, data bag, search index and script once for all of
// them, and gives a node the result of an earlier one that the recipes could not tell from it.
type worker struct {
	from, to *compiler.Program
	code     code
	platform string
	// precedents has the most recently used first.
	precedents []*precedent
}

// precedent is one node's result, with all that it depended on.
type precedent struct {
	from, to  *compiler.Program
	hostKind  [4]string
	factNames []string
	// facts holds those that any trial or replay read.
	facts map[string]any

	changes []*Change
	failure string
}

// compare returns a node's changes, and why it fails at the newer version, if it does.
func (w *worker) compare(ctx context.Context, n node) (changes []*Change, failure string) {
	c := newComparison(ctx, n, w.platform, w.from, w.to, w.code)
	own := w.newPrecedent(n, c)
	if own == nil {
		return c.run()
	}
	facts := c.to.options.Facts
	if i := slices.IndexFunc(w.precedents, func(p *precedent) bool { return p.covers(own, facts) }); i >= 0 {
		found := w.precedents[i]
		w.precedents = slices.Insert(slices.Delete(w.precedents, i, i+1), 0, found)
		return found.changes, found.failure
	}
	reads := &compiler.NodeReads{}
	c.from.options.Reads, c.to.options.Reads = reads, reads
	own.changes, own.failure = c.run()
	if !reads.Name && !slices.ContainsFunc(own.changes, blamesFact) {
		for _, name := range reads.Facts {
			own.facts[name] = facts[name]
		}
		w.precedents = slices.Insert(w.precedents[:min(len(w.precedents), mostPrecedents-1)], 0, own)
	}
	return own.changes, own.failure
}

// newPrecedent is nil for a node that does not load at both versions, or whose facts the edit changes.
func (w *worker) newPrecedent(n node, c *comparison) *precedent {
	if n.from == nil || n.to == nil || c.from.err != nil || c.to.err != nil || !reflect.DeepEqual(c.from.options.Facts, c.to.options.Facts) {
		return nil
	}
	// These are loaded without the facts and the pretend host, which would be much to keep.
	from, fromErr := w.from.LoadAnother(*n.from)
	to, toErr := w.to.LoadAnother(*n.to)
	if fromErr != nil || toErr != nil {
		return nil
	}
	facts := c.to.options.Facts
	return &precedent{from: from, to: to, hostKind: simulate.HostKind(facts), factNames: value.Keys(facts), facts: map[string]any{}}
}

// covers reports whether another node, which has these facts, would come to the same result.
func (p *precedent) covers(other *precedent, facts map[string]any) bool {
	for name, v := range p.facts {
		if !reflect.DeepEqual(v, facts[name]) {
			return false
		}
	}
	return p.hostKind == other.hostKind && slices.Equal(p.factNames, other.factNames) && p.to.HasSameNode(other.to) && p.from.HasSameNode(other.from)
}

// blamesFact reports whether a change has a cause whose place may be in the node's own file of facts.
func blamesFact(c *Change) bool {
	return slices.ContainsFunc(c.Causes, func(cause event.Cause) bool { return cause.Kind == event.CauseFact })
}
