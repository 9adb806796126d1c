package converger

import (
	"slices"

	"agentd/converger/event"
	"agentd/converger/internal/builtin"
	"agentd/converger/resource"
)

// A subscriber that is known before its source changes is one of that source's links. Inside a custom
// action it may be declared only afterwards, even in a later run. The change log bridges that gap.

// subscribe is called once for each declaration.
func (s *scope) subscribe(d *resource.Declaration) {
	if builtin.HasHealth(d) {
		s.engine.noteHandler(s.item(d))
	}
	for _, n := range d.Subscribes {
		s.subscribers[n.Other] = append(s.subscribers[n.Other], s.subscription(d, n))
	}
}

func (s *scope) subscription(d *resource.Declaration, n resource.Notification) link {
	n.Other = d.ID()
	return link{Notification: n, subscriber: s.item(d)}
}

// subscribeLate tells a resource that an action has just declared of what its sources have done so far.
func (e *Engine) subscribeLate(it *item) error {
	for _, n := range it.Subscribes {
		last := it.scope.find(n.Other)
		if last == nil || n.Timing == resource.Before || it.isInside(last) {
			continue
		}
		l := it.scope.subscription(it.Declaration, n)
		for _, source := range last.withSameID() {
			if source == it {
				continue
			}
			if err := e.sendMissed(source, l); err != nil {
				return err
			}
		}
		if last.scope != it.scope {
			// The source may yet change, perhaps after this action has ended.
			l.Timing = resource.Delayed
			last.scope.subscribers[n.Other] = append(last.scope.subscribers[n.Other], l)
		}
	}
	return nil
}

// withSameID lists the declarations in its scope that have its ID, given that it is the last of them.
func (it *item) withSameID() (all []*item) {
	if it.Occurrence == 0 {
		return []*item{it}
	}
	for _, d := range it.scope.Items {
		if d.ID() == it.ID() {
			all = append(all, it.scope.item(d))
		}
	}
	return all
}

// sendMissed sends a notification for a change that was made before the link was known.
func (e *Engine) sendMissed(from *item, l link) error {
	d, err := e.storeMissed(from, l)
	if d == nil || err != nil {
		return err
	}
	return e.send(d)
}

// storeMissed returns nil if the source has no pending change, or that has had this notification.
func (e *Engine) storeMissed(from *item, l link) (*delivery, error) {
	if from.unknown {
		return e.store(from, l)
	}
	c := e.changes.pending(from.key)
	if c == nil {
		return nil, nil
	}
	to := l.addressFrom(from)
	e.noteLateLink(from, to.sent(l.Action, false))
	if c.notified[notificationKey{to.key, l.Action}] {
		return nil, nil
	}
	d, err := e.storeAs(c.Sender, from, l)
	if err == nil {
		err = e.noteNotified(c, d.owed.key())
	}
	return d, err
}

// noteNotified must follow the storing of the notification.
func (e *Engine) noteNotified(c *pendingChange, notification notificationKey) error {
	if e.transaction != nil {
		// The stored notification may name only senders that go when a killed transaction is put back.
		if err := e.Ledger.Flush(); err != nil {
			return err
		}
	}
	return e.changes.append(changeLine{Key: c.Key, Notified: []notificationKey{notification}})
}

// noteMoved is for a notification that has got a new address, under which a later run must not send it again.
func (e *Engine) noteMoved(source *item, from, to notificationKey) error {
	if c := e.changes.last(source.key); c != nil && c.notified[from] && !c.notified[to] {
		return e.noteNotified(c, to)
	}
	return nil
}

// sendInherited is for an action that has declared everything. An earlier run may have changed one of
// its resources without knowing all that this notifies.
func (e *Engine) sendInherited(s *scope) error {
	for _, d := range s.Items {
		it := s.item(d)
		if c := e.changes.pending(it.key); c == nil || c.Run == e.Run || it.unknown {
			continue
		}
		for _, l := range it.links() {
			if l.Timing == resource.Before {
				continue
			}
			if err := e.sendMissed(it, l); err != nil {
				return err
			}
		}
	}
	return nil
}

