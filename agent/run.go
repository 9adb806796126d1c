// Package agent carries out one run: lock, compile, converge, record. A run hands one System to the compiler and
// the engine. The engine reports to a recorder, which writes history and feeds the packages explain, inventory and
// undo. Converges, rollbacks and tasks differ only in the work that they give to execute.
package agent

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"agentd/agent/internal/blame"
	"agentd/agent/internal/explain"
	"agentd/agent/internal/inventory"
	"agentd/agent/internal/undo"
	"agentd/compiler"
	"agentd/converger"
	"agentd/converger/command"
	"agentd/converger/event"
	"agentd/converger/redact"
	"agentd/converger/resource"
	"agentd/cookbooks"
	"agentd/state"
)

// Run converges the host once. Cancelling ctx ends the run after the current resource.
//
// It returns an error only if no resource acted: a *state.BusyError, a *Pause, or a mistake in the
// settings or the recipes. Otherwise the status says how the run went.
func Run(ctx context.Context, settings Settings, sink event.Sink) (*event.RunFinished, error) {
	profile := startProfile(settings.Profile)
	r, release, err := open(ctx, settings, profile.watch(sink))
	if err != nil {
		Announce(settings, err, sink)
		return nil, err
	}
	defer release()
	defer r.settle()
	r.profile, r.compilesFirst = profile, true
	program, failure := r.load(ctx)
	defer func() { _ = r.sys.RemoveAll(r.scratch) }()
	r.noteOneOff(failure)
	if errors.Is(failure, compiler.ErrNoRunList) {
		return nil, failure
	}
	if err := profile.create(); err != nil {
		return nil, fmt.Errorf("cannot write the profile: %w", err)
	}
	// A run is recorded even if its data files did not load, so that history shows why hosts stand still.
	return r.execute(ctx, func(ctx context.Context, engine *converger.Engine, rec *recorder) error {
		if failure != nil {
			return failure
		}
		r.profile.ended("load")
		abandonedErr, err := r.compile(settings.provisional.contextForScripts(ctx), program, engine, rec)
		r.profile.ended("compile")
		// The run may be killed after it has put a secret on the host.
		if r.saveTraces(); err != nil {
			return err
		}
		if err := rec.awaitStart(); err != nil {
			return err
		}
		r.converged = true
		rec.expect(len(rec.causes.Compilation.Collection.Items))
		err = engine.Converge(rec.causes.Compilation.Collection)
		r.whole = err == nil && !engine.EndsEarly()
		return errors.Join(abandonedErr, err)
	})
}

// open takes the lock, unless it is for a dry run.
func open(ctx context.Context, settings Settings, sink event.Sink) (r *run, release func(), err error) {
	r, release = &run{sys: resource.LocalSystem(), settings: settings, sink: sink, stop: ctx.Done()}, func() {}
	r.store = state.Open(settings.StateDir, r.warn)
	r.record = event.RunFinished{Status: event.Running, Node: settings.NodeName, RunList: []string{}, DryRun: settings.DryRun, By: settings.By}
	if settings.DryRun {
		// Without the key, a dry run only finds nothing to prune or roll back.
		if r.key, err = state.ReadKey(settings.StateDir); err != nil {
			r.key = []byte(rand.Text())
		}
	} else {
		lock, err := state.Lock(ctx, settings.StateDir, settings.LockTimeout)
		if err != nil {
			return nil, nil, err
		}
		release = func() { lock.Release() }
		// A pause may have begun during the wait for the lock.
		if err = settings.heldOff(); err == nil {
			r.key, err = lock.Key()
		}
		if err != nil {
			release()
			return nil, nil, err
		}
	}
	r.started, r.secrets = r.sys.Now(), redact.New(r.key)
	rememberSecrets(r.secrets, settings.StateDir, sink)
	r.mentionPause()
	return r, release, nil
}

func (s Settings) compilerOptions() compiler.Options {
	return compiler.Options{
		System: resource.LocalSystem(), Repo: s.Repo, Embedded: cookbooks.FS, Types: converger.Types(),
		Files: s.Files, Override: s.Override, JSON: s.JSON, RunList: s.RunList,
		Environment: s.Environment, NodeName: s.NodeName, StateDir: s.StateDir, DryRun: s.DryRun,
		LookupPath: s.LookupPath, Identity: s.Identity, Trust: s.trust(), Pushed: s.Pushed, Login: s.Login, Secret: s.Secret,
	}
}

