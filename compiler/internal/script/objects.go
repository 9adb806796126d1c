package script

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"weak"

	"github.com/d5/tengo/v2"
	"github.com/dustin/go-humanize/english"

	"agentd/compiler/internal/hint"
	"agentd/compiler/internal/limit"
	"agentd/converger/diag"
)

func text(s string) object   { return &tengo.String{Value: s} }
func integer(n int64) object { return &tengo.Int{Value: n} }

func boolean(b bool) object {
	if b {
		return tengo.TrueValue
	}
	return tengo.FalseValue
}

type nullObject struct{ tengo.ObjectImpl }

var null object = &nullObject{}

func (*nullObject) TypeName() string { return "null" }
func (*nullObject) String() string   { return "null" }
func (*nullObject) IsFalsy() bool    { return true }

// list replaces Tengo's array, whose appends overwrite each other.
type list struct {
	tengo.ObjectImpl
	items []object
	// shared means that another list may use the same storage, so it is copied before a write.
	shared bool
	frozen bool
	// view holds an attribute's items, which become objects only when they are needed. path names that attribute.
	view []any
	path string
	// section is set for the records of an INI section.
	section *section
}

func (*list) TypeName() string { return "array" }
func (*list) String() string   { return "<array>" }
func (l *list) IsFalsy() bool  { return l.size() == 0 }
func (l *list) size() int      { return len(l.items) + len(l.view) }

func (rt *Runtime) items(l *list) ([]object, error) {
	if len(l.view) == 0 {
		return l.items, nil
	}
	items := make([]object, len(l.view))
	for i, v := range l.view {
		var err error
		if items[i], err = rt.viewOf(v, l.path+"[]"); err != nil {
			return nil, err
		}
	}
	l.items, l.view = items, nil
	return items, rt.charge(len(items))
}

// extend returns l with more items. It takes spare capacity only if no other list has, so that a
// loop of appends stays linear and no result overwrites another.
func (rt *Runtime) extend(l *list, more []object) (object, error) {
	items, err := rt.items(l)
	if err != nil {
		return nil, err
	}
	size := len(items) + len(more)
	if size > limit.MaxItems {
		return nil, limit.ErrItems
	}
	if size <= cap(items) && len(more) > 0 && items[:size][len(items)] == nil {
		l.shared = true
		return &list{items: append(items, more...), shared: true}, rt.charge(len(more))
	}
	return &list{items: append(append(make([]object, 0, size+size/2), items...), more...)}, rt.charge(size / 2)
}

// prepareWrite refuses a frozen list, and gives a shared one storage of its own.
func (rt *Runtime) prepareWrite(l *list) error {
	if l.frozen {
		return readOnly(l.path)
	}
	if !l.shared {
		return nil
	}
	l.items, l.shared = slices.Clone(l.items), false
	return rt.charge(len(l.items) / 2)
}

func readOnly(path string) error {
	if path == "" {
		return errors.New("this value is immutable; change a copy() of it")
	}
	return fmt.Errorf("%s is read-only; set an attribute with default.… = or override.… =, or change a copy() of it", path)
}

func freeze(args []object) (object, error) {
	switch o := args[0].(type) {
	case *list:
		o.shared = true
		frozen := *o
		frozen.frozen = true
		return &frozen, nil
	case *dict:
		frozen := *o
		frozen.frozen, frozen.original = true, cmp.Or(o.original, o)
		return &frozen, nil
	}
	return args[0], nil
}

func keyPosition(o object, path []string, at diag.Pos) diag.Pos {
	for _, key := range path {
		d, ok := o.(*dict)
		if !ok {
			break
		}
		if written, ok := d.written[key]; ok {
			at = written
		}
		o = d.fields[key]
	}
	return at
}

// closure is a script's function, with the file whose constants it needs.
type closure struct {
	tengo.ObjectImpl
	*unit
	code     *tengo.CompiledFunction
	at       diag.Pos
	variadic bool
	// text is the function as it was typed.
	text []byte
	// interpolated holds the literal of each call of f in it.
	interpolated [][]byte
}

