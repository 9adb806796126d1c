package converger

import (
	"context"
	"slices"

	"agentd/converger/diag"
	"agentd/converger/event"
	"agentd/converger/internal/builtin"
	"agentd/converger/internal/host"
	"agentd/converger/internal/initsys"
	"agentd/converger/resource"
)

// A provisional run is one that its own process may yet take back. The engine then keeps what a later process
// could not have: old contents that are secret or large, and the resources that custom actions declared.

// InFull returns the deed with all that it replaced, if its run is provisional. The result may hold secrets, and
// must never be stored.
func (d Deed) InFull() Deed {
	if d.inFull != nil {
		d.Effects = d.inFull
	}
	return d
}

// effectsInFull is called before hideSecrets takes anything out of an action's effects.
func (e *Engine) effectsInFull(ex *execution) []Effect {
	full := slices.Clone(ex.effects)
	for i := range full {
		effect, hidden := &full[i], full[i]
		e.hideSecrets(ex, &hidden)
		// What is too large for a backup has not been searched for secrets.
		effect.Secret = hidden.Lost != "" || ex.observed.Sensitive || ex.observed.Secret
		if effect.Kept != nil {
			effect.Lost, effect.Before.Digest = "", effect.Kept.Digest
		}
		effect.Before.Digest, effect.After.Digest = e.fingerprint(effect.Before.Digest), e.fingerprint(effect.After.Digest)
	}
	return full
}

// noteReload remembers a service that was running when a provisional run told it to reload.
func (e *Engine) noteReload(ex *execution) {
	if e.Provisional && ex.prepared && ex.Type.Body == nil && builtin.NeedsRunning(ex.action) && !slices.Contains(e.reloaded, ex.item) {
		e.reloaded = append(e.reloaded, ex.item)
	}
}

// keepWayBack is called before an action's steps are applied. A retry keeps what the first attempt found.
func (e *Engine) keepWayBack(ex *execution, steps []resource.Step) {
	if account, ok := ex.planner.(builtin.Reversible); ok && e.Provisional && ex.wayBack == nil && ex.stays == nil {
		var changes []event.Change
		for _, step := range steps {
			changes = append(changes, step.Changes...)
		}
		ex.wayBack, ex.stays = account.WayBack(e.host, changes)
	}
}

// noteAccount also notes an action that failed, since its tool may have done part of the work.
func (e *Engine) noteAccount(ex *execution) {
	if ex.wayBack == nil {
		return
	}
	r := Reversal{
		Author: ex.author(), Action: Rollback, Cause: event.Cause{Kind: event.CauseRollback, Run: e.Run},
		Secret: ex.observed.Sensitive || ex.observed.Secret, account: ex.wayBack,
	}
	for sender := ex; sender != nil; sender = sender.scope.owner {
		r.Notifies = append(r.Notifies, sender.sent()...)
	}
	e.accounts = append(e.accounts, r)
}

// AccountReversals takes back what a provisional run did to users and groups, latest first.
func (e *Engine) AccountReversals() []Reversal {
	reversals := slices.Clone(e.accounts)
	slices.Reverse(reversals)
	return reversals
}

// Reopen starts a new run, in which TakeBack can be called, on an engine whose provisional run has ended. It has to
// be the same engine, because the recipes' closures run their commands through it.
func (e *Engine) Reopen(ctx context.Context, options Options) {
	root, inner, reloaded, reloadFacts, held := e.root, e.inner, e.reloaded, e.ReloadFacts, e.host.Postponed()
	accounts := e.accounts
	e.start(ctx, options)
	e.accounts = accounts
	e.root, e.inner, e.reloaded, e.ReloadFacts = root, inner, reloaded, reloadFacts
	for _, s := range e.scopes() {
		s.queue, s.attempted, s.waiting = nil, map[notificationKey]bool{}, map[string][]*delivery{}
		s.complete, s.ended, s.inherited = true, false, e.owed.owedIn(s)
		for _, it := range s.items {
			it.changed, it.failed = false, false
		}
		if s.owner != nil {
			// The reversals bring the notifications of the custom resources around them.
			s.owner.prepared = true
		}
	}
	for _, work := range held {
		e.log(event.Warn, work.Name+" is called off because the run is taken back", diag.Pos{})
	}
}

// TakeBack is Reverse after Reopen. It notifies the resources of the provisional run, also those inside custom ones.
func (e *Engine) TakeBack(reversals []Reversal) error {
	e.onlyReverses = true
	err := e.reverse(reversals)
	// A reload does nothing for a service that died of the last one, as sshd does of an address that it cannot bind.
	for _, service := range e.reloaded {
		err = join(err, e.act(service, initsys.Start, nil))
	}
	return join(err, e.deliverReversed())
}

// scopes lists those that can be notified, in the order in which they ended.
func (e *Engine) scopes() []*scope { return append(slices.Clip(e.inner), e.root) }

// resolveStored finds the target of a reversal's notification. Unless the engine was reopened, it finds none
// inside a custom resource, which exists only while that action runs.
func (e *Engine) resolveStored(a address, action string) *item {
	if !e.onlyReverses {
		return e.root.resolve(a, action)
	}
	for _, s := range slices.Backward(e.scopes()) {
		if it := s.resolve(a, action); it != nil {
			return it
		}
	}
	return nil
}

// deliverReversed runs the delayed notifications of reversals. A handler may notify one whose scope has had its turn.
func (e *Engine) deliverReversed() (err error) {
	if !e.onlyReverses || len(e.inner) == 0 {
		return e.deliverDelayed(e.root)
	}
	for again := true; again; {
		again = false
		for _, s := range e.scopes() {
			before := len(s.attempted)
			err = join(err, e.deliverDelayed(s))
			s.queue, s.inherited = nil, nil
			again = again || len(s.attempted) > before
		}
	}
	return err
}

// waitsForConfirmation reports whether postponed work is held back. A reboot would end the process that can take the run back.
func (e *Engine) waitsForConfirmation(work host.Postponed) bool {
	return e.Provisional && work.NeedsSuccess
}
