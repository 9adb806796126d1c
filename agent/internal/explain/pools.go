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
	fewChanges = 32
	// Each round splits the changes at random into this many pools.
	poolsPerRound = 8
	mostRounds    = 20
)

// poolSearch is group testing. It puts a whole pool of changes back in one replay, so that the number of replays
// grows only with the logarithm of the number of changes. If the resource still asks for the same, no member of
// that pool is a cause.
type poolSearch struct {
	*causeSearch
	members, others []*change
	// tried starts with two pools for each bit of a member's shuffled index, so that any two members are apart in
	// at least one pool. bitPools counts those. Random rounds follow as they are needed.
	tried    []pool
	bitPools int
	random   *rand.Rand
}

// pool is a set of members, one bit each, and the replay that put them back.
type pool struct {
	set *big.Int
	*trial
}

// An old script is tried alone, because it changes how attributes are pinned.
func poolable(c *change) bool { return !c.withheld && c.cause.Kind != event.CauseRecipe }

func (q *causeSearch) newPoolSearch() *poolSearch {
	members := filter(q.changes, poolable)
	if len(members) <= fewChanges {
		return nil
	}
	return &poolSearch{
		causeSearch: q, members: members, others: filter(q.changes, func(c *change) bool { return !poolable(c) }),
		random: rand.New(rand.NewPCG(1, 1)), //nolint:gosec // The same changes must get the same answer.
	}
}

// tryPools splits the members into count pools, and replays each. place gives the pool of a member.
func (p *poolSearch) tryPools(count int, place func(member int) int) {
	for n := range count {
		set := new(big.Int)
		for i := range p.members {
			if place(i) == n {
				set.SetBit(set, i, 1)
			}
		}
		p.tried = append(p.tried, pool{set, p.putBack(p.list(set)...)})
	}
}

func (p *poolSearch) tryBitPools() {
	if p.bitPools > 0 {
		return
	}
	order := p.random.Perm(len(p.members))
	for bit := range bits.Len(uint(len(order) - 1)) {
		p.tryPools(2, func(i int) int { return order[i] >> bit & 1 })
	}
	p.bitPools = len(p.tried)
}

func (p *poolSearch) addRound() bool {
	if len(p.tried) >= p.bitPools+mostRounds*poolsPerRound || p.ctx.Err() != nil {
		return false
	}
	order := p.random.Perm(len(p.members))
	p.tryPools(poolsPerRound, func(i int) int { return order[i] % poolsPerRound })
	return true
}

func (p *poolSearch) list(set *big.Int) (changes []*change) {
	for i, word := range set.Bits() {
		for rest := uint(word); rest != 0; rest &= rest - 1 {
			changes = append(changes, p.members[i*bits.UintSize+bits.TrailingZeros(rest)])
		}
	}
	return changes
}

// markDerived finds the attributes that go back by themselves when other changes are put back.
func (p *poolSearch) markDerived() {
	p.tryBitPools()
	moved := map[*change]bool{}
	note := func(t *trial) {
		for _, c := range t.moved {
			moved[c], c.derived = true, c.derived || c.withheld || t.restored[c]
		}
	}
	for _, tried := range p.tried {
		note(tried.trial)
	}
	if slices.ContainsFunc(p.tried, func(tried pool) bool { return tried.failed }) {
		// Some member breaks the compile, and hides what the rest of its pool would show. Smaller pools avoid it.
		for range poolsPerRound / 2 {
			p.addRound()
		}
		for _, small := range p.tried[p.bitPools:] {
			note(small.trial)
		}
	}
	if len(moved) > 0 {
		note(p.putBack(filter(p.members, func(c *change) bool { return !moved[c] })...))
	}
}

// narrow returns the changes that no pool clears. They are sure if each is shown to reach the
// resource, and together they account for every replay.
func (p *poolSearch) narrow(r *question) (suspects []*change, sure bool) {
	p.tryBitPools()
	open, proven := p.decode(r)
	for open.Cmp(proven) != 0 && len(p.list(open)) > len(p.list(proven))+1 && p.addRound() {
		open, proven = p.decode(r)
	}
	if p.ctx.Err() != nil && open.Cmp(proven) != 0 {
		return slices.Concat(p.list(open), p.others), false
	}
	causing, untested, _ := p.tryEach(r, slices.Concat(p.list(new(big.Int).AndNot(open, proven)), p.others))
	for _, c := range causing {
		if i := slices.Index(p.members, c); i >= 0 {
			proven.SetBit(proven, i, 1)
		}
	}
	alone := slices.DeleteFunc(causing, poolable)
	suspects = slices.Concat(p.list(proven), alone)
	slices.SortFunc(suspects, func(a, b *change) int { return p.index[a] - p.index[b] })
	consistent, restored := p.verify(r, proven)
	sure = len(suspects) > 0 && len(untested) == 0 && consistent && (restored && len(alone) == 0 || p.restores(r, suspects))
	return append(suspects, untested...), sure
}

// decode returns the members that no pool clears, as open. Those are proven that are the only open member of some
// pool which changed what the resource asks for.
func (p *poolSearch) decode(r *question) (open, proven *big.Int) {
	open, proven = new(big.Int), new(big.Int)
	open.Sub(open.SetBit(open, len(p.members), 1), big.NewInt(1))
	var affecting []*big.Int
	for _, tried := range p.tried {
		if wants, known := tried.outcome(r.id()); known && wants == r.now {
			open.AndNot(open, tried.set)
		} else if known {
			affecting = append(affecting, tried.set)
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

// verify tests a set of causes against all replays. They are consistent if pools that hold the same causes always
// gave the same outcome, which is not so when changes hide each other. restored means that a pool with all of them
// gave the earlier run's outcome.
func (p *poolSearch) verify(r *question, causing *big.Int) (consistent, restored bool) {
	outcomes := map[string]string{"": r.now}
	var part big.Int
	for _, tried := range p.tried {
		wants, known := tried.outcome(r.id())
		if !known {
			continue
		}
		key := string(part.And(tried.set, causing).Bytes())
		if earlier, seen := outcomes[key]; seen && earlier != wants {
			return false, false
		}
		outcomes[key] = wants
		restored = restored || part.Cmp(causing) == 0 && (r.anyBefore || wants == r.before)
	}
	return true, restored
}
