package fleet

import (
	"context"
	"fmt"
	"slices"
	"time"

	"agentd/converger/event"
)

// Failures returns, by name, the action that failed first in the run that makes each Failed node so. It has the command's
// status and output. A node is missing if no action failed, as when its recipes do not compile, or if the report has expired.
func (c *Client) Failures(ctx context.Context, nodes []*Node) (map[string]*event.Result, error) {
	// The start is zero for a run that the node's status gives only by number.
	wanted, since := map[string]RunRef{}, time.Now()
	for _, n := range nodes {
		var run RunRef
		if _, err := fmt.Sscanf(n.Reason, "run %d", &run.Run); err != nil || n.Health != Failed {
			continue
		}
		if n.LastRun != nil && n.LastRun.Run == run.Run {
			run.Time = n.LastRun.Time
		}
		if wanted[n.Name] = run; run.Time.Before(since) {
			since = run.Time
		}
	}
	failures := map[string]*event.Result{}
	if len(wanted) == 0 {
		return failures, nil
	}
	if since = since.Add(-clockSlack); since.Unix() < 0 {
		since = time.Time{}
	}
	_, err := c.eachReport(ctx, everyNode(eventfulLeaf), since, func(r Report) {
		run, ok := wanted[r.Node]
		if !ok || run.Run != r.Run || !run.Time.IsZero() && !run.Time.Equal(r.Time) {
			return
		}
		if i := slices.IndexFunc(r.Results, func(r *event.Result) bool { return r != nil && r.Outcome == event.Failed }); i >= 0 {
			failures[r.Node] = r.Results[i]
		}
	})
	return failures, err
}
