package fleet

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"agentd/converger/event"
)

// Health sums up a node.
type Health string

// A node reports the health that `agent status` would give without a pause. Whoever reads the report works out the other values.
const (
	Healthy  Health = "healthy"
	Idle     Health = "idle"
	Failed   Health = "failed"
	Overdue  Health = "overdue"
	Stale    Health = "stale"
	Paused   Health = "paused"
	Flapping Health = "flapping"
	Silent   Health = "silent"
	// Unreadable is a node whose last message makes no sense.
	Unreadable Health = "unreadable"
	// Unreported is a node that has a file in the repo, and of which the server has no status.
	Unreported Health = "unreported"
)

// Healths lists them all, worst first.
var Healths = []Health{Failed, Silent, Unreadable, Overdue, Stale, Flapping, Unreported, Paused, Idle, Healthy}

// NeedsAttention is true of what a monitor should report.
func (h Health) NeedsAttention() bool {
	return slices.Index(Healths, h) < slices.Index(Healths, Flapping)
}

// Status is what a node says of itself.
type Status struct {
	Health Health `json:"health"`
	Reason string `json:"reason,omitempty"`
	// LastRun is the last converge that ended, or nil.
	LastRun *event.RunFinished `json:"last_run"`
	// LaterRun is the newest task or rollback since then, and RolledBack the run that a rollback took back.
	LaterRun   *RunRef `json:"later_run,omitempty"`
	RolledBack uint64  `json:"rolled_back,omitempty"`
	// Channel is where the node last asked for a bundle.
	Channel string   `json:"channel,omitempty"`
	Roles   []string `json:"roles,omitempty"`
	Pause   *Pause   `json:"pause,omitempty"`
	// Schedule is the daemon's or the timer's. The node will report again within DueSeconds, which
	// is no time of day so that its clock may be wrong. Both are missing on a host that is run by hand.
	Schedule   string  `json:"schedule,omitempty"`
	DueSeconds float64 `json:"due_seconds,omitempty"`
	// Lost counts the runs that left the node's history before they could be sent.
	Lost uint64 `json:"lost_reports,omitempty"`
}

// RunRef names one of a node's runs.
type RunRef struct {
	Run  uint64    `json:"run"`
	Time time.Time `json:"time"`
	// By is who asked for it, if that is known.
	By *event.Operator `json:"by,omitempty"`
}

// Pause is a node's pause. Until is zero if it lasts until it is lifted.
type Pause struct {
	By     string    `json:"by"`
	Reason string    `json:"reason,omitempty"`
	Since  time.Time `json:"since"`
	Until  time.Time `json:"until,omitzero"`
}

// Node is a node's latest status, with Health and Reason as they stand now.
type Node struct {
	// Name comes from the subject, which permissions guard, whatever the message says.
	Name string `json:"node"`
	// Heard is when the status arrived, by the server's clock. It is zero if the node is Unreported.
	Heard time.Time `json:"heard,omitzero"`
	Status
}

// Nodes lists every node that has reported, by name.
func (c *Client) Nodes(ctx context.Context) ([]*Node, error) {
	latest, now := map[string]*Node{}, time.Now()
	err := c.scan(ctx, NodesStream, everyNode(statusLeaf), time.Time{}, func(name string, stored time.Time, m jetstream.Msg) {
		latest[name] = readNode(name, stored, m.Data(), now)
	})
	if err != nil {
		return nil, err
	}
	return slices.SortedFunc(maps.Values(latest), func(a, b *Node) int { return strings.Compare(a.Name, b.Name) }), nil
}

func readNode(name string, heard time.Time, data []byte, now time.Time) *Node {
	n := &Node{Name: name, Heard: heard.UTC()}
	err := json.Unmarshal(data, &n.Status)
	if err == nil && (!slices.Contains(Healths, n.Health) || n.Health == Unreported) {
		err = fmt.Errorf("its health is %.40q", n.Health)
	}
	if err != nil {
		n.Status = Status{Health: Unreadable, Reason: "its last status cannot be read: " + err.Error()}
		return n
	}
	if n.LastRun != nil {
		n.LastRun.Node = name
	}
	if p := n.Pause; p != nil && !p.Until.IsZero() && !now.Before(p.Until) {
		n.Pause = nil
	}
	switch {
	case n.Pause != nil:
		n.Health, n.Reason = Paused, n.Pause.String()
	case n.DueSeconds > 0 && now.Sub(heard).Seconds() > n.DueSeconds:
		n.Health, n.Reason = Silent, fmt.Sprintf("it has missed its schedule, %s; it was %s", n.Schedule, n.Health)
	case n.Health == Healthy && n.LastRun != nil && len(n.LastRun.Flapping) > 0:
		n.Health, n.Reason = Flapping, strings.Join(n.LastRun.Flapping, ", ")
	}
	return n
}

func (p *Pause) String() string {
	text := "by " + p.By
	if !p.Until.IsZero() {
		text += " until " + p.Until.Local().Format(time.DateTime+" MST")
	}
	if p.Reason != "" {
		text += ": " + p.Reason
	}
	return text
}

// Demand makes a node that is not paused Silent unless it was heard within maxAge.
func (n *Node) Demand(maxAge time.Duration) {
	if n.Health != Paused && n.Health != Silent && n.Health != Unreported && time.Since(n.Heard) > maxAge {
		n.Health, n.Reason = Silent, fmt.Sprintf("it has not reported in the last %s; it was %s", maxAge, n.Health)
	}
}

// Forget takes a node off the list until it reports again. Its runs stay.
func (c *Client) Forget(ctx context.Context, node string) error {
	stream, err := c.JetStream.Stream(ctx, NodesStream)
	if err == nil {
		err = stream.Purge(ctx, jetstream.WithPurgeSubject(nodeSubject(node, statusLeaf)))
	}
	return c.Explain(err)
}
