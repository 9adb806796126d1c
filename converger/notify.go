package converger

import (
	"errors"
	"slices"

	"agentd/converger/diag"
	"agentd/converger/event"
	"agentd/converger/resource"
)

// link is a notification as its sender sees it: Other is the target.
type link struct {
	resource.Notification
	// subscriber is set where the target asked, and so is known exactly.
	subscriber *item
	// stored is set where the target is known from an earlier run.
	stored address
}

// delivery is a notification that is stored and not yet sent.
type delivery struct {
	link
	from   *item
	sender event.Sender
	// target is nil if it is not declared yet.
	target *item
	owed   *owedNotification
	// repeat means that an earlier action of the sender asked for the same, and still needs it.
	repeat bool
	// withdrawn means that the change which sent it was not made, or was put back.
	withdrawn bool
}

func (d *delivery) sent() Sent { return addressOf(d.owed.Owed).sent(d.Action, false) }

func (it *item) links() []link {
	if it.reversal != nil {
		return it.reversal.links(it.scope)
	}
	links := make([]link, len(it.Notifies))
	for i, n := range it.Notifies {
		links[i].Notification = n
	}
	return append(links, it.scope.subscribers[it.ID()]...)
}

func (l link) targetFrom(it *item) *item {
	if l.subscriber != nil {
		return l.subscriber
	}
	if l.stored.key != "" {
		return it.scope.engine.resolveStored(l.stored, l.Action)
	}
	return it.scope.find(l.Other)
}

func (e *Engine) senderOf(it *item, timing resource.Timing) event.Sender {
	return event.Sender{
		Resource: e.Secrets.Text(it.ID()), Key: it.key, At: it.At.String(), Run: e.Run,
		Immediate: timing == resource.Immediately,
	}
}

// prepareChange prepares for the first change of an action, and of the custom actions around it:
// it runs their before notifications and stores the others. It reports whether anything ran.
func (e *Engine) prepareChange(ex *execution) (ran bool, err error) {
	if ex == nil || ex.prepared {
		return false, nil
	}
	defer func() { ex.notOwnFailure = err != nil }()
	if ran, err = e.prepareChange(ex.scope.owner); err != nil {
		return ran, err
	}
	ex.prepared = true
	links := ex.links()
	for _, l := range links {
		if err := e.checkConfined(ex.item, l); err != nil {
			return ran, err
		}
	}
	for _, l := range links {
		if l.Timing != resource.Before {
			continue
		}
		target := l.targetFrom(ex.item)
		if target == nil {
			return ran, diag.Errorf(l.At, "%s must be declared earlier to be notified before %s", l.Other, ex.ID())
		}
		ran = true
		ex.notifies(l)
		e.dry.noteSender(ex)
		if err := e.checkLink(l, target); err != nil {
			return ran, err
		}
		steps := e.steps
		if err := e.act(target, l.Action, []event.Sender{e.senderOf(ex.item, l.Timing)}); err != nil {
			return ran, err
		}
		if i := (interruption{target, l.Action}); ex.reversal != nil && e.steps > steps && !slices.Contains(e.interrupted, i) {
			e.interrupted = append(e.interrupted, i)
		}
	}
	for _, l := range links {
		if l.Timing != resource.Before {
			d, err := e.store(ex.item, l)
			if ex.deliveries = append(ex.deliveries, d); err != nil {
				return ran, err
			}
		}
	}
	return ran, e.logChange(ex)
}

func (ex *execution) notifies(l link) {
	ex.result.Notifies = append(ex.result.Notifies, l.Action+" "+l.Other+" "+string(l.Timing))
}

// store makes a notification outlive a crash.
func (e *Engine) store(from *item, l link) (*delivery, error) {
	return e.storeAs(e.senderOf(from, l.Timing), from, l)
}

// storeAs is store for a change that may be an earlier run's.
func (e *Engine) storeAs(sender event.Sender, from *item, l link) (d *delivery, err error) {
	sender.Immediate = l.Timing == resource.Immediately
	d = &delivery{link: l, from: from, sender: sender, target: l.targetFrom(from)}
	d.owed, d.repeat, err = e.owe(l.addressFrom(from), l.Action, sender)
	if tx := e.transaction; tx != nil && sender.Run == e.Run && from.isInside(tx.owner.item) {
		tx.deliveries = append(tx.deliveries, d)
	}
	return d, err
}

func (e *Engine) withdraw(d *delivery) {
	if !d.repeat {
		e.release(d.owed, d.sender)
	}
}