func (*closure) TypeName() string { return "function" }
func (*closure) String() string   { return "<function>" }
func (*closure) CanCall() bool    { return true }

func (c *closure) bind(args []object) ([]object, error) {
	wanted := c.code.NumParameters
	if c.variadic && len(args) >= wanted-1 {
		return append(args[:wanted-1:wanted-1], &list{items: slices.Clone(args[wanted-1:])}), nil
	}
	if len(args) != wanted {
		return nil, fmt.Errorf("the function at %s takes %s, but is given %d", c.at, count(wanted, "argument"), len(args))
	}
	return args, nil
}

func count(n int, noun string) string { return fmt.Sprint(n, " ", english.PluralWord(n, noun, "")) }

// iterator walks a snapshot, so that a loop may change what it loops over.
type iterator struct {
	tengo.ObjectImpl
	rt    *Runtime
	over  object
	keys  []string
	items []object
	next  int
}

func (*iterator) TypeName() string          { return "iterator" }
func (*iterator) String() string            { return "<iterator>" }
func (*iterator) CanIterate() bool          { return true }
func (i *iterator) Iterate() tengo.Iterator { return i }
func (i *iterator) Value() object           { return i.rt.takenFrom(i.items[i.next-1], i.over) }

func (i *iterator) Next() bool {
	i.next++
	return i.next <= len(i.items)
}

func (i *iterator) Key() object {
	if i.keys != nil {
		key := i.rt.takenFrom(text(i.keys[i.next-1]), i.over)
		if d, ok := i.over.(*dict); ok && d.path != "" {
			return i.rt.readFrom(key, d.path)
		}
		return key
	}
	return integer(int64(i.next - 1))
}

func (rt *Runtime) iterate(args []object) (object, error) {
	o, err := rt.currentValue(args[0])
	if err != nil {
		return nil, err
	}
	switch o := o.(type) {
	case *list:
		items, err := rt.items(o)
		return &iterator{rt: rt, over: o, items: items}, err
	case *dict:
		keys, items, err := rt.entries(o)
		return &iterator{rt: rt, over: o, keys: keys, items: items}, err
	case *tengo.String:
		rt.notePart(o, nil)
		return o, rt.chargeCharacters(o)
	case *tengo.Bytes:
		rt.notePart(o, nil)
		return o, nil
	}
	return nil, fmt.Errorf("cannot loop over %s; give a list or a map", rt.describe(o))
}

// chargeCharacters charges, once, for the runes that Tengo caches when a string is indexed or looped over.
func (rt *Runtime) chargeCharacters(s *tengo.String) error {
	const shortString, bytesPerCharacter = 256, 4
	if len(s.Value) < shortString || rt.indexed[weak.Make(s)] {
		return nil
	}
	rt.indexed[weak.Make(s)] = true
	return rt.charge(len(s.Value) * bytesPerCharacter / bytesPerStep)
}

// describe names the type of o for a message.
func (rt *Runtime) describe(o object) string {
	switch o := o.(type) {
	case *tengo.Undefined:
		if rt.missingKey.in == nil {
			return "undefined"
		}
		key := rt.missingKey.key
		return fmt.Sprintf("undefined (a map had no key %q%s%s)", key, diag.Suggest(key, rt.missingKey.in.keys()), hint.Method(key))
	case *tengo.Error:
		if message, ok := o.Value.(*tengo.String); ok {
			return fmt.Sprintf("an error value (%s)", message.Value)
		}
		return "an error value"
	case *nullObject:
		return "null"
	case *list:
		return "a list"
	case *element:
		return "an element"
	case *tengo.Int:
		return "an int"
	case *tengo.Bytes:
		return "bytes"
	}
	if o.CanCall() {
		return "a function"
	}
	return "a " + o.TypeName()
}
