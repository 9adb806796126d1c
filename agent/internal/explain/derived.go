package explain

import "slices"

// dropDerived removes the changes that follow from others. If url is built from host, a new host is the cause, and
// url is not.
func (q *causeSearch) dropDerived() {
	if len(q.changes) < 2 || !slices.ContainsFunc(q.changes, func(c *change) bool { return c.path != nil }) {
		return
	}
	sources := map[*change][]*change{}
	for _, g := range q.groups {
		switch {
		case g.members[0].isFile():
		case g.isPooled():
			g.markDerived()
		default:
			for _, c := range g.members {
				for _, moved := range q.probe(c).moved {
					sources[moved] = append(sources[moved], c)
				}
			}
		}
	}
	for c, from := range sources {
		c.derived = c.derived || c.withheld || slices.ContainsFunc(from, isWithheld) || q.putBack(from...).restored[c]
	}
	// An attribute may go back only when changes of several groups do.
	if moved := filter(q.changes, func(c *change) bool { return c.moved && !c.derived }); len(moved) > 0 {
		others := filter(without(q.changes, moved), func(c *change) bool { return !c.isFile() && !c.withheld && !c.derived })
		restored := q.putBack(others...).restored
		for _, c := range moved {
			c.derived = restored[c]
		}
	}
	if roots := filter(q.changes, func(c *change) bool { return !c.derived }); len(roots) < len(q.changes) {
		q.setChanges(roots)
	}
}

// markDerived finds the attributes that go back by themselves when a pool is put back.
func (g *group) markDerived() {
	g.tryCodedPools()
	if slices.ContainsFunc(g.tried, func(p pool) bool { return p.failed }) {
		// Some member breaks the compile, and hides what the rest of its pool would show. Smaller pools avoid it.
		g.tryRounds(roundsAfterFailure)
	}
	for _, p := range g.tried {
		for _, c := range p.moved {
			c.moved, c.derived = true, c.derived || c.withheld || g.members[0].withheld || p.restored[c]
		}
	}
}
