package explain

import (
	"math/big"
	"math/bits"
	"math/rand/v2"
	"slices"
)

// design is a series of trials in which each change is put back by a pattern of its own: its code, which has a bit for
// each trial. Whatever depends on just one change varies by that same pattern, and so names it. That holds for a
// whole resource, and for each line or word of a file, so twenty trials can prove a thousand causes of one file.
type design struct {
	*causeSearch
	// trials ends with the one that puts back every change.
	trials []*trial
	byCode map[uint64]*change
	// weight is the number of trials that put back each change.
	weight int
}

// Only one pattern in this many is a code, so that a value with several causes seldom imitates another change.
const codeRarity = 64

// drawCodes returns distinct codes of width bits, of which half are set. Since all have as many, what depends on
// either of two changes, or on both, never has the pattern of a third.
func drawCodes(count int, random *rand.Rand) (codes []uint64, width int) {
	for width = 2; new(big.Int).Binomial(int64(width), int64(width/2)).Int64() < int64(count)*codeRarity; {
		width++
	}
	for drawn := map[uint64]bool{}; len(codes) < count; {
		if code := random.Uint64() >> (64 - width); bits.OnesCount64(code) == width/2 && !drawn[code] {
			codes, drawn[code] = append(codes, code), true
		}
	}
	return codes, width
}

func (q *causeSearch) newDesign(changes []*change, codes []uint64, trials []*trial, whole *trial) *design {
	d := &design{causeSearch: q, trials: append(trials, whole), byCode: make(map[uint64]*change, len(codes))}
	for i, code := range codes {
		code |= 1 << len(trials)
		d.byCode[code], d.weight = changes[i], bits.OnesCount64(code)
	}
	return d
}

// soloDesign puts back each change alone. No group may be pooled, which keeps the codes within their 64 bits.
func (q *causeSearch) soloDesign() *design {
	if q.solo == nil {
		changes := filter(q.changes, replayable)
		codes, trials := make([]uint64, len(changes)), make([]*trial, len(changes))
		for i, c := range changes {
			codes[i], trials[i] = 1<<i, q.probe(c)
		}
		q.solo = q.newDesign(changes, codes, trials, q.allBack())
	}
	return q.solo
}

// reading is what a design tells of one value.
type reading struct {
	causes []*change
	// complete means that they account for all that varied.
	complete bool
	// doubtful means that something varied by a pattern which is like a code, but belongs to no change. Beside it,
	// others may have matched by chance.
	doubtful bool
}

// read finds the causes of what a resource asks for or, failing that, of as many of its pieces as it can.
func (d *design) read(r *question) reading {
	outcomes := make([]string, len(d.trials), len(d.trials)+1)
	for i, t := range d.trials {
		var known bool
		if outcomes[i], known = t.outcome(r); !known {
			return reading{}
		}
	}
	outcomes = append(outcomes, r.now)
	if found := readValue(d, outcomes); found.complete {
		return found
	}
	found := d.readProperties(r, outcomes)
	slices.SortFunc(found.causes, func(a, b *change) int { return d.index[a] - d.index[b] })
	found.causes = slices.Compact(found.causes)
	return found
}

// readValue is given what something was in each trial, and last what it is now. It succeeds if the value never
// varied, or had its old value in just the trials that put back one change.
func readValue[T comparable](d *design, values []T) reading {
	now, before := values[len(d.trials)], values[len(d.trials)-1]
	var pattern uint64
	for i, v := range values {
		if v != now && v != before {
			return reading{}
		} else if v != now {
			pattern |= 1 << i
		}
	}
	if c := d.byCode[pattern]; c != nil {
		return reading{causes: []*change{c}, complete: true}
	}
	return reading{complete: pattern == 0, doubtful: bits.OnesCount64(pattern) == d.weight}
}
