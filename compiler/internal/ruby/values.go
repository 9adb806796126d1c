package ruby

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
)

var valueFunctions = map[string]function{
	"truthy":       {1, 1, func(c *call) any { return truthy(c.args[0]) }},
	"or":           {2, 2, func(c *call) any { return pick(truthy(c.args[0]), c.args[0], c.args[1]) }},
	"and":          {2, 2, func(c *call) any { return pick(truthy(c.args[0]), c.args[1], c.args[0]) }},
	"to_s":         {1, 2, toString},
	"inspect":      {1, 1, func(c *call) any { return c.inspect(c.args[0], 0) }},
	"is_a":         {2, 2, func(c *call) any { return isA(c.args[0], c.string(1)) }},
	"compare":      {2, 2, func(c *call) any { return c.compare(c.args[0], c.args[1], 0) }},
	"eql":          {2, 2, func(c *call) any { return class(c.args[0]) == class(c.args[1]) && c.equal(c.args[0], c.args[1], 0) }},
	"when":         {2, 2, func(c *call) any { return c.fits(c.args[0], c.args[1]) }},
	"range":        {2, 2, func(c *call) any { return &span{c.args[0], c.args[1], false} }},
	"range_before": {2, 2, func(c *call) any { return &span{c.args[0], c.args[1], true} }},
	"size":         {1, 1, size},
	"is_empty":     {1, 1, func(c *call) any { return size(c) == 0 }},
	"at":           {2, 3, at},
	"dup":          {1, 1, func(c *call) any { return c.copy(c.args[0], false, 0) }},
}

// span is a Range.
type span struct {
	from, to  any
	exclusive bool
}

func (*span) Class() string { return "Range" }

func truthy(v any) bool { return v != nil && v != false }

func pick(condition bool, yes, no any) any {
	if condition {
		return yes
	}
	return no
}

func class(v any) string {
	switch v := v.(type) {
	case nil:
		return "NilClass"
	case bool:
		return map[bool]string{true: "TrueClass", false: "FalseClass"}[v]
	case int64:
		return "Integer"
	case float64:
		return "Float"
	case string:
		return "String"
	case List:
		return "Array"
	case Map:
		return "Hash"
	case Func:
		return "Proc"
	case Object:
		return v.Class()
	}
	return "Object"
}

func isA(v any, name string) bool {
	own := class(v)
	return own == name || name == "Numeric" && (own == "Integer" || own == "Float") ||
		name == "Enumerable" && (own == "Array" || own == "Hash" || own == "Range")
}

func size(c *call) any {
	if s, ok := c.args[0].(string); ok {
		c.text(len(s))
		return utf8.RuneCountInString(s)
	}
	return as[interface{ Len() int }](c, c.args[0]).Len()
}

func (c *call) equal(a, b any, depth int) bool {
	depth = c.deeper(depth)
	switch a := a.(type) {
	case ordered:
		return b != nil && a.compare(c, b) == 0
	case *record:
		b, ok := b.(*record)
		return ok && maps.Equal(a.fields, b.fields)
	case int64, float64:
		return isA(b, "Numeric") && c.compare(a, b, depth) == 0
	case List:
		b, ok := b.(List)
		return ok && a.Len() == b.Len() && slices.EqualFunc(c.items(a), c.items(b), func(x, y any) bool { return c.equal(x, y, depth) })
	case Map:
		b, ok := b.(Map)
		return ok && a.Len() == b.Len() && !slices.ContainsFunc(a.Keys(), func(key string) bool {
			x, _ := a.Get(key)
			y, found := b.Get(key)
			return !found || !c.equal(x, y, depth)
		})
	}
	return a == b
}

