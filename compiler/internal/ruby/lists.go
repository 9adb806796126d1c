package ruby

import (
	"slices"
	"strings"
	"unicode/utf8"

	"agentd/compiler/internal/limit"
)

var listFunctions = map[string]function{
	"to_a": {1, 1, func(c *call) any { return c.toList(false) }},
	"array": {1, 1, func(c *call) any {
		if _, isObject := delegate(c.args[0], "to_s"); isObject {
			return &Array{[]any{c.args[0]}}
		}
		return c.toList(true)
	}},
	"each": {1, 1, func(c *call) any {
		if list, ok := c.args[0].(List); ok {
			return list
		}
		return c.items(c.args[0])
	}},
	"unpack":   {2, 2, unpack},
	"join":     {1, 2, func(c *call) any { return c.join(as[List](c, c.args[0]), c.show(c.optional(1, nil)), 0) }},
	"includes": {2, 2, includes},
	"index":    {2, 2, index},
	"first":    {1, 2, func(c *call) any { return c.end(true) }},
	"last":     {1, 2, func(c *call) any { return c.end(false) }},
	"drop":     {2, 2, func(c *call) any { all := c.items(c.args[0]); return all[min(c.count(), len(all)):] }},
	"reverse":  {1, 1, reverse},
	"flatten": {1, 2, func(c *call) any {
		levels := int(as[int64](c, c.optional(1, int64(-1))))
		return c.flatten(nil, c.items(as[List](c, c.args[0])), levels, 0)
	}},
	"compact": {1, 1, func(c *call) any { return c.keep(func(item any) bool { return c.valueOf(item) != nil }) }},
	"intersect": {2, 2, func(c *call) any {
		return c.bitwise(func(x, y int64) int64 { return x & y }, func() []any { return c.among(true) })
	}},
	"union": {2, 2, func(c *call) any {
		return c.bitwise(func(x, y int64) int64 { return x | y }, func() []any { return slices.Concat(c.items(as[List](c, c.args[0])), c.items(as[List](c, c.args[1]))) })
	}},
	"zip":     {2, many, zip},
	"push":    {1, many, func(c *call) any { return c.splice(many, many, c.args[1:]) }},
	"unshift": {1, many, func(c *call) any { return c.splice(0, 0, c.args[1:]) }},
	"concat":  {2, 2, func(c *call) any { return c.splice(many, many, c.items(as[List](c, c.args[1]))) }},
	"pop":     {1, 1, func(c *call) any { return c.take(as[List](c, c.args[0]).Len() - 1) }},
	"shift":   {1, 1, func(c *call) any { return c.take(0) }},
	"replace": {2, 2, replace},
	"each_slice": {2, 2, func(c *call) any {
		all := []any{}
		if c.count() == 0 {
			c.fail("the size is 0")
		}
		for part := range slices.Chunk(c.items(c.args[0]), c.count()) {
			all = append(all, &Array{part})
		}
		return all
	}},
}

// toList is to_a or, if it wraps, Array(). An attribute's list becomes one that may be changed, as in Chef.
func (c *call) toList(wraps bool) any {
	switch v := c.args[0].(type) {
	case nil:
		return []any{}
	case List:
		if !wraps {
			return c.copyIfFrozen(v)
		}
		return v
	case *match:
		return slices.Clone(v.groups)
	case Map, *span:
	default:
		if wraps {
			return []any{v}
		}
	}
	return c.items(c.args[0])
}

// spread gives the count values that a multiple assignment takes from v.
func spread(v any, count int) []any {
	values := make([]any, count)
	if list, ok := v.(List); ok {
		for i := range min(count, list.Len()) {
			values[i] = list.At(i)
		}
	} else if count > 0 {
		values[0] = v
	}
	return values
}

func unpack(c *call) any {
	c.grow(c.count())
	return spread(c.args[0], c.count())
}

func (c *call) join(list List, separator string, depth int) string {
	return c.joined(list.Len(), separator, func(i int) string {
		c.step(1)
		if inner, ok := list.At(i).(List); ok {
			return c.join(inner, separator, c.deeper(depth))
		}
		return c.show(list.At(i))
	})
}

func includes(c *call) any {
	switch v := c.args[0].(type) {
	case string:
		return strings.Contains(c.string(0), c.string(1))
	case Map:
		_, found := c.lookUp(v, c.args[1])
		return found
	case *address:
		return c.fits(v, c.args[1])
	case *span:
		if class(v.from) == "String" {
			c.refuse(v.from)
		}
		return c.fits(v, c.args[1])
	}
	return index(c) != nil
}