// run is the state of one run, from taking the lock to the last record.
type run struct {
	// workTimer is set for a host in a roll.
	workTimer *workTimer

	// sys is the one System that the compiler, the engine and the recorder all use.
	sys      resource.System
	settings Settings
	sink     event.Sink
	key      []byte
	secrets  *redact.Redactor
	store    *state.Store
	record   event.RunFinished
	// stop is closed by a signal.
	stop <-chan struct{}
	// started is after the wait for the lock, and before any fetch.
	started time.Time

	// pull is nil without a source. scratch is the folder that a dry run pulls to.
	pull    *pull
	scratch string

	environment string
	profile     *profile
	// compilesFirst lets the run's start reach the disk while its recipes compile.
	compilesFirst bool
	// converged is set once resources begin to act. whole is set once the whole run list has converged.
	converged, whole bool
	// fleetFailed is set once the fleet server has failed a pull or a report.
	fleetFailed bool
	// takesBack is set in the rollback of a provisional run.
	takesBack *provisional
}

func (r *run) compilerOptions() compiler.Options {
	options := r.settings.compilerOptions()
	if test := r.settings.test; test != nil {
		options = test.Start(options)
	}
	options.System, options.Stop = r.sys, r.stop
	return options
}

func (r *run) say(level event.Level, text string) {
	r.sink(&event.Message{Level: level, Text: r.secrets.Message(text)})
}

func (r *run) warn(text string) { r.say(event.Warn, text) }

// work is what a run does between storing its start and storing its end.
type work func(context.Context, *converger.Engine, *recorder) error

func (r *run) execute(stop context.Context, do work) (*event.RunFinished, error) {
	r.record.Time = r.started.UTC()
	owed, err := r.begin()
	if err != nil {
		Announce(r.settings, err, r.sink)
		return nil, err
	}
	r.sink(&event.RunStarted{Run: r.record.Run, Time: r.record.Time, Node: r.record.Node, RunList: r.record.RunList, DryRun: r.record.DryRun})

	ctx, cancel := r.deadline(stop)
	defer cancel()
	rec := r.newRecorder(owed)
	options := converger.Options{
		Run: r.record.Run, DryRun: r.settings.DryRun, Owed: owed, Ledger: rec, Secrets: r.secrets, Sink: r.noteSlowAndEmit, Stop: stop.Done(),
		StateDir: r.settings.StateDir, Did: rec.did, Idle: rec.inventory.Idle, Ran: r.profile.commandTimer(), Prunes: r.settings.Prune,
		RunList: r.record.RunList, System: r.sys, Unattended: r.settings.Unattended && r.record.By == nil,
	}
	if !r.settings.DryRun {
		options.Journal = rec
	}
	engine := r.newEngine(ctx, options)
	failure := r.recoverKilled(engine, rec)
	if failure == nil {
		failure = do(ctx, engine, rec)
	}
	if !r.settings.Prune {
		// No resource will act again, and recording is when a run uses the most memory.
		engine.Release()
	}
	failure = errors.Join(failure, r.review(engine, rec.inventory))
	if !r.settings.DryRun {
		rec.inventory.StartBlobs()
	}
	r.profile.ended("converge")
	summary, err := engine.End()
	r.profile.ended("sync")
	r.saveTraces()
	var batch state.Batch
	if !r.settings.DryRun {
		// This is made ready while the last files reach the disk, and stored once they have.
		rec.journal.flush()
		batch = r.finish(stop, engine, rec)
	}
	r.profile.ended("record")
	r.conclude(summary, errors.Join(failure, err, engine.Sync()))
	r.profile.ended("sync")

	if !r.settings.DryRun {
		r.record.Seconds, batch.Run = r.sys.Now().Sub(r.started).Seconds(), &r.record
		commitErr := rec.commit(batch)
		if err := rec.journal.close(commitErr == nil); err != nil {
			r.warn("cannot keep the run's journal: " + err.Error())
		}
		if commitErr != nil {
			r.conclude(summary, errors.Join(failure, commitErr))
		} else {
			r.retain(stop)
		}
		r.announce()
		r.afterRecord(engine, summary, failure)
		if p := r.settings.provisional; p != nil {
			p.afterConfirmation = func() { r.afterRecord(engine, summary, failure) }
		}
	} else {
		r.record.Seconds = r.sys.Now().Sub(r.started).Seconds()
	}
	r.profile.ended("record")
	if err := r.profile.save(r.secrets.Text); err != nil {
		r.warn("cannot write the profile: " + err.Error())
	}
	r.sink(&r.record)
	if !r.converged && summary.Changed+summary.Failed == 0 && r.record.Status == event.Failure {
		return &r.record, errors.New(r.record.Error)
	}
	return &r.record, nil
}

