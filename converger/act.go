package converger

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"agentd/converger/event"
	"agentd/converger/resource"
	"agentd/converger/value"
)

// turn is one action of one resource, from its guards to its immediate notifications.
type turn struct {
	*item
	action string
	result event.Result
	seen   Observation
	// options is nil until needed, because guards come before any lazy value.
	options    *resource.Options
	planner    resource.Planner
	announced  bool
	deliveries []*delivery
	// logged holds its entries in the change log.
	logged []*pendingChange
	// applied is set once a step has changed the host.
	applied bool
	// barred is set if a before notification failed, or another could not be stored. Neither is
	// the resource's own failure, so neither is retried or ignored.
	barred bool
	// These say what its steps did: to paths, by commands, or nothing that would need undoing.
	effects              []Effect
	ranCommand, harmless bool
}

// act runs one action. senders is who notified it, if anyone.
func (e *Engine) act(it *item, action string, senders []event.Sender) error {
	if err := e.stopped(); err != nil || action == resource.Nothing {
		return err
	}
	t := e.begin(it, action, senders)
	e.acting = append(e.acting, t)
	defer func() { e.acting = e.acting[:len(e.acting)-1] }()

	failedBefore := e.summary.Failed
	err := e.attempt(t)
	for retries := t.retries(err); err != nil && retries > 0 && !t.barred && !e.DryRun && !e.isStop(err); retries-- {
		e.log(event.Warn, fmt.Sprintf("%s: %s; trying again, %d more at most", it.ID(), t.tell(err), retries), it.At)
		if stop := e.sleep(t.options.RetryDelay); stop != nil {
			break
		}
		err = e.attempt(t)
	}
	if err = e.conclude(t, err); err == nil {
		// A failure inside it that was retried or ignored is not the run's.
		e.summary.Failed = failedBefore
	}
	if err == nil && !t.applied && t.result.Outcome == event.Unknown {
		return e.sendUnsure(t)
	}
	if err != nil || !t.applied || t.result.Outcome == event.Ignored {
		return err
	}
	// Delayed ones are queued first, so that a failing immediate one does not lose them.
	for _, timing := range []resource.Timing{resource.Delayed, resource.Immediately} {
		for _, d := range t.deliveries {
			if d.Timing == timing && err == nil {
				err = e.send(d)
			}
		}
	}
	return err
}

func (e *Engine) begin(it *item, action string, senders []event.Sender) *turn {
	t := &turn{item: it, action: action}
	t.result = event.Result{
		Run: e.Run, Time: e.now(), Resource: it.ID(), Key: it.key, Action: action, DeclaredAt: it.At.String(),
	}
	if owner := it.scope.owner; owner != nil {
		t.result.Within = slices.Concat(owner.result.Within, []string{e.Secrets.Text(owner.ID())})
		t.seen.Parent = &owner.seen
	}
	t.seen.Result, t.seen.Senders, t.seen.Type = &t.result, senders, it.Type
	if it.reversal != nil {
		t.seen.Reversal = &it.reversal.Cause
	}
	return t
}

func (e *Engine) now() time.Time { return e.System.Now().UTC() }

func (t *turn) loadOptions() error {
	if t.options != nil {
		return nil
	}
	options, err := t.Options()
	t.options = &options
	// Options that cannot be read might have asked for secrecy.
	t.seen.Sensitive = options.Sensitive || err != nil || t.seen.Parent != nil && t.seen.Parent.Sensitive
	return err
}

func (t *turn) retries(err error) int {
	if err == nil || t.loadOptions() != nil {
		return 0
	}
	return int(t.options.Retries)
}

// sleep ends early if the run is stopped.
func (e *Engine) sleep(delay time.Duration) error {
	ctx, cancel := context.WithCancel(e.ctx)
	defer cancel()
	go func(stop <-chan struct{}) {
		select {
		case <-stop:
			cancel()
		case <-ctx.Done():
		}
	}(e.Stop)
	_ = e.System.Sleep(ctx, delay) // stopped gives the reason
	return e.stopped()
}

// attempt asks the guards, plans and applies.
func (e *Engine) attempt(t *turn) error {
	t.result.Outcome, t.result.Note, t.seen.Edits = event.UpToDate, "", nil
	if !t.applied {
		t.result.Changes, t.seen.Upstream, t.seen.Rewrite = nil, nil, nil
	}
	reads := e.dry.hostReads
	allowed, err := e.askGuards(t)
	secretUses := e.Secrets.Uses()
	if err == nil && !allowed {
		t.result.Outcome = event.Skipped
		e.noteIdle(t.item)
		e.dry.doubt(t, reads)
		return nil
	}
	var resolved resource.Resolved
	if err == nil {
		err = t.loadOptions()
	}
	if err == nil {
		resolved, err = t.Resolve()
	}
	if err != nil {
		return e.dry.excuse(t, err, inRecipe)
	}
	if t.reversal != nil {
		resolved = t.reversal.resolved()
	}
	t.result.Path, t.seen.Relative = e.absolute(resolved.Path), resolved.Path != "" && !filepath.IsAbs(resolved.Path)
	e.noteSecrets(t, resolved.Values)
	e.context.Unforeseen = e.dry.opaque
	if t.seen.Wants, err = e.wants(t.Declaration, resolved, t.action); err != nil {
		return e.dry.excuse(t, err, inRecipe)
	}
	// A lazy value or template that read a secret may have changed it beyond recognition.
	t.seen.Secret = t.seen.Secret || e.Secrets.Uses() != secretUses
	e.dry.doubt(t, reads)
	if resolved.Planner == nil {
		return e.dry.excuse(t, e.runBody(t, resolved.Values), inRecipe)
	}
	return e.planAndApply(t, resolved)
}

