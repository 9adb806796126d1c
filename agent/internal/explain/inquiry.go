package explain

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"agentd/converger"
	"agentd/converger/event"
	"agentd/converger/resource"
)

// patience bounds the replays of one run. What they leave untested is reported as uncertain.
const patience = 20 * time.Second

// inquiry finds which changed inputs reached the edited resources, by compiling again with
// inputs put back. It covers the resources that last converged under one snapshot.
type inquiry struct {
	*Tracker
	// ctx ends the replays; stop, the whole run.
	ctx, stop context.Context
	newShadow NewShadow
	then      *snapshot
	changes   []*change
	ran       map[string][]string
	asked     map[converger.Action]*question
	texts     map[converger.Action]string
	trials    map[string]*trial
	index     map[*change]int
	// pools is nil unless the changes are too many to try one by one.
	pools *pools
	whole *trial
}

// question is one action whose change is to be explained.
type question struct {
	*report
	wants []resource.Want
	// now and before are its outcomes in the two runs. Any outcome will do for before if anyBefore is set.
	now, before string
	anyBefore   bool
}

func (r *report) id() converger.Action {
	return converger.Action{Key: r.action.key, Name: r.action.name}
}

// snapshotWithout names the inputs of the last run that might have declared a new resource: the last
// converge or, in a task, that task's last run.
func (t *Tracker) snapshotWithout(r *report) string {
	if !r.appeared {
		return ""
	} else if !t.Tasks {
		return t.recall().latest
	}
	if last := t.recall().records[outermost(r.action.key)]; last != nil {
		return last.Snapshot
	}
	return ""
}

// outermost is the key of the top-level resource that is, or holds, the one with this key.
func outermost(key string) string {
	if owners := converger.Owners(key); len(owners) > 0 {
		return owners[len(owners)-1]
	}
	return key
}

