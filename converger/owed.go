package converger

import (
	"cmp"
	"maps"
	"slices"

	"agentd/converger/event"
)

// mostSenders bounds what is stored of one notification. Further senders only repeat the need.
const mostSenders = 100

// notificationKey identifies a notification, whoever sends it.
type notificationKey struct {
	TargetKey string `json:"target_key"`
	Action    string `json:"action"`
}

// owedNotification is an undelivered notification, with all who asked for it.
type owedNotification struct {
	event.Owed
	// target is nil until its declaration is known.
	target   *item
	queuedIn *scope
}

func (d *owedNotification) key() notificationKey { return notificationKey{d.TargetKey, d.Action} }

// owedSet holds all undelivered notifications. The Ledger is told of each change to it.
type owedSet struct {
	byKey map[notificationKey]*owedNotification
	// byHome groups them by the scope of their target, in the order first owed. It may still hold settled ones.
	byHome map[home][]*owedNotification
	// overdue lists the immediate ones of earlier runs by their sender's key.
	overdue map[string][]*owedNotification
	// provisional holds the senders of each open transaction's deliveries, which stay on disk until it commits.
	provisional map[notificationKey][]event.Sender
	// failedSenders holds the keys of resources that failed and may have left their work half done. A notification
	// that only they sent, and that this run has not queued, waits for a later run.
	failedSenders map[string]bool
}

func (set *owedSet) inherit(owed []event.Owed) {
	*set = owedSet{
		byKey: map[notificationKey]*owedNotification{}, byHome: map[home][]*owedNotification{}, overdue: map[string][]*owedNotification{},
		provisional: map[notificationKey][]event.Sender{}, failedSenders: map[string]bool{},
	}
	for _, o := range owed {
		d := set.add(o)
		for _, sender := range o.Senders {
			if sender.Immediate {
				set.overdue[sender.Key] = append(set.overdue[sender.Key], d)
			}
		}
	}
}

// StartOver gives up a collection that did not compile, so that another can take its place. What
// its compile_time resources left owed is treated as an earlier run's.
func (e *Engine) StartOver() {
	rest := slices.SortedFunc(maps.Values(e.owed.byKey), func(a, b *owedNotification) int {
		return cmp.Or(cmp.Compare(a.TargetKey, b.TargetKey), cmp.Compare(a.Action, b.Action))
	})
	var earlier []*owedNotification
	for _, o := range e.Owed {
		if d := e.owed.byKey[notificationKey{o.TargetKey, o.Action}]; d != nil {
			earlier = append(earlier, d)
		}
	}
	var owed []event.Owed
	for _, d := range slices.Concat(earlier, e.root.queue, rest) {
		if e.owed.isOwed(d) {
			owed = append(owed, d.Owed)
			delete(e.owed.byKey, d.key())
		}
	}
	failed := e.owed.failedSenders
	e.owed.inherit(owed)
	e.owed.failedSenders = failed
	e.root = e.newScope(nil)
}

func (set *owedSet) isOwed(d *owedNotification) bool { return set.byKey[d.key()] == d }

// owedIn lists the undelivered notifications whose targets belong in a scope.
func (set *owedSet) owedIn(s *scope) (list []*owedNotification) {
	if len(set.byKey) == 0 {
		return nil
	}
	for _, h := range s.homes() {
		if len(set.byHome[h]) > 0 {
			set.byHome[h] = slices.DeleteFunc(set.byHome[h], func(d *owedNotification) bool { return !set.isOwed(d) })
			list = append(list, set.byHome[h]...)
		}
	}
	return list
}

func (set *owedSet) add(o event.Owed) *owedNotification {
	d, h := &owedNotification{Owed: o}, addressOf(o).home()
	set.byKey[d.key()], set.byHome[h] = d, append(set.byHome[h], d)
	return d
}

