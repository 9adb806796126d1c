package explain

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"agentd/converger"
	"agentd/converger/event"
	"agentd/converger/resource"
)

// Not all drift is foreign: a killed run, another run list, a task or another resource may have changed the host since a
// resource last converged. This file finds that run.

// blockProperty is that of text_block, which edits part of a file without being a resource.Rewriter.
const blockProperty = "block"

// origin is the run that left something as an action found it. The zero value stands for something else.
type origin struct {
	writer *event.Writer
	unsure bool
}

// origins says who is behind what an action found.
type origins struct {
	byProperty map[string]origin
	// text is for an edit of part of a file, and covers all but the file's owner, group and mode.
	text origin
	// last is the run behind the last record, if that run's inputs cannot be compared with this run's.
	last origin
}

// subject is what a resource manages, whatever its key: its path, or else its type and name.
func subject(key, path string) string {
	if path != "" {
		return path
	}
	if owners := converger.Owners(key); len(owners) > 0 {
		key = strings.TrimPrefix(key, owners[0]+" > ")
	}
	return key[:strings.LastIndex(key, "]")+1]
}

// recordsOf lists all records of the action's subject, with the latest change first.
func (t *Tracker) recordsOf(a *action) []*record {
	m := t.loadMemory()
	if m.bySubject == nil {
		m.bySubject = make(map[string][]*record, len(m.records))
		for _, stored := range m.records {
			for _, v := range stored.versions() {
				name := subject(v.Key, v.Path)
				m.bySubject[name] = append(m.bySubject[name], v)
			}
		}
		for _, list := range m.bySubject {
			slices.SortFunc(list, func(a, b *record) int {
				return cmp.Or(cmp.Compare(b.Changed, a.Changed), strings.Compare(a.Key, b.Key))
			})
		}
	}
	return m.bySubject[subject(a.key, a.path)]
}

// findOrigins looks among the changes since the resource last converged for those that left what the action found.
func (t *Tracker) findOrigins(r *report, last *record) {
	all := t.recordsOf(&r.action)
	// Which of them wrote last must be stored, even if this run asks for all that the last one did.
	t.memory.isStale = t.memory.isStale || len(all) > 1
	later := t.rivalsInThisRun(r)
	for _, v := range all {
		r.mayHaveReturned = r.mayHaveReturned || v.Key != last.Key && v.Run > last.Run && v.List == t.List
		if v != last && v.RolledBack == 0 && (v.Changed > last.Run || t.wasRival(v, last, r)) {
			later = append(later, v)
		}
	}
	if len(later) == 0 {
		return
	}
	r.origins.byProperty = map[string]origin{}
	for _, found := range r.Found {
		r.origins.byProperty[found.Property], _ = t.originOf(r, found, later)
	}
	if o, isBlock := r.origins.byProperty[blockProperty]; isBlock {
		r.origins.byProperty["content"] = o
	}
	if r.Rewrite != nil {
		r.origins.text = t.originOfText(r, later)
	}
}

// originOf also reports whether the records settle it, as one that left another value does.
func (t *Tracker) originOf(r *report, found event.Change, later []*record) (suspect origin, settled bool) {
	for _, v := range later {
		left, states := v.stated(found.Property)
		switch {
		case !states:
		case left == t.secrets.Fingerprint(found.From):
			return origin{writer: t.writer(v, r)}, true
		case v.Key != r.action.key && (v.Text != "" && isPart(found.Property) || found.Property == blockProperty):
			// It edits another part of the file.
		case !v.Unsure:
			return suspect, true
		case suspect.writer == nil && slices.Contains(v.Partial, found.Property):
			suspect = origin{t.writer(v, r), true}
		}
	}
	return suspect, false
}

// isPart reports whether a property of an edit is about a part of the text, as a line is.
func isPart(property string) bool {
	return !isAccess(event.Foreign{Property: property}) && property != "content" && property != "type"
}

