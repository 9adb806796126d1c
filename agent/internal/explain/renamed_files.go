package explain

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"agentd/converger/event"
	"agentd/converger/value"
)

// followRenamedFiles finds each script or template that has got another name. From then on the two are one file,
// which either name reads, so an edit made along with the move is blamed on it and not on the recipe that names it.
func (q *causeSearch) followRenamedFiles() {
	files, arrived := q.editedTexts(), q.arrivedFiles()
	if len(files) == 0 || len(arrived) == 0 {
		return
	}
	// A snapshot hides the names of its files, so only a replay can tell which have left.
	old := asTheyWere(slices.Concat(files, q.removed))
	asItWas := q.replay(&trial{recalled: map[string]bool{}}, old)
	now, left := q.Compilation.Inputs(), map[string]string{}
	for key := range asItWas.recalled {
		if now[key] == nil {
			was, _ := q.then.Inputs[q.secrets.Fingerprint(key)].value()
			left[key], _ = was.Value.(string)
		}
	}
	renamed, changes := map[string]*change{}, slices.Clip(q.changes)
	for _, m := range matchFiles(left, arrived) {
		// If the old file is still there, the recipe has only turned to another.
		if isIntact(q.replay(&trial{fromRepo: m.from}, old), asItWas) {
			continue
		}
		c := &change{key: m.to, was: present(left[m.from]), now: present(arrived[m.to])}
		c.cause = event.Cause{Kind: now[m.to].Kind, Name: q.secrets.Message(now[m.to].Name)}
		c.cause.At = c.cause.Name + firstDifference(c.was.Value, c.now.Value)
		if renamed[m.from] = c; !isUnchanged(c) {
			changes = append(changes, c)
		}
	}
	if len(renamed) > 0 {
		q.renamedFiles = renamed
		q.restart(changes)
	}
}

// arrivedFiles gives, by key, the text of each script and template that the earlier run did not read.
func (q *causeSearch) arrivedFiles() map[string]string {
	arrived := map[string]string{}
	for key, input := range q.Compilation.Inputs() {
		if text, isText := input.Value.(string); isText && (input.Kind == event.CauseRecipe || input.Kind == event.CauseSource) {
			if _, readThen := q.then.Inputs[q.secrets.Fingerprint(key)]; !readThen {
				arrived[key] = text
			}
		}
	}
	return arrived
}

// isIntact reports whether a trial could evaluate as much as another.
func isIntact(t, other *trial) bool { return !t.failed && len(t.broken) <= len(other.broken) }

type fileMatch struct {
	from, to string
	// likeness is the share of their words that both have.
	likeness float64
}

// mayHaveMoved reports whether two keys are those of files in one folder, or of templates with one name.
func mayHaveMoved(from, to string) bool {
	isSource := func(key string) bool { return strings.HasPrefix(key, string(event.CauseSource)+" ") }
	return path.Dir(from) == path.Dir(to) || isSource(from) && isSource(to) && path.Base(from) == path.Base(to)
}

// matchFiles pairs files that may have moved and have over half of their words in common, the most alike first.
func matchFiles(left, arrived map[string]string) (chosen []fileMatch) {
	// Each pair is compared, and each match costs a replay.
	const mostCompared = 20
	if len(left) > mostCompared || len(arrived) > mostCompared*mostCompared {
		return nil
	}
	distinctWords := func(text string) []string {
		list := slices.DeleteFunc(words(text), func(word string) bool { return strings.TrimSpace(word) == "" })
		return slices.Compact(slices.Sorted(slices.Values(list)))
	}
	var matches []fileMatch
	for _, from := range value.Keys(left) {
		old := distinctWords(left[from])
		for _, to := range value.Keys(arrived) {
			if mayHaveMoved(from, to) {
				current := distinctWords(arrived[to])
				matches = append(matches, fileMatch{from, to, float64(len(common(old, current))) / float64(max(len(old), len(current), 1))})
			}
		}
	}
	slices.SortStableFunc(matches, func(a, b fileMatch) int { return cmp.Compare(b.likeness, a.likeness) })
	taken := map[string]bool{}
	for _, m := range matches {
		if m.likeness > 0.5 && !taken[m.from] && !taken[m.to] {
			chosen, taken[m.from], taken[m.to] = append(chosen, m), true, true
		}
	}
	return chosen
}