// separateDuplicate is called when an action declares a name for the second time. From then on the plain name
// means the second resource, so notifications that the first subscribed to move to its numbered address.
func (e *Engine) separateDuplicate(second *item) error {
	first := second.withSameID()[0]
	for _, n := range first.Subscribes {
		if err := e.moveSubscription(first, n); err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) moveSubscription(it *item, n resource.Notification) error {
	plain, exact := notificationKey{it.scope.address(it.ID()).key, n.Action}, it.exactAddress()
	if d := e.owed.byKey[plain]; d != nil {
		for _, sender := range slices.Clone(d.Senders) {
			if sender.Resource != e.Secrets.Text(n.Other) {
				continue
			}
			moved, _, err := e.owe(exact, n.Action, sender)
			if err != nil {
				return err
			}
			it.scope.enqueue(moved)
			e.release(d, sender)
		}
	}
	if last := it.scope.find(n.Other); last != nil {
		for _, source := range last.withSameID() {
			if err := e.noteMoved(source, plain, notificationKey{exact.key, n.Action}); err != nil {
				return err
			}
		}
	}
	return nil
}

// triggers holds, by key, what made each resource change in this run: those who notified it or, for a
// custom resource, the notified resources inside it.
type triggers map[string][]string

func (by triggers) note(ex *execution) {
	if !ex.applied || len(ex.observed.Senders) == 0 {
		return
	}
	for _, sender := range ex.observed.Senders {
		if sender.Run == ex.result.Run {
			by[ex.key] = append(by[ex.key], sender.Key)
		}
	}
	for owner := ex.scope.owner; owner != nil; owner = owner.scope.owner {
		by[owner.key] = append(by[owner.key], ex.key)
	}
}

// follows reports whether one resource's change came, by any number of steps, from another's.
func (by triggers) follows(key, origin string) bool {
	visited := map[string]bool{}
	var visit func(string) bool
	visit = func(key string) bool {
		if visited[key] {
			return false
		}
		visited[key] = true
		return key == origin || slices.ContainsFunc(by[key], visit)
	}
	return visit(key)
}

// logChange comes after an action's notifications are stored, and before its first change.
func (e *Engine) logChange(ex *execution) error {
	var senders []event.Sender
	switch {
	case ex.reversal != nil:
		senders = ex.reversal.senders(e.Run)
	case ex.scope.expectsSubscribers:
		senders = append(senders, e.senderOf(ex.item, resource.Delayed))
	}
	var notified []notificationKey
	for i := 0; i < len(ex.deliveries) && len(senders) > 0; i++ {
		notified = append(notified, ex.deliveries[i].owed.key())
	}
	for _, sender := range senders {
		// A rollback names an owner for each of the resources inside it, and once is enough.
		if sender.Key != ex.key && e.changes.has(sender, notified) {
			continue
		}
		c, err := e.changes.add(sender, notified)
		if ex.logged = append(ex.logged, c); err != nil {
			return err
		}
		if tx := e.transaction; tx != nil && ex.isInside(tx.owner.item) {
			tx.changes = append(tx.changes, c)
		}
	}
	return nil
}

// forgetChanges is for a scope that has ended well, so that all subscribers to its resources are known.
// At the top level, that holds only for the recipes of this run list.
func (e *Engine) forgetChanges(s *scope) {
	for i := 0; i < len(s.Items) && !s.innerFailed && len(e.changes.byKey) > 0; i++ {
		if key := s.item(s.Items[i]).key; s.owner == nil {
			e.changes.runSucceeded(key)
		} else {
			delete(e.changes.byKey, key)
		}
	}
	if s.owner == nil && !s.innerFailed {
		// What is left is for resources or recipes that this run lacks, and which may never return.
		const mostRuns = 1000
		e.changes.forget(func(c *pendingChange) bool { return c.Run+mostRuns < e.Run })
	}
}
