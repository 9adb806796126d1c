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

// newContext makes the one context that serves every planner, on behalf of the action in hand.
func (e *Engine) newContext() *resource.Context {
	e.host.Journal = func() (string, host.Header) {
		return filepath.Join(e.StateDir, journalName), host.Header{Author: e.inHand().author(), Run: e.Run}
	}
	return &resource.Context{
		Context: e.ctx, Host: e.host, Sources: watchedSources{e}, StateDir: e.StateDir,
		Conceal:     func(secret string) { e.Secrets.Add(secret) },
		ReloadFacts: func() { e.ReloadFacts() },
		Follows: func(u resource.Upstream) {
			t := e.inHand()
			t.seen.Upstream = append(t.seen.Upstream, u)
		},
		Edits: func(edit resource.Edit) {
			t := e.inHand()
			t.seen.Edits = append(t.seen.Edits, edit)
		},
		Rewrites: func(before, after string) {
			t := e.inHand()
			if _, replayable := t.planner.(resource.Rewriter); replayable {
				t.seen.Rewrite = &Rewrite{before, after}
			}
		},
		Log: func(level event.Level, text string) {
			t := e.inHand()
			if t.seen.Sensitive {
				text = redact.Mask
			}
			e.log(level, text, t.At)
		},
		Progress: func(text string) {
			t := e.inHand()
			e.Sink(&event.Working{Resource: e.Secrets.Text(t.ID()), Action: t.action, Progress: e.Secrets.Text(text)})
		},
	}
}

// inHand is the innermost action in progress. Before and after converge, it is an empty one.
func (e *Engine) inHand() *turn {
	if len(e.acting) == 0 {
		return &turn{item: &item{Declaration: &resource.Declaration{}}}
	}
	return e.acting[len(e.acting)-1]
}

// watchedSources notices a secret that reaches a resource through a template.
type watchedSources struct{ *Engine }

func (s watchedSources) File(cookbook, name string) (resource.SourceFile, error) {
	return s.inHand().Sources.File(cookbook, name)
}

func (s watchedSources) Folder(cookbook, name string) ([]string, error) {
	return s.inHand().Sources.Folder(cookbook, name)
}

func (s watchedSources) Render(cookbook, name string, variables map[string]any) (string, error) {
	t := s.inHand()
	text, err := t.Sources.Render(cookbook, name, variables)
	if s.Secrets.Contains(text) {
		s.Secrets.Learn(text)
		t.seen.Secret = true
	}
	return text, err
}

func (e *Engine) timeCommand(c command.Command, took time.Duration) {
	t, text := e.inHand(), e.Secrets.Message(cmp.Or(c.Line, strings.Join(c.Args, " ")))
	if t.mayBeSensitive() {
		text = redact.Mask
	}
	e.Ran(e.Secrets.Text(t.ID()), text, took)
}