// owe stores that sender notifies a resource, and reports whether it had already.
func (e *Engine) owe(to address, action string, sender event.Sender) (d *owedNotification, repeat bool, err error) {
	d = e.owed.byKey[notificationKey{to.key, action}]
	if d == nil {
		d = e.owed.add(event.Owed{Target: to.id, TargetKey: to.key, Owner: to.owner, Action: action})
	}
	if repeat = slices.Contains(d.Senders, sender); !repeat && (len(d.Senders) < mostSenders || isWayBack(sender)) {
		d.Senders = append(d.Senders, sender)
		err = e.persist(d.Owed)
	}
	return d, repeat, err
}

// release takes some senders off a notification, and settles it if none is left.
func (e *Engine) release(d *owedNotification, senders ...event.Sender) {
	if !e.owed.isOwed(d) {
		return
	}
	d.Senders = slices.DeleteFunc(slices.Clone(d.Senders), func(s event.Sender) bool { return slices.Contains(senders, s) })
	if len(d.Senders) == 0 {
		delete(e.owed.byKey, d.key())
	}
	// The notification is on disk already, so a failure here cannot lose it.
	_ = e.persist(d.Owed)
}

// persist tells the Ledger who still sends a notification.
func (e *Engine) persist(o event.Owed) error {
	if provisional := e.owed.provisional[notificationKey{o.TargetKey, o.Action}]; len(provisional) > 0 {
		o.Senders = slices.Concat(provisional, o.Senders)
	}
	if len(o.Senders) > 0 {
		return e.Ledger.Owe(o)
	}
	e.Ledger.Settle(o)
	return nil
}

func (s *scope) enqueue(d *owedNotification) {
	if d.queuedIn != s {
		d.queuedIn, s.queue = s, append(s.queue, d)
	}
}

// deliverDelayed runs a scope's delayed notifications, those of earlier runs first. One that fails stays
// owed and does not stop the rest.
func (e *Engine) deliverDelayed(s *scope) (err error) {
	s.queue = slices.Concat(s.inherited, s.queue)
	for i := 0; i < len(s.queue); i++ {
		if stop := e.stopped(); stop != nil {
			return join(err, stop)
		}
		d := s.queue[i]
		if d.target == nil || d.target.scope != s {
			d.target = s.resolve(addressOf(d.Owed), d.Action)
		}
		held := d.queuedIn != s && !slices.ContainsFunc(d.Senders, func(s event.Sender) bool { return !e.owed.failedSenders[s.Key] })
		if !e.owed.isOwed(d) || d.target == nil || held || s.attempted[d.key()] {
			continue
		}
		s.attempted[d.key()] = true
		failure := e.handle(d.target, d, d.Senders)
		if failure == nil || !d.target.failed && !e.isStop(failure) {
			e.delivered(d, d.Senders)
		}
		err = join(err, failure)
	}
	for _, d := range s.queue {
		d.queuedIn = nil
	}
	return err
}

// deliverOverdue delivers the immediate notifications that a resource sent in an earlier run which ended too soon.
// They run where they would have run then: right after that resource.
func (e *Engine) deliverOverdue(it *item) error {
	for _, d := range e.owed.overdue[it.key] {
		for s := it.scope; s != nil && e.owed.isOwed(d); s = s.parent() {
			target := s.resolve(addressOf(d.Owed), d.Action)
			senders := slices.DeleteFunc(slices.Clone(d.Senders), func(s event.Sender) bool { return !s.Immediate || s.Key != it.key })
			if target == nil || len(senders) == 0 {
				continue
			}
			if err := e.deliver(target, d, senders); err != nil {
				return err
			}
		}
	}
	return nil
}

// deliver runs an immediate notification.
func (e *Engine) deliver(target *item, d *owedNotification, senders []event.Sender) error {
	err := e.handle(target, d, senders)
	if err == nil || !target.failed && !e.isStop(err) {
		e.delivered(d, senders)
	} else if d.target = target; d.queuedIn != target.scope {
		// It stays owed for the next run, and this run must not try it again.
		target.scope.attempted[d.key()] = true
	}
	return err
}
