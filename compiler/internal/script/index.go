package script

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/d5/tengo/v2"
	"github.com/d5/tengo/v2/token"

	"agentd/compiler/internal/hint"
	"agentd/compiler/internal/limit"
	"agentd/converger/diag"
)

// follow evaluates o[keys[0]][keys[1]]….
func (rt *Runtime) follow(o object, keys []object, at diag.Pos) (object, error) {
	var err error
	for len(keys) > 0 && err == nil {
		switch root := o.(type) {
		case *attributesObject:
			o, keys, err = rt.readAttribute(root, keys, at)
		case *levelObject:
			o, keys, err = rt.readLevel(root, keys)
		default:
			o, err = rt.index(o, keys[0])
			keys = keys[1:]
		}
	}
	return o, err
}

func (rt *Runtime) index(o, key object) (object, error) {
	switch o := viewFor(o, key).(type) {
	case *dict:
		return rt.indexMap(o, key)
	case *element:
		return rt.indexElement(o, key)
	case *list:
		position, ok := key.(*tengo.Int)
		switch {
		case !ok:
			name, _ := rt.mapKey(key)
			return nil, fmt.Errorf("a list is indexed by an int, not by %s%s", rt.describe(key), hint.Method(name))
		case position.Value < 0 || position.Value >= int64(o.size()):
			rt.missingKey.in = nil
			return tengo.UndefinedValue, nil
		case o.view != nil:
			return rt.viewOf(o.view[position.Value], o.path+"[]")
		}
		return o.items[position.Value], nil
	case *tengo.Undefined:
		return o, nil
	case *tengo.String:
		if err := rt.chargeCharacters(o); err != nil {
			return nil, err
		}
	}
	// Tengo would spell out such a key, which can be a chain of millions of errors.
	if _, isError := key.(*tengo.Error); isError {
		return nil, fmt.Errorf("%s cannot be used as a key", rt.describe(key))
	}
	rt.notePart(o, nil)
	if result, err := o.IndexGet(key); err == nil && result != nil {
		return result, nil
	}
	name, _ := rt.mapKey(key)
	return nil, fmt.Errorf("cannot read %q from %s%s", name, rt.describe(o), hint.Method(name))
}

func (rt *Runtime) indexMap(d *dict, key object) (object, error) {
	name, err := rt.mapKey(key)
	if err != nil {
		return nil, err
	}
	result, found, err := rt.field(d, name)
	if !found {
		result, found, err = rt.unlisted(d, name)
	}
	switch {
	case found || err != nil:
		return result, err
	case d.view != nil:
		return nil, fmt.Errorf("%s has no key %q%s", d.path, name, MissingKeyHint(name, d.keys()))
	}
	rt.missingKey.key, rt.missingKey.in = name, d
	return tengo.UndefinedValue, nil
}

// MissingKeyHint ends the message about an attribute that is not there.
func MissingKeyHint(key string, known []string) string {
	if near := diag.Suggest(key, known); near != "" {
		return near + hint.Method(key)
	}
	return "; set a default for it, or read it with attr(path, fallback) or has_key(map, key)" + hint.Method(key)
}

func (rt *Runtime) mapKey(key object) (string, error) {
	switch key := key.(type) {
	case *tengo.String:
		return key.Value, nil
	case *tengo.Int:
		return strconv.FormatInt(key.Value, 10), nil
	case *tengo.Char:
		return string(key.Value), nil
	}
	return "", fmt.Errorf("a map's key must be a string or an int, not %s", rt.describe(key))
}

// store evaluates root[keys…] = v, or root[keys…] operator= v.
func (rt *Runtime) store(root object, keys []object, operator token.Token, v object, at diag.Pos) error {
	if operator != token.Illegal {
		old, err := rt.follow(root, keys, at)
		if err != nil {
			return err
		}
		if v, err = rt.binary(operator, old, v); err != nil {
			return err
		}
	}
	switch root := root.(type) {
	case *levelObject:
		return rt.writeLevel(root, keys, v, at)
	case *attributesObject:
		return readOnly(root.name)
	}
	last := len(keys) - 1
	parent, err := rt.follow(root, keys[:last], at)
	if err != nil {
		return err
	}
	// In an INI section, only a map can replace a record. Any other value sets a key.
	if _, isMap := v.(*dict); isMap {
		parent = viewFor(parent, keys[last])
	} else {
		parent = asMap(parent)
	}
	switch parent := parent.(type) {
	case *levelObject:
		return rt.writeLevel(parent, keys[last:], v, at)
	case *element:
		return errors.New(`an element is changed with operators: el / "child" << "text", or el << {attribute: "value"}`)
	case *dict:
		return rt.storeField(parent, keys[last], v)
	case *list:
		position, ok := keys[last].(*tengo.Int)
		if !ok {
			return fmt.Errorf("a list is indexed by an int, not by %s", rt.describe(keys[last]))
		}
		if position.Value < 0 || position.Value >= int64(parent.size()) {
			return fmt.Errorf("a list of %s has no item %s; use append to add one", count(parent.size(), "item"), keys[last])
		}
		if err = rt.prepareWrite(parent); err == nil {
			parent.items[position.Value] = v
		}
		return err
	}
	return fmt.Errorf("cannot set a key in %s; make it a map first", rt.describe(parent))
}

func (rt *Runtime) storeField(d *dict, key, v object) error {
	name, err := rt.mapKey(key)
	switch {
	case err != nil:
		return err
	case d.frozen:
		return readOnly(d.path)
	case len(d.fields) >= limit.MaxItems:
		return limit.ErrItems
	}
	d.set(name, v)
	return rt.charge(1)
}

// slice evaluates args[0][args[1]:args[2]]. A list's slice is a copy.
func (rt *Runtime) slice(args []object) (object, error) {
	switch o := asList(args[0]).(type) {
	case *tengo.String:
		low, high, err := rt.bounds(args[1], args[2], len(o.Value))
		return text(o.Value[low:high]), err
	case *tengo.Bytes:
		low, high, err := rt.bounds(args[1], args[2], len(o.Value))
		return &tengo.Bytes{Value: slices.Clip(o.Value[low:high])}, err
	case *list:
		items, err := rt.items(o)
		if err != nil {
			return nil, err
		}
		low, high, err := rt.bounds(args[1], args[2], len(items))
		o.shared = true
		return &list{items: items[low:high:high], shared: true}, err
	}
	return nil, fmt.Errorf("cannot slice %s", rt.describe(args[0]))
}

func (rt *Runtime) bounds(from, to object, size int) (low, high int, err error) {
	ends := [2]int{0, size}
	for i, bound := range []object{from, to} {
		if bound == null {
			continue
		}
		n, ok := bound.(*tengo.Int)
		if !ok {
			return 0, 0, fmt.Errorf("a slice's bound must be an int, not %s", rt.describe(bound))
		}
		if n.Value < 0 {
			return 0, 0, fmt.Errorf("a slice's bound is %d; count from the start, as in len(x)-1", n.Value)
		}
		ends[i] = int(min(n.Value, int64(size)))
	}
	if ends[0] > ends[1] {
		return 0, 0, fmt.Errorf("the slice starts at %d, after its end at %d", ends[0], ends[1])
	}
	return ends[0], ends[1], nil
}
