package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"agentd/converger/event"
	"agentd/state"
)

// clockSlack is how far a node's clock may be ahead of the server's without a search by time missing it.
const clockSlack = 24 * time.Hour

// searchStart is the server's time from which to read reports, for runs since a time by their nodes' clocks.
func searchStart(since time.Time) time.Time {
	if since = since.Add(-clockSlack); since.Unix() < 0 {
		return time.Time{}
	}
	return since
}

// Change is one node's change.
type Change struct {
	Node string
	*event.Result
	// By is who asked for its run, if a person did, and PublishedBy who published that run's bundle.
	By, PublishedBy *event.Operator
}

// Query selects changes as it does in one host's history. Run and LastRun apply to each node apart.
type Query struct {
	state.Query
	// Node, if set, is the only node.
	Node string
	// Latest keeps to each node's last run.
	Latest bool
}

// runID identifies a run also when a node's numbers start again.
type runID struct {
	node    string
	number  uint64
	started int64
}

func identify(node string, run *event.RunFinished) runID {
	return runID{node, run.Run, run.Time.UnixNano()}
}

// Changes returns what q selects, newest first, and the nodes with reports that are unreadable or incomplete.
func (c *Client) Changes(ctx context.Context, q Query) (changes []Change, unreadable []string, err error) {
	latest := map[runID]bool{}
	if q.Latest {
		nodes, err := c.Nodes(ctx)
		if err != nil {
			return nil, nil, err
		}
		for _, n := range nodes {
			if later := n.LaterRun; later != nil {
				latest[runID{n.Name, later.Run, later.Time.UnixNano()}] = true
			} else if n.LastRun != nil {
				latest[identify(n.Name, n.LastRun)] = true
			}
		}
	}
	subject := everyNode(eventfulLeaf)
	if q.Node != "" {
		subject = nodeSubject(q.Node, eventfulLeaf)
	}
	byNode := map[string][]Change{}
	unreadable, err = c.eachReport(ctx, subject, searchStart(q.Since), func(r Report) {
		if q.Run != 0 && r.Run != q.Run || q.Latest && !latest[identify(r.Node, r.RunFinished)] {
			return
		}
		selected := slices.DeleteFunc(r.Results, func(result *event.Result) bool { return result == nil || !q.Selects(result) })
		if q.LastRun && len(selected) > 0 {
			delete(byNode, r.Node)
		}
		for _, result := range selected {
			byNode[r.Node] = append(byNode[r.Node], Change{r.Node, result, r.By, r.PublishedBy})
		}
	})
	for _, own := range byNode {
		slices.Reverse(own)
		changes = append(changes, own...)
	}
	slices.SortStableFunc(changes, func(a, b Change) int { return cmp.Or(b.Time.Compare(a.Time), strings.Compare(a.Node, b.Node)) })
	if q.Limit > 0 {
		changes = changes[:min(q.Limit, len(changes))]
	}
	return changes, unreadable, err
}

// eachReport visits each run once, as it first arrived.
func (c *Client) eachReport(ctx context.Context, subject string, since time.Time, visit func(Report)) (unreadable []string, err error) {
	seen, bad := map[runID]bool{}, map[string]bool{}
	err = c.eachBody(ctx, subject, since, bad, func(node string, _ time.Time, body []byte) {
		var r Report
		if json.Unmarshal(body, &r) != nil || r.RunFinished == nil {
			bad[node] = true
		} else if id := identify(node, r.RunFinished); !seen[id] {
			seen[id], r.Node = true, node
			visit(r)
		}
	})
	return slices.Sorted(maps.Keys(bad)), err
}

// assembler joins the parts of large reports, which come in order but may repeat or overlap.
type assembler map[assemblyKey]*assembly

type assemblyKey struct{ node, digest string }

type assembly struct {
	body []byte
	done bool
}

func (all assembler) add(node, header string, data []byte) (body []byte, whole bool) {
	key := assemblyKey{node: node}
	var offset, size int
	if _, err := fmt.Sscan(header, &key.digest, &offset, &size); err != nil || offset == 0 && size == len(data) {
		return data, true
	}
	a := all[key]
	if a == nil {
		if offset != 0 {
			return nil, false // its start is from before the search, or has expired
		}
		a = new(assembly)
		all[key] = a
	}
	if known := len(a.body) - offset; !a.done && offset >= 0 && known >= 0 && known < len(data) {
		a.body = append(a.body, data[known:]...)
	}
	if a.done || len(a.body) < size {
		return nil, false
	}
	body, *a = a.body, assembly{done: true}
	return body, true
}
