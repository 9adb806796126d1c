package explain

import (
	"slices"

	"agentd/converger/event"
	"agentd/converger/resource"
)

// Two resources of one run list that want different things at one path undo each other in every run. This file finds
// the rival, so that its work does not pass for a foreign edit.

// noteChange keeps the first and the latest change that this run has made to the path of its last action. The first
// may have replaced a whole file, of which the later ones edit parts.
func (t *Tracker) noteChange() {
	i := len(t.actions) - 1
	a := &t.actions[i]
	if a.path == "" || a.outcome != event.Changed || t.memory == nil || len(t.memory.records) == 0 {
		return
	}
	earlier := t.changedAt[a.path]
	t.changedAt[a.path] = append([]int{i}, earlier[max(len(earlier)-1, 0):]...)
}

// rivalsInThisRun returns records of what other resources have just done to the action's path, the latest first.
func (t *Tracker) rivalsInThisRun(r *report) (rivals []*record) {
	for _, i := range t.changedAt[r.action.path] {
		a := &t.actions[i]
		if a.key == r.action.key || t.takenBack[a.key] || i >= r.place {
			continue
		}
		v := t.remember(&record{Key: a.key, Run: t.Run.Run, Changed: t.Run.Run, List: t.List}, a)
		if v.Text == "" && slices.ContainsFunc(a.wants, resource.Want.IsContent) || t.undid(v, r) {
			rivals = append(rivals, v)
		}
	}
	return rivals
}

// wasRival reports whether v undid the resource's work later in the run that stored last. The order of that run is not
// kept, so this run's stands for it.
func (t *Tracker) wasRival(v, last *record, r *report) bool {
	return v.Changed != 0 && v.Changed == last.Run && v.Key != last.Key && t.undid(v, r) &&
		!slices.ContainsFunc(t.actions[:r.place], func(a action) bool { return a.key == v.Key })
}

// undid is wasFound, except that two edits of parts of a file must be about the same part.
func (t *Tracker) undid(v *record, r *report) bool {
	if v.Text == "" || r.Rewrite == nil && slices.ContainsFunc(r.action.wants, resource.Want.IsContent) {
		return t.wasFound(v, r)
	}
	return slices.ContainsFunc(r.Found, func(c event.Change) bool {
		left, _ := v.stated(c.Property)
		return isPart(c.Property) && c.From != "" && left == t.secrets.Fingerprint(c.From)
	})
}
