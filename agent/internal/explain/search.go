package explain

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"agentd/compiler"
	"agentd/converger"
	"agentd/converger/event"
	"agentd/converger/resource"
)

// replayTimeLimit bounds the replays of one run. What they leave untested is reported as uncertain.
const replayTimeLimit = 20 * time.Second

// causeSearch finds which changed inputs reached the edited resources, by compiling again with inputs put back. It
// covers the resources that last converged under one snapshot.
type causeSearch struct {
	*Tracker
	// ctx ends the replays at their time limit. stop ends when the run is stopped.
	ctx, stop context.Context
	// evaluate compiles again, and fills in what the resources then ask for.
	evaluate func(*compiler.Replay, *trial) (*compiler.Compilation, error)
	then     *snapshot
	changes  []*change
	asked    map[converger.Action]*question
	texts    map[converger.Action]string
	trials   map[string]*trial
	index    map[*change]int
	// pooled is nil unless the changes are too many to try one by one.
	pooled *poolSearch
	whole  *trial
}

// question is one action whose change is to be explained. Its wants are those of this run.
type question struct {
	*report
	wants []resource.Want
	// now and before are digests of what it asked for in the two runs. anyBefore means that it took another action
	// in the earlier run, so there is nothing to compare a replay with.
	now, before string
	anyBefore   bool
}

func (r *report) id() converger.Action {
	return converger.Action{Key: r.action.key, Name: r.action.name}
}