func index(c *call) any {
	if s, ok := c.args[0].(string); ok {
		if part, ok := c.args[1].(string); ok {
			before, _, found := strings.Cut(c.string(0), part)
			return pick(found, utf8.RuneCountInString(before), nil)
		}
		if m := c.find(c.sought(), s); m != nil {
			return m.start
		}
		return nil
	}
	list := as[List](c, c.args[0])
	for i := range list.Len() {
		if c.equal(list.At(i), c.args[1], 0) {
			return i
		}
	}
	return nil
}

func (c *call) end(first bool) any {
	list, ok := c.args[0].(List)
	if !ok {
		if !first {
			c.refuse(c.args[0])
		}
		list = &Array{c.items(c.args[0])}
	}
	count := 1
	if c.has(1) {
		count = c.count()
	}
	part := make([]any, min(count, list.Len()))
	for i := range part {
		if first {
			part[i] = list.At(i)
		} else {
			part[i] = list.At(list.Len() - len(part) + i)
		}
	}
	if c.has(1) {
		return part
	}
	return append(part, nil)[0]
}

func reverse(c *call) any {
	if _, ok := c.args[0].(string); ok {
		characters := []rune(c.string(0))
		slices.Reverse(characters)
		return string(characters)
	}
	all := c.items(as[List](c, c.args[0]))
	slices.Reverse(all)
	return all
}

func (c *call) flatten(into, items []any, levels, depth int) []any {
	for _, item := range items {
		if inner, ok := item.(List); ok && levels != 0 {
			into = c.flatten(into, c.items(inner), levels-1, c.deeper(depth))
		} else {
			into = append(into, item)
		}
	}
	Check(limit.Items(len(into)))
	return into
}

// identity is the same for two values just if uniq takes them as one, which 1 and 1.0 are not.
func (c *call) identity(v any, depth int) string {
	switch v := v.(type) {
	case List:
		return "[" + c.joined(v.Len(), ",", func(i int) string { return c.identity(v.At(i), c.deeper(depth)) }) + "]"
	case Map:
		keys := slices.Sorted(slices.Values(v.Keys()))
		return "{" + c.joined(len(keys), ",", func(i int) string {
			item, _ := v.Get(keys[i])
			return c.quote(keys[i]) + c.identity(item, c.deeper(depth))
		}) + "}"
	}
	return c.inspect(v, depth)
}

func (c *call) unique(items []any, key func(any) any) []any {
	seen := map[string]bool{}
	return slices.DeleteFunc(items, func(item any) bool {
		id := c.identity(key(item), 0)
		defer func() { seen[id] = true }()
		return seen[id]
	})
}

// among keeps the first list's items that are, or are not, in the second.
func (c *call) among(wanted bool) []any {
	others := map[string]bool{}
	for _, item := range c.items(as[List](c, c.args[1])) {
		others[c.identity(item, 0)] = true
	}
	return slices.DeleteFunc(c.items(as[List](c, c.args[0])), func(item any) bool { return others[c.identity(item, 0)] != wanted })
}

// bitwise is & or |, which work on the bits of integers and on lists as sets.
func (c *call) bitwise(bits func(x, y int64) int64, items func() []any) any {
	if x, y, ok := bothInts(c.args[0], c.args[1]); ok {
		return bits(x, y)
	}
	return c.unique(items(), func(item any) any { return item })
}

func zip(c *call) any {
	rows := c.items(c.args[0])
	c.grow(len(rows) * len(c.args))
	columns := make([][]any, len(c.args))
	for i, arg := range c.args {
		columns[i] = spread(&Array{c.items(arg)}, len(rows))
	}
	for i := range rows {
		row := &Array{}
		for _, column := range columns {
			row.Items = append(row.Items, column[i])
		}
		rows[i] = row
	}
	return rows
}

func (c *call) splice(start, end int, items []any) List {
	list := as[List](c, c.args[0])
	start, end = min(start, list.Len()), min(end, list.Len())
	Check(limit.Items(list.Len() - (end - start) + len(items)))
	c.step(len(items) + (list.Len()-end)/8)
	list.Splice(start, end, items)
	return list
}

func (c *call) take(i int) any {
	list := as[List](c, c.args[0])
	if list.Len() == 0 {
		return nil
	}
	item := list.At(i)
	c.splice(i, i+1, nil)
	return item
}

// replace gives a list or map the content of another, in place.
func replace(c *call) any {
	m, ok := c.args[0].(Map)
	if !ok {
		return c.splice(0, many, c.items(as[List](c, c.args[1])))
	}
	content := as[Map](c, c.copy(c.args[1], false, 0))
	for _, key := range slices.Backward(slices.Clone(m.Keys())) {
		m.Delete(key)
	}
	return c.update(m, content)
}
