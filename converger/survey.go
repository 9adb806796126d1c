package converger

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"agentd/converger/event"
	"agentd/converger/internal/host"
	"agentd/converger/redact"
	"agentd/converger/resource"
)

// Survey finds what each resource of a collection asks for, whatever the state of the host. It is a Shadow that
// follows no real run: it takes every declared action, also of a resource that waits for a notification or has a
// guard which only the host can settle. A failure stops nothing else.
type Survey struct {
	// Requests are in the order of the collection, with a custom resource before those inside it.
	Requests []*Request

	shadow *Shadow
	byItem map[*item]*Request
	// hostCalls lists the calls by which recipe code has asked about the host so far.
	hostCalls func() []string
	// unmasked spells keys, which must not depend on the secrets that are known by then.
	unmasked *redact.Redactor
	// contents holds, by digest, the texts that the current action has asked for. latest is the last of them.
	contents map[string]host.Content
	latest   host.Content
}

// Request is what one resource asks for. It is not redacted.
type Request struct {
	*resource.Declaration
	// Key is like Result.Key, but holds the names as they were declared.
	Key string
	// Owner is the custom resource around it, if any.
	Owner *Request
	// Path is the path that it manages, if any.
	Path string
	// Controls say when it acts and whom it tells. Settings say what it then asks for.
	Controls, Settings []Setting
	// HostCalls lists what its functions and templates asked about the host.
	HostCalls []string
	// Skipped means that a guard says no on any host, and Guarded that the host decides.
	Skipped, Guarded bool
	// Waits means that it acts only when it, or a custom resource around it, is notified.
	Waits bool
	// Sensitive means that the recipe asked for secrecy; Secret, that a known secret is part of it.
	Sensitive, Secret bool
	// Err is why it cannot tell what it asks for.
	Err error

	item  *item
	taken []string
	// defaultErr is the failure of the default action, which stands in for those of a resource that waits.
	defaultErr error
}

// NewSurvey returns a Survey that changes nothing on system. hostCalls lists the calls by which recipe code has
// asked about the host so far.
func NewSurvey(ctx context.Context, system resource.System, secrets *redact.Redactor, hostCalls func() []string) *Survey {
	s := &Survey{byItem: map[*item]*Request{}, hostCalls: hostCalls, unmasked: redact.New(nil), contents: map[string]host.Content{}}
	s.shadow = New(ctx, Options{System: system, Secrets: secrets}).Shadow(ctx, nil)
	s.shadow.survey = s
	e := s.shadow.engine
	e.ReloadFacts = func() {}
	e.context.Content = func(c host.Content) { s.contents[c.Digest], s.latest = c, c }
	return s
}

// Early is Engine.Early.
func (s *Survey) Early(collection *resource.Collection, d *resource.Declaration) error {
	return s.shadow.Early(collection, d)
}

// Converge is Engine.Converge. The errors of single resources are in their Requests.
func (s *Survey) Converge(collection *resource.Collection) {
	root := s.shadow.engine.root
	root.Collection = collection
	for _, d := range collection.Items {
		root.subscribe(d)
	}
	s.shadow.Converge(collection)
	// Requests grows while a notified custom resource declares more.
	for i := 0; i < len(s.Requests); i++ {
		for action, target := range s.Requests[i].targets(s) {
			if target.Type.Body != nil && !target.Skipped {
				s.take(target, action, true)
			} else if action == target.Type.Actions[0].Name && target.Err == nil {
				target.Err = target.defaultErr
			}
		}
		if i == len(s.Requests)-1 {
			s.shadow.engine.replayAtEnd(root)
		}
	}
}

// targets yields each action and resource that r notifies directly.
func (r *Request) targets(s *Survey) func(func(string, *Request) bool) {
	return func(yield func(string, *Request) bool) {
		for _, l := range r.item.links() {
			if target := s.byItem[l.targetFrom(r.item)]; target != nil && !r.Skipped && !yield(l.Action, target) {
				return
			}
		}
	}
}

// Notifies lists "ACTION type[name]" for all that a change of r would notify, also by way of the custom resources
// around it and of those that it notifies.
func (s *Survey) Notifies(r *Request) (sent []string) {
	seen := map[*Request]bool{}
	for queue := []*Request{r}; len(queue) > 0; queue = queue[1:] {
		for from := queue[0]; from != nil && !seen[from]; from = from.Owner {
			seen[from] = true
			for action, target := range from.targets(s) {
				if text := action + " " + target.ID(); !target.Skipped && !advises(target.Type, action) && !slices.Contains(sent, text) {
					sent, queue = append(sent, text), append(append(queue, target), s.commandsIn(target)...)
				}
			}
		}
	}
	return sent
}

