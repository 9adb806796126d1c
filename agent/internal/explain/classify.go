package explain

import (
	"encoding/json"
	"maps"
	"slices"

	"agentd/converger"
	"agentd/converger/event"
	"agentd/converger/resource"
)

// mostCauses bounds a list of causes that is inherited or unsure.
const mostCauses = 20

// classify finds the causes that need no replay, by comparing an action with the resource's last record.
func (t *Tracker) classify(r *report) {
	t.noteFirstText(r)
	if r.direct = notifications(r.Senders); len(r.direct) > 0 {
		return
	}
	t.classifyAgainst(r, t.lastRecord(r))
}

// classifyAgainst is classify for an action that was not notified. last is nil if no run has seen the resource.
func (t *Tracker) classifyAgainst(r *report, last *record) {
	// Code that changes the host, with no current value to compare, is like a command.
	imperative := r.Type.IsImperative(r.action.name) || r.ChangedItself && !r.Differed
	isNew := last == nil || len(last.Actions) == 0
	if isNew {
		r.direct = append(r.direct, event.Cause{Kind: event.CauseNew, KeyLost: last != nil && last.KeyLost})
	}
	if r.Guard != nil && (imperative || last != nil && last.Skipped) {
		r.direct = append(r.direct, *r.Guard)
	} else if imperative {
		r.direct = append(r.direct, r.unguarded()...)
	}
	r.appeared = isNew && last == nil
	if isNew || r.Type.Body != nil && !r.ChangedItself {
		return
	}
	wanted, sameAction := last.Actions[r.action.name]
	r.sameWants = sameAction && maps.Equal(wanted, t.fingerprints(r.action.wants))
	unstated := slices.Contains(r.action.wants, resource.Unstated)
	if !r.sameWants || unstated && r.Rewrite != nil {
		r.edited = last
	}
	if !r.sameWants {
		r.direct = append(r.direct, t.changedParts(r)...)
	}
	moved := t.movedUpstream(last, r)
	r.direct = append(r.direct, moved...)
	if !imperative {
		t.noteDrift(r, last, r.sameWants && len(moved) == 0)
	}
}

// changedParts names those of the declarations that built a file which are new, or ask for something else.
func (t *Tracker) changedParts(r *report) (causes []event.Cause) {
	for _, part := range r.Parts {
		if last := t.loadMemory().records[part.Result.Key]; last != nil {
			if wanted, sameAction := last.Actions[part.Result.Action]; sameAction && maps.Equal(wanted, t.fingerprints(part.Wants)) {
				continue
			}
		}
		cause := event.Cause{Kind: event.CauseDeclaration, Name: part.Result.Resource, At: part.Result.DeclaredAt}
		if len(causes) < mostCauses && !slices.ContainsFunc(causes, func(c event.Cause) bool { return c.Name == cause.Name && c.At == cause.At }) {
			causes = append(causes, cause)
		}
	}
	return causes
}

// movedUpstream finds the changed properties for which the same upstream now says something else.
func (t *Tracker) movedUpstream(last *record, r *report) (causes []event.Cause) {
	for _, u := range r.action.upstream {
		was := last.Upstream[u.Property]
		i := slices.IndexFunc(r.Found, func(c event.Change) bool { return c.Property == u.Property })
		if i < 0 || was.Name != t.secrets.Fingerprint(u.Name) || was.Value == t.secrets.Fingerprint(u.Value) {
			continue
		}
		cause, shown := event.Cause{Kind: event.CauseUpstream, Name: t.secrets.Text(u.Name)}, r.Result.Changes[i]
		cause.To, _ = json.Marshal(shown.To)
		if was.Value == t.secrets.Fingerprint(r.Found[i].From) {
			cause.From, _ = json.Marshal(shown.From)
		}
		causes = append(causes, cause)
	}
	return causes
}

// unguarded explains a command without a guard. Inside a custom resource, the cause is what let that resource run.
func (r *report) unguarded() []event.Cause {
	for outer := r.Parent; outer != nil; outer = outer.Parent {
		if len(outer.Senders) > 0 {
			return notifications(outer.Senders)
		}
		if outer.Guard != nil {
			return []event.Cause{*outer.Guard}
		}
	}
	return []event.Cause{{Kind: event.CauseAlways}}
}

func notifications(senders []event.Sender) (causes []event.Cause) {
	for _, s := range senders {
		causes = append(causes, event.Cause{Kind: event.CauseNotification, Name: s.Resource, At: s.At, Run: s.Run, Key: s.Key})
	}
	return causes
}

// answers holds the causes of nested custom resources for one pass over the reports, since each owner asks for them again.
type answers map[*report][]event.Cause

func (known answers) of(r *report) []event.Cause {
	causes, found := known[r]
	if !found {
		if causes = r.causes(known); r.Parent != nil && len(r.children) > 0 {
			known[r] = causes
		}
	}
	return causes
}

// causes is the whole answer. A custom resource changed for the reasons that its resources did.
func (r *report) causes(known answers) []event.Cause {
	found, drift := r.withDrift()
	first, second := found, r.direct
	if r.appeared {
		first, second = second, first
	}
	causes := append(event.Distinct(slices.Concat(first, second)), drift...)
	explained := slices.ContainsFunc(r.direct, func(c event.Cause) bool { return c.Kind != event.CauseGuard })
	for i := 0; i < len(r.children) && !explained; i++ {
		for _, cause := range known.of(r.children[i]) {
			same := func(c event.Cause) bool { return c.Subject() == cause.Subject() && sameWriter(c, cause) }
			if !converger.IsInside(cause.Key, r.action.key) && !slices.ContainsFunc(causes, same) && len(causes) < mostCauses {
				causes = append(causes, cause)
			}
		}
	}
	for i, c := range causes {
		// What a command printed may be where the secret came from.
		if r.Sensitive || r.Secret && c.Kind == event.CauseData {
			causes[i].From, causes[i].To = nil, nil
		}
	}
	return causes
}

func uncertainCauses(changes []*change) (causes []event.Cause) {
	for _, c := range changes[:min(len(changes), mostCauses)] {
		cause := c.cause
		cause.Certain = new(false)
		// Until it is known where a value went, it may have gone into a secret.
		cause.From, cause.To = nil, nil
		causes = append(causes, cause)
	}
	return causes
}

// orUnknown blames the recipe, without certainty, for an edit that no known input explains.
func orUnknown(causes []event.Cause, r *report) []event.Cause {
	if len(causes) > 0 || r.sameWants {
		return causes
	}
	return []event.Cause{{Kind: event.CauseRecipe, At: r.Result.DeclaredAt, Certain: new(false)}}
}
