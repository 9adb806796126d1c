package converger

import (
	"context"

	"agentd/converger/event"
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
	// Texts holds what each resource.Rewriter found in the real run.
	Texts map[Action]string
	// Wants and Errors hold the outcome for each action that it reached.
	Wants  map[Action][]resource.Want
	Errors map[Action]error
	// survey is set if there was no real run.
	survey *Survey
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
	s := &Shadow{ran: ran, Wants: make(map[Action][]resource.Want, len(ran)), Errors: map[Action]error{}}
	s.engine = New(ctx, Options{System: system.Recorded(e.System), Secrets: e.Secrets, Sink: func(event.Event) {}})
	// All replays share the run's answers about accounts, so none of them has to look one up again.
	s.engine.shadow, s.engine.host.Users, s.engine.host.Groups = s, e.host.Users, e.host.Groups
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
		if list, err := e.replayAction(it, name); err != nil {
			e.shadow.Errors[Action{it.key, name}] = err
		} else {
			e.shadow.Wants[Action{it.key, name}] = list
		}
	}
}

func (e *Engine) replayAction(it *item, action string) ([]resource.Want, error) {
	resolved, err := it.Resolve()
	if err != nil {
		return nil, err
	}
	// Unlike the real run, a replay must not learn secrets from the templates that it renders.
	e.context.Sources = it.Sources
	list, err := e.wants(it.Declaration, resolved, action)
	rewriter, rewrites := resolved.Planner.(resource.Rewriter)
	text, found := e.shadow.Texts[Action{it.key, action}]
	switch {
	case err != nil:
	case rewrites && found:
		text, err = rewriter.Rewrite(action, text)
		list = append(list, resource.Rewritten(text))
	case resolved.Planner == nil:
		owner := &execution{item: it, action: action}
		inner := e.newScope(owner)
		err = it.Type.Body(it.Declaration, action, resolved.Values, inner)
		e.replayNotified(inner)
		if list = append(list, owner.observed.Wants...); owner.compares {
			// What it asks for is known even if its code then fails, as on a command that the real run did not run.
			e.shadow.Wants[Action{it.key, action}] = list
		}
	case it.Type.Replayed:
		var steps []resource.Step
		steps, err = resolved.Planner.Plan(e.context, action)
		for i := 0; i < len(steps) && err == nil; i++ {
			err = steps[i].Apply()
		}
	}
	return list, err
}