// advises reports whether an action only describes the host, which a plan has no use for.
func advises(t *resource.Type, action string) bool {
	return slices.ContainsFunc(t.Actions, func(a resource.Action) bool { return a.Name == action && a.Advisory })
}

// OnlyAdvises reports whether r does no more than describe the host.
func (r *Request) OnlyAdvises() bool { return len(r.Actions) == 1 && advises(r.Type, r.Actions[0]) }

// commandsIn lists the resources inside a custom one that act each time it does.
func (s *Survey) commandsIn(owner *Request) (inner []*Request) {
	for i := 0; owner.Type.Body != nil && i < len(s.Requests); i++ {
		if r := s.Requests[i]; r.item.isInside(owner.item) && r.Actions[0] != resource.Nothing && r.Type.IsImperative(r.Actions[0]) {
			inner = append(inner, r)
		}
	}
	return inner
}

// visit is Engine.replay in a survey.
func (s *Survey) visit(it *item) {
	if s.byItem[it] != nil {
		return
	}
	r := &Request{Declaration: it.Declaration, item: it, Key: keyPart(it.ID(), s.unmasked), Waits: it.Actions[0] == resource.Nothing}
	if it.Occurrence > 0 {
		r.Key = numbered(r.Key, it.Declaration)
	}
	if owner := it.scope.owner; owner != nil {
		r.Owner = s.byItem[owner.item]
		r.Key, r.Guarded, r.Sensitive = joinKey(r.Owner.Key, r.Key), r.Owner.Guarded, r.Owner.Sensitive
		r.Waits = r.Waits || len(owner.observed.Senders) > 0 || r.Owner.Waits
	}
	r.Sensitive = r.Sensitive || it.atEnd != nil && it.atEnd.sensitive
	s.Requests, s.byItem[it] = append(s.Requests, r), r
	if r.Err = s.noteControls(r); r.Err != nil || r.Skipped {
		return
	}
	for _, action := range it.Actions {
		s.take(r, action, false)
	}
	if len(r.taken) == 0 && it.Type.Body == nil {
		s.take(r, it.Type.Actions[0].Name, true)
		r.Err, r.defaultErr = nil, r.Err
	}
}

// take evaluates one action, unless it has been taken.
func (s *Survey) take(r *Request, action string, notified bool) {
	e := s.shadow.engine
	if action == resource.Nothing || slices.Contains(r.taken, action) || e.ctx.Err() != nil {
		return
	}
	r.taken = append(r.taken, action)
	ex := e.begin(r.item, action, nil)
	if notified {
		ex.observed.Senders = []event.Sender{{}}
	}
	e.acting = append(e.acting, ex)
	defer func() { e.acting = e.acting[:len(e.acting)-1] }()

	uses, calls := e.Secrets.Uses(), len(s.hostCalls())
	err := ex.loadOptions()
	r.Sensitive = r.Sensitive || ex.observed.Sensitive
	ex.observed.Sensitive = r.Sensitive
	if err == nil {
		err = s.evaluate(r, ex)
		r.noteOptions(*ex.options)
	}
	if r.Type.Body == nil {
		r.Secret = r.Secret || ex.observed.Secret || e.Secrets.Uses() != uses
		r.HostCalls = append(r.HostCalls, s.hostCalls()[calls:]...)
	}
	if r.Type.Replayed {
		r.Settings = add(r.Settings, Setting{Property: "calls", Value: lines(r.HostCalls)})
	}
	if err != nil && (!ex.options.IgnoreFailure || unportedIn(err) != nil) {
		r.Err = cmp.Or(r.Err, errors.New(ex.errorText(err)))
	}
}

func (s *Survey) evaluate(r *Request, ex *execution) error {
	e := s.shadow.engine
	resolved, err := ex.Resolve()
	if err != nil {
		return err
	}
	r.Path = resolved.Path
	e.noteSecrets(ex, resolved.Values)
	if resolved.Planner != nil {
		return s.noteSettings(r, resolved, ex.action)
	}
	if r.Type.Atomic {
		r.noteUnwanted(resolved.Values)
	}
	const deepest = 50
	if len(ex.result.Within) == deepest {
		return errors.New("custom resources nest too deep; look for one that declares itself")
	}
	inner := e.newScope(ex)
	if err := r.Type.Body(r.Declaration, ex.action, resolved.Values, inner); err != nil {
		return err
	}
	e.replayNotified(inner)
	return inner.check()
}
