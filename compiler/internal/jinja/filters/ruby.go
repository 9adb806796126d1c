package filters

import (
	"errors"
	"slices"
	"sync"

	"agentd/compiler/internal/jinja/py"
	"agentd/compiler/internal/ruby"
	"agentd/converger/value"
)

// RubyPrefix starts the names of the ruby module's functions, which imported templates use.
const RubyPrefix = "ruby."

// Block is a macro that stands for one of Ruby's blocks.
type Block interface {
	Arity() int
	// Yield runs the macro, and gives what it passes to ruby.return.
	Yield(args []any) (any, error)
}

// NoSubject stands for the subject of a function that is called without arguments.
type NoSubject struct{}

var rubyTable = sync.OnceValue(func() py.Table {
	instant := []string{"truthy", "or", "and", "push", "pop", "store", "size", "has_key", "is_a"}
	t := py.Table{}
	for _, name := range ruby.Names() {
		builtin := t.Add(RubyPrefix+name+" *", func(subject any, a *py.Args) (any, error) { return callRuby(name, subject, a) })
		builtin.TakesUndefined, builtin.Instant = true, slices.Contains(instant, name)
	}
	return t
})

func callRuby(name string, subject any, a *py.Args) (any, error) {
	if word, ok := subject.(value.Word); ok && name == "truthy" {
		return nil, word.Ambiguous()
	}
	args := a.Positional
	if _, none := subject.(NoSubject); !none {
		args = append([]any{subject}, args...)
	}
	args, err := py.Map(args, toRuby)
	if err != nil {
		return nil, err
	}
	result, err := ruby.Call(name, args, a.Meter.Spend)
	return fromRuby(result), err
}

// toRuby takes a missing variable or key for nil, as Ruby does.
func toRuby(v any) (any, error) {
	switch v := v.(type) {
	case *py.Undefined:
		if v.Misplaced {
			return nil, v.Explain()
		}
		return nil, nil
	case RubyObject:
		return v.held, nil
	case Block:
		return rubyFunc{v}, nil
	}
	if text, ok := py.Text(v); ok {
		return text, nil
	}
	if _, ok := py.ShapeOf(v); ok {
		return &rubyList{v}, nil
	}
	if py.IsMap(v) {
		return &rubyMap{v}, nil
	}
	return v, nil
}

func fromRuby(v any) any {
	switch v := v.(type) {
	case *rubyList:
		return v.list
	case *rubyMap:
		return v.entries
	case rubyFunc:
		return v.Block
	case *ruby.Array:
		return py.NewList(allFromRuby(v.Items))
	case *ruby.Hash:
		d := &py.Dict{}
		for _, key := range v.Keys() {
			item, _ := v.Get(key)
			_ = d.Set(key, fromRuby(item)) // the module has bounded the size, and any string is a key
		}
		return d
	case ruby.Object:
		return RubyObject{v}
	}
	return v
}

func allFromRuby(values []any) []any {
	all := make([]any, len(values))
	for i, v := range values {
		all[i] = fromRuby(v)
	}
	return all
}

// must ends the running function of the module if there is an error.
func must[T any](v T, err error) T {
	ruby.Check(err)
	return v
}

// RubyObject holds a regexp, a match or a range.
type RubyObject struct{ held ruby.Object }

// Kind implements py.Opaque.
func (o RubyObject) Kind() string { return "a Ruby " + o.held.Class() }

// Subjects lists the texts that a match was made of.
func (o RubyObject) Subjects() []string { return ruby.Subjects([]any{o.held}) }

var errFromOutside = errors.New("a list or map from variables or node cannot be changed; change a copy, made with ruby.dup")

type rubyList struct{ list any }

func (l *rubyList) Len() int     { return must(py.Len(l.list)) }
func (l *rubyList) At(i int) any { return must(toRuby(must(py.Item(l.list, int64(i))))) }

func (l *rubyList) Frozen() bool {
	_, own := l.list.(*py.List)
	return !own
}

func (l *rubyList) Splice(start, end int, items []any) {
	own, ok := l.list.(*py.List)
	if !ok {
		ruby.Check(errFromOutside)
	}
	own.Items = slices.Replace(own.Items, start, end, allFromRuby(items)...)
	ruby.Check(py.CheckItems(len(own.Items)))
}

type rubyMap struct{ entries any }

func (m *rubyMap) Len() int { return must(py.Len(m.entries)) }

func (m *rubyMap) Keys() (names []string) {
	for _, key := range must(py.OrderedKeys(m.entries)) {
		name, ok := py.Text(key)
		if !ok {
			ruby.Check(py.Mismatch("strings as keys", key))
		}
		names = append(names, name)
	}
	return names
}

func (m *rubyMap) Get(key string) (any, bool) {
	item, found, err := py.Lookup(m.entries, key)
	if ruby.Check(err); !found {
		return nil, false
	}
	return must(toRuby(item)), true
}

func (m *rubyMap) Frozen() bool {
	_, own := m.entries.(*py.Dict)
	return !own
}

func (m *rubyMap) own() *py.Dict {
	own, ok := m.entries.(*py.Dict)
	if !ok {
		ruby.Check(errFromOutside)
	}
	return own
}

func (m *rubyMap) Set(key string, v any) { ruby.Check(m.own().Set(key, fromRuby(v))) }
func (m *rubyMap) Delete(key string)     { ruby.Check(m.own().Remove(key)) }

type rubyFunc struct{ Block }

func (f rubyFunc) Call(args ...any) any { return must(toRuby(must(f.Yield(allFromRuby(args))))) }