func (t *Tracker) inquire(stop context.Context, newShadow NewShadow) {
	bySnapshot := map[string][]*report{}
	for _, r := range t.held {
		if r.edited != nil {
			bySnapshot[r.edited.Snapshot] = append(bySnapshot[r.edited.Snapshot], r)
		} else if id := t.snapshotWithout(r); id != "" {
			bySnapshot[id] = append(bySnapshot[id], r)
		}
	}
	if len(bySnapshot) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(stop, patience)
	defer cancel()
	ran := map[string][]string{}
	for i := range t.actions {
		if a := &t.actions[i]; a.outcome != event.Skipped && !slices.Contains(ran[a.key], a.name) {
			ran[a.key] = append(ran[a.key], a.name)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(bySnapshot)) {
		q := &inquiry{
			Tracker: t, ctx: ctx, stop: stop, newShadow: newShadow, then: t.recall().snapshot(id), ran: ran,
			asked: map[converger.Action]*question{}, texts: map[converger.Action]string{},
			trials: map[string]*trial{}, index: map[*change]int{},
		}
		q.changes = t.changesSince(q.then)
		for i, c := range q.changes {
			q.index[c] = i
		}
		questions := make([]*question, len(bySnapshot[id]))
		for i, r := range bySnapshot[id] {
			questions[i] = q.ask(r)
		}
		q.dropEchoes()
		for _, asked := range questions {
			q.answer(asked)
		}
	}
}

func (q *inquiry) ask(r *report) *question {
	asked := &question{report: r, wants: r.action.wants}
	if r.Rewrite != nil && !r.appeared {
		q.texts[r.id()] = r.Rewrite.Before
		asked.wants = append(slices.Clip(asked.wants), resource.Rewritten(r.Rewrite.After))
	}
	asked.now = digest(q.fingerprints(asked.wants))
	if !r.appeared {
		before, sameAction := r.edited.Actions[r.action.name]
		asked.before, asked.anyBefore = digest(before), !sameAction
	}
	q.asked[r.id()] = asked
	return asked
}

func (q *inquiry) answer(r *question) {
	switch {
	case r.appeared:
		r.found = q.explainAppearance(r)
	case r.Rewrite != nil && !q.settleRewrite(r):
		r.found = nil
	default:
		r.found = orUnknown(q.explain(r), r.report)
	}
}

// allBack is the trial that is most like the earlier run.
func (q *inquiry) allBack() *trial {
	if q.whole == nil {
		q.whole = q.putBack(filter(q.changes, replayable)...)
	}
	return q.whole
}

// explainAppearance names the values that made a new resource be declared. It names none unless the
// earlier run, done again, would lack the resource: another run list or a failed run is no input's doing.
func (q *inquiry) explainAppearance(r *question) []event.Cause {
	if !slices.ContainsFunc(q.changes, func(c *change) bool { return !c.isFile() }) {
		return nil
	}
	if wants, known := q.allBack().outcome(r.id()); !known || wants != "" || q.allBack().strayed {
		return nil
	}
	return slices.DeleteFunc(q.explain(r), func(c event.Cause) bool { return c.Kind == event.CauseRecipe || c.Certain != nil })
}

// dropEchoes leaves only the roots: if url is built from host, a new host is the cause, not url.
func (q *inquiry) dropEchoes() {
	q.pools = q.newPools()
	sources := map[*change][]*change{}
	for _, c := range q.changes {
		if !c.isFile() && len(q.changes) > 1 && (q.pools == nil || !poolable(c)) {
			for _, moved := range q.probe(c).moved {
				sources[moved] = append(sources[moved], c)
			}
		}
	}
	for c, from := range sources {
		unknown := c.opaque || slices.ContainsFunc(from, func(s *change) bool { return s.opaque })
		c.echo = unknown || q.putBack(from...).restored[c]
	}
	if q.pools != nil {
		q.pools.markEchoes()
	}
	if roots := filter(q.changes, func(c *change) bool { return !c.echo }); len(roots) < len(q.changes) {
		q.changes = roots
		q.pools = q.newPools()
	}
}

// probe puts one change back. Where that cannot be done, or breaks the compile, it alters the
// present value instead, which still shows where that value goes.
func (q *inquiry) probe(c *change) *trial {
	if !c.opaque {
		if t := q.putBack(c); !t.failed {
			return t
		}
	}
	return q.fallback(c)
}

func (q *inquiry) fallback(c *change) *trial {
	if !c.isFile() {
		return q.alter(c)
	}
	if c.opaque {
		return &trial{failed: true}
	}
	// The old file may need attributes that went with it.
	return q.putBack(append(filter(q.changes, func(o *change) bool { return o.path != nil && !o.now.Present && !o.opaque }), c)...)
}

func filter(changes []*change, keep func(*change) bool) (kept []*change) {
	for _, c := range changes {
		if keep(c) {
			kept = append(kept, c)
		}
	}
	return kept
}

// sift tries each change alone.
func (q *inquiry) sift(r *question, changes []*change) (guilty, untested, cleared []*change) {
	id, now := r.id(), r.now
	for _, c := range changes {
		wants, known := q.probe(c).outcome(id)
		if !known {
			wants, known = q.fallback(c).outcome(id)
		}
		switch {
		case !known:
			untested = append(untested, c)
		case wants != now:
			guilty = append(guilty, c)
		default:
			cleared = append(cleared, c)
		}
	}
	return guilty, untested, cleared
}

func (q *inquiry) explain(r *question) []event.Cause {
	if q.pools != nil {
		suspects, sure := q.pools.narrow(r)
		if sure {
			return q.blame(r, suspects)
		}
		if q.ctx.Err() != nil {
			return doubtful(suspects)
		}
	}
	id, now := r.id(), r.now
	guilty, untested, cleared := q.sift(r, q.changes)
	if len(q.changes) == 0 || len(guilty) > 0 && q.restores(r, guilty) {
		return q.blame(r, guilty)
	}
	if again, known := q.putBack().outcome(id); !known || again != now {
		// It does not even ask for the same thing twice, as when it uses the time.
		return doubtful(q.changes)
	}
	guilty = append(guilty, q.masked(id, now, filter(cleared, replayable))...)
	if len(guilty) == 0 || !slices.ContainsFunc(guilty, isOpaque) && !q.restores(r, filter(q.changes, replayable)) {
		// An altered value can miss what the old one would have shown.
		untested = append(untested, filter(cleared, isOpaque)...)
	}
	if len(guilty) == 0 && len(untested) == 1 && !r.appeared && !r.sameWants {
		return q.blame(r, untested)
	}
	return append(q.blame(r, guilty), doubtful(untested)...)
}

func isOpaque(c *change) bool   { return c.opaque }
func replayable(c *change) bool { return !c.opaque }

// restores reports whether putting these back makes the resource ask for what it did before.
func (q *inquiry) restores(r *question, changes []*change) bool {
	if slices.ContainsFunc(changes, isOpaque) {
		return false
	}
	wants, known := q.putBack(changes...).outcome(r.id())
	return known && (r.anyBefore || wants == r.before)
}

// masked finds changes that hide each other, as a and b do in a || b.
func (q *inquiry) masked(id converger.Action, now string, cleared []*change) (guilty []*change) {
	if len(cleared) < 2 {
		return nil
	}
	without, known := q.putBack(cleared...).outcome(id)
	if !known || without == now {
		return nil
	}
	for _, c := range cleared {
		others := filter(cleared, func(o *change) bool { return o != c })
		if wants, known := q.putBack(others...).outcome(id); known && wants != without {
			guilty = append(guilty, c)
		}
	}
	return guilty
}

func (q *inquiry) blame(r *question, changes []*change) (causes []event.Cause) {
	for _, c := range changes {
		cause := c.cause
		if cause.Kind == event.CauseRecipe && strings.HasPrefix(r.Result.DeclaredAt, cause.Name+":") {
			cause.At = r.Result.DeclaredAt
		}
		if q.commits != nil && c.showsAt(cause.At) {
			if bundle := q.commits.BundleOf(cause.At); bundle != "" {
				cause.Bundle = bundle
			} else if commit, found := q.commits.Of(q.stop, cause.At); found {
				commit.Subject = q.secrets.Text(commit.Subject)
				cause.Commit = &commit
			}
		}
		causes = append(causes, cause)
	}
	return causes
}
