package explain

import (
	"cmp"
	"slices"
	"strings"

	"agentd/converger"
	"agentd/converger/event"
	"agentd/converger/resource"
)

// A resource that gets another name, or moves into a custom resource, has a key that no run has seen. If it keeps its
// path, it takes over the record of the one that it replaces, so that its change is explained as any edit is.

// pathWant is the want by which a resource says that its path is not its name.
const pathWant = "=at"

// findRenames returns, for each resource that may have replaced another, its report as that one's successor. Such a
// resource is new, or has an old name again. It waits for the end of the run, since only then is it known which resources are gone.
func (t *Tracker) findRenames() map[*report]*report {
	renames := map[*report]*report{}
	var gone map[string][]*record
	for _, r := range t.keptReports {
		if r.Reversal != nil || len(r.Result.Changes) == 0 || r.action.notified || r.action.path == "" || r.Type.Body != nil {
			continue
		} else if gone == nil {
			gone = t.goneByPath()
		}
		candidates := gone[r.action.path]
		if !r.appeared {
			candidates = t.standIns(r, candidates)
		}
		i := t.predecessor(r, candidates)
		if i < 0 {
			continue
		}
		last := *candidates[i]
		gone[r.action.path] = slices.DeleteFunc(gone[r.action.path], func(g *record) bool { return g.Key == last.Key })
		renamed := report{Observation: r.Observation, action: r.action, children: r.children, place: r.place, rewrite: r.rewrite, former: last.Key}
		last.Actions = map[string]map[string]string{r.action.name: t.withOwnPathWant(r, last.Actions[r.action.name])}
		t.classifyAgainst(&renamed, &last)
		renames[r] = &renamed
	}
	return renames
}

// standIns returns those of the records that this run list has converged since it last had r. They outdate r's own.
func (t *Tracker) standIns(r *report, gone []*record) []*record {
	own := t.loadMemory().records[r.action.key]
	if own == nil || len(gone) == 0 {
		return nil
	}
	since := own.newest().Run
	return slices.DeleteFunc(slices.Clone(gone), func(g *record) bool { return g.Run <= since || g.List != t.List })
}

// withOwnPathWant returns a copy of wants that says the path just as r does.
func (t *Tracker) withOwnPathWant(r *report, wants map[string]string) map[string]string {
	own := t.fingerprints(slices.DeleteFunc(slices.Clone(r.action.wants), func(w resource.Want) bool { return w.Property != pathWant }))
	for property, fingerprint := range wants {
		if property != pathWant {
			own[property] = fingerprint
		}
	}
	return own
}

// digest sums up fingerprints, which it may alter. Where a renamed resource says its path is no difference.
func (r *question) digest(fingerprints map[string]string) string {
	if r.former != "" {
		delete(fingerprints, pathWant)
	}
	return digest(fingerprints)
}

func (t *Tracker) declaredKeys() map[string]bool {
	declared := make(map[string]bool, len(t.actions))
	for i := range t.actions {
		declared[t.actions[i].key] = true
	}
	return declared
}

// goneByPath lists the records that this run has no resource for, with the latest first.
func (t *Tracker) goneByPath() map[string][]*record {
	m, gone := t.loadMemory(), map[string][]*record{}
	if len(m.records) == 0 {
		return gone
	}
	declared := t.declaredKeys()
	for key, last := range m.records {
		if last.Path != "" && !declared[key] && strings.HasPrefix(key, "task[") == t.Tasks && last.RolledBack == 0 {
			gone[last.Path] = append(gone[last.Path], last)
		}
	}
	for _, records := range gone {
		slices.SortFunc(records, func(a, b *record) int {
			if isLatest := a.Snapshot == m.latest; isLatest == (b.Snapshot == m.latest) {
				return cmp.Or(cmp.Compare(b.Run, a.Run), strings.Compare(a.Key, b.Key))
			} else if isLatest {
				return -1
			}
			return 1
		})
	}
	return gone
}

// predecessor returns the place of the record that r continues, or -1. Many resources may each manage a part of one
// file, so such a one must have found what the other left, or look for the same part.
func (t *Tracker) predecessor(r *report, candidates []*record) int {
	if len(candidates) == 0 {
		return -1
	}
	wants, found := t.fingerprints(r.action.wants), map[string]string{}
	for _, c := range r.Found {
		found[c.Property] = t.secrets.Fingerprint(c.From)
	}
	return slices.IndexFunc(candidates, func(last *record) bool {
		wanted, sameAction := last.Actions[r.action.name]
		if !sameAction || r.Rewrite == nil && wants["type"] != "" {
			return sameAction && wanted["type"] == wants["type"]
		}
		for property, fingerprint := range wanted {
			says := property != pathWant && !isAccess(event.Foreign{Property: property})
			if says && (found[property] == fingerprint || strings.HasPrefix(property, "=") && wants[property] == fingerprint) {
				return true
			}
		}
		return false
	})
}

// acceptRenames leaves a resource new unless the search has borne out that it continues another.
func (t *Tracker) acceptRenames(renames map[*report]*report) {
	isCertain := func(c event.Cause) bool { return c.Certain == nil }
	for r, renamed := range renames {
		last := t.loadMemory().records[renamed.former]
		if !r.appeared || slices.ContainsFunc(renamed.found, isCertain) || renamed.sameWants && len(renamed.found) == 0 && last.Snapshot == t.loadMemory().latest {
			*r = *renamed
		}
	}
	// A custom resource comes after those inside it. If its changes are all to renamed ones, it was renamed itself.
	for _, r := range t.keptReports {
		isOld := func(child *report) bool { return child.former != "" && len(converger.Owners(child.former)) > 0 }
		if r.appeared && slices.ContainsFunc(r.children, isOld) && !slices.ContainsFunc(r.children, func(child *report) bool { return child.appeared }) {
			r.appeared, r.found = false, nil
			r.former = converger.Owners(r.children[slices.IndexFunc(r.children, isOld)].former)[0]
			r.direct = slices.DeleteFunc(r.direct, func(c event.Cause) bool { return c.Kind == event.CauseNew })
		}
	}
}