// originOfText is for an edit of part of a file. A change to another part says nothing about this one.
func (t *Tracker) originOfText(r *report, later []*record) origin {
	for _, found := range r.Found {
		if o, settled := t.originOf(r, found, later); settled && isPart(found.Property) {
			return o
		}
	}
	text := t.firstTexts[r.action.path]
	isUntouched := slices.ContainsFunc(later, func(v *record) bool {
		left, stated := v.stated("content")
		return stated && left == t.secrets.Fingerprint(text)
	})
	if i := slices.IndexFunc(later, func(v *record) bool { return v.Key == r.action.key }); i >= 0 && text != "" {
		asksTheSame := maps.Equal(later[i].Actions[r.action.name], t.fingerprints(r.action.wants)) && !slices.Contains(r.action.wants, resource.Unstated)
		if !asksTheSame {
			return origin{t.writer(later[i], r), !isUntouched}
		}
	}
	for _, v := range later {
		// The parts that one run list edits do not overlap, or it warns of a fight.
		if _, stated := v.stated("content"); stated && isUntouched && (v.Text == "" || v.List != t.List) {
			return origin{t.writer(v, r), v.Text != ""}
		}
	}
	if text == "" {
		deleter, _ := t.originOf(r, event.Change{Property: "type"}, later)
		return deleter
	}
	// A write in place may have been cut short.
	if o, _ := t.originOf(r, event.Change{Property: "content", From: text}, later); o.unsure {
		return o
	}
	return origin{}
}

// noteFirstText keeps the digest that a file had before this run's first edit of a part of it.
func (t *Tracker) noteFirstText(r *report) {
	if _, noted := t.firstTexts[r.action.path]; noted || r.Rewrite == nil {
		return
	}
	if i := slices.IndexFunc(r.Found, func(c event.Change) bool { return c.Property == "content" }); i >= 0 {
		t.firstTexts[r.action.path] = r.Found[i].From
	}
}

// originOfLast names the run behind a record that this run has edited, if that was killed or had another run list.
func (t *Tracker) originOfLast(r *report, last *record) origin {
	if last.Changed == 0 || last.RolledBack != 0 || last.List == t.List && last.Snapshot != "" {
		return origin{}
	}
	w := t.writer(last, r)
	if !last.Killed && w.By == nil && slices.Equal(w.RunList, t.Run.RunList) {
		return origin{}
	}
	return origin{w, !t.wasFound(last, r)}
}

// writer describes the run that made a record's last change.
func (t *Tracker) writer(v *record, r *report) *event.Writer {
	w, known := t.writers[v.Changed]
	if !known {
		w.Run = v.Changed
		// Of a run that history has dropped, only the number is left.
		if runs, _ := t.store.RunsFrom(v.Changed, 1); len(runs) > 0 && runs[0].Run == v.Changed {
			w.Tasks, w.By = runs[0].Tasks, runs[0].By
			if len(w.Tasks) == 0 {
				w.RunList = runs[0].RunList
			}
		}
		t.writers[v.Changed] = w
	}
	if w.Killed = v.Killed; v.Key != r.action.key {
		w.Key = v.Key
	}
	return &w
}

// withDrift adds the report's drift to the causes that the search found, as one cause for each origin.
func (r *report) withDrift() (found, drift []event.Cause) {
	found = r.found
	if r.followsKill && len(found) > 1 {
		// The killed run may have applied some of these already.
		found = slices.Clone(found)
		for i := range found {
			found[i].Certain = new(false)
		}
	}
	if len(found) == 1 && found[0].Name == "" && found[0].Certain != nil && r.origins.last.writer != nil {
		// No input explains the edit, so the run before asked for something else.
		found = nil
		drift = append(drift, r.origins.last.mark(event.Cause{Kind: event.CauseDrift, Name: r.action.path}))
	}
	if r.drift == nil {
		return found, drift
	} else if len(r.drift.Foreign) == 0 {
		return found, append(drift, r.origins.text.mark(*r.drift))
	}
	first := len(drift)
	for _, f := range r.drift.Foreign {
		o := r.origins.byProperty[f.Property]
		if r.Rewrite != nil && !isAccess(f) {
			o = r.origins.text
		}
		cause := o.mark(*r.drift)
		cause.Foreign = []event.Foreign{f}
		if i := slices.IndexFunc(drift[first:], func(c event.Cause) bool { return sameWriter(c, cause) && (c.Certain == nil) == (cause.Certain == nil) }); i >= 0 {
			drift[first+i].Foreign = append(drift[first+i].Foreign, f)
		} else {
			drift = append(drift, cause)
		}
	}
	return found, drift
}

func (o origin) mark(c event.Cause) event.Cause {
	if o.writer == nil {
		return c
	}
	if c.Writer, c.Run = o.writer, 0; o.unsure {
		c.Certain = new(false)
	}
	// A task is someone's deliberate change beside the recipes, and so is drift like any other.
	if len(o.writer.Tasks) > 0 {
		return c
	}
	if c.Task = ""; c.Certain == nil {
		c.Kind = event.CauseOtherRun
	}
	return c
}

func sameWriter(a, b event.Cause) bool {
	return a.Writer == b.Writer || a.Writer != nil && b.Writer != nil && a.Writer.Run == b.Writer.Run
}
