package explain

import (
	"slices"
	"strings"

	"agentd/converger"
	"agentd/converger/event"
)

// This file is for resources that rewrite part of a file, whose result depends on the text that they find.

// rewrite is the text of a file before and after one action.
type rewrite struct {
	file     *versions
	from, to int
}

func (r *rewrite) before() string { return r.file.version(r.from) }
func (r *rewrite) after() string  { return r.file.version(r.to) }

// takeTexts frees an action's two copies of a file. Hundreds of resources may edit one large file.
func (t *Tracker) takeTexts(r *report) {
	if r.Rewrite == nil {
		return
	}
	if t.awaitsSearch(r) {
		file := t.texts[r.action.path]
		if file == nil {
			file = &versions{text: r.Rewrite.Before}
			t.texts[r.action.path] = file
		}
		r.rewrite = &rewrite{file, file.add(r.Rewrite.Before), file.add(r.Rewrite.After)}
	}
	*r.Rewrite = converger.Rewrite{}
}

// versions holds a series of texts as one of them, and the edits between each and the next.
type versions struct {
	// text is the version with the number current.
	text    string
	current int
	edits   []textEdit
}

type textEdit struct {
	offset         int
	removed, added string
}

// add returns the number of the version that text is.
func (v *versions) add(text string) int {
	old := v.version(len(v.edits))
	if text == old {
		return v.current
	}
	start, end := 0, 0
	for start < min(len(old), len(text)) && old[start] == text[start] {
		start++
	}
	for start+end < min(len(old), len(text)) && old[len(old)-1-end] == text[len(text)-1-end] {
		end++
	}
	v.edits = append(v.edits, textEdit{start, strings.Clone(old[start : len(old)-end]), strings.Clone(text[start : len(text)-end])})
	v.text, v.current = text, len(v.edits)
	return v.current
}

// version is quick for a number near the last one that was asked for.
func (v *versions) version(number int) string {
	if number == v.current {
		return v.text
	}
	text := []byte(v.text)
	for ; v.current < number; v.current++ {
		e := v.edits[v.current]
		text = slices.Replace(text, e.offset, e.offset+len(e.removed), []byte(e.added)...)
	}
	for ; v.current > number; v.current-- {
		e := v.edits[v.current-1]
		text = slices.Replace(text, e.offset, e.offset+len(e.added), []byte(e.removed)...)
	}
	v.text = string(text)
	return v.text
}

// settleRewrite tells drift from an edit. It replays the last run's declaration on the text that this run found: if
// that would have changed it too, the file has drifted. It reports whether the declaration may have changed.
func (q *causeSearch) settleRewrite(r *question) (edited bool) {
	if r.anyBefore || q.then == nil || r.edited.Path != r.action.path {
		return true
	}
	then, known, drifted := r.now, r.sameWants, true
	if len(q.changes) > 0 {
		then, known = q.allBack().outcome(r)
		drifted = q.allBack().rewrites[r]
	}
	// A replay that does not give the last run's declaration says nothing of it.
	if !known || then == "" || !r.unstated && then != r.before {
		return true
	}
	r.before = then
	// An input that cannot be put back leaves the answer open, unless it does not reach this resource.
	for _, g := range q.groups {
		if !g.members[0].withheld {
			continue
		} else if v := g.try(r); len(v.causing)+len(v.untested) > 0 {
			return true
		}
	}
	var foreign []event.Foreign
	if r.drift != nil {
		foreign = r.drift.Foreign
	}
	if !drifted {
		r.drift, foreign = nil, slices.DeleteFunc(foreign, func(f event.Foreign) bool { return !isAccess(f) })
	}
	if drifted || len(foreign) > 0 {
		r.drift = r.newDrift(r.edited, foreign)
	}
	return !r.sameWants || then != r.now
}
