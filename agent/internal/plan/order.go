package plan

import (
	"slices"
	"strings"

	"agentd/converger"
)

// moved says, by key, what a resource now comes before or after, if that can matter. It names as few as it can:
// those outside the longest run of resources that kept their order.
func (p pair) moved() map[string]string {
	if slices.Equal(p.from.keys, p.to.keys) {
		return nil
	}
	earlier := make(map[string]int, len(p.from.keys))
	for i, key := range p.from.keys {
		earlier[key] = i
	}
	var keys []string
	var places []int
	for _, key := range p.to.keys {
		if hasPlace(p.from.active(key)) && hasPlace(p.to.active(key)) {
			keys, places = append(keys, key), append(places, earlier[key])
		}
	}
	stayed, moved := longestRising(places), map[string]string{}
	for i, key := range keys {
		for j := 0; j < len(keys) && !stayed[i] && moved[key] == ""; j++ {
			other := p.to.byKey[keys[j]]
			switch crossed := (j < i) != (places[j] < places[i]); {
			case !crossed || moved[keys[j]] != "" || areIndependent(p.to.byKey[key], other):
			case j < i:
				moved[key] = "after " + other.ID()
			default:
				moved[key] = "before " + other.ID()
			}
		}
	}
	return moved
}

// hasPlace is false for a resource that waits for notifications, and for one whose effects show in others.
func hasPlace(r *converger.Request) bool {
	return r != nil && !r.Waits && r.Type.Body == nil && (!r.Type.Replayed || len(r.HostCalls) > 0)
}

// areIndependent reports whether two resources only write separate paths, so that their order cannot matter.
func areIndependent(a, b *converger.Request) bool {
	ignores := func(r, other *converger.Request) bool {
		return r.Path != "" && !r.Type.Imperative && !r.Guarded && !strings.HasPrefix(r.Path+"/", other.Path+"/") && !reads(r, other.Path)
	}
	return ignores(a, b) && ignores(b, a)
}

// reads reports whether a path is a word of some call by which a resource asks about the host.
func reads(r *converger.Request, path string) bool {
	isBoundary := func(r rune) bool { return strings.ContainsRune(`"' <>|;\`, r) }
	return slices.ContainsFunc(r.HostCalls, func(call string) bool { return slices.Contains(strings.FieldsFunc(call, isBoundary), path) })
}

// longestRising marks the members of a longest rising subsequence.
func longestRising(numbers []int) []bool {
	// ends[n] is the index of the smallest number that ends a subsequence of n+1.
	var ends []int
	previous, members := make([]int, len(numbers)), make([]bool, len(numbers))
	for i, number := range numbers {
		n, _ := slices.BinarySearchFunc(ends, number, func(end, number int) int { return numbers[end] - number })
		if previous[i] = -1; n > 0 {
			previous[i] = ends[n-1]
		}
		if n == len(ends) {
			ends = append(ends, i)
		}
		ends[n] = i
	}
	if len(ends) > 0 {
		for i := ends[len(ends)-1]; i >= 0; i = previous[i] {
			members[i] = true
		}
	}
	return members
}
