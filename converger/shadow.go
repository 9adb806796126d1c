package converger

import (
	"context"

	"agentd/converger/event"
	"agentd/converger/internal/host"
	"agentd/converger/internal/system"
	"agentd/converger/redact"
	"agentd/converger/resource"
)

// Shadow replays a run, to find what each resource would have asked for with other inputs. It is an
// Engine on a recorded System. The real run has settled the guards and notifications, so that engine
// takes just the actions that ran there, and stops each one before it would look at the host.
type Shadow struct {
	engine *Engine
	ran    map[string][]string
	// Watcher, if it is set, takes the place of Texts and Wants.
	Watcher Watcher
	// Texts holds what each resource.Rewriter found in the real run.
	Texts map[Action]string
	// Wants and Errors hold the outcome for each action that it reached.
	Wants  map[Action][]resource.Want
	Errors map[Action]error
	// survey is set if there was no real run.
	survey *Survey
	// content is the text of the file that the current action asks for.
	content string
}

// Watcher follows a replay action by action, so that nothing has to hold the texts of all.
type Watcher interface {
	// Asks reports whether it matters what an action asks for. If not, its template is not rendered.
	Asks(Action) bool
	// Found returns the text that a resource.Rewriter is to edit. Without one, it edits nothing.
	Found(Action) (text string, ok bool)
	// Wanted is told what an action asks for, and the content of its file if that is in memory.
	Wanted(id Action, wants []resource.Want, content string)
}

// ownWatcher is the Watcher of a Shadow that has no other.
type ownWatcher struct{ *Shadow }

func (ownWatcher) Asks(Action) bool { return true }

func (w ownWatcher) Found(id Action) (string, bool) {
	text, ok := w.Texts[id]
	return text, ok
}

func (w ownWatcher) Wanted(id Action, wants []resource.Want, _ string) { w.Wants[id] = wants }

func (s *Shadow) watcher() Watcher {
	if s.Watcher == nil {
		return ownWatcher{s}
	}
	return s.Watcher
}

// Action identifies one action of one resource.
type Action struct {
	Key, Name string
}

// NewShadow is Engine.Shadow for a run on this machine whose engine is not at hand.
func NewShadow(ctx context.Context, secrets *redact.Redactor, ran map[string][]string) *Shadow {
	return New(ctx, Options{Secrets: secrets}).Shadow(ctx, ran)
}

// Shadow prepares a replay of this engine's run. It takes the actions that ran, by Result.Key.
func (e *Engine) Shadow(ctx context.Context, ran map[string][]string) *Shadow {
	s := &Shadow{ran: ran, Wants: map[Action][]resource.Want{}, Errors: map[Action]error{}}
	s.engine = New(ctx, Options{System: system.Recorded(e.System), Secrets: e.Secrets, Sink: func(event.Event) {}})
	// All replays share the run's answers about accounts, so none of them has to look one up again.
	s.engine.shadow, s.engine.host.Users, s.engine.host.Groups = s, e.host.Users, e.host.Groups
	s.engine.context.Content = func(c host.Content) { s.content = c.InMemory() }
	return s
}

// Early is Engine.Early.
func (s *Shadow) Early(collection *resource.Collection, d *resource.Declaration) error {
	s.engine.root.Collection = collection
	s.engine.replay(s.engine.root.item(d))
	return nil
}

// Converge is Engine.Converge.
func (s *Shadow) Converge(collection *resource.Collection) {
	e := s.engine
	e.root.Collection = collection
	for _, d := range collection.Items {
		if !d.CompileTime {
			_ = e.converge(e.root.item(d)) // the errors are in s.Errors
		}
	}
	e.replayNotified(e.root)
}

// replayNotified comes last in a scope. It takes the resources that only act when notified, because
// most notifications are delayed.
func (e *Engine) replayNotified(s *scope) {
	for _, d := range s.Items {
		if d.Actions[0] == resource.Nothing {
			e.replay(s.item(d))
		}
	}
	e.replayAtEnd(s)
}

// replay takes each action of a resource that the real run took. A failure stops nothing else.
func (e *Engine) replay(it *item) {
	if e.shadow.survey != nil {
		e.shadow.survey.visit(it)
	}
	for _, name := range e.shadow.ran[it.key] {
		id := Action{it.key, name}
		if err := e.replayAction(it, id); err != nil {
			e.shadow.Errors[id] = err
		}
	}
}

func (e *Engine) replayAction(it *item, id Action) error {
	// Lazy values, blocks and custom actions always run, since they may set what a later resource reads.
	resolved, err := it.Resolve()
	watcher := e.shadow.watcher()
	if err != nil || resolved.Planner != nil && !it.Type.Replayed && !watcher.Asks(id) {
		return err
	}
	// Unlike the real run, a replay must not learn secrets from the templates that it renders.
	e.context.Sources, e.shadow.content = it.Sources, ""
	list, err := e.wants(it.Declaration, resolved, id.Name)
	content := e.shadow.content
	rewriter, rewrites := resolved.Planner.(resource.Rewriter)
	switch {
	case err != nil:
	case rewrites:
		if text, found := watcher.Found(id); found {
			text, err = rewriter.Rewrite(id.Name, text)
			list = append(list, resource.Rewritten(text))
		}
	case resolved.Planner == nil:
		owner := newExecution(it, id.Name)
		inner := e.newScope(owner)
		err = it.Type.Body(it.Declaration, id.Name, resolved.Values, inner)
		e.replayNotified(inner)
		if list = append(list, owner.observed.Wants...); owner.compares && err != nil {
			// What it asks for is known even if its code then fails, as on a command that the real run did not run.
			watcher.Wanted(id, list, content)
		}
	case it.Type.Replayed:
		var steps []resource.Step
		steps, err = resolved.Planner.Plan(e.context, id.Name)
		for i := 0; i < len(steps) && err == nil; i++ {
			err = steps[i].Apply()
		}
	}
	if err == nil {
		watcher.Wanted(id, list, content)
	}
	return err
}
