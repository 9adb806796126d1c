package script

import (
	"fmt"
	"slices"
	"strings"

	"github.com/d5/tengo/v2"
	"github.com/d5/tengo/v2/parser"

	"agentd/converger/diag"
)

// get reads what may be missing. Like attr, it takes a null at the end of the path for a value.
func get(c *Call) (object, error) {
	keys, err := pathArgument(c)
	if err != nil {
		return nil, err
	}
	o := c.args[0]
	if kind := o.TypeName(); kind != "map" && kind != "array" && o != null && o != tengo.UndefinedValue {
		return nil, c.mismatch(0, "a map, a list or null")
	}
	for len(keys) > 0 {
		var found bool
		if o, keys, found, err = c.rt.getNext(o, keys, c.At); err != nil {
			return nil, err
		} else if !found {
			o = tengo.UndefinedValue
			break
		}
	}
	switch {
	case o != tengo.UndefinedValue:
		return o, nil
	case c.Len() == 3:
		return c.args[2], nil
	}
	return null, nil
}

// noteGet is noteNamed for get(node, path).
func (r *rewriter) noteGet(callee *parser.Ident, args []parser.Expr) {
	if callee.Name != "get" || len(args) < 2 {
		return
	}
	keys := args[1:2]
	if path, isList := args[1].(*parser.ArrayLit); isList {
		keys = path.Elements
	}
	r.noteNamed(args[0], keys, "node")
}

func pathArgument(c *Call) (keys []object, err error) {
	keys = c.args[1:2]
	if l, isList := c.args[1].(*list); isList {
		if keys, err = c.rt.items(l); err != nil {
			return nil, err
		}
	}
	for _, key := range keys {
		// A null key, such as the result of another get, finds nothing.
		if _, err := c.rt.mapKey(key); err != nil && key != null {
			return nil, fmt.Errorf("get: the path must be a key, an index or a list of them, but has %s", c.rt.describe(key))
		}
	}
	return keys, c.rt.charge(len(keys))
}

// getNext follows at least one of keys, and returns those that are left.
func (rt *Runtime) getNext(o object, keys []object, at diag.Pos) (next object, rest []object, found bool, err error) {
	if keys[0] == null {
		return nil, nil, false, nil
	}
	name, _ := rt.mapKey(keys[0])
	switch o := viewFor(o, keys[0]).(type) {
	case *attributesObject:
		return rt.getAttribute(o, keys, at)
	case *levelObject:
		path := append(slices.Clip(o.path), name)
		if _, found = o.level.Peek(path); found {
			next, _, err = rt.readLevel(o, keys[:1])
		}
	case *dict:
		if next, found, err = rt.field(o, name); !found {
			next, found, err = rt.unlisted(o, name)
		}
	case *list:
		position, isInt := keys[0].(*tengo.Int)
		if !isInt {
			break
		}
		i, size := position.Value, int64(o.size())
		if i < 0 {
			i += size
		}
		if found = i >= 0 && i < size; found {
			next, err = rt.index(o, integer(i))
		}
	}
	return next, keys[1:], found, err
}

// getAttribute takes as many keys as it can in one read, so that only that path counts as read.
func (rt *Runtime) getAttribute(o *attributesObject, keys []object, at diag.Pos) (next object, rest []object, found bool, err error) {
	var path []string
	for i := 0; i < len(keys) && keys[i] != null; i++ {
		name, _ := rt.mapKey(keys[i])
		path = append(path, name)
	}
	v, depth, err := o.tree.Find(path, at)
	if _, isList := v.([]any); err != nil || depth < len(path) && !isList {
		return nil, nil, false, err
	}
	if depth < len(path) {
		// The log must hold the whole list if it is a fact, since no path leads into one.
		if _, _, err = o.tree.Find(path[:depth], at); err != nil {
			return nil, nil, false, err
		}
	}
	next, err = rt.viewOf(v, o.name+"."+strings.Join(path[:depth], "."))
	return next, keys[depth:], true, err
}
