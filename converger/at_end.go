package converger

import (
	"cmp"
	"fmt"
	"slices"

	"agentd/converger/event"
	"agentd/converger/resource"
)

// atEnd is the state of a resource that custom actions have asked to act after all others. If its type takes
// parts, those actions build it together, and it may act only once none of them is missing.
type atEnd struct {
	// actions lists all that were asked for, of which the first taken have run.
	actions []string
	taken   int
	// only means that it does not also act at a place in the collection.
	only bool
	// parts lists the actions that asked. askers holds their resources and the custom resources around those.
	parts  []*execution
	askers map[*item]bool
	types  map[*resource.Type]bool
	// due is set once the end has come. withheld then says why it may not act, if so.
	due       bool
	withheld  string
	sensitive bool
}

// endScope is the root or, since tasks have no common end, the task.
func (s *scope) endScope() *scope {
	for s.owner != nil && (s.owner.Type.Name != "task" || s.parent().owner != nil) {
		s = s.parent()
	}
	return s
}

// FindAtEnd implements resource.Acting.
func (s *scope) FindAtEnd(id string) *resource.Declaration { return s.endScope().Collection.Find(id) }

// AtEnd implements resource.Acting.
func (s *scope) AtEnd(d *resource.Declaration, actions []string) error {
	e, ex := s.engine, s.owner
	for around := s; around != nil && d.Type.TakesParts(); around = around.parent() {
		if around.changing > 0 {
			return fmt.Errorf("%s would lack this part in a run that finds nothing to change; add it outside the function of if_changed or change", d.ID())
		}
	}
	it, err := s.endScope().adopt(d)
	if err != nil {
		return err
	}
	end := it.atEnd
	if end.due && d.Type.TakesParts() && !end.askers[ex.item] && e.shadow == nil {
		return fmt.Errorf("%s has been written already, before the delayed notifications; have %s act at its place in the recipe", d.ID(), ex.ID())
	}
	if actions == nil && end.parts == nil {
		actions = d.Type.Defaults()
	}
	senders := end.addPart(ex)
	for _, action := range actions {
		if end.only && !slices.Contains(d.Actions, action) {
			d.Actions = append(d.Actions, action)
		}
		switch {
		case senders != nil && !d.Type.TakesParts() && e.transaction == nil && e.shadow == nil:
			// The notification is settled when this action ends, so a kill would lose whatever waited longer.
			if err := cmp.Or(e.checkLink(link{Notification: resource.Notification{Action: action, At: d.At}}, it), it.checkTargets()); err != nil {
				return err
			}
			if err := e.act(it, action, senders); err != nil {
				return err
			}
		case !slices.Contains(end.actions, action):
			end.actions = append(end.actions, action)
		}
	}
	return nil
}

// adopt adds a resource to those that act at the end of s, unless it is one of them.
func (s *scope) adopt(d *resource.Declaration) (*item, error) {
	isNew := s.Collection.Find(d.ID()) != d
	if isNew {
		if s.Add(d); s.owner != nil {
			s.engine.summary.Total++
		}
		if s.complete || s.owner != nil {
			s.subscribe(d)
		}
	}
	it := s.item(d)
	if it.atEnd != nil {
		return it, nil
	}
	only := isNew || slices.Equal(d.Actions, []string{resource.Nothing})
	if !only && d.Type.TakesParts() {
		return nil, fmt.Errorf(`%s also acts at %s, where it would lack its parts; give it action: "nothing" there`, d.ID(), d.At)
	}
	if only {
		d.Actions = nil
	}
	it.atEnd = &atEnd{only: only, askers: map[*item]bool{}, types: map[*resource.Type]bool{}}
	s.atEnd = append(s.atEnd, it)
	s.engine.declared.add(it)
	return it, nil
}

// addPart returns those who notified the action, or one around it.
func (end *atEnd) addPart(ex *execution) (senders []event.Sender) {
	if len(end.parts) == 0 || end.parts[len(end.parts)-1] != ex {
		end.parts = append(end.parts, ex)
	}
	end.sensitive = end.sensitive || ex.observed.Sensitive
	for around := ex; around != nil; around = around.scope.owner {
		if end.askers[around.item] = true; !around.Type.Atomic && around.Type.Name != "task" {
			end.types[around.Type] = true
		}
		if senders == nil {
			senders = around.observed.Senders
		}
	}
	return senders
}

