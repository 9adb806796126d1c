package converger

import (
	"context"

	"agentd/converger/event"
	"agentd/converger/internal/host"
	"agentd/converger/internal/system"
	"agentd/converger/redact"
	"agentd/converger/resource"
)

// Shadow finds what each resource of a collection would ask for, without a host. It follows a
// real run: it evaluates the actions that ran there, and runs their blocks.
type Shadow struct {
	ctx     context.Context
	secrets *redact.Redactor
	// host only names accounts.
	host *host.Host
	ran  map[string][]string
	// Texts holds what each resource.Rewriter found in the real run.
	Texts map[Action]string
	// Wants and Errors hold the outcome for each action that it reached.
	Wants  map[Action][]resource.Want
	Errors map[Action]error
}

// Action identifies one action of one resource.
type Action struct {
	Key, Name string
}

// NewShadow takes the actions that ran, by Result.Key.
func NewShadow(ctx context.Context, secrets *redact.Redactor, ran map[string][]string) *Shadow {
	return &Shadow{ctx: ctx, host: host.New(system.Local()), secrets: secrets, ran: ran, Wants: map[Action][]resource.Want{}, Errors: map[Action]error{}}
}

// Early is Engine.Early.
func (s *Shadow) Early(collection *resource.Collection, d *resource.Declaration) error {
	(&shadowScope{Shadow: s, collection: collection}).evaluate(d)
	return nil
}

// Converge is Engine.Converge.
func (s *Shadow) Converge(collection *resource.Collection) {
	root := &shadowScope{Shadow: s, collection: collection}
	for _, d := range collection.Items {
		if !d.CompileTime && d.Actions[0] != resource.Nothing {
			root.evaluate(d)
		}
	}
	root.evaluateNotified()
}

type shadowScope struct {
	*Shadow
	collection *resource.Collection
	parent     *shadowScope
	ownerKey   string
}

func (s *shadowScope) Declare(d *resource.Declaration) error {
	s.collection.Add(d)
	if d.Actions[0] != resource.Nothing {
		s.evaluate(d)
	}
	return s.ctx.Err()
}

func (s *shadowScope) Find(id string) *resource.Declaration {
	if d := s.collection.Find(id); d != nil || s.parent == nil {
		return d
	}
	return s.parent.Find(id)
}

// evaluateNotified takes last the resources that only wait for notifications, as most are delayed.
func (s *shadowScope) evaluateNotified() {
	for _, d := range s.collection.Items {
		if d.Actions[0] == resource.Nothing {
			s.evaluate(d)
		}
	}
}

func (s *shadowScope) evaluate(d *resource.Declaration) {
	key := joinKey(s.ownerKey, localKey(d, s.secrets))
	for _, name := range s.ran[key] {
		action := Action{key, name}
		list, err := s.act(d, action)
		if err != nil {
			s.Errors[action] = err
			continue
		}
		s.Wants[action] = list
	}
}

func (s *shadowScope) act(d *resource.Declaration, action Action) ([]resource.Want, error) {
	resolved, err := d.Resolve()
	if err != nil {
		return nil, err
	}
	ctx := &resource.Context{Context: s.ctx, Host: s.host, Sources: d.Sources, Log: func(event.Level, string) {}, Progress: func(string) {}}
	list, err := wants(ctx, d, resolved, action.Name)
	rewriter, rewrites := resolved.Planner.(resource.Rewriter)
	text, found := s.Texts[action]
	switch {
	case err != nil:
	case rewrites && found:
		text, err = rewriter.Rewrite(action.Name, text)
		list = append(list, resource.Rewritten(text))
	case resolved.Planner == nil:
		inner := &shadowScope{Shadow: s.Shadow, collection: &resource.Collection{}, parent: s, ownerKey: action.Key}
		err = d.Type.Body(d, action.Name, resolved.Values, inner)
		inner.evaluateNotified()
	case d.Type.Replayed:
		var steps []resource.Step
		steps, err = resolved.Planner.Plan(ctx, action.Name)
		for i := 0; i < len(steps) && err == nil; i++ {
			err = steps[i].Apply()
		}
	}
	return list, err
}
