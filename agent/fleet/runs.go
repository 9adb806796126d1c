package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"agentd/converger/event"
)

const (
	// Up to fewNodes are each read by their own subjects. For more, it is quicker to read everyone's.
	fewNodes = 16
	// A search for the newest runs of many nodes looks back by firstWindow, and then ever further.
	firstWindow = time.Minute
	lastWindow  = 365 * 24 * time.Hour
)

// Run returns the report of one of a node's runs or, for number 0, of the last that arrived. It is nil if the
// server has none. It reads no other node's reports. Like Runs, it says if some are unreadable or incomplete.
func (c *Client) Run(ctx context.Context, node string, number uint64) (report *Report, unreadable []string, err error) {
	var newest time.Time
	bad := map[string]bool{}
	err = c.eachRun(ctx, Token(node), time.Time{}, bad, func(run *event.RunFinished, stored time.Time, body []byte) {
		// A later report of the same number is an amended record, or comes from a history that has started afresh.
		if number != 0 && run.Run != number || stored.Before(newest) {
			return
		}
		var r Report
		if json.Unmarshal(body, &r) != nil {
			bad[node] = true
			return
		}
		r.RunFinished, r.Results = run, slices.DeleteFunc(r.Results, func(result *event.Result) bool { return result == nil })
		report, newest = &r, stored
	})
	return report, slices.Sorted(maps.Keys(bad)), err
}

// Runs returns these nodes' runs that began since a time, newest first, and at most limit unless that is zero.
// It also names the nodes with reports that are unreadable or incomplete.
func (c *Client) Runs(ctx context.Context, nodes []*Node, since time.Time, limit int) (runs []*event.RunFinished, unreadable []string, err error) {
	wanted, tokens := map[string]bool{}, []string{}
	for _, n := range nodes {
		wanted[n.Name], tokens = true, append(tokens, Token(n.Name))
	}
	if len(nodes) > fewNodes {
		tokens = []string{"*"}
	}
	earliest := searchStart(since)
	for window := firstWindow; ; window *= 8 {
		from := time.Now().Add(-window)
		if limit == 0 || len(nodes) <= fewNodes || window > lastWindow || from.Before(earliest) {
			from = earliest
		}
		found, bad := map[runID]*event.RunFinished{}, map[string]bool{}
		for _, token := range tokens {
			err := c.eachRun(ctx, token, from, bad, func(run *event.RunFinished, _ time.Time, _ []byte) {
				if wanted[run.Node] && !run.Time.Before(since) {
					found[identify(run.Node, run)] = run
				}
			})
			if err != nil {
				return nil, nil, err
			}
		}
		runs = slices.SortedFunc(maps.Values(found), func(a, b *event.RunFinished) int {
			return cmp.Or(b.Time.Compare(a.Time), strings.Compare(a.Node, b.Node))
		})
		// A run that began before the window may be older than some that arrived before it.
		full := limit > 0 && len(runs) >= limit
		if from.Equal(earliest) || full && !runs[limit-1].Time.Before(from) {
			if full {
				runs = runs[:limit]
			}
			maps.DeleteFunc(bad, func(node string, _ bool) bool { return !wanted[node] })
			return runs, slices.Sorted(maps.Keys(bad)), nil
		}
	}
}

// eachRun visits each arrival of a report from the node of this token, or from all for "*": first those without
// results, and then the others. It decodes no results. It adds to bad the nodes whose reports make no sense.
func (c *Client) eachRun(ctx context.Context, token string, since time.Time, bad map[string]bool, visit func(run *event.RunFinished, stored time.Time, body []byte)) error {
	// One wildcard for both would also bring the facts, which are large.
	for _, leaf := range []string{quietLeaf, eventfulLeaf} {
		err := c.eachBody(ctx, nodePrefix+token+"."+leaf, since, bad, func(node string, stored time.Time, body []byte) {
			run := new(event.RunFinished)
			if json.Unmarshal(body, run) != nil || run.Status == "" {
				bad[node] = true
				return
			}
			run.Node = node
			visit(run, stored, body)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// eachBody visits each report on a subject once its parts are together. It adds to bad the nodes of those that lack some.
func (c *Client) eachBody(ctx context.Context, subject string, since time.Time, bad map[string]bool, visit func(node string, stored time.Time, body []byte)) error {
	parts := assembler{}
	err := c.scan(ctx, RunsStream, subject, since, func(node string, stored time.Time, m jetstream.Msg) {
		if body, whole := parts.add(node, m.Headers().Get(partHeader), m.Data()); whole {
			visit(node, stored, body)
		}
	})
	for key, a := range parts {
		if !a.done {
			bad[key.node] = true
		}
	}
	return err
}