// withdrawAll takes back what was stored for changes that were not made, or do not count.
func (e *Engine) withdrawAll(deliveries []*delivery, changes []*pendingChange) {
	for _, d := range deliveries {
		d.withdrawn = true
		e.withdraw(d)
	}
	for _, c := range changes {
		e.changes.withdraw(c)
	}
}

// send runs an immediate notification or queues a delayed one.
func (e *Engine) send(d *delivery) error {
	s := d.from.scope
	undecided := d.target == nil || d.target.scope != s && d.Timing == resource.Delayed
	if undecided && !s.complete && d.subscriber == nil {
		s.waiting[d.Other] = append(s.waiting[d.Other], d)
	}
	if d.target != nil && d.target.scope.ended && e.triggers.follows(d.from.key, d.target.key) {
		// A loop ends here, as one of delayed notifications does, or it would go round in every run.
		e.withdraw(d)
	}
	if d.target == nil || d.target.scope.ended {
		// It stays owed until the target is declared.
		return nil
	}
	if d.Timing == resource.Immediately {
		if err := e.checkLink(d.link, d.target); err != nil {
			e.withdraw(d)
			return err
		}
		// Delivering now also settles what an earlier run left of the same notification.
		senders := slices.DeleteFunc(slices.Clone(d.owed.Senders), func(s event.Sender) bool {
			return !s.Immediate || s.Key != d.sender.Key || s == d.sender
		})
		return e.deliver(d.target, d.owed, append(senders, d.sender))
	}
	home := d.target.scope
	if home.attempted[d.owed.key()] && !d.target.failed {
		e.withdraw(d)
		return nil
	}
	if d.subscriber != nil {
		d.owed.target = d.subscriber
	}
	home.enqueue(d.owed)
	home.batches.hold(d)
	return nil
}

// sendLate stores and sends a notification whose sender has already ended.
func (e *Engine) sendLate(from *item, l link) error {
	d, err := e.store(from, l)
	if err != nil {
		return err
	}
	return e.send(d)
}

// deliverWaiting hands a resource the notifications that were sent before it was declared. Inside an
// action, it takes them over from a resource of the same name outside.
func (e *Engine) deliverWaiting(it *item) error {
	waiting := it.scope.waiting[it.ID()]
	delete(it.scope.waiting, it.ID())
	for _, d := range waiting {
		if d.withdrawn {
			continue
		}
		moved, err := e.store(d.from, d.link)
		if moved.owed != d.owed {
			e.release(d.owed, d.sender)
			e.noteLateLink(d.from, moved.sent())
			if err == nil {
				err = e.noteMoved(d.from, d.owed.key(), moved.owed.key())
			}
		} else {
			moved.repeat = d.repeat
		}
		if err = join(err, e.send(moved)); err != nil {
			return err
		}
	}
	return nil
}

// storeEarlyNotifications stores the notifications that compile_time resources could not send, since the collection
// was unfinished, and queues the delayed ones. The immediate ones are for each sender's place.
func (e *Engine) storeEarlyNotifications() (immediate map[*item][]*delivery, err error) {
	immediate = map[*item][]*delivery{}
	for _, declared := range e.root.Items {
		if !declared.CompileTime {
			continue
		}
		it := e.root.item(declared)
		for _, l := range it.links() {
			var d *delivery
			switch {
			case l.Timing == resource.Before:
			case l.subscriber != nil:
				d, err = e.storeMissed(it, l)
			case it.scope.waits(it, l):
				d, err = e.store(it, l)
			}
			if d != nil && l.Timing == resource.Immediately {
				immediate[it] = append(immediate[it], d)
			} else if d != nil && err == nil {
				err = e.send(d)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return immediate, nil
}

func (e *Engine) sendAll(deliveries []*delivery) error {
	for _, d := range deliveries {
		if err := e.send(d); err != nil {
			return err
		}
	}
	return nil
}

func (s *scope) waits(from *item, l link) bool {
	return slices.ContainsFunc(s.waiting[l.Other], func(d *delivery) bool { return d.from == from && d.link == l })
}

// checkLink refuses a notification that is to run now but cannot.
func (e *Engine) checkLink(l link, target *item) error {
	for i, ex := range e.acting {
		if ex.item == target {
			var ids []string
			for _, ex := range e.acting[i:] {
				ids = append(ids, ex.ID())
			}
			return resource.LoopError(l.At, append(ids, target.ID()))
		}
	}
	return target.Type.CheckAction(l.Action, l.At)
}

func (e *Engine) isStop(err error) bool {
	return errors.Is(err, ErrStopped) || e.ctx.Err() != nil
}