func (r *run) newRecorder(owed []event.Owed) *recorder {
	s := &r.settings
	commits := blame.New(r.sys, s.Repo, slices.Concat(s.Files, s.JSON))
	commits.Run = &r.record
	rec := &recorder{
		secrets: r.secrets,
		store:   r.store, run: r.record.Run, owed: newOwedUpdates(owed), test: s.test, provisional: s.provisional,
		causes:    explain.New(r.store, r.secrets, r.key, commits, r.warn),
		inventory: inventory.New(r.sys, r.store, r.runListIdentity()...),
		backups:   undo.Begin(r.sys, s.StateDir, r.record.Run, r.origin()),
	}
	rec.journal = newJournal(r.sys, s.StateDir, rec.journalStart)
	rec.inventory.KeyID = rec.causes.KeyID()
	rec.causes.Run, rec.causes.List = &r.record, rec.inventory.Lists().Anywhere
	return rec
}

// afterRecord does what may end the agent, and amends the record if that fails.
func (r *run) afterRecord(engine *converger.Engine, summary converger.Summary, failure error) {
	if err := engine.AfterRecord(r.record.Status == event.Success); err != nil {
		r.conclude(summary, errors.Join(failure, err))
		if err := r.store.Commit(r.record.Run, state.Batch{Run: &r.record}); err != nil {
			r.warn("history does not show this failure: " + err.Error())
		}
		r.announceStatus()
	}
}

// finish returns all that is left to store.
func (r *run) finish(stop context.Context, engine *converger.Engine, rec *recorder) state.Batch {
	if err := rec.backups.Close(); err != nil {
		r.warn("this run may not be able to be rolled back: " + err.Error())
	}
	batch, err := rec.causes.Finish(stop, r.record.Run, engine.Shadow)
	if err != nil {
		r.warn("the next run may not be able to explain its changes: " + err.Error())
	}
	r.reportFlapping(rec.inventory.Flapping(rec.causes.Changes))
	blobs, err := rec.inventory.Blobs()
	if err != nil {
		r.warn("later runs may not know what this one made: " + err.Error())
	}
	maps.Copy(blobs, batch.Blobs)
	batch.Blobs = blobs
	return batch
}

func (r *run) begin() ([]event.Owed, error) {
	if !r.settings.DryRun {
		r.openOutbox()
		if r.compilesFirst {
			return r.store.StartBegin(&r.record)
		}
		return r.store.Begin(&r.record)
	}
	owed, err := r.store.Owed()
	if err != nil {
		r.warn("this dry run cannot show the notifications that earlier runs owe: " + err.Error())
	}
	return owed, nil
}

// deadline is the context for commands and scripts, which a signal lets finish and a timeout does not.
func (r *run) deadline(stop context.Context) (context.Context, context.CancelFunc) {
	ctx, limit := context.WithoutCancel(stop), r.settings.RunTimeout
	if limit == 0 {
		return context.WithCancel(ctx)
	}
	end, late := r.started.Add(limit), fmt.Errorf("the run took longer than %s; raise --run-timeout if it needs to", limit)
	if r.workTimer != nil {
		return r.workTimer.start(ctx, time.Until(end), late)
	}
	return context.WithDeadlineCause(ctx, end, late)
}

func (r *run) conclude(summary converger.Summary, failure error) {
	record := &r.record
	record.Total, record.Changed, record.Failed = summary.Total, summary.Changed, summary.Failed
	record.Unknown, record.Owed = summary.Unknown, summary.Owed
	switch {
	case failure == nil:
		record.Status = event.Success
		return
	case errors.Is(failure, converger.ErrStopped) && summary.Failed == 0, errors.Is(failure, compiler.ErrSignal) && summary.Failed <= 1:
		record.Status = event.Interrupted
	default:
		record.Status = event.Failure
	}
	record.Error = describe(failure, r.secrets)
}

// describe is an error's redacted text, with the output of the command that it is about.
func describe(err error, secrets *redact.Redactor) string {
	text := err.Error()
	if failed, ok := errors.AsType[*command.Error](err); ok && failed.Output != "" {
		text += "\nthe command printed:\n" + failed.Output
	}
	return secrets.Message(text)
}
