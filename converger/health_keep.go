package converger

import (
	"errors"
	"slices"

	"agentd/converger/event"
	"agentd/converger/internal/builtin"
	"agentd/converger/internal/host"
	"agentd/converger/resource"
)

// A change that may lead to a health check keeps its way back: the old file stays beside the new one, as in a
// transaction. Which changes go back is decided only when a check fails, from who really notified whom.

// healthState is what the engine knows for health checks.
type healthState struct {
	healthJournal
	// declared is set once a resource with a health check is known.
	declared bool
	paths    keptPaths
	// beyondFiles holds those that did something which cannot go back, besides any kept change.
	beyondFiles map[origin]bool
	// goingBack is set while resources act again on the old files, which no signal interrupts.
	goingBack bool
	// converged is set once the run has got to its resources, and allDeclared once it has got through them.
	converged, allDeclared bool
}

// claim says how sure it is that a health check will follow a change.
type claim int

const (
	noCheck claim = iota
	// possibleCheck means that a custom action or a later recipe may yet declare one.
	possibleCheck
	knownCheck
)

// claimOn follows the notifications of a resource that is about to change, and those of their targets.
func (e *Engine) claimOn(sender *item) claim {
	var mentioned, subscribes bool
	if e.root.MentionsHealth != nil {
		mentioned, subscribes = e.root.MentionsHealth()
	}
	// A rollback is never taken back: the check is that of the recipes which it overrules.
	if e.DryRun || e.onlyReverses || !mentioned && !e.health.declared {
		return noCheck
	}
	found, seen := noCheck, map[*item]bool{sender: true}
	for queue := []*item{sender}; len(queue) > 0; queue = queue[1:] {
		it := queue[0]
		visit := func(next *item) {
			if !seen[next] {
				seen[next], queue = true, append(queue, next)
			}
		}
		if it.scope.owner != nil {
			visit(it.scope.owner.item)
		}
		if subscribes && it.scope.expectsSubscribers {
			found = possibleCheck
		}
		for _, l := range it.links() {
			if l.Timing == resource.Before {
				continue
			}
			target := l.targetFrom(it)
			if target != nil && builtin.AsksHealth(target.Declaration, l.Action) {
				return knownCheck
			}
			if mentioned && (target == nil || target.Type.Body != nil || !it.scope.complete) {
				found = possibleCheck
			}
			if target != nil {
				visit(target)
			}
		}
	}
	return found
}

// keeper is the engine as a host.Keeper.
type keeper struct{ *Engine }

func (k keeper) Wants(change host.OldState) bool {
	return k.current().claim != noCheck || k.health.paths.areUnder(change)
}

func (k keeper) Store(change host.OldState) (durable bool, err error) {
	ex := k.current()
	c := &keptChange{OldState: change, By: ex.author(), Run: k.Run, Asked: k.requestOf(ex), Unclaimed: ex.claim == possibleCheck}
	for around := ex; around != nil; around = around.scope.owner {
		for _, d := range around.deliveries {
			c.Notifies = append(c.Notifies, d.owed.key())
		}
	}
	// The Ledger may put off storing a further sender, by which alone a later run would find this change.
	if len(c.Notifies) > 0 {
		if err := k.Ledger.Flush(); err != nil {
			return false, err
		}
	}
	k.health.paths.add(change)
	// One that may never be needed waits for the disk only before the next command.
	if err = k.health.append(healthLine{Kept: c}); err == nil && !c.Unclaimed {
		err = k.health.sync()
	}
	if err != nil {
		k.health.apply(healthLine{Gone: change.Name})
	}
	return !c.Unclaimed, err
}

func (k keeper) Forget(name string) error {
	i := slices.IndexFunc(k.health.kept, func(c *keptChange) bool { return c.Name == name })
	if i < 0 {
		return nil
	}
	err := k.host.Discard(k.health.kept[i].OldState)
	// Without room for the line, the journal is put right as the run ends.
	_ = k.health.write(healthLine{Gone: name})
	return err
}

// noteBeyondFiles remembers an action that did more than a failed health check could take back.
func (e *Engine) noteBeyondFiles(ex *execution) {
	isLost := func(effect Effect) bool { return !e.health.paths[effect.Path] && effect.Before.Kind == Directory }
	if ex.claim == noCheck || len(ex.observed.Senders) > 0 {
		return
	}
	// The daemon-reload after a unit's file is made good by the next action on a unit.
	ranCommand := ex.isIrreversible() && (ex.Type.Name != "systemd_unit" || len(ex.effects) == 0)
	if lostFolder := e.transaction != nil && slices.ContainsFunc(ex.effects, isLost); !ranCommand && !lostFolder {
		return
	}
	for _, o := range withOwners(origin{ex.key, e.Run}) {
		e.health.beyondFiles[o] = true
	}
}

// closeHealth deletes the old files that no later run can need.
func (e *Engine) closeHealth() (err error) {
	// A notification may stay owed for good, as when its target is no longer declared.
	const mostRuns = 20
	j := &e.health.healthJournal
	if len(j.kept) == 0 && !j.stored {
		return nil
	}
	var senders []event.Sender
	for _, d := range e.owed.byKey {
		senders = append(senders, e.allSenders(d, d.Senders)...)
	}
	for _, c := range j.kept {
		for _, o := range c.origins() {
			if pending := e.changes.last(o.key); c.Unclaimed && !e.health.allDeclared && pending != nil && pending.Run == c.Run {
				senders = append(senders, pending.Sender)
			}
		}
	}
	awaited := slices.DeleteFunc(j.changesOf(j.causes(senders)), func(c *keptChange) bool {
		return e.health.converged && (c.Run+mostRuns < e.Run || c.Run > e.Run)
	})
	for _, check := range j.checking {
		awaited = append(awaited, j.changesOf(j.causes(check.Senders))...)
	}
	needed := map[*keptChange]bool{}
	for _, c := range j.withLater(awaited) {
		needed[c] = true
	}
	for _, c := range slices.Backward(j.kept) {
		if !needed[c] {
			failed := e.host.Discard(c.OldState)
			needed[c], err = failed != nil, errors.Join(err, failed)
		}
	}
	if j.kept = slices.DeleteFunc(j.kept, func(c *keptChange) bool { return !needed[c] }); len(j.kept) == 0 {
		j.handled = nil
	}
	if err = errors.Join(err, e.host.Sync()); j.stored {
		j.close()
	}
	return err
}
