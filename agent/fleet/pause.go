package fleet

import (
	"context"
	"errors"
	"time"
)

// PauseOrder asks a daemon to replace its host's pause or, with Resume, to lift it.
type PauseOrder struct {
	By     string `json:"by"`
	Resume bool   `json:"resume,omitempty"`
	Reason string `json:"reason,omitempty"`
	// For is no time of day, so that the node's clock may be wrong. Zero lasts until the pause is lifted.
	For time.Duration `json:"for_ns,omitempty"`
}

// PauseOutcome is how one node took a PauseOrder.
type PauseOutcome struct {
	Node string `json:"node"`
	Done bool   `json:"done"`
	// Reason says why it is not done. Note tells of a pause that was there, and of a run in progress.
	Reason string `json:"reason,omitempty"`
	Note   string `json:"note,omitempty"`
}

// Pause gives the order to each node's daemon, and waits for their answers.
func (c *Client) Pause(ctx context.Context, nodes []*Node, order PauseOrder) []PauseOutcome {
	outcomes := make([]PauseOutcome, len(nodes))
	askEach(len(nodes), func(i int) {
		note, err := c.order(ctx, nodes[i].Name, message{Pause: &order})
		outcomes[i] = PauseOutcome{Node: nodes[i].Name, Done: err == nil, Note: note}
		if errors.Is(err, errNoAnswer) {
			outcomes[i].Reason = "it did not answer; its agent is too old to take this order, or it is cut off"
		} else if err != nil {
			outcomes[i].Reason = err.Error()
		}
	})
	return outcomes
}
