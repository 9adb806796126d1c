package jinja

import (
	"errors"
	"fmt"
	"sync"

	"agentd/compiler/internal/jinja/py"
	"agentd/converger/value"
)

var builtinFunctions = sync.OnceValue(func() py.Table {
	t := py.Table{}
	t.Add("range *", newRange)
	t.Add("dict * **", func(_ any, a *py.Args) (any, error) {
		d := &py.Dict{}
		return d, d.UpdateFrom(a)
	}).TakesUndefined = true
	t.Add("namespace * **", newNamespace).TakesUndefined = true
	t.Add("unported reason text", func(_ any, a *py.Args) (any, error) {
		return nil, &value.UnportedError{Reason: a.Text("reason", ""), Text: a.Text("text", "")}
	})
	t.Add("cycler *", func(_ any, a *py.Args) (any, error) {
		if len(a.Positional) == 0 {
			return nil, errors.New("expected the values to cycle through")
		}
		return &cycler{items: a.Positional}, nil
	})
	t.Add("joiner sep?", func(_ any, a *py.Args) (any, error) {
		var next any = ""
		separator := a.ValueOr("sep", ", ")
		return withoutArguments(func() (current any) {
			current, next = next, separator
			return current
		}), nil
	})
	return t
})

// function is a py.Callable that the engine makes.
type function func(args *py.Args) (any, error)

func (f function) Kind() string                      { return "a function" }
func (f function) Invoke(args *py.Args) (any, error) { return f(args) }

func withoutArguments(result func() any) function {
	return func(args *py.Args) (any, error) {
		if len(args.Positional)+len(args.Keywords) > 0 {
			return nil, errors.New("this function takes no arguments")
		}
		return result(), nil
	}
}

func newRange(_ any, a *py.Args) (any, error) {
	if len(a.Positional) < 1 || len(a.Positional) > 3 {
		return nil, errors.New("expected (stop), (start, stop) or (start, stop, step)")
	}
	bounds := [3]int64{2: 1}
	for i, v := range a.Positional {
		var ok bool
		if bounds[i], ok = py.Int(v); !ok {
			return nil, py.Mismatch("an int", v)
		}
	}
	start, stop, step := bounds[0], bounds[1], bounds[2]
	if len(a.Positional) == 1 {
		start, stop = 0, start
	}
	// Unsigned, the distance between any two ints fits.
	var count uint64
	switch {
	case step == 0:
		return nil, errors.New("the step cannot be 0")
	case step > 0 && start < stop:
		count = (uint64(stop-start)-1)/uint64(step) + 1
	case step < 0 && start > stop:
		count = (uint64(start-stop)-1)/uint64(-step) + 1
	}
	if err := py.CheckItems(int(min(count, py.MaxItems+1))); err != nil {
		return nil, err
	}
	items := make([]any, count)
	for i := range items {
		items[i] = start + int64(i)*step
	}
	return &py.List{Items: items, Shape: py.Range}, nil
}

// fields are the attributes of a py.Record.
type fields map[string]any

func (f fields) AttributeNames() []string { return value.Keys(f) }

func (f fields) Attribute(name string) (v any, found bool, err error) {
	v, found = f[name]
	return v, found, nil
}

// namespace carries values out of a loop.
type namespace struct{ fields }

func (*namespace) Kind() string { return "the namespace" }

func newNamespace(_ any, a *py.Args) (any, error) {
	initial := &py.Dict{}
	if err := initial.UpdateFrom(a); err != nil {
		return nil, err
	}
	entries, err := py.Entries(initial)
	ns := &namespace{fields{}}
	for _, entry := range entries {
		name, ok := py.Text(entry.Key)
		if !ok {
			return nil, py.Mismatch("strings as names", entry.Key)
		}
		ns.fields[name] = entry.Value
	}
	return ns, err
}

type cycler struct {
	items []any
	at    int
}

func (*cycler) Kind() string             { return "the cycler" }
func (*cycler) AttributeNames() []string { return []string{"current", "next", "reset"} }

func (c *cycler) Attribute(name string) (v any, found bool, err error) {
	switch name {
	case "current":
		return c.items[c.at], true, nil
	case "next":
		return withoutArguments(func() (item any) {
			item, c.at = c.items[c.at], (c.at+1)%len(c.items)
			return item
		}), true, nil
	case "reset":
		return withoutArguments(func() any {
			c.at = 0
			return nil
		}), true, nil
	}
	return nil, false, nil
}

// boundFunction is a Function with the scope that named it.
type boundFunction struct {
	name     string
	function Function
	scope    *scope
}

func (f *boundFunction) Kind() string { return "the function " + f.name }

func (f *boundFunction) Invoke(args *py.Args) (any, error) {
	if f.scope.ansible && f.isLookup() {
		if v, answered, err := f.ownLookup(args); answered {
			return v, err
		}
	}
	walk := args.Meter.Walk()
	positional, err := py.Map(args.Positional, walk.Export)
	keywords := make(map[string]any, len(args.Keywords))
	for i := 0; i < len(args.Keywords) && err == nil; i++ {
		keywords[args.Keywords[i].Name], err = walk.Export(args.Keywords[i].Value)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.name, err)
	}
	var result any
	args.Meter.Watch.Excuse(func() { result, err = f.function(positional, keywords, f.scope.plainVariables) })
	if err != nil {
		return nil, err
	}
	if result, err = py.Read(result); err != nil || !f.scope.ansible {
		return result, err
	}
	return adopt(args.Meter, result)
}

// plainVariables returns the visible names that hold data. Values from outside pass untouched,
// so that no derived attribute is read, and no dependency recorded, for a name that nobody uses.
func (s *scope) plainVariables() map[string]any {
	names := s.visible()
	for name, v := range names {
		switch v.(type) {
		case Object:
			delete(names, name)
		case []any, map[string]any, value.Func:
		default:
			var notData error
			if names[name], notData = s.meter.Walk().Export(v); notData != nil {
				delete(names, name)
			}
		}
	}
	if s.vars != nil && s.vars.Defaults != nil {
		for _, name := range s.vars.Defaults.Names() {
			if _, outranked := names[name]; !outranked {
				names[name] = lateVariable{s.render, name}
			}
		}
	}
	return names
}
