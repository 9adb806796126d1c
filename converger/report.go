package converger

import (
	"errors"
	"slices"
	"strings"
	"time"

	"agentd/converger/command"
	"agentd/converger/diag"
	"agentd/converger/event"
	"agentd/converger/redact"
	"agentd/converger/resource"
	"agentd/converger/value"
)

// Observation is what the engine knows of one action beyond its Result. Causes are worked out from it. Wants and
// Found are not redacted.
type Observation struct {
	Result   *event.Result
	Type     *resource.Type
	Wants    []resource.Want
	Upstream []resource.Upstream
	// Found is Result.Changes before redaction.
	Found []event.Change
	// Modified is the mtime that Result.Path had before it was changed, if it was there.
	Modified time.Time
	// Rewrite is set if a resource.Rewriter changed a text. The ledger may empty it, to free the texts.
	Rewrite *Rewrite
	// Edits is not redacted. It is valid only while the action is being observed.
	Edits []resource.Edit
	// Properties are the given ones, with lazy values evaluated, or nil if a guard or an error came first.
	// Like Edits, they are not redacted, and are valid only while the action is being observed.
	Properties []resource.Given
	// Declaration too is not redacted, and is valid only while the action is being observed.
	Declaration *resource.Declaration
	// Guard is the first guard that let it run.
	Guard   *event.Cause
	Senders []event.Sender
	// Parent is the enclosing custom action, which is observed later.
	Parent *Observation
	// Sensitive means that the recipe asked for secrecy; Secret, that a known secret is part of it.
	Sensitive, Secret bool
	// ChangedItself means that a custom action made a change of its own, beside those of its resources. Differed
	// means that it did so because the current value differed from its Wants.
	ChangedItself, Differed bool
	// Parts lists the custom actions that built this resource together. They have been observed.
	Parts []*Observation
	// Relative means that the recipe gave the path relative to the working folder.
	Relative bool
	// Reversal is set, to the reason, if the action took back what the resource had done.
	Reversal *event.Cause
}

// Rewrite is a whole text before and after an edit. It is not redacted.
type Rewrite struct {
	Before, After string
}

// wants is the state that a resource asks for. A property that begins with = has no counterpart among the changes
// that a plan reports, so it can show that the recipe changed but never that the host did.
func (e *Engine) wants(d *resource.Declaration, resolved resource.Resolved, action string) (list []resource.Want, err error) {
	if wanter, ok := resolved.Planner.(resource.Wanter); ok {
		list, err = wanter.Wants(e.context, action)
	} else {
		for _, given := range resolved.Values {
			list = append(list, resource.Want{Property: "=" + given.Property.Name, Value: value.Show(given.Value)})
		}
	}
	if resolved.Path != d.Name && resolved.Path != "" {
		list = append(list, resource.Want{Property: "=at", Value: e.absolute(resolved.Path)})
	}
	if !slices.Contains(d.Actions, action) {
		list = append(list, resource.Want{Property: "=notified"})
	}
	return list, err
}

// noteModified keeps the mtime of what is about to change, which may be the trace of a foreign edit.
func (e *Engine) noteModified(ex *execution, steps []resource.Step) {
	isCreation := func(c event.Change) bool { return c.Property == "type" && c.From == "" }
	if ex.result.Path == "" || ex.applied || slices.ContainsFunc(steps[0].Changes, isCreation) {
		return
	}
	defer e.host.IgnoreDoubts()()
	entry, err := e.host.Inspect(ex.result.Path)
	if err == nil && ex.Type.Name != "link" {
		entry, err = e.host.Follow(entry)
	}
	if err == nil {
		ex.observed.Modified = entry.Modified
	}
}

func (e *Engine) noteSecrets(ex *execution, values []resource.Given) {
	for _, given := range values {
		if given.Property.Sensitive {
			e.Secrets.Add(given.Value)
		}
		// A secret that a template has changed beyond recognition is still a secret.
		if e.Secrets.Holds(given.Value) {
			ex.observed.Secret = true
			value.MapText(given.Value, func(text string) string {
				e.Secrets.Learn(text)
				return text
			})
		}
	}
}

func (e *Engine) log(level event.Level, text string, at diag.Pos) {
	e.Sink(&event.Message{Level: level, Text: e.Secrets.Message(text), At: at.String()})
}

// errorText is an error's text, without what a sensitive resource might give away in it.
func (ex *execution) errorText(err error) string {
	if inner, ok := errors.AsType[*Failure](err); ok {
		return inner.Error()
	}
	if !ex.observed.Sensitive {
		return err.Error()
	}
	if failed, ok := errors.AsType[*command.Error](err); ok {
		return failed.Reason + "; its output is withheld because the resource is sensitive"
	}
	if placed, ok := errors.AsType[*diag.Error](err); ok {
		return placed.Pos.String() + ": the error is withheld because the resource is sensitive; turn that off to see it"
	}
	return err.Error()
}

// report redacts an action's result, and hands it to the Ledger and the sink.
func (e *Engine) report(ex *execution, err error) {
	r := &ex.result
	r.Seconds = e.now().Sub(r.Time).Seconds()
	if err != nil && !errors.Is(err, ErrStopped) {
		r.Error = e.Secrets.Message(ex.errorText(err))
		if failed, ok := errors.AsType[*command.Error](err); ok && !ex.observed.Sensitive {
			r.Output = e.Secrets.Message(failed.Output)
		}
	}
	r.Resource, r.Path, r.Note = e.Secrets.Text(r.Resource), e.Secrets.Text(r.Path), e.Secrets.Message(r.Note)
	for i := range r.Notifies {
		r.Notifies[i] = e.Secrets.Text(r.Notifies[i])
	}
	if len(r.Changes) > 0 {
		ex.observed.Found = r.Changes
		r.Changes = e.redactChanges(ex)
	}
	if owner := ex.scope.owner; owner != nil && ex.applied {
		owner.result.Changes = append(owner.result.Changes, event.Change{Property: r.Resource, To: r.Action})
	}
	ex.observed.Declaration = ex.Declaration
	e.Ledger.Observe(&ex.observed)
	if ex.Type.Body == nil && ex.reversal == nil {
		e.spareValues = ex.observed.Properties
	}
	// The Ledger may keep the observation, and each edit holds a whole text.
	ex.observed.Edits, ex.observed.Properties, ex.observed.Declaration = nil, nil, nil
	if err != nil || !ex.isCovered() {
		e.Sink(r)
	}
}

func (e *Engine) redactChanges(ex *execution) []event.Change {
	changes := slices.Clone(ex.result.Changes)
	secret := ex.observed.Sensitive || ex.observed.Secret || ex.result.Path != "" && e.Ledger.HeldSecret(ex.result.Path)
	for i := range changes {
		c := &changes[i]
		if ex.Type.Body != nil && !slices.Contains(ex.ownChanges, *c) {
			continue
		}
		telling := ex.observed.Sensitive && !slices.Contains([]string{"mode", "owner", "group"}, c.Property)
		for _, side := range []*string{&c.From, &c.To} {
			// A plain hash of a short secret can be guessed.
			if *side != "" && (telling || secret && strings.HasPrefix(*side, "sha256:")) {
				*side = redact.Mask
			}
			*side = e.Secrets.Message(*side)
		}
		if secret || e.Secrets.Holds(c.Diff) {
			c.Diff = ""
		}
	}
	return changes
}
