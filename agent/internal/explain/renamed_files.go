package explain

import (
	"path"
	"slices"
	"strings"

	"agentd/compiler"
	"agentd/converger/event"
	"agentd/converger/value"
)

// followRenamedFiles finds each script or template that has got another name. From then on the two are one file,
// which either name reads, so an edit made along with the move is blamed on it and not on the recipe that names it.
func (q *causeSearch) followRenamedFiles() {
	files := q.editedTexts()
	if len(files) == 0 {
		return
	}
	now := q.Compilation.Inputs()
	var arrived []string
	for _, key := range value.Keys(now) {
		_, isText := now[key].Value.(string)
		if kind := now[key].Kind; isText && (kind == event.CauseRecipe || kind == event.CauseSource) {
			if _, readThen := q.then.Inputs[q.secrets.Fingerprint(key)]; !readThen {
				arrived = append(arrived, key)
			}
		}
	}
	if len(arrived) == 0 {
		return
	}
	// A snapshot hides the names of its files, so only a replay can tell which have left.
	old := asTheyWere(slices.Concat(files, q.removed))
	asItWas := q.replay(&trial{recalled: map[string]bool{}}, old)
	renamed, changes := map[string]*change{}, slices.Clip(q.changes)
	for _, former := range value.Keys(asItWas.recalled) {
		was, _ := q.then.Inputs[q.secrets.Fingerprint(former)].value()
		text, isText := was.Value.(string)
		if !isText || now[former] != nil || len(renamed) == mostPaired {
			continue
		}
		i := mostAlike(former, text, arrived, now)
		// If the old file is still there, the recipe has only turned to another.
		if i < 0 || isIntact(q.replay(&trial{fromRepo: former}, old), asItWas) {
			continue
		}
		input := now[arrived[i]]
		c := &change{key: arrived[i], was: was, now: present(input.Value)}
		c.cause = event.Cause{Kind: input.Kind, Name: q.secrets.Message(input.Name)}
		c.cause.At = c.cause.Name + firstDifference(text, input.Value)
		if renamed[former], arrived = c, slices.Delete(arrived, i, i+1); !isUnchanged(c) {
			changes = append(changes, c)
		}
	}
	if len(renamed) > 0 {
		q.renamedFiles = renamed
		q.restart(changes)
	}
}

// isIntact reports whether a trial could evaluate as much as another.
func isIntact(t, other *trial) bool { return !t.failed && len(t.broken) <= len(other.broken) }

// mostAlike returns the place of the file in the same folder that has the most words in common with text. They must
// be more than half, or else it returns -1.
func mostAlike(key, text string, candidates []string, inputs map[string]*compiler.Input) int {
	best, bestShare := -1, 0.5
	names := func(text string) []string {
		return slices.Compact(slices.Sorted(slices.Values(slices.DeleteFunc(words(text), func(word string) bool { return strings.TrimSpace(word) == "" }))))
	}
	old := names(text)
	for i, candidate := range candidates {
		if path.Dir(candidate) != path.Dir(key) {
			continue
		}
		other, _ := inputs[candidate].Value.(string)
		current := names(other)
		if share := float64(len(common(old, current))) / float64(max(len(old), len(current), 1)); share > bestShare {
			best, bestShare = i, share
		}
	}
	return best
}
