package explain

import "slices"

// This file is for changes whose effect depends on each other, which to put back each alone cannot show.

// hidingEachOther finds changes that hide each other, as a and b do in a || b. It names only the smallest sets that
// alter the resource, since what the earlier run read in a branch that is no longer taken is no cause.
func (q *causeSearch) hidingEachOther(r *question, cleared []*change) (causing []*change) {
	if cleared = slices.Concat(cleared, q.unread()); len(cleared) < 2 {
		return nil
	}
	alters := func(changes []*change) bool {
		wants, known := q.putBack(changes...).outcome(r)
		return known && wants != r.now
	}
	// Files and keys may need each other, which would break most trials.
	if values := slices.DeleteFunc(slices.Clone(cleared), isStructural); len(values) > 1 && alters(values) {
		cleared = values
	}
	together, _ := q.putBack(cleared...).outcome(r)
	if !alters(cleared) {
		return nil
	}
	needless := func(some []*change) bool { return q.putBack(without(cleared, some)...).gives(r, together) }
	for left := bisect(cleared, needless); len(left) > 1 && alters(left); left = without(left, causing) {
		smallest := left
		for _, c := range left {
			if fewer := without(smallest, []*change{c}); alters(fewer) {
				smallest = fewer
			}
		}
		causing = append(causing, smallest...)
	}
	return causing
}

// offset finds the changes that a cleared one makes up for, as when a and b swap their values in a || b.
func (q *causeSearch) offset(r *question, causing, cleared []*change) []*change {
	if len(causing) < 2 || len(causing) > mostPaired || len(cleared) == 0 {
		return nil
	}
	return filter(causing, func(c *change) bool {
		return !c.withheld && q.putBack(slices.Concat(cleared, q.unread(), []*change{c})...).gives(r, r.now)
	})
}
