package script

import (
	"slices"

	"github.com/d5/tengo/v2"

	"agentd/compiler/internal/ruby"
	"agentd/converger/diag"
)

// rubyModule is import("ruby"). Its functions see the script's own lists and maps through the wrappers below.
func rubyModule() *dict {
	module := &dict{fields: map[string]object{}, frozen: true}
	for _, name := range ruby.Names() {
		// A name without a dot keeps noteCall from walking a large list at each ruby.at.
		module.fields[name] = &builtinObject{name: "ruby's " + name, core: func(c *Call) (object, error) { return callRuby(name, c) }}
	}
	return module
}

// rubySelectors give back parts of a list or map as they are, which leaves a secret recognisable.
var rubySelectors = []string{"at", "dig", "fetch", "first", "last", "or", "and", "push", "pop", "shift", "store", "update", "delete", "concat", "unpack"}

func callRuby(name string, c *Call) (object, error) {
	b := rubyBridge{c.rt, c.File, c.At}
	args := make([]any, len(c.args))
	for i, arg := range c.args {
		settled, err := c.rt.currentValue(arg)
		if err != nil {
			return nil, err
		}
		args[i] = b.wrap(settled)
	}
	if name == "truthy" && len(args) == 1 {
		if err := c.rt.checkTruth(c.args[0]); err != nil {
			return nil, err
		}
	}
	result, err := ruby.Call(name, args, c.rt.charge)
	made := b.unwrap(result)
	if len(args) == 0 || !c.rt.hasSecrets() {
		return made, err
	}
	if kind := c.args[0].TypeName(); !slices.Contains(rubySelectors, name) || kind != "array" && kind != "map" {
		if to := textsIn(made); to != nil {
			c.rt.secrets.Transformed(append(textsIn(c.args...), ruby.Subjects(args)...), to)
		}
	}
	return made, err
}

// rubyBridge converts values for one call.
type rubyBridge struct {
	rt   *Runtime
	file *File
	at   diag.Pos
}

// rubyObject holds a value that only the ruby module can read, such as a regexp.
type rubyObject struct {
	tengo.ObjectImpl
	held ruby.Object
}

func (o *rubyObject) TypeName() string { return "Ruby " + o.held.Class() }
func (o *rubyObject) String() string   { return "<" + o.TypeName() + ">" }
func (*rubyObject) IsFalsy() bool      { return false }

// Equals lets two versions or addresses be equal where the import did not know their class.
func (o *rubyObject) Equals(other object) bool {
	theirs, ok := other.(*rubyObject)
	if !ok {
		return false
	}
	same, err := ruby.Call("equal", []any{o.held, theirs.held}, func(int) error { return nil })
	return err == nil && same == true
}

func (b rubyBridge) wrap(o object) any {
	switch o := o.(type) {
	case *tengo.String:
		return o.Value
	case *tengo.Int:
		return o.Value
	case *tengo.Float:
		return o.Value
	case *tengo.Bool:
		return !o.IsFalsy()
	case *nullObject, *tengo.Undefined:
		return nil
	case *list:
		return rubyList{b, o}
	case *dict:
		return rubyMap{b, o}
	case *closure:
		return rubyFunc{b, o}
	case *rubyObject:
		return o.held
	}
	return o
}

func (b rubyBridge) unwrap(v any) object {
	switch v := v.(type) {
	case rubyList:
		return v.list
	case rubyMap:
		return v.dict
	case rubyFunc:
		return v.closure
	case *ruby.Array:
		return &list{items: b.unwrapAll(v.Items)}
	case *ruby.Hash:
		d := newDict(v.Len())
		b.rt.steps += stepsPerMap
		for _, key := range v.Keys() {
			item, _ := v.Get(key)
			d.set(key, b.unwrap(item))
		}
		return d
	case ruby.Object:
		return &rubyObject{held: v}
	case object:
		return v
	}
	return b.rt.fromValue(v)
}

func (b rubyBridge) unwrapAll(values []any) []object {
	objects := make([]object, len(values))
	for i, v := range values {
		objects[i] = b.unwrap(v)
	}
	return objects
}

type rubyList struct {
	rubyBridge
	list *list
}

func (l rubyList) Len() int     { return l.list.size() }
func (l rubyList) Frozen() bool { return l.list.frozen }

func (l rubyList) At(i int) any {
	item, err := l.rt.index(l.list, integer(int64(i)))
	ruby.Check(err)
	return l.wrap(item)
}

func (l rubyList) Splice(start, end int, items []any) {
	ruby.Check(l.rt.prepareWrite(l.list))
	if start == len(l.list.items) {
		l.list.items = append(l.list.items, l.unwrapAll(items)...)
		return
	}
	// A loop may be walking the old storage.
	ruby.Check(l.rt.charge(len(l.list.items) / 8))
	l.list.items = slices.Concat(l.list.items[:start], l.unwrapAll(items), l.list.items[end:])
}

type rubyMap struct {
	rubyBridge
	dict *dict
}

func (m rubyMap) Len() int       { return m.dict.size() }
func (m rubyMap) Keys() []string { return m.dict.orderedKeys() }
func (m rubyMap) Frozen() bool   { return m.dict.frozen }

func (m rubyMap) Get(key string) (any, bool) {
	item, found, err := m.rt.field(m.dict, key)
	if ruby.Check(err); !found {
		return nil, false
	}
	return m.wrap(item), true
}

func (m rubyMap) Set(key string, v any) { ruby.Check(m.rt.storeField(m.dict, text(key), m.unwrap(v))) }

func (m rubyMap) Delete(key string) {
	if m.dict.frozen {
		ruby.Check(readOnly(m.dict.path))
	}
	delete(m.dict.fields, key)
}

type rubyFunc struct {
	rubyBridge
	closure *closure
}

func (f rubyFunc) Arity() int { return f.closure.code.NumParameters }

func (f rubyFunc) Call(args ...any) any {
	result, err := f.rt.call(f.closure, f.unwrapAll(args), false, f.file, f.at)
	ruby.Check(err)
	return f.wrap(result)
}
