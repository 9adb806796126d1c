package agent

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"agentd/agent/internal/source"
	"agentd/compiler"
	"agentd/converger"
	"agentd/converger/command"
	"agentd/converger/event"
	"agentd/state"
)

// pull is the part of a run that has a source.
type pull struct {
	*source.Pull
	// host is the settings without those of the pulled repo.
	host Settings
	// ignored is the last warning about those, which a fall-back need not repeat.
	ignored string
}

// home is the repo's lasting path. A dry run pulls to another.
func (s Settings) home() string {
	if s.Source.URL != "" {
		return source.Repo(s.StateDir)
	}
	return cmp.Or(s.Home, s.Repo)
}

// fetchTimeout leaves a run whose source hangs the time to converge the last good commit.
func (s Settings) fetchTimeout() time.Duration {
	if half := s.RunTimeout / 2; half > 0 && (s.Source.Timeout == 0 || half < s.Source.Timeout) {
		return half
	}
	return s.Source.Timeout
}

func (s Settings) selection() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", [][]string{s.Files, s.Override, s.RunList, s.JSON, {s.Environment, s.NodeName}}))
	return fmt.Sprintf("%x", sum[:8])
}

// shell runs the agent's own commands, which are no part of the converge.
func (r *run) shell(ctx context.Context) func(command.Command) (command.Result, error) {
	return sideEngine(ctx, r.sys, r.secrets, r.sink).Shell
}

// load pulls the repo, if it has a source, and expands the run list.
func (r *run) load(stop context.Context) (*compiler.Program, error) {
	s := &r.settings
	if s.Source.URL == "" {
		return r.loadRepo()
	}
	r.secrets.Learn(s.Source.URL)
	if s.Source.IsBundles() {
		r.record.Channel = s.Source.Ref
		r.record.OneOff = !s.Unattended && !s.DaemonReports && len(s.Override)+len(s.Files) > 0
	}
	r.noteChannel()
	if s.Source.Signers != "" {
		if err := s.trust().Check(s.Source.Signers); err != nil {
			return nil, fmt.Errorf("cannot use source_signers: %w", err)
		}
	}
	if s.DryRun {
		var err error
		if r.scratch, err = r.sys.MkdirTemp("agentd-pull-"); err != nil {
			return nil, fmt.Errorf("a dry run needs a temporary folder to pull to: %w", err)
		}
	}
	from, folder, err := r.source(stop)
	if err != nil {
		return nil, err
	}
	s.Repo = folder
	r.pull = &pull{Pull: source.New(from, s.StateDir, s.selection(), r.warn), host: *s}
	if err := r.pull.Start(); stop.Err() != nil {
		return nil, converger.ErrStopped
	} else if err != nil {
		return nil, err
	}
	program, err := r.loadPulled()
	if err != nil && r.pull.CanFallBack() {
		return r.fallBack(err)
	}
	return program, err
}

// source returns the source, and the folder in which it places the repo.
func (r *run) source(stop context.Context) (source.Source, string, error) {
	s := &r.settings
	if s.Source.IsBundles() {
		return r.bundles(stop)
	}
	git := &source.Git{URL: s.Source.URL, Ref: s.Source.Ref, Signers: s.Source.Signers, Timeout: s.fetchTimeout(), Folder: s.home(), Run: r.shell(stop)}
	if s.DryRun {
		git.Folder, git.Borrow = filepath.Join(r.scratch, "repo"), s.home()
	}
	return git, git.Folder, nil
}

func (r *run) loadRepo() (*compiler.Program, error) {
	program, err := compiler.Load(r.compilerOptions())
	if err == nil {
		r.record.RunList, r.environment = program.RunList(), program.Environment()
		r.noteRoles(program.Roles())
	}
	return program, err
}

func (r *run) loadPulled() (_ *compiler.Program, err error) {
	if r.settings.Source.IsBundles() {
		r.record.Bundle = r.pull.Version
	} else {
		r.record.Commit = r.pull.Version
	}
	r.record.Stale = r.secrets.Text(r.pull.Stale)
	if r.pull.Stale != "" {
		r.warn(fmt.Sprintf("using the last good %s, %.12s: %s", r.pull.Noun(), r.pull.Version, r.pull.Stale))
	}
	if r.settings, err = withPulledSettings(r.pull.host, r.warnOfIgnored); err != nil {
		return nil, err
	}
	return r.loadRepo()
}

func (r *run) warnOfIgnored(text string) {
	if text != r.pull.ignored {
		r.pull.ignored = text
		r.warn(text)
	}
}

func (r *run) fallBack(failure error) (*compiler.Program, error) {
	if err := r.pull.FallBack(fmt.Errorf("%s %.12s does not compile: %s", r.pull.Noun(), r.pull.Version, describe(failure, r.secrets))); err != nil {
		return nil, err
	}
	return r.loadPulled()
}

// compile runs the recipes or, if they are a new commit's and fail, those of the last good one.
// abandonedErr is the failure of a compile_time resource of the commit that was given up.
func (r *run) compile(ctx context.Context, program *compiler.Program, engine *converger.Engine, rec *recorder) (abandonedErr, err error) {
	engine.ReloadFacts = program.ReloadFacts
	rec.causes.Compilation, err = program.Compile(ctx, recordedHost{engine, rec}, r.secrets, r.sink)
	switch {
	case r.pull == nil:
		return nil, err
	case err == nil && r.settings.DryRun:
		return nil, nil
	case err == nil:
		if err := r.pull.Compiled(); err != nil {
			r.warn("later runs may not be able to fall back on this " + r.pull.Noun() + ": " + err.Error())
		}
		return nil, nil
	case ctx.Err() != nil || errors.Is(err, converger.ErrStopped) || !r.pull.CanFallBack():
		return nil, err
	}
	if failed, is := errors.AsType[*converger.Failure](err); is {
		abandonedErr = failed
	}
	if program, err = r.fallBack(err); err != nil {
		return abandonedErr, err
	}
	engine.StartOver()
	rec.startOver(r.runListIdentity())
	if !r.settings.DryRun {
		// If the run is killed, its record must name the commit that it was converging.
		if err := r.store.Commit(r.record.Run, state.Batch{Run: &r.record}); err != nil {
			return abandonedErr, err
		}
	}
	_, err = r.compile(ctx, program, engine, rec)
	return abandonedErr, err
}

// runListIdentity is what identifies a run list from run to run.
func (r *run) runListIdentity() []string {
	return append([]string{r.settings.home(), r.environment}, r.record.RunList...)
}

// Pulled returns the settings for looking at the repo that the last run pulled, if there is a source.
func Pulled(s Settings, sink event.Sink) (Settings, error) {
	if s.Source.URL == "" {
		return s, nil
	}
	s.Repo = s.home()
	placed := s.Repo
	if !s.Source.IsBundles() {
		placed = filepath.Join(s.Repo, ".git", "index")
	}
	if _, err := os.Stat(placed); err != nil {
		return s, fmt.Errorf("cannot look at the pulled repo: %w; make a run first, try the source with `agent run --once --dry-run`, or name a clone with --repo", err)
	}
	sink(&event.Message{Level: event.Info, Text: "looking at what the last run pulled, in " + s.Repo})
	return withPulledSettings(s, func(text string) { sink(&event.Message{Level: event.Warn, Text: text}) })
}
