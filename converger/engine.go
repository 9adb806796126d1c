// Package converger executes a resource collection: order, guards, notifications and retries. It knows nothing of
// scripts or of how history is stored, and it reaches the machine only through its System.
//
// Each action goes through the same steps, in act.go: ask the guards, evaluate lazy values, plan, store the
// notifications, apply, and report. Because a notification is stored before the change that causes it, a run that
// is killed leaves it owed, and the next run delivers it.
package converger

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"agentd/converger/command"
	"agentd/converger/event"
	"agentd/converger/internal/builtin"
	"agentd/converger/internal/host"
	"agentd/converger/internal/system"
	"agentd/converger/redact"
	"agentd/converger/resource"
)

// Types lists the built-in resource types.
func Types() []*resource.Type { return builtin.Types() }

// Ledger is where a run keeps what must outlive a crash.
type Ledger interface {
	// Owe stores a notification. Unless one for the same target and action is on disk
	// already, this one is by the time Owe returns.
	Owe(event.Owed) error
	// Settle forgets a notification.
	Settle(event.Owed)
	// Observe is told of every action, whatever its outcome.
	Observe(*Observation)
	// Flush is called before each command, which might end the agent.
	Flush() error
	// HeldSecret reports whether an earlier run put a secret at path.
	HeldSecret(path string) bool
}

// Options configure an Engine.
type Options struct {
	// System is the machine to converge. Nil means this one.
	System resource.System
	// Run is the run's id.
	Run      uint64
	DryRun   bool
	StateDir string
	// Owed is what earlier runs left undelivered.
	Owed    []event.Owed
	Ledger  Ledger
	Secrets *redact.Redactor
	Sink    event.Sink
	// ReloadFacts is resource.Context's.
	ReloadFacts func()
	// Stop, once closed, ends the run after the current resource.
	Stop <-chan struct{}
	// Did, if set, is told what each action did to the host.
	Did func(Deed)
	// Journal, if set, is told of each change before it is made.
	Journal Journal
	// Ran, if set, is told how long each command took. The command is not redacted.
	Ran func(resource, command string, took time.Duration)
	// Idle, if set, is told of each resource that waits for a notification or is skipped.
	Idle func(key, path string)
	// Prunes says that Prune will be called, so the engine must remember what custom actions declare.
	Prunes bool
	// Unattended holds off each change that has failed a health check, until its inputs change.
	Unattended bool
	// RunList is stored with each change that may have subscribers which are not declared yet. The change is kept
	// until all of these recipes have succeeded.
	RunList []string
	// Provisional says that Reopen may follow, so the engine must keep all that it takes to undo the run.
	Provisional bool
}

// Engine converges one run. It is for one goroutine.
type Engine struct {
	Options
	ctx      context.Context
	host     *host.Host
	context  *resource.Context
	root     *scope
	owed     owedSet
	changes  *changeLog
	triggers triggers
	// inner holds the scopes of a provisional run's custom actions.
	inner []*scope
	// reloaded holds the services that a provisional run has reloaded.
	reloaded []*item
	// accounts is for AccountReversals.
	accounts []Reversal
	// declared is nil unless the run prunes.
	declared declaredKeys
	// acting lists the actions in progress, outermost first.
	acting  []*execution
	summary Summary
	dry     dryRunState
	// transaction is the innermost one in progress.
	transaction  *transaction
	health       healthState
	onlyReverses bool
	// interrupted holds the before notifications by which reversals have changed a resource.
	interrupted []interruption
	// failedActions and unsureActions list the custom actions whose parts of a file may be missing.
	failedActions, unsureActions []*execution
	// steps counts those that were applied or pretended.
	steps      int
	prefetcher prefetcher
	// These are the memory of an ended action and of its properties, for the next action.
	spareExecution *execution
	spareValues    []resource.Given
	// lastClean is the latest absolute path that was found to need no cleaning.
	lastClean string
	// shadow is set if the engine only replays another run.
	shadow *Shadow
}

// Summary counts a run's resources.
type Summary struct {
	Total, Changed, Failed, Unknown, Owed int
}

// ErrStopped is how a run ends once Stop is closed.
var ErrStopped = errors.New("the run was stopped by a signal")

// New returns an Engine. When ctx ends, so do the commands that it is running.
func New(ctx context.Context, options Options) *Engine {
	e := new(Engine)
	e.start(ctx, options)
	return e
}

func (e *Engine) start(ctx context.Context, options Options) {
	if options.System == nil {
		options.System = system.Local()
	}
	*e = Engine{Options: options, ctx: ctx, host: host.New(options.System), triggers: triggers{}, changes: openChangeLog(options)}
	e.host.BeforeCommand, e.context = e.flush, e.newContext()
	e.host.Secrets, e.host.KeepsAll = options.Secrets, options.Provisional
	if options.Journal != nil {
		e.host.BeforeChange = e.announceAttempt
	}
	if options.Ran != nil {
		e.host.Timed = e.timeCommand
	}
	if options.Prunes {
		e.declared = declaredKeys{}
	}
	e.dry = dryRunState{host: e.host, unsureSenders: map[string]bool{}}
	e.health = healthState{healthJournal: healthJournal{files: options.System}, paths: keptPaths{}, beyondFiles: map[origin]bool{}}
	e.owed.inherit(options.Owed)
	e.root = e.newScope(nil)
}

