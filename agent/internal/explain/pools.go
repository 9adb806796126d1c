package explain

import (
	"math/big"
	"math/bits"
	"math/rand/v2"
	"slices"

	"agentd/converger/event"
)

const (
	// Up to this many changes, a replay for each costs no more than pools do.
	fewChanges = 12
	// Each round splits the changes at random into this many pools.
	poolsPerRound = 8
	mostRounds    = 20
	// After this many rounds that tell nothing of a resource, more are unlikely to.
	fruitlessRounds    = 3
	roundsAfterFailure = 2
)

// group is changes of one kind. If they are many, it puts a whole pool of them back in one replay, so that the number
// of replays grows only with the logarithm of the number of changes. This is known as group testing.
type group struct {
	*causeSearch
	members []*change
	// tried starts with the pools of coded, which hold half of the members each. Rounds of smaller pools follow as
	// they are needed.
	tried  []pool
	coded  *design
	random *rand.Rand
	// readings holds what coded has told of each question.
	readings map[*question]reading
}

// pool is a set of members, one bit each, and the replay that put them back.
type pool struct {
	set *big.Int
	*trial
}

// divide keeps apart the kinds of change that are likely to break a compile, so that they spoil no pool of the others.
func (q *causeSearch) divide(changes []*change) (groups []*group) {
	for _, isKind := range []func(*change) bool{
		func(c *change) bool { return c.withheld && c.isAlterable() },
		isWithheld,
		func(c *change) bool { return c.cause.Kind == event.CauseRecipe },
		(*change).isFile,
		isStructural,
		replayable,
	} {
		if members := filter(changes, isKind); len(members) > 0 {
			groups, changes = append(groups, q.newGroup(members)), without(changes, members)
		}
	}
	return groups
}

func (q *causeSearch) newGroup(members []*change) *group {
	return &group{
		causeSearch: q, members: members, readings: map[*question]reading{},
		random: rand.New(rand.NewPCG(1, 1)), //nolint:gosec // The same changes must get the same answer.
	}
}

func (g *group) isPooled() bool {
	return len(g.members) > fewChanges && (!g.members[0].withheld || g.members[0].isAlterable())
}

// vary puts members back or, if their old values were withheld, alters them.
func (g *group) vary(members []*change) *trial {
	if g.members[0].withheld {
		return g.alter(members...)
	}
	return g.putBack(members...)
}

func (g *group) tryPool(holds func(member int) bool) *trial {
	set := new(big.Int)
	for i := range slices.Backward(g.members) {
		if holds(i) {
			set.SetBit(set, i, 1)
		}
	}
	p := pool{set, g.vary(g.list(set))}
	g.tried = append(g.tried, p)
	return p.trial
}

// whole is the first pool, which holds every member.
func (g *group) whole() *trial {
	if g.tried == nil {
		g.tryPool(func(int) bool { return true })
	}
	return g.tried[0].trial
}

func (g *group) tryCodedPools() {
	if g.coded != nil {
		return
	}
	codes, width := drawCodes(len(g.members), g.random)
	whole, trials := g.whole(), make([]*trial, width)
	for bit := range trials {
		trials[bit] = g.tryPool(func(i int) bool { return codes[i]>>bit&1 == 1 })
	}
	g.coded = g.newDesign(g.members, codes, trials, whole)
}

// tryRounds returns the coded pools and those of the first so many rounds.
func (g *group) tryRounds(rounds int) []pool {
	count := len(g.coded.trials) + rounds*poolsPerRound
	for len(g.tried) < count {
		order := g.random.Perm(len(g.members))
		for n := range poolsPerRound {
			g.tryPool(func(i int) bool { return order[i]%poolsPerRound == n })
		}
	}
	return g.tried[:count]
}

func (g *group) list(set *big.Int) (changes []*change) {
	for i, word := range set.Bits() {
		for rest := uint(word); rest != 0; rest &= rest - 1 {
			changes = append(changes, g.members[i*bits.UintSize+bits.TrailingZeros(rest)])
		}
	}
	return changes
}

// clears reports whether a pool leaves the resource as it is. An old script that fails may have been about to alter it.
func (g *group) clears(t *trial, r *question) bool {
	return t.clears(r) && (!t.failed || g.members[0].cause.Kind != event.CauseRecipe)
}

