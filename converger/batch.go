package converger

import (
	"slices"

	"agentd/converger/event"
	"agentd/converger/resource"
)

// batches holds the delayed notifications that wait for the end of their sender's batch. Each is in the run's
// queue too, which delivers it if the run fails before that.
type batches map[*resource.Batch][]*delivery

// hold keeps a notification whose sender is in a batch that has yet to end.
func (b batches) hold(d *delivery) {
	if waiting, open := b[d.from.Batch]; open {
		b[d.from.Batch] = append(waiting, d)
	}
}

// openBatches gives the batches by the position of their last resource, the innermost first.
func (e *Engine) openBatches(collection *resource.Collection) map[int][]*resource.Batch {
	e.root.batches = batches{}
	ending := map[int][]*resource.Batch{}
	for _, b := range collection.Batches {
		e.root.batches[b], ending[b.End-1] = nil, append(ending[b.End-1], b)
	}
	return ending
}

// endBatch delivers what a batch's resources have asked for, once each, and then what those handlers ask for.
func (e *Engine) endBatch(b *resource.Batch) error {
	type request struct {
		from, target *item
		action       string
	}
	defer delete(e.root.batches, b)
	asked, done := len(e.root.batches[b]), map[request]bool{}
	for i := 0; i < len(e.root.batches[b]); i++ {
		d := e.root.batches[b][i]
		r := request{target: d.target, action: d.Action}
		if i >= asked {
			// A handler's request counts anew, but only once, so that a loop ends.
			r.from = d.from
		}
		if done[r] || d.withdrawn {
			e.withdraw(d)
			continue
		}
		done[r] = true
		if err := e.stopped(); err != nil {
			return err
		}
		// An inner batch may have delivered the same notification, and so settled it.
		again, err := e.storeAs(d.sender, d.from, d.link)
		if err != nil {
			return err
		}
		senders := slices.DeleteFunc(slices.Clone(again.owed.Senders), func(s event.Sender) bool { return s.Immediate })
		if err := e.deliver(d.target, again.owed, senders); err != nil {
			e.root.attempted[again.owed.key()] = true
			return err
		}
	}
	return nil
}
