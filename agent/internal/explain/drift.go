package explain

import (
	"slices"
	"strings"

	"agentd/converger/event"
)

// noteDrift names drift as a cause if the host was not as the last run left it, or if nothing else explains the
// change.
func (t *Tracker) noteDrift(r *report, last *record, unexplained bool) {
	foreign := t.foreign(r, last, unexplained && r.edited == nil)
	if r.edited != nil {
		r.origins.last = t.originOfLast(r, last)
	}
	if unexplained || len(foreign) > 0 || r.Rewrite != nil {
		t.findOrigins(r, last)
	}
	if !unexplained && (last.Path != r.action.path || len(foreign) == 0) {
		return
	}
	r.drift = r.newDrift(last, foreign)
	r.drift.Task = t.responsibleTask(r, foreign)
	if r.edited != nil && r.Rewrite != nil && !slices.ContainsFunc(foreign, isAccess) {
		// The last run's declaration may have accepted the text that this one rewrites, so this may not be drift.
		r.drift.Certain = new(false)
	}
}

// responsibleTask names a task whose own resource last asked for just what was found at the path.
func (t *Tracker) responsibleTask(r *report, foreign []event.Foreign) string {
	for _, other := range t.recordsOf(&r.action) {
		notByTask := func(f event.Foreign) bool {
			return !slices.ContainsFunc(r.Found, func(c event.Change) bool {
				return c.Property == f.Property && other.Actions[r.action.name][c.Property] == t.secrets.Fingerprint(c.From)
			})
		}
		if strings.HasPrefix(other.Key, "task[") && other.Key != r.action.key && other.RolledBack == 0 && len(foreign) > 0 && !slices.ContainsFunc(foreign, notByTask) {
			task := strings.TrimPrefix(outermost(other.Key), "task[")
			return task[:max(0, strings.LastIndex(task, "]"))]
		}
	}
	return ""
}

func (r *report) newDrift(last *record, foreign []event.Foreign) *event.Cause {
	return &event.Cause{Kind: event.CauseDrift, Name: r.action.path, Run: last.RolledBack, Foreign: foreign, Modified: r.Modified.UTC()}
}

func isAccess(f event.Foreign) bool {
	return f.Property == "mode" || f.Property == "owner" || f.Property == "group"
}

// foreign lists, redacted, what the steps found other than the last run asked for. With all, that
// is whatever they found.
func (t *Tracker) foreign(r *report, last *record, all bool) (list []event.Foreign) {
	for i, found := range r.Found {
		left, managed := last.Actions[r.action.name][found.Property]
		if said, follows := last.Upstream[found.Property]; follows {
			left, managed = said.Value, true
		}
		if managed && left == t.secrets.Fingerprint(found.From) && !t.killedRunChanged(last, found.Property, left) || !managed && !all {
			continue
		}
		shown := r.Result.Changes[i]
		change := event.Foreign{Property: shown.Property, To: shown.From}
		if managed && left == t.secrets.Fingerprint(found.To) {
			change.From = &shown.To
		}
		list = append(list, change)
		if found.Property == "type" && found.From == "" {
			// The path was missing, so its missing content and mode are not worth listing.
			return []event.Foreign{change}
		}
	}
	return list
}

// killedRunChanged reports whether a killed run surely left a property otherwise than the last record did. If it is
// as in that record again, something has changed it back.
func (t *Tracker) killedRunChanged(last *record, property, left string) bool {
	stored := t.loadMemory().records[last.Key]
	if stored == nil || len(stored.Others) == 0 {
		return false
	}
	v := stored.newest()
	theirs, stated := v.stated(property)
	return v.Killed && !v.Unsure && v.RolledBack == 0 && stated && theirs != left
}