// read tells what the trials that all questions share say of one.
func (g *group) read(r *question) reading {
	if g.clears(g.whole(), r) {
		return reading{complete: true}
	}
	found, known := g.readings[r]
	if !known {
		g.tryCodedPools()
		found = g.coded.read(r)
		g.readings[r] = found
	}
	return found
}

// isPlain reports whether the shared trials answer a question.
func (q *causeSearch) isPlain(r *question) bool {
	q.prepare()
	return !slices.ContainsFunc(q.groups, func(g *group) bool {
		return g.isPooled() && (!g.isPooledStructure() || !q.isOnlyRefactored(r)) && !g.read(r).complete
	})
}

// try finds the members that alter what a resource asks for.
func (g *group) try(r *question) verdict {
	if !g.isPooled() {
		v := g.tryEach(r, g.members)
		v.complete = true
		return v
	}
	found := g.read(r)
	switch {
	case found.complete:
		return verdict{causing: found.causes, complete: true}
	case g.ctx.Err() != nil || !g.isRepeatable(r):
		return verdict{causing: found.causes, untested: without(g.members[:min(len(g.members), mostCauses)], found.causes)}
	case len(found.causes) <= fewChanges:
		return g.narrow(r, found.causes)
	}
	// With so many causes, no pool is free of them. The other members need pools of their own.
	v := verdict{complete: true}
	if rest := without(g.members, found.causes); len(rest) > 0 {
		v = g.newGroup(rest).try(r)
	}
	v.causing = append(v.causing, found.causes...)
	return v
}

// narrow tries small pools. One that leaves the resource as it is clears all its members.
func (g *group) narrow(r *question, known []*change) verdict {
	var pools []pool
	var open, proven *big.Int
	unsettled := func() []*change { return without(g.list(new(big.Int).AndNot(open, proven)), known) }
	// While many questions are left, they share the cost of a round, and each would pay for a trial of its own.
	tolerated := fewChanges / 2
	if g.unanswered > fewChanges {
		tolerated = 0
	}
	left, fruitless := len(g.members)+1, 0
	for rounds := 0; left > tolerated && fruitless < fruitlessRounds && rounds <= mostRounds; rounds++ {
		pools = g.tryRounds(rounds)
		open, proven = g.decode(r, pools)
		if count := len(unsettled()); count < left {
			left, fruitless = count, 0
		} else {
			fruitless++
		}
	}
	if g.ctx.Err() != nil {
		return verdict{causing: known, untested: without(g.list(open), known)}
	}
	v := g.tryEach(r, bisect(unsettled(), func(some []*change) bool { return g.clears(g.vary(some), r) }))
	inferred := without(g.list(proven), known)
	if all := slices.Concat(known, inferred, v.causing); g.accountFor(r, pools, all) {
		return verdict{causing: all, untested: v.untested, complete: true}
	}
	// Some changes hide each other, so a pool may have altered the resource by way of members that seem clear.
	again := g.tryEach(r, inferred)
	return verdict{causing: slices.Concat(known, again.causing, v.causing), untested: slices.Concat(again.untested, v.untested)}
}

// decode returns the members that no pool clears, as open. Those are proven that are the only open member of some
// pool which changed what the resource asks for.
func (g *group) decode(r *question, pools []pool) (open, proven *big.Int) {
	open, proven = new(big.Int).Set(pools[0].set), new(big.Int)
	var affecting []*big.Int
	for _, p := range pools {
		if g.clears(p.trial, r) {
			open.AndNot(open, p.set)
		} else if _, known := p.outcome(r); known {
			affecting = append(affecting, p.set)
		}
	}
	var left big.Int
	for _, set := range affecting {
		if left.And(set, open); left.Sign() != 0 && int(left.TrailingZeroBits()) == left.BitLen()-1 { //nolint:gosec // A count of members.
			proven.Or(proven, &left)
		}
	}
	return open, proven
}

// accountFor reports whether pools that hold the same of these causes always gave the same outcome.
func (g *group) accountFor(r *question, pools []pool, causing []*change) bool {
	var set, held big.Int
	for _, c := range causing {
		place, _ := slices.BinarySearchFunc(g.members, c, func(a, b *change) int { return g.index[a] - g.index[b] })
		set.SetBit(&set, place, 1)
	}
	outcomes := map[string]string{"": r.now}
	for _, p := range pools {
		if wants, known := p.outcome(r); known {
			key := string(held.And(p.set, &set).Bytes())
			if earlier, seen := outcomes[key]; seen && earlier != wants {
				return false
			}
			outcomes[key] = wants
		}
	}
	return true
}
