package ruby

import (
	"slices"
)

// These are the less common methods of lists and hashes.
var enumerableFunctions = map[string]function{
	"tap":  {2, 2, func(c *call) any { c.result(c.args[0]); return c.args[0] }},
	"then": {2, 2, func(c *call) any { return c.result(c.args[0]) }},
	"one": {1, 2, func(c *call) any {
		return len(slices.DeleteFunc(c.items(c.args[0]), func(item any) bool { return !c.holds(item) })) == 1
	}},
	"grep_v": {2, 2, func(c *call) any {
		return slices.DeleteFunc(c.items(c.args[0]), func(item any) bool { return c.fits(c.args[1], item) })
	}},
	"take_while": {2, 2, func(c *call) any { all, end := c.leading(); return all[:end] }},
	"drop_while": {2, 2, func(c *call) any { all, end := c.leading(); return all[end:] }},
	"find_index": {2, 2, func(c *call) any {
		i := slices.IndexFunc(c.items(c.args[0]), c.holds)
		return pick(i >= 0, i, nil)
	}},
	"sort_with": {2, 2, func(c *call) any {
		all := c.items(c.args[0])
		slices.SortStableFunc(all, func(a, b any) int { return c.compare(c.yield(as[Func](c, c.args[1]), a, b), int64(0), 0) })
		return all
	}},
	"each_cons": {2, 2, func(c *call) any {
		all, runs := c.items(c.args[0]), []any{}
		if c.count() == 0 {
			c.fail("the size is 0")
		}
		for i := 0; i <= len(all)-c.count(); i++ {
			c.grow(c.count())
			runs = append(runs, &Array{slices.Clone(all[i : i+c.count()])})
		}
		return runs
	}},
	"product": {2, 2, func(c *call) any {
		firsts, seconds, pairs := c.items(as[List](c, c.args[0])), c.items(as[List](c, c.args[1])), []any{}
		c.grow(len(firsts) * len(seconds))
		for _, first := range firsts {
			for _, second := range seconds {
				pairs = append(pairs, &Array{[]any{first, second}})
			}
		}
		return pairs
	}},
	"rotate": {1, 2, func(c *call) any {
		all := c.items(as[List](c, c.args[0]))
		length := int64(max(len(all), 1))
		by := (as[int64](c, c.optional(1, int64(1)))%length + length) % length
		return slices.Concat(all[by:], all[:by])
	}},
	"tally": {1, 1, func(c *call) any {
		counts := newHash()
		for _, item := range c.items(c.args[0]) {
			before, _ := counts.fields[c.key(item)].(int64)
			counts.Set(c.key(item), before+1)
		}
		return counts
	}},
	"times": {1, 1, func(c *call) any { return c.items(&span{int64(0), c.args[0], true}) }},
	"step": {2, 2, func(c *call) any {
		all, by := []any{}, as[int64](c, c.args[1])
		if by <= 0 {
			c.fail("the step is not positive")
		}
		for i, n := range c.items(as[*span](c, c.args[0])) {
			if int64(i)%by == 0 {
				all = append(all, n)
			}
		}
		return all
	}},
	"upto": {2, 2, func(c *call) any { return c.items(&span{c.args[0], c.args[1], false}) }},

	"values_at": {1, many, func(c *call) any {
		found := make([]any, len(c.args)-1)
		for i, key := range c.args[1:] {
			found[i], _ = c.member(c.args[0], key)
		}
		return found
	}},
	"slice": {1, many, func(c *call) any {
		m, ok := c.args[0].(Map)
		if !ok && (len(c.args) == 2 || len(c.args) == 3) {
			return at(c)
		} else if !ok {
			c.refuse(c.args[0])
		}
		part := newHash()
		for _, key := range c.args[1:] {
			if item, found := c.lookUp(m, key); found {
				part.Set(c.key(key), item)
			}
		}
		return part
	}},
	"merge_with": {3, 3, func(c *call) any {
		merged := c.update(newHash(), as[Map](c, c.args[0]))
		for _, pair := range c.items(as[Map](c, c.args[1])) {
			key, item := as[List](c, pair).At(0), as[List](c, pair).At(1)
			if before, found := c.lookUp(merged, key); found {
				item = c.yield(as[Func](c, c.args[2]), key, before, item)
			}
			merged.Set(c.key(key), item)
		}
		return merged
	}},
	"key":       {2, 2, keyOf},
	"has_value": {2, 2, func(c *call) any { return keyOf(c) != nil }},
	"invert": {1, 1, func(c *call) any {
		pairs := c.items(as[Map](c, c.args[0]))
		for _, pair := range pairs {
			slices.Reverse(as[*Array](c, pair).Items)
		}
		return c.fromPairs(pairs)
	}},
	"transform_keys": {2, 2, func(c *call) any {
		pairs := c.items(as[Map](c, c.args[0]))
		for _, pair := range pairs {
			parts := as[*Array](c, pair).Items
			parts[0] = c.result(parts[0])
		}
		return c.fromPairs(pairs)
	}},

	"clear": {1, 1, func(c *call) any {
		c.args = []any{c.args[0], pick(class(c.args[0]) == "Hash", newHash(), &Array{})}
		return replace(c)
	}},
	// revise is replace for methods such as uniq!, which give nil if there was nothing to do.
	"revise": {2, 2, func(c *call) any {
		if c.equal(c.args[0], c.args[1], 0) {
			return nil
		}
		return replace(c)
	}},
	"insert": {3, many, func(c *call) any {
		length, i := as[List](c, c.args[0]).Len(), min(c.int(1), many)
		if i < 0 {
			if i += length + 1; i < 0 {
				c.fail("the list has no item %d", c.int(1))
			}
		}
		c.grow(max(i-length, 0))
		return c.splice(i, i, append(make([]any, max(i-length, 0)), c.args[2:]...))
	}},
	"delete_at": {2, 2, func(c *call) any {
		if i, _, single, ok := c.bounds(as[List](c, c.args[0]).Len()); ok && single {
			return c.take(i)
		}
		return nil
	}},
}

// leading gives the items, and the position of the first for which the block does not hold.
func (c *call) leading() (all []any, end int) {
	all = c.items(c.args[0])
	for end < len(all) && c.holds(all[end]) {
		end++
	}
	return all, end
}

func keyOf(c *call) any {
	for _, pair := range c.items(as[Map](c, c.args[0])) {
		if parts := as[*Array](c, pair).Items; c.equal(parts[1], c.args[1], 0) {
			return parts[0]
		}
	}
	return nil
}
