package explain

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"agentd/compiler"
	"agentd/converger/event"
	"agentd/converger/resource"
)

// timeLimit bounds the replays of one run. What they leave untested is reported as uncertain.
func timeLimit(actions int) time.Duration {
	return time.Minute + time.Duration(actions)*2*time.Millisecond
}

// causeSearch finds which changed inputs reached the edited resources, by compiling again with inputs put back. It
// covers the resources that last converged under one snapshot.
type causeSearch struct {
	*Tracker
	// ctx ends the replays at their time limit. stop ends when the run is stopped.
	ctx, stop context.Context
	// evaluate compiles again, and fills in what the resources then ask for.
	evaluate func(*compiler.Replay, *trial) (*compiler.Compilation, error)
	then     *snapshot

	questions  []*question
	unanswered int
	// textRoom is how many more bytes keepText may keep.
	textRoom int

	// changes holds all that differ. The other lists are parts of it, and groups divides it.
	changes, withheld, removed, structural []*change
	groups                                 []*group
	index                                  map[*change]int
	// unread is findUnread, once.
	unread       func() []*change
	knowsDerived bool
	// renamedAttributes holds even those whose value stayed. renamedFiles is keyed by the key that each file had.
	renamedAttributes []*change
	renamedFiles      map[string]*change

	trials map[string]*trial
	// whole, refactored and solo are the results of allBack, structureBack and soloDesign.
	whole, refactored *trial
	solo              *design
}

// question is one action whose change is to be explained.
type question struct {
	*report
	number int
	// wants are those of this run. unstated means that they end in what a function made of a file.
	wants    []resource.Want
	unstated bool
	// now and before are digests of what it asked for in the two runs. anyBefore means that it took another action
	// in the earlier run, so there is nothing to compare a replay with.
	now, before string
	anyBefore   bool
	// texts holds, by digest, what it has asked for in the trials, with the text of its file spelled out.
	texts map[string][]resource.Want
	// answered spares later trials the work of evaluating it.
	answered bool
}

func (t *Tracker) newSearch(ctx, stop context.Context, then *snapshot) *causeSearch {
	q := &causeSearch{Tracker: t, ctx: ctx, stop: stop, then: then, trials: map[string]*trial{}, index: map[*change]int{}, textRoom: textRoom}
	q.unread = sync.OnceValue(q.findUnread)
	q.setChanges(t.changesSince(then))
	return q
}

func (q *causeSearch) setChanges(changes []*change) {
	q.changes, q.withheld, q.structural = changes, filter(changes, isWithheld), filter(changes, isStructural)
	q.removed = filter(changes, func(c *change) bool { return c.path != nil && !c.now.Present && !c.withheld })
	q.number(changes)
	q.groups, q.refactored = q.divide(changes), nil
}

func (q *causeSearch) number(changes []*change) {
	for _, c := range changes {
		if _, known := q.index[c]; !known {
			q.index[c] = len(q.index)
		}
	}
}

func (q *causeSearch) add(r *report) *question {
	asked := &question{report: r, number: len(q.questions)}
	q.questions, q.unanswered, q.textRoom = append(q.questions, asked), q.unanswered+1, q.textRoom+textRoomEach
	return asked
}

// answerAll calls answer for each question. Those that need no trials of their own come first, so that the trials
// of the others have few resources to evaluate.
func (q *causeSearch) answerAll(answer func(*question)) {
	finish := func(r *question) {
		answer(r)
		r.answered, r.texts = true, nil
		q.unanswered--
	}
	for _, r := range q.questions {
		if r.appeared || len(q.changes) <= fewChanges || q.isPlain(r) {
			finish(r)
		}
	}
	for _, r := range q.questions {
		if !r.answered {
			finish(r)
		}
	}
}

