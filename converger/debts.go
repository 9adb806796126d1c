package converger

import (
	"cmp"
	"maps"
	"slices"

	"agentd/converger/event"
)

// mostSenders bounds what is stored of one notification. Further senders only repeat the need.
const mostSenders = 100

// pair identifies a notification, whoever sends it.
type pair struct {
	TargetKey string `json:"target_key"`
	Action    string `json:"action"`
}

// debt is an undelivered notification, with all who asked for it.
type debt struct {
	event.Owed
	// target is nil until its declaration is known.
	target   *item
	queuedIn *scope
}

func (d *debt) pair() pair { return pair{d.TargetKey, d.Action} }

// debts is the run's view of the ledger.
type debts struct {
	byPair map[pair]*debt
	// byHome lists them in the order first owed, and may still hold some that are settled.
	byHome map[home][]*debt
	// overdue lists the immediate ones of earlier runs by their sender's key.
	overdue map[string][]*debt
	// provisional holds the senders of each open transaction's deliveries, which stay on disk until it commits.
	provisional map[pair][]event.Sender
	// failedSenders may have left their work half done, so what they have not queued waits for a better run.
	failedSenders map[string]bool
}

func (ds *debts) inherit(owed []event.Owed) {
	*ds = debts{
		byPair: map[pair]*debt{}, byHome: map[home][]*debt{}, overdue: map[string][]*debt{},
		provisional: map[pair][]event.Sender{}, failedSenders: map[string]bool{},
	}
	for _, o := range owed {
		d := ds.add(o)
		for _, sender := range o.Senders {
			if sender.Immediate {
				ds.overdue[sender.Key] = append(ds.overdue[sender.Key], d)
			}
		}
	}
}

// StartOver gives up a collection that did not compile, so that another can take its place. What
// its compile_time resources left owed is treated as an earlier run's.
func (e *Engine) StartOver() {
	rest := slices.SortedFunc(maps.Values(e.debts.byPair), func(a, b *debt) int {
		return cmp.Or(cmp.Compare(a.TargetKey, b.TargetKey), cmp.Compare(a.Action, b.Action))
	})
	var earlier []*debt
	for _, o := range e.Owed {
		if d := e.debts.byPair[pair{o.TargetKey, o.Action}]; d != nil {
			earlier = append(earlier, d)
		}
	}
	var owed []event.Owed
	for _, d := range slices.Concat(earlier, e.root.queue, rest) {
		if e.debts.open(d) {
			owed = append(owed, d.Owed)
			delete(e.debts.byPair, d.pair())
		}
	}
	failed := e.debts.failedSenders
	e.debts.inherit(owed)
	e.debts.failedSenders = failed
	e.root = e.newScope(nil)
}

func (ds *debts) open(d *debt) bool { return ds.byPair[d.pair()] == d }

// owedIn lists the open debts whose targets belong in a scope.
func (ds *debts) owedIn(s *scope) (owed []*debt) {
	if len(ds.byPair) == 0 {
		return nil
	}
	for _, h := range s.homes() {
		if list := ds.byHome[h]; len(list) > 0 {
			ds.byHome[h] = slices.DeleteFunc(list, func(d *debt) bool { return !ds.open(d) })
			owed = append(owed, ds.byHome[h]...)
		}
	}
	return owed
}

func (ds *debts) add(o event.Owed) *debt {
	d, h := &debt{Owed: o}, addressOf(o).home()
	ds.byPair[d.pair()], ds.byHome[h] = d, append(ds.byHome[h], d)
	return d
}

// owe stores that sender notifies a resource, and reports whether it had already.
func (e *Engine) owe(to address, action string, sender event.Sender) (d *debt, repeat bool, err error) {
	d = e.debts.byPair[pair{to.key, action}]
	if d == nil {
		d = e.debts.add(event.Owed{Target: to.id, TargetKey: to.key, Owner: to.owner, Action: action})
	}
	if repeat = slices.Contains(d.Senders, sender); !repeat && len(d.Senders) < mostSenders {
		d.Senders = append(d.Senders, sender)
		err = e.persist(d.Owed)
	}
	return d, repeat, err
}

// release takes some senders off a debt, and settles it if none is left.
func (e *Engine) release(d *debt, senders ...event.Sender) {
	if !e.debts.open(d) {
		return
	}
	d.Senders = slices.DeleteFunc(slices.Clone(d.Senders), func(s event.Sender) bool { return slices.Contains(senders, s) })
	if len(d.Senders) == 0 {
		delete(e.debts.byPair, d.pair())
	}
	// The debt is on disk already, so this cannot fail in a way that loses it.
	_ = e.persist(d.Owed)
}

// persist tells the ledger how a debt stands.
func (e *Engine) persist(o event.Owed) error {
	if provisional := e.debts.provisional[pair{o.TargetKey, o.Action}]; len(provisional) > 0 {
		o.Senders = slices.Concat(provisional, o.Senders)
	}
	if len(o.Senders) > 0 {
		return e.Ledger.Owe(o)
	}
	e.Ledger.Settle(o)
	return nil
}

func (s *scope) enqueue(d *debt) {
	if d.queuedIn != s {
		d.queuedIn, s.queue = s, append(s.queue, d)
	}
}

// drain runs a scope's delayed notifications, those of earlier runs first. One that fails stays
// owed and does not stop the rest.
func (e *Engine) drain(s *scope) (err error) {
	s.queue = slices.Concat(s.inherited, s.queue)
	for i := 0; i < len(s.queue); i++ {
		if stop := e.stopped(); stop != nil {
			return join(err, stop)
		}
		d := s.queue[i]
		if d.target == nil || d.target.scope != s {
			d.target = s.resolve(addressOf(d.Owed), d.Action)
		}
		held := d.queuedIn != s && !slices.ContainsFunc(d.Senders, func(s event.Sender) bool { return !e.debts.failedSenders[s.Key] })
		if !e.debts.open(d) || d.target == nil || held || s.paid[d.pair()] {
			continue
		}
		if s.paid == nil {
			s.paid = map[pair]bool{}
		}
		s.paid[d.pair()] = true
		failure := e.act(d.target, d.Action, d.Senders)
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

// payOverdue delivers, in their proper place, the immediate notifications that it sent in a run
// that did not get to them.
func (e *Engine) payOverdue(it *item) error {
	for _, d := range e.debts.overdue[it.key] {
		for s := it.scope; s != nil && e.debts.open(d); s = s.parent() {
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
func (e *Engine) deliver(target *item, d *debt, senders []event.Sender) error {
	err := e.act(target, d.Action, senders)
	if err == nil || !target.failed && !e.isStop(err) {
		e.delivered(d, senders)
	} else if d.target = target; d.queuedIn != target.scope {
		// The next run tries again; this one has had its answer.
		if target.scope.paid == nil {
			target.scope.paid = map[pair]bool{}
		}
		target.scope.paid[d.pair()] = true
	}
	return err
}
