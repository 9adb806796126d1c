package ruby

import (
	"math"
	"slices"
	"strings"
)

// These take a block as their last argument. Where Ruby lets the block be left out, so do they.
var blockFunctions = map[string]function{
	"map":        {2, 2, func(c *call) any { return c.results() }},
	"flat_map":   {2, 2, func(c *call) any { return c.flatten(nil, c.results(), 1, 0) }},
	"filter_map": {2, 2, func(c *call) any { return slices.DeleteFunc(c.results(), func(v any) bool { return !truthy(v) }) }},
	"select":     {2, 2, func(c *call) any { return c.keep(func(item any) bool { return c.chosen(item) }) }},
	"reject":     {2, 2, func(c *call) any { return c.keep(func(item any) bool { return !c.chosen(item) }) }},
	"yield":      {1, many, func(c *call) any { return c.yield(as[Func](c, c.args[0]), c.args[1:]...) }},
	"grep": {2, 2, func(c *call) any {
		return slices.DeleteFunc(c.items(c.args[0]), func(item any) bool { return !c.fits(c.args[1], item) })
	}},
	"find": {2, 2, func(c *call) any {
		all := c.items(c.args[0])
		if i := slices.IndexFunc(all, c.holds); i >= 0 {
			return all[i]
		}
		return nil
	}},
	"any":  {1, 2, func(c *call) any { return slices.ContainsFunc(c.items(c.args[0]), c.holds) }},
	"none": {1, 2, func(c *call) any { return !slices.ContainsFunc(c.items(c.args[0]), c.holds) }},
	"all": {1, 2, func(c *call) any {
		return !slices.ContainsFunc(c.items(c.args[0]), func(item any) bool { return !c.holds(item) })
	}},
	"count":  {1, 2, count},
	"sum":    {1, 2, sum},
	"uniq":   {1, 2, func(c *call) any { return c.unique(c.items(c.args[0]), c.result) }},
	"sort":   {1, 2, sorted},
	"min":    {1, 2, func(c *call) any { return c.extreme(-1) }},
	"max":    {1, 2, func(c *call) any { return c.extreme(1) }},
	"reduce": {2, 3, reduce},
	"with_index": {1, 2, func(c *call) any {
		all := c.items(c.args[0])
		for i, item := range all {
			all[i] = &Array{[]any{item, c.add(c.optional(1, int64(0)), int64(i))}}
		}
		return all
	}},
	"partition": {2, 2, func(c *call) any {
		if _, ok := c.args[0].(string); ok {
			return c.around(strings.Index, 0)
		}
		halves := map[bool]*Array{true: {}, false: {}}
		for _, item := range c.items(c.args[0]) {
			half := halves[c.holds(item)]
			half.Items = append(half.Items, item)
		}
		return []any{halves[true], halves[false]}
	}},
	"group_by": {2, 2, func(c *call) any {
		groups := newHash()
		for _, item := range c.items(c.args[0]) {
			key := c.key(c.result(item))
			if _, found := groups.Get(key); !found {
				groups.Set(key, &Array{})
			}
			group := as[*Array](c, groups.fields[key])
			group.Items = append(group.Items, item)
		}
		return groups
	}},
}

// yield calls a block, which takes a list apart if it has several parameters.
func (c *call) yield(block Func, args ...any) any {
	if len(args) == 1 && block.Arity() > 1 {
		return block.Call(spread(args[0], block.Arity())...)
	}
	return block.Call(spread(&Array{args}, block.Arity())...)
}

// result is what the block makes of an item, or else the item.
func (c *call) result(item any) any {
	if !c.has(1) {
		return item
	}
	return c.yield(as[Func](c, c.args[1]), item)
}

func (c *call) results() []any {
	all := c.items(c.args[0])
	for i, item := range all {
		all[i] = c.result(item)
	}
	return all
}

func (c *call) holds(item any) bool {
	if c.has(1) && class(c.args[1]) != "Proc" {
		return c.fits(c.args[1], item)
	}
	return truthy(c.result(item))
}

// chosen is holds for select and reject, which give a map's key and value apart even to one parameter.
func (c *call) chosen(item any) bool {
	if class(c.args[0]) == "Hash" {
		return truthy(c.yield(as[Func](c, c.args[1]), c.items(item)...))
	}
	return c.holds(item)
}

// valueOf is an item of the receiver, without its key if that is a map.
func (c *call) valueOf(item any) any {
	if class(c.args[0]) == "Hash" {
		return as[List](c, item).At(1)
	}
	return item
}

// keep filters a list into a list, and a map into a map.
func (c *call) keep(wanted func(any) bool) any {
	kept := slices.DeleteFunc(c.items(c.args[0]), func(item any) bool { return !wanted(item) })
	if class(c.args[0]) == "Hash" {
		return c.fromPairs(kept)
	}
	return kept
}

func count(c *call) any {
	if s, ok := c.args[0].(string); ok && c.has(1) {
		return len([]rune(s)) - len([]rune(c.translate("")))
	}
	if sized, ok := c.args[0].(interface{ Len() int }); ok && !c.has(1) {
		return sized.Len()
	}
	return len(slices.DeleteFunc(c.items(c.args[0]), func(item any) bool {
		if c.has(1) && class(c.args[1]) == "Proc" {
			return !c.holds(item)
		}
		return c.has(1) && !c.equal(item, c.args[1], 0)
	}))
}

// sum makes up for the rounding of floats as Ruby does, by the method of Kahan and Babuška.
func sum(c *call) any {
	var total any = int64(0)
	lost := 0.0
	for _, item := range c.results() {
		next := c.add(total, item)
		if after, ok := next.(float64); ok {
			large, small := c.float(total), c.float(item)
			if math.Abs(large) < math.Abs(small) {
				large, small = small, large
			}
			lost += large - after + small
		}
		total = next
	}
	if f, ok := total.(float64); ok && !math.IsNaN(lost) {
		return f + lost
	}
	return total
}

// keyed pairs each item with what the block makes of it.
func (c *call) keyed() (pairs [][2]any) {
	for _, item := range c.items(c.args[0]) {
		pairs = append(pairs, [2]any{c.result(item), item})
	}
	return pairs
}

func sorted(c *call) any {
	pairs := c.keyed()
	slices.SortStableFunc(pairs, func(a, b [2]any) int { return c.compare(a[0], b[0], 0) })
	all := make([]any, len(pairs))
	for i, pair := range pairs {
		all[i] = pair[1]
	}
	return all
}

func (c *call) extreme(sign int) any {
	var best [2]any
	for i, pair := range c.keyed() {
		if i == 0 || c.compare(pair[0], best[0], 0) == sign {
			best = pair
		}
	}
	return best[1]
}

func reduce(c *call) any {
	all := slices.Concat(c.args[1:len(c.args)-1], c.items(c.args[0]))
	if len(all) == 0 {
		return nil
	}
	total := all[0]
	for _, item := range all[1:] {
		total = c.yield(as[Func](c, c.args[len(c.args)-1]), total, item)
	}
	return total
}
