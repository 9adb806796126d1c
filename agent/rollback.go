package agent

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"agentd/agent/internal/undo"
	"agentd/compiler"
	"agentd/converger"
	"agentd/converger/event"
	"agentd/converger/resource"
)

// Rollback puts back the files, folders and links that a run changed, as a run of its own, and
// sends the notifications that their changes had. Unless forced, it refuses if one has changed
// since. It moves to that run's working folder. Its results are as Run's.
func Rollback(ctx context.Context, settings Settings, number uint64, force bool, sink event.Sink) (*event.RunFinished, error) {
	r, release, err := open(ctx, settings, sink)
	if err != nil {
		return nil, err
	}
	defer release()
	original, record, err := r.backupsOf(number)
	if err != nil {
		return nil, err
	}
	// Files in a half-done transaction are about to go back, and only then can they be judged.
	var plan *undo.Plan
	if settings.DryRun || !converger.HalfDone(settings.StateDir) {
		if plan, err = r.planRollback(ctx, original, record, force); err != nil {
			return nil, err
		}
	}
	r.resume(record.Origin)
	r.record.RunList, r.record.RollbackOf = original.RunList, number
	return r.execute(ctx, func(ctx context.Context, engine *converger.Engine, _ *recorder) (err error) {
		if plan == nil {
			if plan, err = r.planRollback(ctx, original, record, force); err != nil {
				return err
			}
		}
		r.converged = true
		err = engine.Reverse(r.targets(ctx, engine, notifies(plan, record, engine.Owed)), plan.Reversals)
		for _, text := range plan.Left {
			r.warn("cannot undo " + text)
		}
		if len(plan.Reversals) == 0 {
			r.warn("nothing was put back")
		} else if len(original.Tasks) == 0 {
			r.say(event.Info, "the next run will apply the recipes again; "+r.howToKeep())
		}
		return err
	})
}

func (r *run) planRollback(ctx context.Context, original *event.RunFinished, record *undo.Record, force bool) (*undo.Plan, error) {
	plan, err := record.Plan(r.sys, sideEngine(ctx, r.sys, r.secrets, nil), original.Run)
	if err != nil {
		return nil, err
	}
	if len(plan.Conflicts) > 0 && !force {
		return nil, fmt.Errorf("nothing was rolled back, because these have changed since run %d:\n  %s\n"+
			"`agent why-changed PATH` shows whether a later run did it, which you can roll back first; --force overwrites them",
			original.Run, strings.Join(plan.Conflicts, "\n  "))
	}
	if record.Cut || original.Status == event.Interrupted {
		plan.Left = append(plan.Left, "whatever the run changed last, if it was killed before recording it")
	}
	return plan, nil
}

func (r *run) howToKeep() string {
	mend := "mend them first"
	if r.settings.Source.URL != "" {
		mend = "revert the commit in the source first"
	}
	if pause, _ := ReadPause(r.settings.StateDir); pause != nil {
		return mend + ". Unattended runs are " + pause.Error()
	}
	return mend + ", or hold runs off with `agent pause --for 1h --reason WHY`"
}

func (r *run) backupsOf(number uint64) (*event.RunFinished, *undo.Record, error) {
	original, results, err := r.store.Run(number)
	if err != nil {
		return nil, nil, err
	} else if original == nil {
		return nil, nil, fmt.Errorf("the history in %s has no run %d; `agent runs` lists those it has", r.settings.StateDir, number)
	}
	var changed []string
	hadPaths := false
	for _, result := range results {
		if len(result.Changes) > 0 {
			changed, hadPaths = append(changed, result.Resource+" "+result.Action), hadPaths || result.Path != ""
		}
	}
	if len(changed) == 0 && original.Status != event.Interrupted {
		return nil, nil, fmt.Errorf("run %d changed nothing; `agent why-changed` shows the last run that did", number)
	}
	record, err := undo.Read(r.sys, r.settings.StateDir, number)
	if record != nil || err != nil {
		return original, record, err
	}
	reason := "it changed no file, folder or link"
	if hadPaths {
		reason = "no backups of it are kept"
	}
	return nil, nil, fmt.Errorf("run %d cannot be rolled back, as %s; it did this:\n  %s", number, reason,
		strings.Join(changed[:min(len(changed), mostNamed)], "\n  "))
}

func (r *run) origin() undo.Origin {
	s := &r.settings
	folder, _ := r.sys.Getwd()
	return undo.Origin{
		Folder: folder, Repo: s.Repo, Files: s.Files, Override: s.Override, RunList: s.RunList, JSON: s.JSON,
		Environment: s.Environment, NodeName: s.NodeName, LookupPath: s.LookupPath, Identity: s.Identity, Pushed: s.Pushed,
	}
}

// resume takes up an earlier run's settings, and the folder to which its paths were relative.
func (r *run) resume(o undo.Origin) {
	s := &r.settings
	s.Repo, s.Files, s.Override, s.RunList, s.JSON = o.Repo, o.Files, o.Override, o.RunList, o.JSON
	s.Environment, s.NodeName, s.LookupPath, s.Identity = o.Environment, o.NodeName, o.LookupPath, o.Identity
	s.Pushed, r.record.Node = o.Pushed, o.NodeName
	if err := os.Chdir(o.Folder); err != nil {
		r.warn("cannot return to the run's working folder: " + err.Error())
	}
}

// notifies reports whether the rollback has a notification to send, or an earlier try left one owed.
func notifies(plan *undo.Plan, record *undo.Record, owed []event.Owed) bool {
	if slices.ContainsFunc(plan.Reversals, func(r converger.Reversal) bool { return len(r.Notifies) > 0 }) {
		return true
	}
	isOwed := map[notification]bool{}
	for _, o := range owed {
		isOwed[notificationOf(o)] = true
	}
	return slices.ContainsFunc(record.Applied, func(deed converger.Deed) bool {
		return slices.ContainsFunc(deed.Notifies, func(s converger.Sent) bool { return isOwed[notification{s.TargetKey, s.Action}] })
	})
}

// targets compiles the recipes as they are now, if anything is to be notified.
func (r *run) targets(ctx context.Context, engine *converger.Engine, needed bool) *resource.Collection {
	if !needed {
		return &resource.Collection{}
	}
	program, err := compiler.Load(r.compilerOptions())
	if err == nil {
		engine.ReloadFacts = program.ReloadFacts
		var c *compiler.Compilation
		if c, err = program.Compile(ctx, commandsOnly{engine}, r.secrets, r.sink); err == nil {
			return c.Collection
		}
	}
	r.warn("the recipes do not compile, so the notifications stay owed until a run that does: " + describe(err, r.secrets))
	return &resource.Collection{}
}