// prepare leaves only the changes that could be a cause. It waits for the first question that needs it.
func (q *causeSearch) prepare() {
	if !q.knowsDerived && q.then != nil {
		q.followRenamedAttributes()
		q.followRenamedFiles()
		q.followRenamedWords()
		q.dropDerived()
		q.knowsDerived = true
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

// without returns the changes that are in none of the lists.
func without(changes []*change, lists ...[]*change) []*change {
	listed := map[*change]bool{}
	for _, c := range slices.Concat(lists...) {
		listed[c] = true
	}
	return filter(changes, func(c *change) bool { return !listed[c] })
}

func isWithheld(c *change) bool { return c.withheld }
func replayable(c *change) bool { return !c.withheld }

// verdict is what trials say of the changes, for one question.
type verdict struct {
	causing, untested []*change
	// complete means that the causes account for every trial, so none can be hidden.
	complete bool
}

// tryEach puts back each change alone, and sees whether the resource then asks for something else.
func (q *causeSearch) tryEach(r *question, changes []*change) (v verdict) {
	for _, c := range changes {
		wants, known := q.probe(c).outcome(r)
		if !known {
			wants, known = q.fallback(c).outcome(r)
		}
		if !known {
			v.untested = append(v.untested, c)
		} else if wants != r.now {
			v.causing = append(v.causing, c)
		}
	}
	return v
}

func (q *causeSearch) tryGroups(r *question, groups []*group) (v verdict) {
	complete := true
	for _, g := range groups {
		found := g.try(r)
		v.causing, v.untested, complete = append(v.causing, found.causing...), append(v.untested, found.untested...), complete && found.complete
	}
	slices.SortFunc(v.causing, func(a, b *change) int { return q.index[a] - q.index[b] })
	// To put back each question's own set of causes could take a trial for each question.
	if slices.ContainsFunc(groups, (*group).isPooled) {
		v.complete = complete
	} else if len(q.questions) > fewChanges && len(v.causing) > 0 && len(v.untested) == 0 {
		v.complete = q.soloDesign().read(r).complete
	}
	return v
}

// explain returns the causes of one edit.
func (q *causeSearch) explain(r *question) []event.Cause {
	if q.prepare(); len(q.changes) == 0 {
		return nil
	}
	if q.isOnlyRefactored(r) {
		values := slices.DeleteFunc(slices.Clone(q.groups), func(g *group) bool { return isStructural(g.members[0]) })
		if v := q.tryGroups(r, values); len(v.causing)+len(v.untested) > 0 || q.allBack().gives(r, r.now) {
			return q.conclude(r, v, q.structural)
		} else if hidden := q.hidingEachOther(r, without(q.changes, q.structural, q.withheld)); len(hidden) > 0 {
			return q.certainCauses(r, hidden)
		}
	}
	v := q.tryGroups(r, q.groups)
	harmless := q.harmlessAmong(r, v)
	v.causing, v.untested = without(v.causing, harmless), without(v.untested, harmless)
	return q.conclude(r, v, harmless)
}

// conclude makes sure that a verdict lacks no cause. It tries none of the harmless changes again.
func (q *causeSearch) conclude(r *question, v verdict, harmless []*change) []event.Cause {
	causing, untested := v.causing, v.untested
	if !v.complete || len(causing) == 0 {
		switch {
		case len(causing) > 0 && q.restores(r, causing):
			return q.certainCauses(r, causing)
		case !q.isRepeatable(r):
			return uncertainCauses(q.changes)
		case !q.allBack().gives(r, r.now):
			cleared := without(q.changes, causing, untested, harmless, q.withheld)
			causing = append(without(causing, q.offset(r, causing, cleared)), q.hidingEachOther(r, cleared)...)
		}
	}
	switch {
	case len(q.withheld) == 0 || slices.ContainsFunc(causing, isWithheld):
	case len(causing) > 0 && q.allBack().restores(r):
		untested = filter(untested, replayable)
	default:
		// An altered value can miss what the old one would have shown.
		untested = append(filter(untested, replayable), q.withheld...)
	}
	if len(causing) == 0 && len(untested) == 1 && !r.appeared && !r.sameWants {
		return q.certainCauses(r, untested)
	}
	return append(q.certainCauses(r, causing), uncertainCauses(untested)...)
}

// isRepeatable is false if the resource asks for something else with nothing put back, as when it uses the time.
// No trial can then be trusted.
func (q *causeSearch) isRepeatable(r *question) bool { return q.putBack().gives(r, r.now) }

// restores reports whether putting these back makes the resource ask for what it did before.
func (q *causeSearch) restores(r *question, changes []*change) bool {
	return !slices.ContainsFunc(changes, isWithheld) && q.putBack(changes...).restores(r)
}

// bisect returns the changes that are worth a trial each, having left out every large part that is clear.
func bisect(changes []*change, isClear func([]*change) bool) []*change {
	if len(changes) <= fewChanges {
		return changes
	} else if isClear(changes) {
		return nil
	}
	half := len(changes) / 2
	return slices.Concat(bisect(changes[:half], isClear), bisect(changes[half:], isClear))
}

func (q *causeSearch) certainCauses(r *question, changes []*change) (causes []event.Cause) {
	for _, c := range changes {
		cause := c.cause
		// Where a file is a cause too, its edit may have been more than a new name.
		if c.renamedFrom != nil && cause.To != nil && !slices.ContainsFunc(changes, (*change).isFile) {
			cause.From, cause.Formerly = c.renamedFrom.cause.From, c.renamedFrom.cause.Name
		}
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
