package script

import (
	"slices"

	"github.com/d5/tengo/v2"

	"agentd/converger/diag"
	"agentd/converger/value"
)

// dict replaces Tengo's map, whose order varies.
type dict struct {
	tengo.ObjectImpl
	// fields gains keys only through set, which keeps their order.
	fields map[string]object
	// added lists each key as it was added. A deleted key stays listed for a while, so that deleting takes constant time.
	added []string
	// original is set for the result of immutable(), which shares its fields and so its order.
	original *dict
	// written says where a literal's keys stand.
	written map[string]diag.Pos
	frozen  bool
	// spare is set for a literal that is an argument.
	spare *spareFields
	// view is set instead of fields for an attribute, in which a missing key is an error.
	view map[string]any
	path string
	// section is set for the keys of an INI section.
	section *section
}

// spareFields is where Call.Recycle leaves the memory of a literal for its next map.
type spareFields struct {
	// call is where the literal is an argument. Any other call that is given the map may not be its only user.
	call   diag.Pos
	fields map[string]object
}

func newDict(size int) *dict {
	return &dict{fields: make(map[string]object, size), added: make([]string, 0, size)}
}

func (*dict) TypeName() string { return "map" }
func (*dict) String() string   { return "<map>" }
func (d *dict) IsFalsy() bool  { return d.size() == 0 }
func (d *dict) size() int      { return len(d.fields) + len(d.view) }

// set puts a new key last, and leaves one that d has in its place.
func (d *dict) set(key string, o object) {
	if _, has := d.fields[key]; !has {
		if d.added == nil || len(d.added) > 2*len(d.fields) {
			d.added = d.orderedKeys()
		}
		d.added = append(d.added, key)
	}
	d.fields[key] = o
}

// keys are sorted.
func (d *dict) keys() []string {
	if d.view != nil {
		return value.Keys(d.view)
	}
	return value.Keys(d.fields)
}

// orderedKeys are in the order written. The result may be kept, but not changed.
func (d *dict) orderedKeys() []string {
	switch {
	case d.view != nil:
		return value.OrderedKeys(d.view)
	case d.original != nil:
		return d.original.orderedKeys()
	case d.added == nil:
		return d.keys() // a module's map, which nobody wrote
	case len(d.added) == len(d.fields):
		return slices.Clip(d.added)
	}
	keys, seen := make([]string, 0, len(d.fields)), make(map[string]bool, len(d.fields))
	for _, key := range slices.Backward(d.added) {
		if _, has := d.fields[key]; has && !seen[key] {
			keys, seen[key] = append(keys, key), true
		}
	}
	slices.Reverse(keys)
	return keys
}

func (rt *Runtime) field(d *dict, key string) (o object, found bool, err error) {
	if v, inView := d.view[key]; inView {
		o, err = rt.viewOf(v, d.path+"."+key)
		return o, true, err
	}
	o, found = d.fields[key]
	return o, found, nil
}

// entries are sorted by key.
func (rt *Runtime) entries(d *dict) (keys []string, items []object, err error) {
	keys = d.keys()
	items = make([]object, len(keys))
	for i, key := range keys {
		if items[i], _, err = rt.field(d, key); err != nil {
			return nil, nil, err
		}
	}
	return keys, items, rt.charge(2 * len(keys))
}

// shallowCopy returns a map that can be changed, with the keys of d in their order.
func (rt *Runtime) shallowCopy(d *dict) (*dict, error) {
	keys, items, err := rt.entries(d)
	if err != nil {
		return nil, err
	}
	copied := &dict{fields: make(map[string]object, len(keys)), added: d.orderedKeys()}
	for i, key := range keys {
		copied.fields[key] = items[i]
	}
	return copied, nil
}

// orderedPairs is items.
func orderedPairs(c *Call) (object, error) {
	d, err := argument[*dict](c, 0, "a map")
	if err != nil {
		return nil, err
	}
	keys := d.orderedKeys()
	pairs := make([]object, len(keys))
	for i, key := range keys {
		item, _, err := c.rt.field(d, key)
		if err != nil {
			return nil, err
		}
		name := c.rt.takenFrom(text(key), d)
		if d.path != "" {
			name = c.rt.readFrom(name, d.path)
		}
		pairs[i] = &list{items: []object{name, c.rt.takenFrom(item, d)}}
	}
	const stepsPerPair = 6
	return &list{items: pairs}, c.rt.charge(stepsPerPair * len(pairs))
}