// missing finds, among actions that did not run to a sure end, one on which the resource depends. One that
// never got as far as its part is known by its type.
func (it *item) missing(actions []*execution) *execution {
	for _, ex := range actions {
		if it.atEnd.askers[ex.item] || it.Type.TakesParts() && it.atEnd.types[ex.Type] {
			return ex
		}
	}
	return nil
}

// noteIncomplete is told of each action as it ends.
func (e *Engine) noteIncomplete(ex *execution) {
	switch outcome := ex.result.Outcome; {
	case ex.Type.Body == nil:
	case outcome == event.Failed || outcome == event.Ignored:
		e.failedActions = append(e.failedActions, ex)
	case ex.hangsOn != "":
		e.unsureActions = append(e.unsureActions, ex)
	}
}

func (it *item) checkTargets() error {
	for _, n := range it.Notifies {
		if err := n.CheckTarget(it.scope.Find(n.Other), it.scope.visibleIDs); err != nil {
			return err
		}
	}
	return nil
}

// finish ends a scope. Its resources that act at the end come first, so that a handler which they share with
// others runs once, and finds their files. whole means that all its other resources have converged.
func (e *Engine) finish(s *scope, whole bool) error {
	isPending := func(it *item) bool { return it.atEnd.taken < len(it.atEnd.actions) }
	err := e.actAtEnd(s, whole)
	err = join(err, e.deliverDelayed(s))
	for slices.ContainsFunc(s.atEnd, isPending) {
		err = join(err, e.actAtEnd(s, whole && err == nil))
		err = join(err, e.deliverDelayed(s))
	}
	return err
}

func (e *Engine) actAtEnd(s *scope, whole bool) (err error) {
	for i := 0; i < len(s.atEnd); i++ {
		it := s.atEnd[i]
		end := it.atEnd
		if end.due = true; end.taken == len(end.actions) {
			continue
		}
		if failed := it.missing(e.failedActions); failed != nil {
			end.withheld = failed.ID() + " failed"
		} else if !whole && it.Type.TakesParts() {
			end.withheld = "the run ended early"
		}
		failure := it.checkTargets()
		if end.withheld != "" {
			failure = nil
			e.log(event.Warn, it.ID()+" is left as it is, because "+end.withheld, it.At)
		}
		for ; end.taken < len(end.actions); end.taken++ {
			if failure == nil {
				failure = e.act(it, end.actions[end.taken], nil)
			}
		}
		if failure == nil && end.withheld == "" {
			failure = e.deliverOverdue(it)
		}
		err = join(err, failure)
	}
	return err
}

// waitsForParts skips an action that would write a file without all of its parts, whoever asked for it.
func (e *Engine) waitsForParts(ex *execution) bool {
	end := ex.atEnd
	if end == nil {
		return false
	}
	if end.withheld != "" && (ex.Type.TakesParts() || len(ex.observed.Senders) == 0) || !end.due && ex.Type.TakesParts() {
		ex.result.Outcome, ex.result.Note = event.Skipped, cmp.Or(end.withheld, "it is written at the end of the run")
		e.noteIdle(ex.item)
		return true
	}
	if unsure := ex.missing(e.unsureActions); unsure != nil && end.due {
		ex.mayDiffer, ex.hangsOn = true, unsure.hangsOn
		ex.unsure("what " + unsure.ID() + " adds to it depends on " + unsure.hangsOn)
	}
	ex.observed.Parts = nil
	for i := 0; i < len(end.parts) && ex.Type.TakesParts(); i++ {
		ex.observed.Parts = append(ex.observed.Parts, &end.parts[i].observed)
	}
	return false
}

// actsOnlyAtEnd reports whether it has no turn in the collection.
func (it *item) actsOnlyAtEnd() bool { return it.atEnd != nil && it.atEnd.only }

// replayAtEnd is actAtEnd in a replay.
func (e *Engine) replayAtEnd(s *scope) {
	for i := 0; i < len(s.atEnd); i++ {
		if it := s.atEnd[i]; it.actsOnlyAtEnd() {
			e.replay(it)
		}
	}
}
