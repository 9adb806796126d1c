package converger

import (
	"slices"
	"time"

	"agentd/converger/internal/host"
	"agentd/converger/resource"
)

const (
	// prefetchBatchSize is how many resources' paths are read in one go.
	prefetchBatchSize = 64
	// prefetchLifetime bounds how long before its resource's turn a path may have been read.
	prefetchLifetime = 50 * time.Millisecond
)

// prefetcher reads the paths of the next batch of resources on another core, while the engine works
// through the current batch. That speeds up a run in which nothing changes. Any step or command may
// change the host, so it makes all that has been read useless.
type prefetcher struct {
	current, next *prefetchBatch
	// activity is the engine's count at the start of the last batch. If it has moved, the next is not read.
	activity int
}

type prefetchBatch struct {
	paths []host.Prefetched
	done  chan struct{}
	// activity is the engine's count when the reading began.
	activity int
	expires  time.Time
}

// activity counts all that may have changed the host.
func (e *Engine) activity() int { return e.steps + e.host.AllCommands() }

// prefetch is called before the turn of items[i], for each i in order.
func (e *Engine) prefetch(items []*resource.Declaration, i int) {
	if e.host.Assumes() {
		// Its files are in memory.
		return
	}
	p := &e.prefetcher
	if i%prefetchBatchSize == 0 {
		paths := p.current.spentPaths()
		p.current, p.next = p.next, nil
		if rest := items[min(i+prefetchBatchSize, len(items)):]; len(rest) > 0 && p.activity == e.activity() {
			p.next = startPrefetch(e.host, rest[:min(prefetchBatchSize, len(rest))], paths, e.activity())
		}
		p.activity = e.activity()
	}
	e.host.UsePrefetched(nil)
	if batch := p.current; batch != nil && batch.activity == e.activity() && batch.await(e.host) {
		e.host.UsePrefetched(&batch.paths[i%prefetchBatchSize])
	}
}

// spentPaths gives up the batch's memory for a later batch, unless it is still being read into. b may be nil.
func (b *prefetchBatch) spentPaths() []host.Prefetched {
	if b == nil || !b.isRead() {
		return nil
	}
	for i := range b.paths {
		b.paths[i].Reset()
	}
	return b.paths
}

func (b *prefetchBatch) isRead() bool {
	select {
	case <-b.done:
		return true
	default:
		return false
	}
}

// await reports whether the batch has been read. It gives up once the result would be too old, since
// a later path may be on a dead mount that an earlier resource is there to mend.
func (b *prefetchBatch) await(h *host.Host) bool {
	if b.isRead() {
		return true
	}
	select {
	case <-b.done:
		return true
	case <-time.After(b.expires.Sub(h.System.Now())):
		return false
	}
}

// startPrefetch reads into paths, which may be nil.
func startPrefetch(h *host.Host, items []*resource.Declaration, paths []host.Prefetched, activity int) *prefetchBatch {
	if paths == nil {
		paths = make([]host.Prefetched, prefetchBatchSize)
	}
	b := &prefetchBatch{paths: paths, done: make(chan struct{}), activity: activity, expires: h.System.Now().Add(prefetchLifetime)}
	for i, d := range items {
		// A guard may be there to keep the agent away from the path, and lazy values may take long.
		if d.Type.Peek != resource.NoPeek && d.Actions[0] == "create" && len(d.OnlyIf)+len(d.NotIf) == 0 && !d.IsLate() {
			paths[i].Path, paths[i].WithContent, paths[i].Expires = d.PlainPath(), readsContent(d), b.expires
		}
	}
	go func() {
		defer close(b.done)
		h.Prefetch(b.paths)
	}()
	return b
}

func readsContent(d *resource.Declaration) bool {
	isContent := func(g resource.Given) bool { return g.Property.Name == "content" }
	return d.Type.Peek == resource.PeekAtContent || d.Type.Peek == resource.PeekAtGivenContent && slices.ContainsFunc(d.Given, isContent)
}
