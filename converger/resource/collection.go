package resource

import (
	"strings"

	"agentd/converger/diag"
	"agentd/converger/value"
)

// Collection is an ordered list of declarations. The zero value is empty.
type Collection struct {
	Items []*Declaration
	// Batches are in the order in which they end.
	Batches []*Batch
	// Finally, if set, finds the mistakes that show only once all has converged.
	Finally func() error
	// MentionsHealth, if set, says whether any script that is loaded so far has the word health, and whether one has
	// subscribes too. Custom actions declare as they go, so the engine cannot otherwise know which old files to keep.
	MentionsHealth func() (atAll, withSubscribes bool)
	last           map[string]*Declaration
}

// Batch is a part of the run at whose end the delayed notifications of its resources are delivered.
type Batch struct {
	// End is the number of the collection's items that act before then.
	End int
}

// Add appends d.
func (c *Collection) Add(d *Declaration) {
	if c.last == nil {
		c.last = map[string]*Declaration{}
	}
	if earlier := c.last[d.id]; earlier != nil {
		d.Occurrence = earlier.Occurrence + 1
	}
	c.last[d.id] = d
	c.Items = append(c.Items, d)
}

// Find returns the last declaration of "type[name]", or nil.
func (c *Collection) Find(id string) *Declaration { return c.last[id] }

// IDs lists each "type[name]" once.
func (c *Collection) IDs() []string { return value.Keys(c.last) }

// CheckTarget refuses a notification whose target is missing or lacks the action.
func (n Notification) CheckTarget(target *Declaration, known func() []string) error {
	if target == nil {
		hint := diag.Suggest(n.Other, known())
		if hint == "" {
			hint = `; declare it, with action: "nothing" if it should only wait for notifications`
		}
		return diag.Errorf(n.At, "notifies %s, which no recipe declares%s", n.Other, hint)
	}
	return target.Type.CheckAction(n.Action, n.At)
}

// Check finds the mistakes in a finished collection's notifications.
func (c *Collection) Check(warn func(at diag.Pos, text string)) error {
	atOnce := map[string][]Notification{}
	var senders []string
	link := func(from string, n Notification) {
		if n.Timing != Delayed {
			atOnce[from], senders = append(atOnce[from], n), append(senders, from)
		}
	}
	for _, d := range c.Items {
		for _, n := range d.Notifies {
			if err := n.CheckTarget(c.Find(n.Other), c.IDs); err != nil {
				return err
			}
			// Only the last of its name can be notified, so only that one can be part of a loop.
			if c.Find(d.id) == d {
				link(d.id, n)
			}
		}
		for _, n := range d.Subscribes {
			if c.Find(n.Other) == nil {
				warn(n.At, d.id+" subscribes to "+n.Other+", which no recipe declares"+c.nearest(n.Other))
			}
			link(n.Other, Notification{Action: n.Action, Other: d.id, Timing: n.Timing, At: n.At})
		}
	}
	return findLoop(senders, atOnce)
}

// nearest is skipped in a large collection, where many such warnings would cost the square of its size.
func (c *Collection) nearest(id string) string {
	const mostSearched = 2000
	if len(c.Items) > mostSearched {
		return ""
	}
	return diag.Suggest(id, c.IDs())
}

func findLoop(senders []string, edges map[string][]Notification) error {
	var path []string
	onPath, done := map[string]int{}, map[string]bool{}
	var visit func(id string) error
	visit = func(id string) error {
		path = append(path, id)
		onPath[id] = len(path)
		for _, n := range edges[id] {
			if start := onPath[n.Other]; start > 0 {
				return LoopError(n.At, append(path[start-1:], n.Other))
			}
			if !done[n.Other] {
				if err := visit(n.Other); err != nil {
					return err
				}
			}
		}
		path, onPath[id], done[id] = path[:len(path)-1], 0, true
		return nil
	}
	for _, id := range senders {
		if !done[id] {
			if err := visit(id); err != nil {
				return err
			}
		}
	}
	return nil
}

// LoopError is the error for resources that notify each other at once.
func LoopError(at diag.Pos, ids []string) error {
	return diag.Errorf(at, "immediate notifications form a loop: %s; make one of them delayed", strings.Join(ids, " -> "))
}
