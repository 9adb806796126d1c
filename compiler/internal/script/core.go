package script

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/d5/tengo/v2"

	"agentd/compiler/internal/limit"
	"agentd/converger/value"
)

type coreFunction struct {
	least, most int
	usage       string
	run         func(*Call) (object, error)
}

// call checks the number of arguments, and runs the function.
func (f coreFunction) call(c *Call) (object, error) {
	if err := c.Expect(f.least, f.most, f.usage); err != nil {
		return nil, err
	}
	return f.run(c)
}

// coreFunctions is Tengo's set of built-ins, made to know our lists and maps, and a few more.
var coreFunctions = sync.OnceValue(makeCoreFunctions)

func makeCoreFunctions() map[string]coreFunction {
	functions := map[string]coreFunction{
		"len":       {1, 1, "value", length},
		"copy":      {1, 1, "value", deepCopy},
		"append":    {1, -1, "list, items…", appendItems},
		"delete":    {2, 2, "map, key", deleteKey},
		"splice":    {1, -1, "list, start, count, items…", splice},
		"range":     {2, 3, "start, stop, step", numberRange},
		"keys":      {1, 1, "map", sortedKeys},
		"items":     {1, 1, "map", orderedPairs},
		"get":       {2, 3, "value, path, fallback", get},
		"has_key":   {2, 2, "map, key", hasKey},
		"contains":  {2, 2, "list or string, item", contains},
		"merge":     {1, -1, "maps…", merge},
		"sort":      {1, 2, "list, func(item)", sorted},
		"unported":  {2, 2, "reason, text", unported},
		interpolate: {0, -1, "literal", func(*Call) (object, error) { return nil, errNotLiteral }},
		"format":    {1, -1, "pattern, values…", format},
		"string":    {1, 2, "value, fallback", toString},
		"bool":      {1, 1, "value", func(c *Call) (object, error) { return boolean(!c.args[0].IsFalsy()), c.rt.checkTruth(c.args[0]) }},
		"type_name": {1, 1, "value", func(c *Call) (object, error) { return text(c.args[0].TypeName()), nil }},
	}
	test := func(name string, holds func(object) bool) {
		functions[name] = coreFunction{1, 1, "value", func(c *Call) (object, error) { return boolean(holds(c.args[0])), nil }}
	}
	for _, kind := range []string{"int", "float", "string", "bool", "char", "bytes", "array", "time", "error", "undefined", "null"} {
		test("is_"+kind, func(o object) bool { return o.TypeName() == kind })
	}
	test("is_map", func(o object) bool { return asMap(o).TypeName() == "map" })
	test("is_function", object.CanCall)
	test("is_callable", object.CanCall)
	test("is_immutable_array", func(o object) bool { l, ok := o.(*list); return ok && l.frozen })
	test("is_immutable_map", func(o object) bool { d, ok := o.(*dict); return ok && d.frozen })
	test("is_iterable", func(o object) bool {
		return slices.Contains([]string{"array", "map", "string", "bytes"}, o.TypeName())
	})
	for _, builtin := range tengo.GetAllBuiltinFunctions() {
		if _, ours := functions[builtin.Name]; !ours {
			functions[builtin.Name] = coreFunction{1, 2, "value, fallback", conversion(builtin)}
		}
	}
	return functions
}

func coreNames() iter.Seq[string] { return maps.Keys(coreFunctions()) }

// IsCore reports whether the language itself defines a name.
func IsCore(name string) bool {
	_, found := coreFunctions()[name]
	return found || name == "null"
}

// IsReserved reports whether the language's name outranks a resource type of a cookbook that is not loaded yet.
// The names that came after the first release do not, since a cookbook may have had them first.
func IsReserved(name string) bool {
	return IsCore(name) && !slices.Contains([]string{interpolate, "get", "items", "unported"}, name)
}

func unported(c *Call) (object, error) {
	texts, err := c.Strings(2, "reason, text")
	if err != nil {
		return nil, err
	}
	return nil, &value.UnportedError{Reason: texts[0], Text: texts[1]}
}

func coreGlobal(name string) (object, bool) {
	if name == "null" {
		return null, true
	}
	f, found := coreFunctions()[name]
	if !found {
		return nil, false
	}
	return &builtinObject{name: name, core: f.call}, true
}

// conversion wraps int, float, char, bytes or time, which answer undefined where they fail.
func conversion(builtin *tengo.BuiltinFunction) func(*Call) (object, error) {
	return func(c *Call) (object, error) {
		if size, ok := c.args[0].(*tengo.Int); ok && builtin.Name == "bytes" {
			if size.Value < 0 {
				return nil, errors.New("bytes: the size cannot be negative")
			}
			if err := limit.Text(int(size.Value)); err != nil {
				return nil, err
			}
		}
		result, err := builtin.Value(c.args...)
		if b, ok := result.(*tengo.Bytes); ok {
			err = c.rt.charge(len(b.Value) / bytesPerStep)
		}
		if err != nil || result != tengo.UndefinedValue || c.Len() == 2 {
			return result, err
		}
		what := c.rt.describe(c.args[0])
		if s, ok := c.args[0].(*tengo.String); ok {
			what = fmt.Sprintf("%q", s.Value)
		}
		return nil, fmt.Errorf("cannot convert %s to %s; mend the value, or give a fallback: %s(value, fallback)", what, c.Name, c.Name)
	}
}

func toString(c *Call) (object, error) {
	if c.Len() == 2 && (c.args[0] == tengo.UndefinedValue || c.args[0] == null) {
		return c.args[1], nil
	}
	shown, err := c.rt.display(c.args[0])
	if err != nil {
		return nil, c.badArgument(0, err)
	}
	return text(shown), nil
}

func numberRange(c *Call) (object, error) {
	numbers := [3]int64{2: 1}
	for i := range c.args {
		var err error
		if numbers[i], err = c.integer(i); err != nil {
			return nil, err
		}
	}
	start, stop, step := numbers[0], numbers[1], numbers[2]
	if step <= 0 {
		return nil, errors.New("range: the step must be above zero; to count down, start above the stop")
	}
	var size uint64
	if start != stop {
		size = (uint64(max(start, stop))-uint64(min(start, stop))-1)/uint64(step) + 1
	}
	if size > limit.MaxItems {
		return nil, limit.ErrItems
	}
	if start > stop {
		step = -step
	}
	numbered, items := make([]tengo.Int, size), make([]object, size)
	for i := range items {
		numbered[i].Value = start + int64(i)*step
		items[i] = &numbered[i]
	}
	return &list{items: items}, c.rt.charge(len(items))
}
