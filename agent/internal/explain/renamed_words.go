package explain

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"agentd/converger/value"
)

// mostRenamedWords bounds the renames that are tried, since each costs a replay.
const mostRenamedWords = 12

// followRenamedWords handles a helper or a variable that was renamed in several files. None of those can be put back alone,
// which would hide any real edit in them. So it gives their old texts the new name, if that alters no outcome.
func (q *causeSearch) followRenamedWords() {
	files := q.editedTexts()
	if len(files) < 2 {
		return
	}
	candidates, accepted := q.renamedWords(files), map[string]string{}
	if len(candidates) == 0 {
		return
	}
	old := slices.Concat(files, q.removed)
	asItWas := q.putBack(old...)
	renamed := asTheyWere(old)
	for _, words := range candidates {
		accepted[words[0]] = words[1]
		values := asTheyWere(old)
		for _, c := range files {
			values[c] = present(replaceWords(c.was.Value.(string), accepted))
		}
		t := q.replay(new(trial), values)
		differs := func(r *question) bool { return !r.answered && t.wants[r.number] != asItWas.wants[r.number] }
		if !t.failed && !asItWas.failed && !slices.ContainsFunc(q.questions, differs) {
			renamed = values
		} else {
			delete(accepted, words[0])
		}
	}
	if len(accepted) == 0 {
		return
	}
	for _, c := range files {
		c.was = renamed[c]
		c.cause.At = c.cause.Name + firstDifference(c.was.Value, c.now.Value)
	}
	q.restart(without(q.changes, filter(files, isUnchanged)))
}

func isUnchanged(c *change) bool {
	return c.was.Equal(c.now) && value.SameOrder(c.was.Value, c.now.Value)
}

// restart is setChanges for when a change has come to mean something else, which outdates the trials.
func (q *causeSearch) restart(changes []*change) {
	clear(q.trials)
	q.setChanges(changes)
}

func (q *causeSearch) editedTexts() []*change {
	return filter(q.structural, func(c *change) bool {
		_, isText := c.was.Value.(string)
		return c.isFile() && isText
	})
}

// renamedWords pairs each word that has left the files with one that has entered them, in order.
func (q *causeSearch) renamedWords(files []*change) (pairs [][2]string) {
	before, inBefore := wordsIn(files, func(c *change) any { return c.was.Value })
	after, inAfter := wordsIn(files, func(c *change) any { return c.now.Value })
	// An attribute's name is not only in these files.
	isKey := map[string]bool{}
	for _, c := range slices.Concat(q.structural, q.renamedAttributes, q.unread()) {
		for _, key := range c.path {
			isKey[key] = true
		}
	}
	left := slices.DeleteFunc(before, func(word string) bool { return inAfter[word] != nil || len(inBefore[word]) < 2 || isKey[word] })
	entered := slices.DeleteFunc(after, func(word string) bool { return inBefore[word] != nil || len(inAfter[word]) < 2 || isKey[word] })
	// The same files are the best sign, but a declaration may have moved as well.
	overlap := func(a, b []int) bool {
		return slices.ContainsFunc(a, func(file int) bool { return slices.Contains(b, file) })
	}
	for _, fit := range []func(a, b []int) bool{slices.Equal[[]int], overlap} {
		left = slices.DeleteFunc(left[:min(len(left), mostRenamedWords)], func(word string) bool {
			i := slices.IndexFunc(entered, func(other string) bool { return fit(inBefore[word], inAfter[other]) })
			if i >= 0 {
				pairs, entered = append(pairs, [2]string{word, entered[i]}), slices.Delete(entered, i, i+1)
			}
			return i >= 0
		})
	}
	return pairs
}

// wordsIn lists the words of the files in order. where gives, for each, the numbers of the files that hold it.
func wordsIn(files []*change, textOf func(*change) any) (list []string, where map[string][]int) {
	where = map[string][]int{}
	for i, c := range files {
		text, _ := textOf(c).(string)
		for _, word := range words(text) {
			holders := where[word]
			if !isName(word) || holders != nil && holders[len(holders)-1] == i {
				continue
			} else if holders == nil {
				list = append(list, word)
			}
			where[word] = append(holders, i)
		}
	}
	return list, where
}

func isName(word string) bool {
	first, _ := utf8.DecodeRuneInString(word)
	return first == '_' || unicode.IsLetter(first)
}

func replaceWords(text string, replacements map[string]string) string {
	pieces := words(text)
	for i, word := range pieces {
		if other, found := replacements[word]; found {
			pieces[i] = other
		}
	}
	return strings.Join(pieces, "")
}