// flush comes before each command, which might end the agent or the host.
func (e *Engine) flush() error {
	return errors.Join(e.Ledger.Flush(), e.changes.sync(), e.health.sync())
}

// Shell runs a command for recipe code.
func (e *Engine) Shell(c command.Command) (command.Result, error) {
	if len(e.acting) == 0 {
		if err := e.stopped(); err != nil {
			return command.Result{}, err
		}
	}
	c.Purpose = command.Question
	result, err := e.host.Run(e.ctx, c)
	e.dry.noteCommand(c, err != nil || result.Status != 0)
	return result, err
}

// NoteHostRead tells a dry run that recipe code is looking at the host as it really is.
func (e *Engine) NoteHostRead() { e.host.Doubt(e.dry.latest) }

// View returns the machine for recipe code to read in a dry run, and otherwise nil. Its files are as the changes so
// far would leave them. A read of it needs no NoteHostRead.
func (e *Engine) View() resource.System {
	if !e.DryRun {
		return nil
	}
	return e.host.View(e.NoteHostRead)
}

// Early converges a compile_time resource, the latest of an unfinished collection.
func (e *Engine) Early(collection *resource.Collection, d *resource.Declaration) error {
	// A task is not compile_time, and nothing can subscribe to it.
	e.root.Collection, e.root.expectsSubscribers = collection, d.CompileTime
	return e.converge(e.root.item(d))
}

// Converge executes the collection and then the delayed notifications, also after a failure.
func (e *Engine) Converge(collection *resource.Collection) error {
	e.root.Collection, e.root.complete, e.health.converged = collection, true, true
	for _, d := range collection.Items {
		e.root.subscribe(d)
	}
	e.root.expectsSubscribers = slices.ContainsFunc(collection.Items, func(d *resource.Declaration) bool { return d.Type.Body != nil })
	ending := e.openBatches(collection)
	immediate, err := e.storeEarlyNotifications()
	// What actions add to the collection from here on acts at the end.
	items := collection.Items
	for i := 0; i < len(items) && err == nil && !e.EndsEarly(); i++ {
		e.prefetch(items, i)
		it := e.root.item(items[i])
		if it.CompileTime {
			err = e.sendAll(immediate[it])
		} else {
			err = e.converge(it)
		}
		for _, batch := range ending[i] {
			if err == nil && !e.EndsEarly() {
				err = e.endBatch(batch)
			}
		}
	}
	e.host.UsePrefetched(nil)
	e.health.allDeclared = err == nil && !e.EndsEarly()
	err = join(err, e.finish(e.root, e.health.allDeclared))
	if err = join(err, e.endHolds(err == nil && !e.EndsEarly())); err != nil || e.EndsEarly() {
		return err
	}
	if e.forgetChanges(e.root); collection.Finally != nil {
		return collection.Finally()
	}
	return nil
}

// Release empties the collection, after which no resource can act. A provisional run keeps it.
func (e *Engine) Release() {
	// The last files can reach the disk while the caller reviews the run.
	e.host.StartSync()
	if e.Provisional {
		return
	}
	if !e.onlyReverses {
		e.summary.Total += len(e.root.Items)
	}
	*e.root.Collection = resource.Collection{}
	*e.root = scope{engine: e, Collection: e.root.Collection}
}

// Close waits until all that was written is on disk, and counts what happened.
func (e *Engine) Close() (Summary, error) {
	summary, err := e.End()
	return summary, errors.Join(err, e.Sync())
}

// Sync waits until all that was written is on disk.
func (e *Engine) Sync() error { return e.host.Sync() }

// End is Close without the wait, for a caller that has work to do meanwhile. Sync must follow it.
func (e *Engine) End() (Summary, error) {
	if e.Release(); e.onlyReverses {
		e.summary.Total = max(e.summary.Total, e.summary.Changed+e.summary.Failed)
	} else if e.Provisional {
		e.summary.Total += len(e.root.Items)
	}
	e.summary.Owed = len(e.owed.byKey)
	err := e.closeHealth()
	e.changes.close()
	e.host.End()
	return e.summary, err
}

// converge runs a resource's declared actions, at its place in the collection.
func (e *Engine) converge(it *item) error {
	if it.actsOnlyAtEnd() {
		return nil
	}
	if e.shadow != nil {
		if it.Actions[0] != resource.Nothing {
			e.replay(it)
		}
		return e.ctx.Err()
	}
	e.declared.add(it)
	for _, action := range it.Actions {
		if action == resource.Nothing {
			e.noteIdle(it)
			continue
		}
		if err := e.act(it, action, nil); err != nil {
			return err
		}
	}
	return e.deliverOverdue(it)
}

func (e *Engine) stopped() error {
	if e.ctx.Err() != nil {
		return context.Cause(e.ctx)
	}
	if e.health.goingBack {
		return nil
	}
	select {
	case <-e.Stop:
		return ErrStopped
	default:
		return nil
	}
}

// Failure is a resource that failed, and has been reported in full.
type Failure struct {
	Resource, At string
	unported     error
}

// Unwrap gives the unported code that the resource reached, if any, so that no resource around it ignores that.
func (f *Failure) Unwrap() error { return f.unported }

func (f *Failure) Error() string { return fmt.Sprintf("%s failed (%s)", f.Resource, f.At) }

// join is errors.Join, but says only once that the run was stopped.
func join(first, second error) error {
	if first == nil || second != nil && errors.Is(first, second) {
		return second
	}
	return errors.Join(first, second)
}
