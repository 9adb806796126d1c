package explain

import (
	"slices"
	"strconv"
	"strings"

	"agentd/compiler"
	"agentd/converger/value"
)

// followRenamedAttributes finds each new attribute that the edited files read in place of one that is gone. From then
// on the two are one: its old value is the other's, and an old file reads its new value by the old name.
func (q *causeSearch) followRenamedAttributes() {
	files := q.editedTexts()
	added := filter(q.structural, func(c *change) bool { return c.keys != nil && !c.was.Present && !value.IsLate(c.now.Value) })
	if len(files) == 0 || len(added) == 0 {
		return
	}
	gained := map[string]int{}
	for _, c := range files {
		for sign, side := range map[int]compiler.Maybe{-1: c.was, 1: c.now} {
			text, _ := side.Value.(string)
			for _, word := range words(text) {
				gained[word] += sign
			}
		}
	}
	// A key such as max-size is several words, of which only one need be new.
	moves := func(c *change, sign int) bool {
		return slices.ContainsFunc(c.path, func(key string) bool {
			return slices.ContainsFunc(words(key), func(word string) bool { return isName(word) && gained[word]*sign > 0 })
		})
	}
	gone := filter(slices.Concat(q.removed, q.unread()), func(c *change) bool { return !c.now.Present && c.keys != nil && moves(c, -1) })
	if added = filter(added, func(c *change) bool { return moves(c, 1) }); len(gone) == 0 {
		return
	}
	pairs := pairAttributes(added, gone)
	q.renamedAttributes = filter(added, func(c *change) bool {
		// If the map around them was read, they may be items of a loop, which can do without either.
		return pairs[c] != nil && (!slices.Contains(q.removed, pairs[c]) || !isIntact(q.putBack(c), q.putBack()))
	})
	changes := slices.Clip(q.changes)
	for _, c := range q.renamedAttributes {
		c.was, c.keys, c.renamedFrom, pairs[c].isRenamed = pairs[c].was, nil, pairs[c], true
		changes = append(changes, q.splitRenamedMap(c)...)
	}
	if len(q.renamedAttributes) > 0 {
		q.restart(without(changes, filter(q.renamedAttributes, func(c *change) bool { return c.inner != nil || isUnchanged(c) })))
	}
}

// splitRenamedMap gives each value that changed in a renamed map, such as a cookbook's namespace, a change of its own.
// A map whose keys changed too stays one change, since they may have been renamed as well.
func (q *causeSearch) splitRenamedMap(c *change) []*change {
	d := &differ{Tracker: q.Tracker, wasRead: q.Compilation.WasRead(), listed: map[string]bool{}, ordered: q.then.Ordered}
	d.tree(c.cause.Kind, c.path, c.was, c.now, nil)
	if slices.ContainsFunc(d.changes, func(in *change) bool {
		return len(in.path) == len(c.path) || in.keys != nil || in.reordered || in.withheld
	}) {
		return nil
	}
	for _, in := range d.changes {
		in.renamedFrom = &change{cause: in.cause}
		in.renamedFrom.cause.Name = q.secrets.Text(strings.Join(slices.Concat(c.renamedFrom.path, in.path[len(c.path):]), "."))
	}
	// It is not nil, even if nothing that was read has changed.
	c.inner = append([]*change{}, d.changes...)
	return c.inner
}

// valueIn is what a renamed attribute holds in a trial.
func (c *change) valueIn(values inputs) compiler.Maybe {
	if v, set := values[c]; set {
		return v
	}
	// No trial names a derived value. It goes back when all that it may be derived from does.
	allBack := !slices.ContainsFunc(c.inner, func(in *change) bool { return !in.derived && !values[in].Equal(in.was) })
	var parts []partValue
	for _, in := range c.inner {
		if v, set := values[in]; set {
			parts = append(parts, partValue{&part{path: in.path}, v})
		} else if in.derived && allBack && slices.ContainsFunc(c.inner, func(in *change) bool { return !in.derived }) {
			parts = append(parts, partValue{&part{path: in.path}, in.was})
		}
	}
	if fields, isMap := c.now.Value.(map[string]any); isMap && len(parts) > 0 {
		return present(withKeys(fields, nil, parts, len(c.path)))
	}
	return c.now
}

// pairAttributes matches new attributes with those that are gone: by their map and value, by their place in that map,
// by their value alone, and last by their map alone. A match that is not the only one of its kind is left out.
func pairAttributes(added, gone []*change) map[*change]*change {
	pairs := map[*change]*change{}
	around := func(c *change) string { return strings.Join(c.path[:len(c.path)-1], ".") + "." }
	held := func(c *change) string {
		if c.now.Present {
			return value.Show(c.now.Value)
		}
		return value.Show(c.was.Value)
	}
	places := map[*keyOrder]map[string]string{}
	place := func(c *change) string {
		if places[c.keys] == nil {
			places[c.keys] = c.keys.places()
		}
		return around(c) + places[c.keys][c.path[len(c.path)-1]]
	}
	for _, trait := range []func(*change) string{func(c *change) string { return around(c) + held(c) }, place, held, around} {
		news, olds := groupBy(added, trait), groupBy(gone, trait)
		var paired []*change
		for name, some := range news {
			if len(some) == 1 && len(olds[name]) == 1 {
				pairs[some[0]], paired = olds[name][0], append(paired, some[0], olds[name][0])
			}
		}
		added, gone = without(added, paired), without(gone, paired)
	}
	return pairs
}

// places says where each key stands that only one run has: how far it is after a key that both have.
func (o *keyOrder) places() map[string]string {
	places, shared := map[string]string{}, setOf(common(o.before, o.after))
	for _, keys := range [][]string{o.before, o.after} {
		previous, distance := "", 0
		for _, key := range keys {
			if distance++; shared[key] {
				previous, distance = key, 0
			} else {
				places[key] = previous + "+" + strconv.Itoa(distance)
			}
		}
	}
	return places
}

func groupBy(changes []*change, trait func(*change) string) map[string][]*change {
	groups := map[string][]*change{}
	for _, c := range changes {
		name := trait(c)
		groups[name] = append(groups[name], c)
	}
	return groups
}

// renamedPins gives both names of each renamed attribute the same value, for a trial with an old file.
func (q *causeSearch) renamedPins(values inputs) (pins []compiler.Pin) {
	for _, c := range q.renamedAttributes {
		v := c.valueIn(values)
		// An attribute file of either age may have set either name. What it derives from other attributes must stand.
		for _, path := range [][]string{c.path, c.renamedFrom.path} {
			pins = append(pins, compiler.Pin{Path: path, Then: v, Always: !c.derived})
		}
	}
	return pins
}
