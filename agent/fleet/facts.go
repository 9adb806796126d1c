package fleet

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"agentd/state"
)

const (
	// factsLeaf is among the subjects of RunsStream, so every server takes it and no reader of runs sees it.
	factsLeaf = "run.facts"
	// factsRenewal is how often unchanged facts are sent again, since the server drops them as it does reports.
	factsRenewal = 7 * 24 * time.Hour

	factsNote     state.Note[factsReport]   = "facts.json"
	sentFactsNote state.Note[factsDelivery] = "facts-sent.json"
)

// factsReport has a time so that the server does not take facts that have changed back for a repeat.
type factsReport struct {
	Time  time.Time       `json:"time"`
	Facts json.RawMessage `json:"facts"`
}

// factsDelivery says which facts the server has, under which name.
type factsDelivery struct {
	Node     string    `json:"node"`
	Gathered time.Time `json:"gathered"`
	Sent     time.Time `json:"sent"`
	// Sequence is the server's number for the status that went with them. A server that has started afresh gives lower ones.
	Sequence uint64   `json:"sequence"`
	Next     progress `json:"next,omitzero"`
	Whole    bool     `json:"whole"`
}

// NoteFacts leaves a node's facts, which are JSON, for the next Courier, unless they are as they were.
func NoteFacts(stateDir string, facts json.RawMessage) error {
	// Marshalling spells them as the note does.
	facts, err := json.Marshal(facts)
	if err != nil {
		return err
	}
	if noted, _ := factsNote.Read(stateDir); noted != nil && bytes.Equal(noted.Facts, facts) { // a damaged one is replaced
		return nil
	}
	return factsNote.Write(stateDir, &factsReport{time.Now().UTC(), facts})
}

// sendFacts does nothing if the server has the noted facts. sequence is that of the status just sent.
func (c Courier) sendFacts(ctx context.Context, client *Client, sequence uint64) error {
	noted, _ := factsNote.Read(c.StateDir) // the next run replaces a damaged one
	if noted == nil {
		return nil
	}
	d, _ := sentFactsNote.Read(c.StateDir) // a damaged one has them sent again
	if d == nil || d.Node != client.node || !d.Gathered.Equal(noted.Time) || sequence <= d.Sequence || time.Since(d.Sent).Abs() > factsRenewal {
		d = &factsDelivery{Node: client.node, Gathered: noted.Time, Sent: time.Now().UTC(), Sequence: sequence}
	} else if d.Whole {
		return nil
	}
	body, err := json.Marshal(factsReport{d.Sent, noted.Facts})
	if err != nil {
		return err
	}
	failure := client.sendParts(ctx, c.Patience, nodeSubject(client.node, factsLeaf), body, &d.Next)
	d.Whole = failure == nil
	if err := sentFactsNote.Write(c.StateDir, d); failure == nil && err != nil {
		return fmt.Errorf("cannot note that the facts are sent: %w", err)
	}
	return failure
}

// Facts returns the latest facts of those nodes that have reported any, as the JSON that each sent.
func (c *Client) Facts(ctx context.Context, nodes []*Node) (map[string]json.RawMessage, error) {
	subject, wanted := everyNode(factsLeaf), map[string]bool{}
	for _, n := range nodes {
		wanted[n.Name] = true
	}
	if len(nodes) == 1 {
		subject = nodeSubject(nodes[0].Name, factsLeaf)
	}
	latest, parts := map[string]json.RawMessage{}, assembler{}
	err := c.scan(ctx, RunsStream, subject, time.Time{}, func(node string, _ time.Time, m jetstream.Msg) {
		if !wanted[node] {
			return
		}
		var report factsReport
		if body, whole := parts.add(node, m.Headers().Get(partHeader), m.Data()); whole && json.Unmarshal(body, &report) == nil {
			latest[node] = report.Facts
		}
	})
	return latest, err
}
