// Package plan compares what nodes' resources ask for at two versions of a repo. docs/plan.md describes the method.
//
// For each node it compiles both versions, and has the engine survey them on a pretend host. Stand-ins answer for
// secrets and for the real host, and further trials with other answers show what depends on that host. Package
// explain then traces each difference to its inputs.
package plan

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"runtime"
	"sync"
	"sync/atomic"

	"agentd/agent/internal/simulate"
	"agentd/compiler"
)

// Options say what to compare.
type Options struct {
	// From and To say how to compile each version. The plan fills in what belongs to one node.
	From, To compiler.Options
	// Nodes holds names or globs.
	Nodes           []string
	Stage, Platform string
	// Progress, if set, is called after each node, from one goroutine at a time.
	Progress func(done, total int)
}

// Run compares the nodes on all cores.
func Run(ctx context.Context, options Options) (*Result, error) {
	if options.Platform != "" {
		if err := simulate.CheckPlatform(options.Platform); err != nil {
			return nil, err
		}
	}
	nodes, err := options.chooseNodes()
	if err != nil {
		return nil, err
	}
	all := &gathering{shared: map[[sha256.Size]byte]*Change{}, changes: make([][]*Change, len(nodes)), errors: make([]string, len(nodes))}
	// A node leaves much garbage and little else, so Go would collect after every few. Memory that is reserved and
	// never touched makes it wait longer.
	defer runtime.KeepAlive(make([]byte, min(len(nodes), 256)<<18))
	code := compareCode(options.From, options.To)
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(nodes)) {
		workers.Go(func() {
			w := &worker{from: compiler.Open(options.From), to: compiler.Open(options.To), code: code, platform: options.Platform}
			for i := int(next.Add(1)) - 1; i < len(nodes) && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
				changes, failure := w.compare(ctx, nodes[i])
				all.add(i, changes, failure, options.Progress)
			}
		})
	}
	workers.Wait()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return all.result(nodes), nil
}

// gathering keeps one copy of each change, however many nodes have it.
type gathering struct {
	sync.Mutex
	shared map[[sha256.Size]byte]*Change
	// changes and errors are by the index of the node.
	changes [][]*Change
	errors  []string
	done    int
}

func (g *gathering) add(node int, changes []*Change, failure string, progress func(done, total int)) {
	g.Lock()
	defer g.Unlock()
	for i, c := range changes {
		text, _ := json.Marshal(c) // It holds only text and valid JSON.
		sum := sha256.Sum256(text)
		if g.shared[sum] == nil {
			g.shared[sum] = c
		}
		changes[i] = g.shared[sum]
	}
	g.changes[node], g.errors[node] = changes, failure
	if g.done++; progress != nil {
		progress(g.done, len(g.changes))
	}
}

func (g *gathering) result(nodes []node) *Result {
	result := &Result{Nodes: len(nodes), Changes: []Change{}, Errors: []NodeError{}}
	var inOrder []*Change
	for i, n := range nodes {
		for _, c := range g.changes[i] {
			if len(c.Nodes) == 0 {
				inOrder = append(inOrder, c)
			}
			if len(c.Nodes) == 0 || c.Nodes[len(c.Nodes)-1] != n.name {
				c.Nodes = append(c.Nodes, n.name)
			}
		}
		if g.errors[i] != "" {
			result.Errors = append(result.Errors, NodeError{Node: n.name, Error: g.errors[i]})
		}
	}
	for _, c := range inOrder {
		result.Changes = append(result.Changes, *c)
	}
	return result
}