func (c *call) compare(a, b any, depth int) int {
	depth = c.deeper(depth)
	if ours, ok := delegate(a, "<=>"); ok {
		theirs, _ := delegate(b, "<=>")
		return c.compare(ours, theirs, depth)
	}
	if a, ok := a.(ordered); ok {
		return a.compare(c, b)
	}
	switch both := class(a) + " " + class(b); {
	case both == "Integer Integer":
		return cmp.Compare(as[int64](c, a), as[int64](c, b))
	case isA(a, "Numeric") && isA(b, "Numeric"):
		return cmp.Compare(c.float(a), c.float(b))
	case both == "String String":
		return cmp.Compare(as[string](c, a), as[string](c, b))
	case both == "Array Array":
		return slices.CompareFunc(c.items(a), c.items(b), func(x, y any) int { return c.compare(x, y, depth) })
	case !c.equal(a, b, depth):
		c.fail("cannot compare %s with %s", class(a), class(b))
	}
	return 0
}

// fits is ===, which case and grep ask.
func (c *call) fits(test, v any) bool {
	switch test := test.(type) {
	case *pattern:
		s, ok := v.(string)
		if !ok {
			c.note(nil)
		}
		return ok && c.find(test, s) != nil
	case *span:
		end := cmp.Or(test.from, test.to)
		if class(end) != class(v) && (!isA(end, "Numeric") || !isA(v, "Numeric")) || test.from != nil && c.compare(v, test.from, 0) < 0 {
			return false
		}
		return test.to == nil || c.compare(v, test.to, 0) < 0 || !test.exclusive && c.equal(v, test.to, 0)
	case *address:
		return test.includes(c.address(v))
	case Func:
		return truthy(test.Call(v))
	}
	return c.equal(test, v, 0)
}

// at is [] on any receiver.
func at(c *call) any {
	switch v := c.args[0].(type) {
	case nil:
		return c.fail("cannot read the key %s of nil; set the value that should hold it, or test for it first", c.inspect(c.args[1], 0))
	case Map:
		item, _ := c.lookUp(v, c.args[1])
		return item
	case *match:
		return v.group(c, c.args[1])
	case Func:
		return v.Call(c.args[1:]...)
	case List:
		start, end, single, ok := c.bounds(v.Len())
		if !ok {
			return nil
		} else if single {
			return v.At(start)
		}
		part := make([]any, end-start)
		for i := range part {
			part[i] = v.At(start + i)
		}
		return part
	}
	s := c.string(0)
	switch key := c.args[1].(type) {
	case string:
		return pick(strings.Contains(s, key), key, nil)
	case *pattern:
		if m := c.find(key, s); m != nil {
			return m.group(c, c.optional(2, int64(0)))
		}
		return nil
	}
	characters := []rune(s)
	if start, end, _, ok := c.bounds(len(characters)); ok {
		return string(characters[start:end])
	}
	return nil
}

// bounds reads the arguments of [] as an index, a start and a length, or a range.
func (c *call) bounds(length int) (start, end int, single, ok bool) {
	position := func(n int) int {
		if n < 0 {
			return n + length
		}
		return min(n, length+1)
	}
	if r, isRange := c.args[1].(*span); isRange {
		start, end = position(int(as[int64](c, cmp.Or[any](r.from, int64(0))))), length
		if r.to != nil {
			if end = position(int(as[int64](c, r.to))); !r.exclusive {
				end++
			}
		}
		return start, max(start, min(end, length)), false, start >= 0 && start <= length
	}
	if start = position(c.int(1)); !c.has(2) {
		return start, start + 1, true, start >= 0 && start < length
	}
	return start, min(start+min(c.int(2), length), length), false, start >= 0 && start <= length && c.int(2) >= 0
}

func (c *call) copy(v any, deep bool, depth int) any {
	depth = c.deeper(depth)
	inner := func(item any) any {
		if deep {
			return c.copy(item, true, depth)
		}
		return item
	}
	switch v := v.(type) {
	case List:
		items := c.items(v)
		for i, item := range items {
			items[i] = inner(item)
		}
		return &Array{items}
	case Map:
		copied := newHash()
		c.step(2 * v.Len())
		for _, key := range v.Keys() {
			item, _ := v.Get(key)
			copied.Set(key, inner(item))
		}
		return copied
	}
	return v
}
