package structured

import (
	"slices"
	"strconv"
)

// alignment pairs the items of a changed list with the old ones whose text and comments they take over.
type alignment struct {
	old, items []any
	// from has, for each item, the index of an old one or -1.
	from  []int
	taken []bool
}

func newAlignment(old, items []any) *alignment {
	return &alignment{old, items, slices.Repeat([]int{-1}, len(items)), make([]bool, len(old))}
}

// align gives, for each new item, the index of an equal old one, or else of the most similar map,
// or else of the one that stood in its place, or else -1.
func align(old, items []any) []int {
	a := newAlignment(old, items)
	a.pairEqual()
	a.pairSimilar()
	a.pairInPlace()
	return a.from
}

// alignInOrder is align for items whose text cannot move. If they have changed places, each takes
// over the text at its new place.
func alignInOrder(old, items []any) []int {
	if from := align(old, items); slices.IsSorted(paired(from)) {
		return from
	}
	a := newAlignment(old, items)
	a.pairInPlace()
	return a.from
}

// pair does nothing if either side has a partner already.
func (a *alignment) pair(item, old int) {
	if a.from[item] < 0 && old >= 0 && old < len(a.old) && !a.taken[old] {
		a.from[item], a.taken[old] = old, true
	}
}

func (a *alignment) pairEqual() {
	unused := map[string][]int{}
	for i, item := range a.old {
		key := meaning(item)
		// If the length is the same, an item that has not changed stays, though others may equal it.
		if len(a.old) == len(a.items) && key == meaning(a.items[i]) {
			a.pair(i, i)
		}
		if !a.taken[i] {
			unused[key] = append(unused[key], i)
		}
	}
	for i, item := range a.items {
		if key := meaning(item); a.from[i] < 0 && len(unused[key]) > 0 {
			a.pair(i, unused[key][0])
			unused[key] = unused[key][1:]
		}
	}
}

// pairSimilar recognizes a changed map by the entries, such as a name, that only one old map has.
func (a *alignment) pairSimilar() {
	owners := map[string]int{}
	for i, item := range a.old {
		for _, entry := range entryMeanings(item) {
			if _, shared := owners[entry]; shared {
				owners[entry] = -1
			} else {
				owners[entry] = i
			}
		}
	}
	for i, item := range a.items {
		votes, best := map[int]int{}, -1
		for _, entry := range entryMeanings(item) {
			if owner, found := owners[entry]; found && owner >= 0 && !a.taken[owner] {
				if votes[owner]++; votes[owner] > votes[best] || votes[owner] == votes[best] && owner < best {
					best = owner
				}
			}
		}
		if best >= 0 && sharesHalf(fieldsOf(item), fieldsOf(a.old[best])) {
			a.pair(i, best)
		}
	}
}

// sharesHalf reports whether at least half of the entries of the smaller map are in the other.
func sharesHalf(fields, old map[string]any) bool {
	shared := 0
	for key, v := range fields {
		if other, found := old[key]; found && same(v, other) {
			shared++
		}
	}
	return 2*shared >= min(len(fields), len(old))
}

func entryMeanings(item any) (entries []string) {
	for key, v := range fieldsOf(item) {
		entries = append(entries, strconv.Quote(key)+meaning(v))
	}
	return entries
}

func (a *alignment) pairInPlace() {
	next := 0
	for i := range a.from {
		if a.pair(i, next); a.from[i] >= 0 {
			next = a.from[i] + 1
		}
	}
}

// paired lists the indexes of the old items that are taken over, in their new order.
func paired(from []int) []int {
	return slices.DeleteFunc(slices.Clone(from), func(i int) bool { return i < 0 })
}

// dropped lists the old items that no new item takes over.
func dropped[T any](old []T, from []int) (gone []T) {
	taken := make([]bool, len(old))
	for _, i := range paired(from) {
		taken[i] = true
	}
	for i, item := range old {
		if !taken[i] {
			gone = append(gone, item)
		}
	}
	return gone
}
