package explain

import (
	"context"
	"maps"
	"slices"
	"strings"

	"agentd/compiler"
	"agentd/converger"
	"agentd/converger/event"
	"agentd/converger/resource"
)

// This file sets up the search for a real run, whose replays take that run's actions again.

// searchCauses finds the causes of all edited, renamed and new resources, with one search for each earlier snapshot.
func (t *Tracker) searchCauses(stop context.Context, newShadow NewShadow) {
	bySnapshot := map[string][]*report{}
	renames := t.findRenames()
	for _, r := range t.keptReports {
		if renamed := renames[r]; renamed != nil {
			r = renamed
		}
		if r.edited != nil {
			bySnapshot[r.edited.Snapshot] = append(bySnapshot[r.edited.Snapshot], r)
		} else if id := t.snapshotWithout(r); id != "" {
			bySnapshot[id] = append(bySnapshot[id], r)
		}
	}
	defer t.acceptRenames(renames)
	if len(bySnapshot) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(stop, timeLimit(len(t.actions)))
	defer cancel()
	ran := t.actionsByKey(renames)
	t.addLostParts(ran, bySnapshot)
	for _, id := range slices.Sorted(maps.Keys(bySnapshot)) {
		s := &runSearch{causeSearch: t.newSearch(ctx, stop, t.loadSnapshot(id)), asked: map[converger.Action]*question{}}
		s.evaluate = func(replay *compiler.Replay, outcome *trial) (*compiler.Compilation, error) {
			return s.evaluateIn(newShadow(ctx, ran), replay, outcome)
		}
		s.rendersAll = s.hasRepeats()
		for _, r := range bySnapshot[id] {
			s.ask(r)
		}
		s.answerAll(s.answer)
	}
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

// actionsByKey lists the actions for a replay to take. An old script declares a renamed resource by its former key.
func (t *Tracker) actionsByKey(renames map[*report]*report) map[string][]string {
	ran := make(map[string][]string, len(t.actions))
	add := func(key, name string) {
		if !slices.Contains(ran[key], name) {
			ran[key] = append(ran[key], name)
		}
	}
	for i := range t.actions {
		if a := &t.actions[i]; a.outcome != event.Skipped {
			add(a.key, a.name)
		}
	}
	for _, renamed := range renames {
		add(renamed.former, renamed.action.name)
		for _, owner := range converger.Owners(renamed.former) {
			if last := t.loadMemory().records[owner]; last != nil && ran[owner] == nil {
				ran[owner] = slices.Sorted(maps.Keys(last.Actions))
			}
		}
	}
	return ran
}

// addLostParts lets a replay take the actions of resources that are no longer declared, if they may have added to an
// edited file of at_end. Without them, no trial would give that file's old text.
func (t *Tracker) addLostParts(ran map[string][]string, bySnapshot map[string][]*report) {
	hasParts := map[string]bool{}
	for id, reports := range bySnapshot {
		if slices.ContainsFunc(reports, func(r *report) bool { return r.edited != nil && len(r.Parts) > 0 }) {
			hasParts[id] = true
		}
	}
	if len(hasParts) == 0 {
		return
	}
	declared := t.declaredKeys()
	for key, last := range t.loadMemory().records {
		if hasParts[last.Snapshot] && !declared[key] && ran[key] == nil {
			ran[key] = slices.Sorted(maps.Keys(last.Actions))
		}
	}
}

// runSearch is the causeSearch of a real run.
type runSearch struct {
	*causeSearch
	asked map[converger.Action]*question
	// rendersAll is set if a call gave several results. A replay tells them apart by counting, so it may skip none.
	rendersAll bool
}

// hasRepeats reports whether either run has the key of a call's later result, which ends in "#" and its number.
func (s *runSearch) hasRepeats() bool {
	if len(s.changes) == 0 {
		return false
	}
	isRepeat := func(key string) bool { return strings.HasSuffix(strings.TrimRight(key, "0123456789"), " #") }
	return slices.ContainsFunc(s.changes, func(c *change) bool { return isRepeat(c.key) }) ||
		slices.ContainsFunc(slices.Collect(maps.Keys(s.Compilation.Inputs())), isRepeat)
}

func (s *runSearch) ask(r *report) {
	asked := s.add(r)
	asked.wants = r.action.wants
	if r.rewrite != nil && !r.appeared && slices.Contains(asked.wants, resource.Unstated) {
		asked.wants, asked.unstated = append(slices.Clip(asked.wants), resource.Rewritten(s.secrets.Fingerprint(r.rewrite.after()))), true
	}
	asked.now = asked.digest(s.fingerprints(asked.wants))
	if !r.appeared {
		before, sameAction := r.edited.Actions[r.action.name]
		asked.before, asked.anyBefore = asked.digest(maps.Clone(before)), !sameAction
	}
	s.asked[converger.Action{Key: r.action.key, Name: r.action.name}] = asked
	if r.former != "" {
		s.asked[converger.Action{Key: r.former, Name: r.action.name}] = asked
	}
}

func (s *runSearch) answer(r *question) {
	switch {
	case r.appeared:
		r.found = s.explainAppearance(r)
	case r.rewrite != nil && !s.settleRewrite(r):
		r.found = nil
	default:
		r.found = orUnknown(s.explain(r), r.report)
	}
}

// explainAppearance names the values that made a new resource be declared. It names none unless a replay of the
// earlier run lacks the resource, since otherwise the reason was another run list or a failure, and not an input.
func (s *runSearch) explainAppearance(r *question) []event.Cause {
	if !slices.ContainsFunc(s.changes, func(c *change) bool { return !c.isFile() }) || !s.allBack().gives(r, "") || s.allBack().ranNewScript {
		return nil
	}
	return slices.DeleteFunc(s.explain(r), func(c event.Cause) bool { return c.Kind == event.CauseRecipe || c.Certain != nil })
}

func (s *runSearch) evaluateIn(shadow *converger.Shadow, replay *compiler.Replay, t *trial) (*compiler.Compilation, error) {
	// Only pools have a use for what is left of a compile that fails.
	shadow.Watcher, replay.Early, replay.KeepGoing = watcher{s, t}, shadow.Early, len(s.changes) > fewChanges
	again, err := s.Compilation.Replay(s.ctx, replay)
	if err == nil || replay.KeepGoing && !s.Tasks {
		shadow.Converge(s.asItRan(again.Collection))
	}
	for id := range shadow.Errors {
		t.broken[id.Key] = true
	}
	return again, err
}

// asItRan puts a replay's tasks in the real run's order. The collection has each on_failure task before the steps
// whose variables it reads. One with other tasks, as from an older script, stays as it is.
func (s *runSearch) asItRan(replayed *resource.Collection) *resource.Collection {
	sameName := func(a, b *resource.Declaration) bool { return a.Name == b.Name }
	if !s.Tasks || !slices.EqualFunc(replayed.Items, s.Compilation.Collection.Items, sameName) {
		return replayed
	}
	ran := new(resource.Collection)
	for _, place := range s.Bodies {
		ran.Items = append(ran.Items, replayed.Items[place])
	}
	return ran
}

// watcher is the converger.Watcher that fills in one trial.
type watcher struct {
	search *runSearch
	trial  *trial
}

// open returns the question about an action, or nil if there is none or it has been answered.
func (w watcher) open(id converger.Action) *question {
	if r := w.search.asked[id]; r != nil && !r.answered {
		return r
	}
	return nil
}

func (w watcher) Asks(id converger.Action) bool { return w.search.rendersAll || w.open(id) != nil }

// Found spares most trials the edit of a resource that states its wants, since those show all that an input does to it.
func (w watcher) Found(id converger.Action) (string, bool) {
	r := w.open(id)
	if r == nil || r.rewrite == nil || r.appeared || !r.unstated && w.trial.rewrites == nil {
		return "", false
	}
	return r.rewrite.before(), true
}

func (w watcher) Wanted(id converger.Action, wants []resource.Want, content string) {
	r := w.open(id)
	if r == nil || id.Key == r.former && w.trial.wants[r.number] != "" {
		return
	}
	if last := len(wants) - 1; last >= 0 && isRewritten(wants[last]) {
		if content = wants[last].Value; w.trial.rewrites != nil {
			w.trial.rewrites[r] = content != r.rewrite.before()
		}
		if wants = wants[:last]; r.unstated {
			wants = append(wants, resource.Rewritten(w.search.secrets.Fingerprint(content)))
		}
	}
	outcome := r.now
	if !r.appeared && !slices.Equal(wants, r.wants) {
		outcome = r.digest(w.search.fingerprints(wants))
	}
	w.trial.wants[r.number] = outcome
	w.search.keepText(r, outcome, func() []resource.Want {
		spelled := slices.Clone(wants)
		for i, want := range spelled {
			if content != "" && (want.IsContent() || isRewritten(want)) {
				spelled[i].Value = content
			}
		}
		return spelled
	})
}

func isRewritten(want resource.Want) bool { return want.Property == resource.Rewritten("").Property }
