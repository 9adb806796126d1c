package fleet

import (
	"bytes"
	"context"
	"crypto/sha256"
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

	factsNote     state.Note[notedFacts]    = "facts.json"
	sentFactsNote state.Note[factsDelivery] = "facts-sent.json"
)

// factsReport has a time so that the server does not take facts that have changed back for a repeat.
type factsReport struct {
	Time  time.Time       `json:"time"`
	Facts json.RawMessage `json:"facts"`
}

// notedFacts has the digest of the outline that went with the facts.
type notedFacts struct {
	factsReport
	Outline string `json:"outline"`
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

// NoteFacts leaves a node's facts for the next Courier, unless they are as they were. gather returns them as JSON.
// It is called only if outline, a text that changes whenever they do, is not the last one.
func NoteFacts(stateDir, outline string, gather func() (string, error)) error {
	digest := fmt.Sprintf("%x", sha256.Sum256([]byte(outline)))
	noted, _ := factsNote.Read(stateDir) // a damaged one is replaced
	if noted != nil && noted.Outline == digest {
		return nil
	}
	text, err := gather()
	if err != nil {
		return err
	}
	// Marshalling spells them as the note does.
	facts, err := json.Marshal(json.RawMessage(text))
	if err != nil {
		return err
	}
	if noted == nil || !bytes.Equal(noted.Facts, facts) {
		noted = &notedFacts{factsReport: factsReport{time.Now().UTC(), facts}}
	}
	noted.Outline = digest
	return factsNote.Write(stateDir, noted)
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
