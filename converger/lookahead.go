package converger

import (
	"slices"
	"time"

	"agentd/converger/internal/host"
	"agentd/converger/resource"
)

const (
	// stretch is how many resources are looked at in one go.
	stretch = 64
	// freshFor bounds how much older a sight may be than a look in the resource's own turn.
	freshFor = 50 * time.Millisecond
)

// lookahead reads the paths of the next resources on another core, while those before them turn
// out to be up to date. Any step or command voids what it has seen.
type lookahead struct {
	current, next *glance
	// acts is the engine's count at the start of the last stretch.
	acts int
}

type glance struct {
	sights  []host.Sight
	done    chan struct{}
	acts    int
	expires time.Time
}

// acts counts all that may have changed the host.
func (e *Engine) acts() int { return e.steps + e.host.Started() }

// lookAhead is called before the turn of items[i], for each i in order.
func (e *Engine) lookAhead(items []*resource.Declaration, i int) {
	l := &e.ahead
	if i%stretch == 0 {
		l.current, l.next = l.next, nil
		if rest := items[min(i+stretch, len(items)):]; len(rest) > 0 && l.acts == e.acts() {
			l.next = newGlance(e.host, rest[:min(stretch, len(rest))], e.acts())
		}
		l.acts = e.acts()
	}
	e.host.Offer(nil)
	if g := l.current; g != nil && g.acts == e.acts() && g.await() {
		e.host.Offer(&g.sights[i%stretch])
	}
}

// await reports whether the sights are in. It gives up once they would be too old, since a later
// path may be on a dead mount that an earlier resource is there to mend.
func (g *glance) await() bool {
	select {
	case <-g.done:
		return true
	default:
	}
	select {
	case <-g.done:
		return true
	case <-time.After(time.Until(g.expires)):
		return false
	}
}

func newGlance(h *host.Host, items []*resource.Declaration, acts int) *glance {
	g := &glance{sights: make([]host.Sight, len(items)), done: make(chan struct{}), acts: acts, expires: time.Now().Add(freshFor)}
	for i, d := range items {
		// A guard may be there to keep the agent away from the path, and lazy values may take long.
		if d.Type.Peek != resource.NoPeek && d.Actions[0] == "create" && len(d.OnlyIf)+len(d.NotIf) == 0 && !d.IsLate() {
			g.sights[i] = host.Sight{Path: d.PlainPath(), Read: readsContent(d), Expires: g.expires}
		}
	}
	go func() {
		defer close(g.done)
		h.Peek(g.sights)
	}()
	return g
}

func readsContent(d *resource.Declaration) bool {
	isContent := func(g resource.Given) bool { return g.Property.Name == "content" }
	return d.Type.Peek == resource.PeekAtContent || d.Type.Peek == resource.PeekAtGivenContent && slices.ContainsFunc(d.Given, isContent)
}
