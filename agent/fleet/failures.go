package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"agentd/converger/event"
)

// readersAtOnce keeps the requests of one operator from filling the server's queue.
const readersAtOnce = 32

// Failures returns, by name, the action that failed first in the run that makes each Failed node so. It has the command's
// status and output. A node is missing if no action failed, as when its recipes do not compile, or if the report has expired.
func (c *Client) Failures(ctx context.Context, nodes []*Node) (map[string]*event.Result, error) {
	search := &failureSearch{wanted: map[string]RunRef{}, found: map[string]*event.Result{}}
	var names []string
	for _, n := range nodes {
		var run RunRef
		if _, err := fmt.Sscanf(n.Reason, "run %d", &run.Run); err != nil || n.Health != Failed {
			continue
		}
		if last := n.LastRun; last != nil && last.Run == run.Run {
			if run.Time = last.Time; last.Failed == 0 {
				continue
			}
		}
		search.wanted[n.Name], names = run, append(names, n.Name)
	}
	if len(names) == 0 {
		return search.found, nil
	}
	// Nearly always it is in the node's last message, so the cost grows with the failed nodes alone.
	if err := c.eachLastReport(ctx, names, search.take); err != nil {
		return search.found, err
	}
	var subjects []string
	since := time.Now()
	for node, run := range search.wanted {
		if subjects = append(subjects, nodeSubject(node, eventfulLeaf)); run.Time.Before(since) {
			since = run.Time
		}
	}
	if len(subjects) > fewNodes {
		subjects = []string{everyNode(eventfulLeaf)}
	}
	for _, subject := range subjects {
		if _, err := c.eachReport(ctx, subject, searchStart(since), search.take); err != nil {
			return search.found, err
		}
	}
	return search.found, nil
}

type failureSearch struct {
	// wanted has the runs that are not found yet. The start is zero for one that the node's status gives only by number.
	wanted map[string]RunRef
	found  map[string]*event.Result
}

func (s *failureSearch) take(r Report) {
	run, wanted := s.wanted[r.Node]
	if !wanted || run.Run != r.Run || !run.Time.IsZero() && !run.Time.Equal(r.Time) {
		return
	}
	delete(s.wanted, r.Node)
	if i := slices.IndexFunc(r.Results, func(r *event.Result) bool { return r != nil && r.Outcome == event.Failed }); i >= 0 {
		s.found[r.Node] = r.Results[i]
	}
}

// eachLastReport visits, one at a time, each node's last report that has results, if that came in one part.
func (c *Client) eachLastReport(ctx context.Context, nodes []string, visit func(Report)) error {
	stream, err := c.JetStream.Stream(ctx, RunsStream)
	if err != nil {
		return c.Explain(err)
	}
	var readers sync.WaitGroup
	var visiting sync.Mutex
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	for share := range slices.Chunk(nodes, len(nodes)/readersAtOnce+1) {
		readers.Go(func() {
			for _, node := range share {
				var r Report
				m, err := stream.GetLastMsgForSubject(ctx, nodeSubject(node, eventfulLeaf))
				if err != nil && !errors.Is(err, jetstream.ErrMsgNotFound) {
					fail(err)
					return
				} else if err == nil && json.Unmarshal(m.Data, &r) == nil && r.RunFinished != nil {
					r.Node = node
					visiting.Lock()
					visit(r)
					visiting.Unlock()
				}
			}
		})
	}
	readers.Wait()
	return c.Explain(context.Cause(ctx))
}