// snapshotWithout names, for a new resource, the inputs of the last run that could have declared it and did not.
// That is the last converge or, in a task, that task's last run.
func (t *Tracker) snapshotWithout(r *report) string {
	if !r.appeared {
		return ""
	} else if !t.Tasks {
		return t.loadMemory().latest
	}
	if last := t.loadMemory().records[outermost(r.action.key)]; last != nil {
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

// searchCauses finds the causes of all edited and new resources, with one search for each earlier snapshot.
func (t *Tracker) searchCauses(stop context.Context, newShadow NewShadow) {
	bySnapshot := map[string][]*report{}
	for _, r := range t.keptReports {
		if r.edited != nil {
			bySnapshot[r.edited.Snapshot] = append(bySnapshot[r.edited.Snapshot], r)
		} else if id := t.snapshotWithout(r); id != "" {
			bySnapshot[id] = append(bySnapshot[id], r)
		}
	}
	if len(bySnapshot) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(stop, replayTimeLimit)
	defer cancel()
	ran := map[string][]string{}
	for i := range t.actions {
		if a := &t.actions[i]; a.outcome != event.Skipped && !slices.Contains(ran[a.key], a.name) {
			ran[a.key] = append(ran[a.key], a.name)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(bySnapshot)) {
		q := t.newSearch(ctx, stop, t.loadSnapshot(id))
		q.evaluate = func(replay *compiler.Replay, outcome *trial) (*compiler.Compilation, error) {
			return q.evaluateIn(newShadow(ctx, ran), replay, outcome)
		}
		questions := make([]*question, len(bySnapshot[id]))
		for i, r := range bySnapshot[id] {
			questions[i] = q.ask(r)
		}
		q.dropDerived()
		for _, asked := range questions {
			q.answer(asked)
		}
	}
}

func (t *Tracker) newSearch(ctx, stop context.Context, then *snapshot) *causeSearch {
	q := &causeSearch{
		Tracker: t, ctx: ctx, stop: stop, then: then, changes: t.changesSince(then),
		asked: map[converger.Action]*question{}, texts: map[converger.Action]string{},
		trials: map[string]*trial{}, index: map[*change]int{},
	}
	for i, c := range q.changes {
		q.index[c] = i
	}
	return q
}

func (q *causeSearch) ask(r *report) *question {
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

func (q *causeSearch) answer(r *question) {
	switch {
	case r.appeared:
		r.found = q.explainAppearance(r)
	case r.Rewrite != nil && !q.settleRewrite(r):
		r.found = nil
	default:
		r.found = orUnknown(q.explain(r), r.report)
	}
}

// allBack puts back every input that can be, which gives the trial that is most like the earlier run.
func (q *causeSearch) allBack() *trial {
	if q.whole == nil {
		q.whole = q.putBack(filter(q.changes, replayable)...)
	}
	return q.whole
}

// explainAppearance names the values that made a new resource be declared. It names none unless a replay of the
// earlier run lacks the resource, since otherwise the reason was another run list or a failure, and not an input.
func (q *causeSearch) explainAppearance(r *question) []event.Cause {
	if !slices.ContainsFunc(q.changes, func(c *change) bool { return !c.isFile() }) {
		return nil
	}
	if wants, known := q.allBack().outcome(r.id()); !known || wants != "" || q.allBack().ranNewScript {
		return nil
	}
	return slices.DeleteFunc(q.explain(r), func(c event.Cause) bool { return c.Kind == event.CauseRecipe || c.Certain != nil })
}

// dropDerived removes the changes that follow from others. If url is built from host, a new host is the cause, and
// url is not.
func (q *causeSearch) dropDerived() {
	q.pooled = q.newPoolSearch()
	sources := map[*change][]*change{}
	for _, c := range q.changes {
		if !c.isFile() && len(q.changes) > 1 && (q.pooled == nil || !poolable(c)) {
			for _, moved := range q.probe(c).moved {
				sources[moved] = append(sources[moved], c)
			}
		}
	}
	for c, from := range sources {
		unknown := c.withheld || slices.ContainsFunc(from, func(s *change) bool { return s.withheld })
		c.derived = unknown || q.putBack(from...).restored[c]
	}
	if q.pooled != nil {
		q.pooled.markDerived()
	}
	if roots := filter(q.changes, func(c *change) bool { return !c.derived }); len(roots) < len(q.changes) {
		q.changes = roots
		q.pooled = q.newPoolSearch()
	}
}

func filter(changes []*change, keep func(*change) bool) (kept []*change) {
	for _, c := range changes {
		if keep(c) {
			kept = append(kept, c)
		}
	}
	return kept
}

// tryEach puts back each change alone, and sorts them by whether the resource then asks for something else.
func (q *causeSearch) tryEach(r *question, changes []*change) (causing, untested, cleared []*change) {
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
			causing = append(causing, c)
		default:
			cleared = append(cleared, c)
		}
	}
	return causing, untested, cleared
}

// explain returns the causes of one edit. It tries pools if there are many changes, then each change alone, and
// last looks for changes that hide each other.
func (q *causeSearch) explain(r *question) []event.Cause {
	if q.pooled != nil {
		suspects, sure := q.pooled.narrow(r)
		if sure {
			return q.certainCauses(r, suspects)
		}
		if q.ctx.Err() != nil {
			return uncertainCauses(suspects)
		}
	}
	id, now := r.id(), r.now
	causing, untested, cleared := q.tryEach(r, q.changes)
	if len(q.changes) == 0 || len(causing) > 0 && q.restores(r, causing) {
		return q.certainCauses(r, causing)
	}
	if again, known := q.putBack().outcome(id); !known || again != now {
		// With nothing put back it still asks for something else, as when it uses the time, so no trial can be
		// trusted.
		return uncertainCauses(q.changes)
	}
	causing = append(causing, q.hidingEachOther(id, now, filter(cleared, replayable))...)
	if len(causing) == 0 || !slices.ContainsFunc(causing, isWithheld) && !q.restores(r, filter(q.changes, replayable)) {
		// An altered value can miss what the old one would have shown.
		untested = append(untested, filter(cleared, isWithheld)...)
	}
	if len(causing) == 0 && len(untested) == 1 && !r.appeared && !r.sameWants {
		return q.certainCauses(r, untested)
	}
	return append(q.certainCauses(r, causing), uncertainCauses(untested)...)
}

func isWithheld(c *change) bool { return c.withheld }
func replayable(c *change) bool { return !c.withheld }

// restores reports whether putting these back makes the resource ask for what it did before.
func (q *causeSearch) restores(r *question, changes []*change) bool {
	if slices.ContainsFunc(changes, isWithheld) {
		return false
	}
	wants, known := q.putBack(changes...).outcome(r.id())
	return known && (r.anyBefore || wants == r.before)
}

// hidingEachOther finds changes that hide each other, as a and b do in a || b.
func (q *causeSearch) hidingEachOther(id converger.Action, now string, cleared []*change) (causing []*change) {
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
			causing = append(causing, c)
		}
	}
	return causing
}

func (q *causeSearch) certainCauses(r *question, changes []*change) (causes []event.Cause) {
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
