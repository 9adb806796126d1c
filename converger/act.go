package converger

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"agentd/converger/event"
	"agentd/converger/internal/builtin"
	"agentd/converger/resource"
)

// execution is one action of one resource while it runs, from its guards to its immediate notifications.
type execution struct {
	*item
	action string
	*findings
	// options is nil until needed, because guards come before any lazy value.
	options    *resource.Options
	planner    resource.Planner
	prepared   bool
	deliveries []*delivery
	// logged holds its entries in the change log.
	logged []*pendingChange
	// applied is set once a step has changed the host.
	applied bool
	// notOwnFailure is set if a before notification failed, or if a notification could not be stored. The
	// resource's retries and ignore_failure do not apply to such a failure.
	notOwnFailure bool
	// effects lists the paths that its steps changed. ranCommand means that a step ran a command, and harmless
	// that it did nothing which would need undoing.
	effects              []Effect
	ranCommand, harmless bool
	// claim says whether its changes keep their way back. check is set if its own health is asked.
	claim claim
	check *checkedAction
	// forgetsFailures lifts the init system's limit on starts before its next step.
	forgetsFailures bool
	// wayBack undoes its changes to an account in a provisional run, but for those that stays describes.
	wayBack resource.Planner
	stays   []string
	// ownChanges are those of a custom action's changes that no resource inside it made.
	ownChanges []event.Change
	// compares means that a custom action has a current value to hold the host to.
	compares bool
	certainty
}

// findings are what the Ledger may keep of an execution until the run ends. They are allocated apart
// from it, so that they do not keep its scope, its declaration and its planner's content as well.
type findings struct {
	result   event.Result
	observed Observation
}

func newExecution(it *item, action string) *execution {
	return &execution{item: it, action: action, findings: &findings{}}
}

// act runs one action. senders is who notified it, if anyone.
func (e *Engine) act(it *item, action string, senders []event.Sender) error {
	if err := e.stopped(); err != nil || action == resource.Nothing {
		return err
	}
	ex := e.begin(it, action, senders)
	err := e.execute(ex)
	// Nothing refers any more to a built-in resource's action that found nothing to do.
	if err == nil && ex.result.Outcome == event.UpToDate && it.Type.Body == nil && !ex.prepared && ex.check == nil && !e.DryRun {
		e.spareExecution = ex
	}
	return err
}

func (e *Engine) execute(ex *execution) error {
	// Doubts belong to the action whose look raised them.
	defer e.host.IgnoreDoubts()()
	e.host.TakeDoubt()
	e.acting = append(e.acting, ex)
	defer func() { e.acting = e.acting[:len(e.acting)-1] }()

	failedBefore := e.summary.Failed
	err := e.attemptChecked(ex)
	for retries := ex.retries(err); err != nil && retries > 0 && !ex.notOwnFailure && !e.DryRun && !e.isStop(err); retries-- {
		e.log(event.Warn, fmt.Sprintf("%s: %s; trying again, %d more at most", ex.ID(), ex.errorText(err), retries), ex.At)
		if stop := e.sleep(ex.options.RetryDelay); stop != nil {
			break
		}
		err = e.attemptChecked(ex)
	}
	if err = e.conclude(ex, e.endCheck(ex, err)); err == nil {
		// A failure inside it that was retried or ignored is not the run's.
		e.summary.Failed = failedBefore
	}
	if err == nil && !ex.applied && ex.result.Outcome == event.Unknown {
		return e.sendUnsure(ex)
	}
	if err != nil || !ex.applied || ex.result.Outcome == event.Ignored {
		return err
	}
	// Delayed ones are queued first, so that a failing immediate one does not lose them.
	for _, timing := range []resource.Timing{resource.Delayed, resource.Immediately} {
		for _, d := range ex.deliveries {
			if d.Timing == timing && err == nil {
				err = e.send(d)
			}
		}
	}
	return err
}

func (e *Engine) begin(it *item, action string, senders []event.Sender) *execution {
	ex := e.spareExecution
	if e.spareExecution = nil; ex == nil {
		ex = newExecution(it, action)
	} else {
		*ex = execution{item: it, action: action, findings: &findings{}}
	}
	ex.result = event.Result{
		Run: e.Run, Time: e.now(), Resource: it.ID(), Key: it.key, Action: action, DeclaredAt: it.At.String(),
	}
	if owner := it.scope.owner; owner != nil {
		ex.result.Within = slices.Concat(owner.result.Within, []string{e.Secrets.Text(owner.ID())})
		ex.observed.Parent = &owner.observed
	}
	ex.observed.Result, ex.observed.Senders, ex.observed.Type = &ex.result, senders, it.Type
	if it.reversal != nil {
		ex.observed.Reversal = &it.reversal.Cause
	}
	return ex
}

func (e *Engine) now() time.Time { return e.System.Now().UTC() }

func (ex *execution) loadOptions() error {
	if ex.options != nil {
		return nil
	}
	options, err := ex.Options()
	ex.options = &options
	// Options that cannot be read might have asked for secrecy.
	ex.observed.Sensitive = options.Sensitive || err != nil || ex.observed.Parent != nil && ex.observed.Parent.Sensitive ||
		ex.reversal != nil && ex.reversal.Secret || ex.atEnd != nil && ex.atEnd.sensitive
	return err
}

