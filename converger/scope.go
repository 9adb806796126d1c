package converger

import (
	"fmt"

	"agentd/converger/event"
	"agentd/converger/internal/system"
	"agentd/converger/resource"
)

// scope is the run's collection, or the resources that one custom action declares.
type scope struct {
	*resource.Collection
	engine *Engine
	// owner is the custom action, and nil at the root.
	owner *execution
	// complete is set once nothing more will be declared; ended, once nothing in it can act any more.
	complete, ended bool
	// expectsSubscribers means that one may be declared after its source has changed.
	expectsSubscribers bool
	// innerFailed means that an action inside it failed, perhaps before it declared a subscriber.
	innerFailed bool
	items       map[*resource.Declaration]*item
	subscribers map[string][]link
	// inherited holds what was owed to its resources before it began.
	inherited []*owedNotification
	// queue holds delayed notifications in the order first asked. attempted holds those that have been run.
	queue     []*owedNotification
	attempted map[notificationKey]bool
	// batches is set at the root.
	batches batches
	// waiting holds notifications sent before their target could have been declared here.
	waiting map[string][]*delivery
	// atEnd lists the resources that act after all others, in the order first asked.
	atEnd []*item
	// changing counts the owner's own changes that are in progress.
	changing int
	// These are built when resolve first needs them. indexed counts the items that they cover.
	byTargetKey, byFormerKey map[string]*resource.Declaration
	indexed                  int
}

// newScope returns the scope of a custom action or, if owner is nil, the root.
func (e *Engine) newScope(owner *execution) *scope {
	s := &scope{
		engine: e, Collection: &resource.Collection{}, owner: owner, expectsSubscribers: owner != nil,
		subscribers: map[string][]link{}, attempted: map[notificationKey]bool{}, waiting: map[string][]*delivery{},
	}
	s.inherited = e.owed.owedIn(s)
	return s
}

// item is a declaration in its scope.
type item struct {
	*resource.Declaration
	scope                    *scope
	key                      string
	changed, failed, unknown bool
	// reversal is set if no recipe declared it.
	reversal *Reversal
	// atEnd is set if a custom action has asked it to act at the end.
	atEnd *atEnd
}

// isInside reports whether owner is one of the custom resources around it.
func (it *item) isInside(owner *item) bool {
	for s := it.scope; s.owner != nil; s = s.parent() {
		if s.owner.item == owner {
			return true
		}
	}
	return false
}

func (s *scope) parent() *scope {
	if s.owner == nil {
		return nil
	}
	return s.owner.scope
}

// ownerKey is "" at the root.
func (s *scope) ownerKey() string {
	if s.owner == nil {
		return ""
	}
	return s.owner.key
}

func (s *scope) item(d *resource.Declaration) *item {
	it := s.items[d]
	if it == nil {
		if s.items == nil {
			s.items = make(map[*resource.Declaration]*item, len(s.Items))
		}
		it = &item{Declaration: d, scope: s, key: joinKey(s.ownerKey(), s.engine.localKey(d))}
		s.items[d] = it
	}
	return it
}

// absolute leaves a path as it is if the working folder is gone.
func (e *Engine) absolute(path string) string {
	if path == "" || path == e.lastClean {
		return path
	}
	if whole, err := system.Abs(e.System, path); err == nil {
		e.lastClean = whole
		return whole
	}
	return path
}

// find looks for "type[name]" here and then in the enclosing scopes.
func (s *scope) find(id string) *item {
	for ; s != nil; s = s.parent() {
		if d := s.Collection.Find(id); d != nil {
			return s.item(d)
		}
	}
	return nil
}

// Find implements resource.Declarer.
func (s *scope) Find(id string) *resource.Declaration {
	if it := s.find(id); it != nil {
		return it.Declaration
	}
	return nil
}

func (s *scope) visibleIDs() (ids []string) {
	for ; s != nil; s = s.parent() {
		ids = append(ids, s.IDs()...)
	}
	return ids
}

// Declare implements resource.Declarer.
func (s *scope) Declare(d *resource.Declaration) error {
	e := s.engine
	e.dry.markActionIfUnsure(s)
	s.Add(d)
	s.subscribe(d)
	e.summary.Total++
	it := s.item(d)
	if d.Occurrence == 1 {
		if err := e.separateDuplicate(it); err != nil {
			return err
		}
	}
	if err := e.converge(it); err != nil {
		return err
	}
	if err := e.subscribeLate(it); err != nil {
		return err
	}
	return e.deliverWaiting(it)
}

// runBody runs a custom action, and then the delayed notifications that stay inside it.
func (e *Engine) runBody(ex *execution, values []resource.Given) (err error) {
	const deepest = 50
	if len(ex.result.Within) == deepest {
		return fmt.Errorf("custom resources nest more than %d deep; look for one that declares itself", deepest)
	}
	s := e.newScope(ex)
	e.declared.enter(ex.item)
	if ex.Type.Atomic {
		err = e.runAtomically(s, values)
	} else {
		err = s.declareAll(values)
		err = join(err, e.finish(s, err == nil))
	}
	if e.Provisional {
		e.inner = append(e.inner, s)
	}
	if s.ended = true; err == nil {
		e.forgetChanges(s)
	}
	for around := s; around != nil && err != nil; around = around.parent() {
		around.innerFailed = true
	}
	return err
}

func (s *scope) declareAll(values []resource.Given) error {
	ex := s.owner
	err := ex.Type.Body(ex.Declaration, ex.action, values, s)
	s.engine.dry.markActionIfUnsure(s)
	if s.complete = true; err != nil {
		return err
	}
	if err := s.check(); err != nil {
		return err
	}
	return s.engine.sendInherited(s)
}

// check is Collection.Check for an action, whose targets are known only as it ends.
func (s *scope) check() error {
	for _, d := range s.Items {
		for _, n := range d.Notifies {
			if err := n.CheckTarget(s.Find(n.Other), s.visibleIDs); err != nil {
				for _, unsent := range s.waiting[n.Other] {
					s.engine.withdraw(unsent)
				}
				return err
			}
		}
		for _, n := range d.Subscribes {
			if s.Find(n.Other) == nil {
				s.engine.log(event.Warn, d.ID()+" subscribes to "+n.Other+", which no recipe declares", n.At)
			}
		}
	}
	return nil
}
