package fleet

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"agentd/converger/diag"
	"agentd/converger/event"
)

// LongestSpread bounds how long a daemon holds on to a trigger.
const LongestSpread = 24 * time.Hour

// Order asks a daemon for a run.
type Order struct {
	By    string        `json:"by"`
	Delay time.Duration `json:"delay_ns"`
	// Operator says more than By. Older agents do not send it.
	Operator *event.Operator `json:"operator,omitempty"`
}

// Triggered is how one node took an order.
type Triggered struct {
	Node         string  `json:"node"`
	Triggered    bool    `json:"triggered"`
	DelaySeconds float64 `json:"delay_seconds"`
	Reason       string  `json:"reason,omitempty"`
}

// OnTrigger hands this node's orders to take, which must not wait. Its error refuses the order.
func (c *Client) OnTrigger(take func(Order) error) error { return c.OnOrders(take, nil) }

// Select keeps the nodes that have one of the names, which may be globs, and one of the roles.
// An empty list allows all. A name or role that no node has is an error.
func Select(nodes []*Node, names, roles []string) ([]*Node, error) {
	var allNames, allRoles []string
	for _, n := range nodes {
		allNames, allRoles = append(allNames, n.Name), append(allRoles, n.Roles...)
	}
	fits := func(pattern, name string) bool {
		matches, _ := path.Match(pattern, name) // what is no glob is a name
		return matches || pattern == name
	}
	for _, pattern := range names {
		if !slices.ContainsFunc(allNames, func(name string) bool { return fits(pattern, name) }) {
			return nil, fmt.Errorf("no node that has reported is called %q%s", pattern, diag.Suggest(pattern, allNames))
		}
	}
	slices.Sort(allRoles)
	for _, role := range roles {
		if !slices.Contains(allRoles, role) {
			return nil, fmt.Errorf("no node that has reported has the role %q%s", role, diag.Suggest(role, slices.Compact(allRoles)))
		}
	}
	return slices.DeleteFunc(slices.Clone(nodes), func(n *Node) bool {
		return len(names) > 0 && !slices.ContainsFunc(names, func(pattern string) bool { return fits(pattern, n.Name) }) ||
			len(roles) > 0 && !slices.ContainsFunc(roles, func(role string) bool { return slices.Contains(n.Roles, role) })
	}), nil
}

// Trigger tells each node's daemon to run, at even steps across spread. It does not wait for the runs.
func (c *Client) Trigger(ctx context.Context, nodes []*Node, by string, spread time.Duration) []Triggered {
	return c.TriggerAs(ctx, nodes, &event.Operator{User: by}, spread)
}

// TriggerAs is Trigger for runs that record all that is known of who asked for them.
func (c *Client) TriggerAs(ctx context.Context, nodes []*Node, by *event.Operator, spread time.Duration) []Triggered {
	outcomes := make([]Triggered, len(nodes))
	askEach(len(nodes), func(i int) {
		order := &Order{By: by.User, Operator: by, Delay: spread / time.Duration(len(nodes)) * time.Duration(i)}
		outcomes[i].Node = nodes[i].Name
		switch _, err := c.order(ctx, nodes[i].Name, message{Order: order}); {
		case errors.Is(err, errNoAnswer):
			outcomes[i].Reason = "it did not answer, but may still run"
		case err != nil:
			outcomes[i].Reason = err.Error()
		default:
			outcomes[i].Triggered, outcomes[i].DelaySeconds = true, order.Delay.Seconds()
		}
	})
	return outcomes
}