func (ex *execution) retries(err error) int {
	if err == nil || unportedIn(err) != nil || ex.loadOptions() != nil {
		return 0
	}
	return int(ex.options.Retries)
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
func (e *Engine) attempt(ex *execution) error {
	ex.result.Outcome, ex.result.Note, ex.observed.Edits = event.UpToDate, "", nil
	if !ex.applied {
		ex.result.Changes, ex.observed.Upstream, ex.observed.Rewrite = nil, nil, nil
	}
	if e.waitsForParts(ex) {
		return nil
	}
	allowed, err := e.askGuards(ex)
	secretUses := e.Secrets.Uses()
	if err == nil && !allowed {
		ex.result.Outcome = event.Skipped
		e.noteIdle(ex.item)
		e.dry.markIfUnsure(ex)
		return nil
	}
	var resolved resource.Resolved
	if err == nil {
		err = ex.loadOptions()
	}
	if err == nil {
		resolved, err = ex.ResolveInto(e.takeSpareValues())
	}
	if err != nil {
		return e.dry.unknownIfPending(ex, err, inRecipe)
	}
	if ex.reversal != nil {
		resolved = ex.reversal.resolved()
	}
	ex.result.Path, ex.observed.Relative = e.absolute(resolved.Path), resolved.Path != "" && !filepath.IsAbs(resolved.Path)
	ex.observed.Properties = resolved.Values
	e.noteSecrets(ex, resolved.Values)
	e.context.Unforeseen = e.dry.unforeseen != ""
	if ex.observed.Wants, err = e.wants(ex.Declaration, resolved, ex.action); err != nil {
		return e.dry.unknownIfPending(ex, err, inRecipe)
	}
	// A lazy value or template that read a secret may have changed it beyond recognition.
	ex.observed.Secret = ex.observed.Secret || e.Secrets.Uses() != secretUses
	e.dry.markIfUnsure(ex)
	if resolved.Planner == nil {
		return e.dry.unknownIfPending(ex, e.runBody(ex, resolved.Values), inRecipe)
	}
	return e.planAndApply(ex, resolved)
}

func (e *Engine) takeSpareValues() (spare []resource.Given) {
	spare, e.spareValues = e.spareValues, nil
	return spare
}

func (e *Engine) planAndApply(ex *execution, resolved resource.Resolved) error {
	ex.planner = resolved.Planner
	secretUses := e.Secrets.Uses()
	steps, err := resolved.Planner.Plan(e.context, ex.action)
	// A configure function that edits a file runs only now.
	if _, edits := resolved.Planner.(resource.Configurable); edits && e.Secrets.Uses() != secretUses {
		ex.observed.Secret = true
	}
	if err != nil {
		return e.dry.unknownIfPending(ex, err, inPlan)
	}
	e.dry.markPlanIfUnsure(ex, resolved.Values)
	changes := slices.ContainsFunc(steps, changesSomething)
	if e.holdsOff(ex, changes) {
		return nil
	}
	if changes {
		ranOthers, err := e.prepareChange(ex)
		if err != nil {
			return err
		}
		if ranOthers {
			// What ran before it may have changed its guards, its lazy values and what it has to do.
			return e.attempt(ex)
		}
		if ex.claim = e.claimOn(ex.item); ex.claim != noCheck || len(e.health.kept) > 0 {
			e.host.Keeper = keeper{e}
		}
		if service, ok := resolved.Planner.(builtin.Revivable); ok && ex.forgetsFailures {
			service.ForgetFailures(e.context)
		}
		e.noteModified(ex, steps)
		e.keepWayBack(ex, steps)
		e.announceSteps(ex, steps)
		e.Sink(&event.Working{Resource: e.Secrets.Text(ex.ID()), Action: ex.action})
	}
	for i := range steps {
		if err := e.apply(ex, &steps[i]); err != nil {
			return e.dry.unknownIfPending(ex, err, inRecipe)
		}
	}
	return nil
}

func changesSomething(step resource.Step) bool { return len(step.Changes) > 0 }

func (e *Engine) apply(ex *execution, step *resource.Step) error {
	e.steps++
	e.host.BeginChange()
	for _, text := range step.Text {
		e.Secrets.Recall(text)
		ex.observed.Secret = ex.observed.Secret || e.Secrets.Contains(text)
	}
	if step.Guard != "" && ex.observed.Guard == nil {
		ex.observed.Guard = &event.Cause{Kind: event.CauseGuard, Name: step.Guard, At: ex.result.DeclaredAt}
	}
	if e.DryRun && !step.Harmless {
		e.dry.pretend(ex, step)
	} else if err := e.perform(ex, step); err != nil {
		return err
	} else {
		e.dry.noteBlock(ex)
	}
	ex.result.Changes = append(ex.result.Changes, step.Changes...)
	for changed := ex; changed != nil && len(step.Changes) > 0; changed = changed.scope.owner {
		changed.applied = true
	}
	return nil
}

func (e *Engine) perform(ex *execution, step *resource.Step) error {
	commandsBefore := e.host.CommandsExceptVerify()
	err := step.Apply()
	ex.effects = append(ex.effects, e.host.TakeEffects()...)
	ex.ranCommand = ex.ranCommand || e.host.CommandsExceptVerify() > commandsBefore
	ex.harmless = step.Harmless || ex.Type.Replayed
	return err
}
