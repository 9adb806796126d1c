package converger

import (
	"cmp"
	"path/filepath"
	"strings"
	"time"

	"agentd/converger/command"
	"agentd/converger/event"
	"agentd/converger/internal/host"
	"agentd/converger/redact"
	"agentd/converger/resource"
)

// newContext makes the one context that all planners share. Its callbacks apply to the current action.
func (e *Engine) newContext() *resource.Context {
	e.host.UndoJournal = func() (string, host.Header) {
		return filepath.Join(e.StateDir, transactionFile), host.Header{Author: e.current().author(), Run: e.Run}
	}
	return &resource.Context{
		Context: e.ctx, Host: e.host, Sources: watchedSources{e}, StateDir: e.StateDir,
		Conceal:     func(secret string) { e.Secrets.Add(secret) },
		ReloadFacts: func() { e.ReloadFacts() },
		Follows: func(u resource.Upstream) {
			ex := e.current()
			ex.observed.Upstream = append(ex.observed.Upstream, u)
		},
		Edits: func(edit resource.Edit) {
			ex := e.current()
			ex.observed.Edits = append(ex.observed.Edits, edit)
		},
		Rewrites: func(before, after string) {
			ex := e.current()
			if _, replayable := ex.planner.(resource.Rewriter); replayable {
				ex.observed.Rewrite = &Rewrite{before, after}
			}
		},
		Log: func(level event.Level, text string) {
			ex := e.current()
			if ex.observed.Sensitive {
				text = redact.Mask
			}
			e.log(level, text, ex.At)
		},
		Progress: func(text string) {
			ex := e.current()
			e.Sink(&event.Working{Resource: e.Secrets.Text(ex.ID()), Action: ex.action, Progress: e.Secrets.Text(text)})
		},
	}
}

// current is the innermost action in progress. Before and after converge, it is an empty one.
func (e *Engine) current() *execution {
	if len(e.acting) == 0 {
		return newExecution(&item{Declaration: &resource.Declaration{}}, "")
	}
	return e.acting[len(e.acting)-1]
}

// watchedSources notices a secret that reaches a resource through a template.
type watchedSources struct{ *Engine }

func (s watchedSources) File(cookbook, name string) (resource.SourceFile, error) {
	return s.current().Sources.File(cookbook, name)
}

func (s watchedSources) Folder(cookbook, name string) ([]string, error) {
	return s.current().Sources.Folder(cookbook, name)
}

func (s watchedSources) Render(cookbook, name string, variables map[string]any) (string, error) {
	return s.RenderAs(resource.TemplateOptions{}, cookbook, name, variables)
}

func (s watchedSources) RenderAs(o resource.TemplateOptions, cookbook, name string, variables map[string]any) (string, error) {
	ex := s.current()
	text, err := resource.RenderAs(ex.Sources, o, cookbook, name, variables)
	if s.Secrets.Contains(text) {
		s.Secrets.Learn(text)
		ex.observed.Secret = true
	}
	return text, err
}

func (e *Engine) timeCommand(c command.Command, took time.Duration) {
	ex, text := e.current(), e.Secrets.Message(cmp.Or(c.Line, strings.Join(c.Args, " ")))
	if ex.mayBeSensitive() {
		text = redact.Mask
	}
	e.Ran(e.Secrets.Text(ex.ID()), text, took)
}
