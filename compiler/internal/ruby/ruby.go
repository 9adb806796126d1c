// Package ruby holds Ruby's own ways with values, for imported scripts and templates.
//
// A value is nil, a bool, an int64, a float64, a string, a List, a Map, a Func or an Object. Scripts and templates
// each wrap their own lists, maps and functions in those interfaces, so nothing is copied on the way in, and a
// change in place reaches every alias. Nothing here reads the machine.
package ruby

import (
	"fmt"
	"maps"
	"slices"

	"agentd/compiler/internal/limit"
)

// List is a caller's list, or an Array. A method that fails calls Check.
type List interface {
	Len() int
	At(i int) any
	// Splice replaces the items from start up to end.
	Splice(start, end int, items []any)
}

// Map is a caller's map, or a Hash. A method that fails calls Check.
type Map interface {
	Len() int
	// Keys are in the order written.
	Keys() []string
	Get(key string) (any, bool)
	Set(key string, v any)
	Delete(key string)
	// Frozen is true of an attribute.
	Frozen() bool
}

// Func is a caller's function.
type Func interface {
	// Arity is the number of its parameters.
	Arity() int
	Call(args ...any) any
}

// Object is a regexp, a match, a range or a value of one of Ruby's other classes. A caller holds it as it is, and hands it back.
type Object interface{ Class() string }

// Array is a list that a function made.
type Array struct{ Items []any }

// Len implements List.
func (a *Array) Len() int { return len(a.Items) }

// At implements List.
func (a *Array) At(i int) any { return a.Items[i] }

// Splice implements List.
func (a *Array) Splice(start, end int, items []any) {
	a.Items = slices.Replace(a.Items, start, end, items...)
}

// Hash is a map that a function made.
type Hash struct {
	order  []string
	fields map[string]any
}

func newHash() *Hash { return &Hash{fields: map[string]any{}} }

// Len implements Map.
func (h *Hash) Len() int { return len(h.order) }

// Keys implements Map.
func (h *Hash) Keys() []string { return h.order }

// Frozen implements Map.
func (*Hash) Frozen() bool { return false }

// Get implements Map.
func (h *Hash) Get(key string) (any, bool) {
	v, found := h.fields[key]
	return v, found
}

// Set implements Map.
func (h *Hash) Set(key string, v any) {
	if _, found := h.fields[key]; !found {
		h.order = append(h.order, key)
	}
	h.fields[key] = v
}

// Delete implements Map.
func (h *Hash) Delete(key string) {
	delete(h.fields, key)
	h.order = slices.DeleteFunc(slices.Clone(h.order), func(other string) bool { return other == key })
}

// failure carries an error out of a function to Call, as Ruby's raise would.
type failure struct{ error }

// Check ends the running Call with err, unless that is nil.
func Check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

// raise ends the running Call. Its result lets it end a function.
func raise(format string, args ...any) any { panic(failure{fmt.Errorf(format, args...)}) }

type function struct {
	least, most int
	run         func(*call) any
}

const many = 1 << 30

var functions = func() map[string]function {
	all := map[string]function{}
	for _, group := range []map[string]function{valueFunctions, numberFunctions, stringFunctions, patternFunctions, listFunctions, blockFunctions, mapFunctions, formatFunctions, templateFunctions,
		enumerableFunctions, wordFunctions, objectFunctions, yamlFunctions} {
		maps.Copy(all, group)
	}
	return all
}()

// apply cannot stand in a table, because it reads them all.
func init() { functions["apply"] = function{3, many, apply} }

// apply calls the function that its second argument names, with the items of its last argument as further arguments.
func apply(c *call) any {
	last := len(c.args) - 1
	if _, known := functions[c.string(1)]; !known || c.string(1) == c.name {
		c.fail("there is no function %q", c.string(1))
	}
	result, err := Call(c.string(1), slices.Concat(c.args[:1], c.args[2:last], c.items(c.args[last])), c.charge)
	Check(err)
	return result
}

// Names lists the module's functions.
func Names() []string { return slices.Sorted(maps.Keys(functions)) }

// Call runs one of Names. charge counts steps of work against the caller's limit.
func Call(name string, args []any, charge func(steps int) error) (result any, err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case failure:
			result, err = nil, cause.error
		default:
			panic(cause)
		}
	}()
	f, c := functions[name], &call{name: name, args: args, charge: charge}
	if len(args) > 0 && name != "last_match" {
		if last, ok := args[len(args)-1].(*lastMatch); ok {
			c.last, c.args = last, args[:len(args)-1]
		}
	}
	if len(c.args) < f.least || len(c.args) > f.most {
		c.fail("cannot take %d arguments", len(c.args))
	}
	switch result = f.run(c); made := result.(type) {
	case string:
		c.text(len(made))
	case int:
		result = int64(made)
	case []any:
		c.grow(len(made))
		result = &Array{made}
	}
	return result, nil
}

// call is one call of a function. The first argument is Ruby's receiver.
type call struct {
	name   string
	args   []any
	charge func(int) error
	// last is where a match is to be noted, or nil.
	last *lastMatch
}

func (c *call) fail(format string, args ...any) any {
	return raise("ruby.%s: %s", c.name, fmt.Sprintf(format, args...))
}

func (c *call) refuse(v any) {
	c.fail("it cannot take a value of the class %s here", class(v))
}
func (c *call) step(n int)     { Check(c.charge(n)) }
func (c *call) has(i int) bool { return i < len(c.args) }

// text accounts for a string before it is made.
func (c *call) text(size int) {
	const bytesPerStep = 32
	Check(limit.Text(size))
	c.step(size / bytesPerStep)
}

// grow accounts for a list before it is made.
func (c *call) grow(size int) {
	Check(limit.Items(size))
	c.step(size / 2)
}

func (c *call) deeper(depth int) int {
	const deepest = 100
	if c.step(1); depth > deepest {
		c.fail("the value contains itself, or nests more than %d deep", deepest)
	}
	return depth + 1
}

func as[T any](c *call, v any) T {
	typed, ok := v.(T)
	if !ok {
		c.refuse(v)
	}
	return typed
}

func (c *call) optional(i int, fallback any) any {
	if c.has(i) {
		return c.args[i]
	}
	return fallback
}

func (c *call) string(i int) string {
	s := as[string](c, c.args[i])
	c.text(len(s))
	return s
}

func (c *call) int(i int) int {
	if f, ok := c.args[i].(float64); ok {
		return int(c.whole(f))
	}
	return int(as[int64](c, c.args[i]))
}

// items gives what Ruby's each would: a list's items, a map's pairs, or a range's numbers.
func (c *call) items(v any) []any {
	var all []any
	switch v := v.(type) {
	case List:
		c.step(v.Len())
		for i := range v.Len() {
			all = append(all, v.At(i))
		}
	case Map:
		c.step(2 * v.Len())
		for _, key := range v.Keys() {
			item, _ := v.Get(key)
			all = append(all, &Array{[]any{key, item}})
		}
	case *span:
		from, to := as[int64](c, v.from), as[int64](c, v.to)
		c.grow(int(min(max(float64(to)-float64(from), 0), many)))
		for n := from; n < to; n++ {
			all = append(all, n)
		}
		if !v.exclusive && from <= to {
			all = append(all, to)
		}
	default:
		c.refuse(v)
	}
	return all
}

func listOf(texts []string) []any {
	all := make([]any, len(texts))
	for i, text := range texts {
		all[i] = text
	}
	return all
}
