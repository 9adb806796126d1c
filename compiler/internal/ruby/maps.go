package ruby

import (
	"slices"
	"strconv"

	"agentd/compiler/internal/limit"
)

var mapFunctions = map[string]function{
	"keys": {1, 1, func(c *call) any { return listOf(as[Map](c, c.args[0]).Keys()) }},
	"values": {1, 1, func(c *call) any {
		all := c.items(as[Map](c, c.args[0]))
		for i, pair := range all {
			all[i] = c.valueOf(pair)
		}
		return all
	}},
	"has_key": {2, 2, func(c *call) any { _, found := c.lookUp(as[Map](c, c.args[0]), c.args[1]); return found }},
	"fetch":   {2, 3, fetch},
	"dig":     {2, many, dig},
	"store":   {3, 3, store},
	"delete":  {2, 2, remove},
	"update":  {2, 2, func(c *call) any { return c.update(as[Map](c, c.args[0]), as[Map](c, c.args[1])) }},
	"merge": {1, many, func(c *call) any {
		merged := newHash()
		for _, arg := range c.args {
			c.update(merged, as[Map](c, arg))
		}
		return merged
	}},
	"validate":    {2, 2, validate},
	"replacement": {2, 2, func(c *call) any { return c.replacement(c.args[0], c.args[1]) }},
	"reverse_merge": {2, 2, func(c *call) any {
		if c.args[0] == nil {
			return c.args[1]
		}
		return c.reverseMerge(c.args[0], c.args[1])
	}},
	"to_h": {1, 2, func(c *call) any {
		m, ok := c.args[0].(Map)
		switch {
		case c.args[0] == nil:
			return newHash()
		case !ok || c.has(1):
			return c.fromPairs(c.results())
		case m.Frozen():
			// Chef gives a copy of an attribute that may be changed.
			return c.copy(m, true, 0)
		}
		return m
	}},
	"transform_values": {2, 2, func(c *call) any {
		changed := c.update(newHash(), as[Map](c, c.args[0]))
		for _, key := range changed.Keys() {
			item, _ := changed.Get(key)
			changed.Set(key, c.result(item))
		}
		return changed
	}},
	"except": {1, many, func(c *call) any {
		as[Map](c, c.args[0])
		return c.keep(func(pair any) bool { return !slices.Contains(c.args[1:], as[List](c, pair).At(0)) })
	}},
}

func (c *call) lookUp(m Map, key any) (any, bool) {
	if name, ok := key.(string); ok {
		return m.Get(name)
	}
	// An attribute's key 80 may have been a number in Ruby, or a string, and here it is always a string.
	if number, ok := key.(int64); ok && m.Frozen() {
		if _, found := m.Get(strconv.FormatInt(number, 10)); found {
			c.fail("the key %d is a number, and the attribute's keys are strings; convert it with ruby.to_s", number)
		}
	}
	return nil, false
}

// key refuses a key that would come back as something else.
func (c *call) key(v any) string {
	if class(v) != "String" {
		c.fail("a map's key must be a string, and this is of the class %s; convert it with ruby.to_s", class(v))
	}
	return as[string](c, v)
}

func (c *call) fromPairs(pairs []any) Map {
	m := newHash()
	for _, item := range pairs {
		pair := as[List](c, item)
		if pair.Len() != 2 {
			c.fail("a pair has %d items", pair.Len())
		}
		m.Set(c.key(pair.At(0)), pair.At(1))
	}
	return m
}

func (c *call) update(m, from Map) Map {
	c.step(2 * from.Len())
	for _, key := range from.Keys() {
		item, _ := from.Get(key)
		m.Set(key, item)
	}
	Check(limit.Items(m.Len()))
	return m
}

func (c *call) member(of, key any) (any, bool) {
	list, ok := of.(List)
	if !ok {
		return c.lookUp(as[Map](c, of), key)
	}
	i := int(as[int64](c, key))
	if i < 0 {
		i += list.Len()
	}
	if i < 0 || i >= list.Len() {
		return nil, false
	}
	return list.At(i), true
}

func fetch(c *call) any {
	if item, found := c.member(c.args[0], c.args[1]); found {
		return item
	}
	if !c.has(2) {
		c.fail("there is no key %s", c.inspect(c.args[1], 0))
	}
	if block, ok := c.args[2].(Func); ok {
		return c.yield(block, c.args[1])
	}
	return c.args[2]
}

func dig(c *call) any {
	v := c.args[0]
	for _, key := range c.args[1:] {
		if v, _ = c.member(v, key); v == nil {
			break
		}
	}
	return v
}

// store is []=, which fills a gap in a list with nil.
func store(c *call) any {
	list, ok := c.args[0].(List)
	if !ok {
		as[Map](c, c.args[0]).Set(c.key(c.args[1]), c.args[2])
		return c.args[2]
	}
	i := min(c.int(1), many)
	if i < 0 {
		if i += list.Len(); i < 0 {
			c.fail("the list has no item %d", c.int(1))
		}
	}
	gap := max(i-list.Len(), 0)
	c.grow(gap)
	c.splice(i, i+1, append(make([]any, gap), c.args[2]))
	return c.args[2]
}

// remove is delete, which changes a list or a map in place, but not a string.
func remove(c *call) any {
	switch v := c.args[0].(type) {
	case string:
		return c.translate("")
	case Map:
		item, found := c.lookUp(v, c.args[1])
		if found {
			v.Delete(c.string(1))
		}
		return item
	}
	var removed any
	c.splice(0, many, slices.DeleteFunc(c.items(c.args[0]), func(item any) bool {
		same := c.equal(item, c.args[1], 0)
		removed = pick(same, item, removed)
		return same
	}))
	return removed
}