func (e *Engine) planAndApply(t *turn, resolved resource.Resolved) error {
	t.planner = resolved.Planner
	secretUses := e.Secrets.Uses()
	steps, err := resolved.Planner.Plan(e.context, t.action)
	// A configure function that edits a file runs only now.
	if _, edits := resolved.Planner.(resource.Configurable); edits && e.Secrets.Uses() != secretUses {
		t.seen.Secret = true
	}
	if err != nil {
		return e.dry.excuse(t, err, inPlan)
	}
	if changesSomething(steps) {
		ranOthers, err := e.announce(t)
		if err != nil {
			return err
		}
		if ranOthers {
			// What ran before it may have changed its guards, its lazy values and what it has to do.
			return e.attempt(t)
		}
		e.noteModified(t, steps)
		e.Sink(&event.Working{Resource: e.Secrets.Text(t.ID()), Action: t.action})
	}
	for i := range steps {
		if err := e.apply(t, &steps[i]); err != nil {
			return e.dry.excuse(t, err, inRecipe)
		}
	}
	return nil
}

func changesSomething(steps []resource.Step) bool {
	for i := range steps {
		if len(steps[i].Changes) > 0 {
			return true
		}
	}
	return false
}

func (e *Engine) apply(t *turn, step *resource.Step) error {
	e.steps++
	e.host.Offer(nil)
	for _, text := range step.Text {
		e.Secrets.Recall(text)
		t.seen.Secret = t.seen.Secret || e.Secrets.Contains(text)
	}
	if step.Guard != "" && t.seen.Guard == nil {
		t.seen.Guard = &event.Cause{Kind: event.CauseGuard, Name: step.Guard, At: t.result.DeclaredAt}
	}
	if e.DryRun && !step.Harmless {
		e.dry.pretend(t, step)
	} else if err := e.perform(t, step); err != nil {
		return err
	}
	t.result.Changes = append(t.result.Changes, step.Changes...)
	for changed := t; changed != nil && len(step.Changes) > 0; changed = changed.scope.owner {
		changed.applied = true
	}
	return nil
}

func (e *Engine) perform(t *turn, step *resource.Step) error {
	deeds := e.host.Deeds()
	err := step.Apply()
	if effects := e.host.TakeEffects(); t.effects == nil {
		t.effects = effects
	} else {
		t.effects = append(t.effects, effects...)
	}
	t.ranCommand = t.ranCommand || e.host.Deeds() > deeds
	t.harmless = step.Harmless || t.Type.Replayed
	return err
}

// conclude settles a turn's outcome and reports it. It returns the error that stops the collection.
func (e *Engine) conclude(t *turn, err error) error {
	switch {
	case err == nil && t.result.Outcome == event.Unknown:
		count(&t.unknown, &e.summary.Unknown)
	case err == nil && t.applied:
		t.result.Outcome = event.Changed
	case err == nil:
	case t.options.IgnoreFailure && !t.barred && !e.isStop(err):
		t.result.Outcome = event.Ignored
	case errors.Is(err, ErrStopped):
		if t.applied {
			t.result.Outcome = event.Changed
		}
	default:
		t.result.Outcome = event.Failed
		count(&t.failed, &e.summary.Failed)
		e.debts.failedSenders[t.key] = true
	}
	if t.applied && t.result.Outcome != event.Unknown {
		count(&t.changed, &e.summary.Changed)
	}
	if !t.applied || t.result.Outcome == event.Ignored {
		e.withdrawAll(t.deliveries, t.logged)
	} else if err == nil {
		for _, d := range t.deliveries {
			t.notifies(d.link)
		}
	}
	e.dry.noteSender(t)
	e.triggers.note(t)
	e.noteDeed(t)
	e.report(t, err)
	// The ledger may hold on to the turn, by its observation.
	t.planner, t.effects = nil, nil
	if t.result.Outcome == event.Failed {
		return &Failure{Resource: t.result.Resource, At: t.result.DeclaredAt}
	}
	if errors.Is(err, ErrStopped) {
		return ErrStopped
	}
	return nil
}

// count adds a resource to a total once, however many of its actions qualify.
func count(counted *bool, total *int) {
	if !*counted {
		*counted = true
		*total++
	}
}

// wants is the state that a resource asks for. A leading = marks the entries that are not in the
// words of Change.From.
func (e *Engine) wants(d *resource.Declaration, resolved resource.Resolved, action string) (list []resource.Want, err error) {
	if wanter, ok := resolved.Planner.(resource.Wanter); ok {
		list, err = wanter.Wants(e.context, action)
	} else {
		for _, given := range resolved.Values {
			list = append(list, resource.Want{Property: "=" + given.Property.Name, Value: value.Show(given.Value)})
		}
	}
	if resolved.Path != d.Name && resolved.Path != "" {
		list = append(list, resource.Want{Property: "=at", Value: e.absolute(resolved.Path)})
	}
	if !slices.Contains(d.Actions, action) {
		list = append(list, resource.Want{Property: "=notified"})
	}
	return list, err
}
