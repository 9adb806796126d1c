package script

import (
	"fmt"
	"slices"
	"strings"

	"github.com/d5/tengo/v2"

	"agentd/compiler/document"
	"agentd/converger/diag"
	"agentd/converger/value"
)

// Attributes is a global that is read path by path, as node is.
type Attributes interface {
	// Read fails if there is nothing at path.
	Read(path []string, at diag.Pos) (any, error)
	// Find follows path as far as it can. depth counts the keys that lead to v.
	Find(path []string, at diag.Pos) (v any, depth int, err error)
}

// PerFile is a global that each file has its own of.
type PerFile func(*File) Attributes

// Unlisting is for a node whose maps have keys that they do not list, because their values are costly.
type Unlisting interface {
	// Unlisted finds such a key in the map whose dotted path is in.
	Unlisted(in, key string) (v any, found bool, err error)
}

// unlisted finds a key that a map of node has but does not list.
func (rt *Runtime) unlisted(d *dict, key string) (o object, found bool, err error) {
	if d.view == nil {
		return nil, false, nil
	}
	global, _ := rt.env.Global("node")
	node, ok := global.(Unlisting)
	if !ok {
		return nil, false, nil
	}
	v, found, err := node.Unlisted(d.path, key)
	if found && err == nil {
		o, err = rt.viewOf(v, d.path+"."+key)
	}
	return o, found, err
}

// Level is a precedence level of attributes, such as default: a global that is written path by path.
type Level interface {
	Name() string
	Write(path []string, n *document.Node) error
	// Peek returns what this level alone has at path.
	Peek(path []string) (any, bool)
}

type attributesObject struct {
	tengo.ObjectImpl
	name string
	tree Attributes
}

func (*attributesObject) TypeName() string { return "map" }
func (o *attributesObject) String() string { return o.name }

// levelObject is a level or a map in it, which need not exist yet: app := default.app.
type levelObject struct {
	tengo.ObjectImpl
	level Level
	path  []string
}

func (*levelObject) TypeName() string { return "map" }

func (o *levelObject) String() string {
	return strings.Join(append([]string{o.level.Name()}, o.path...), ".")
}

func (o *levelObject) IsFalsy() bool {
	_, found := o.level.Peek(o.path)
	return !found
}

// currentValue turns node or a level into the map that it stands for now.
func (rt *Runtime) currentValue(o object) (object, error) {
	switch o := o.(type) {
	case *attributesObject:
		v, err := o.tree.Read(nil, diag.Pos{})
		if err != nil {
			return nil, err
		}
		return rt.viewOf(v, o.name)
	case *levelObject:
		v, found := o.level.Peek(o.path)
		if !found {
			return nil, fmt.Errorf("%s is not set; read the merged value through node, or set it first", o)
		}
		return rt.viewOf(v, o.String())
	}
	return o, nil
}

// viewOf wraps an attribute's value without copying it, and evaluates it if it is derived.
func (rt *Runtime) viewOf(v any, path string) (object, error) {
	switch v := v.(type) {
	case map[string]any:
		if v == nil {
			v = map[string]any{}
		}
		return &dict{view: v, path: path, frozen: true}, nil
	case []any:
		return &list{view: v, path: path, frozen: true}, nil
	case value.Func:
		derived, err := value.Resolve(v)
		if err != nil {
			return nil, err
		}
		return rt.viewOf(derived, path)
	}
	return rt.readFrom(rt.fromValue(v), path), nil
}

// readAttribute takes the leading string keys in one read, so that no map on the way is built.
func (rt *Runtime) readAttribute(o *attributesObject, keys []object, at diag.Pos) (object, []object, error) {
	path := make([]string, 0, len(keys))
	for _, key := range keys {
		name, ok := key.(*tengo.String)
		if !ok {
			break
		}
		path = append(path, name.Value)
	}
	v, err := o.tree.Read(path, at)
	if err != nil {
		return nil, nil, err
	}
	if _, scalar := value.Scalar(v); scalar && rt.trace == nil {
		return rt.fromValue(v), keys[len(path):], nil
	}
	result, err := rt.viewOf(v, strings.Join(append([]string{o.name}, path...), "."))
	return result, keys[len(path):], err
}

func (rt *Runtime) below(o *levelObject, keys []object) ([]string, error) {
	path := slices.Clone(o.path)
	for _, key := range keys {
		name, err := rt.mapKey(key)
		if err != nil {
			return nil, err
		}
		path = append(path, name)
	}
	return path, nil
}

func (rt *Runtime) readLevel(o *levelObject, keys []object) (object, []object, error) {
	taken := 1
	for taken < len(keys) && keys[taken].TypeName() == "string" {
		taken++
	}
	path, err := rt.below(o, keys[:taken])
	if err != nil {
		return nil, nil, err
	}
	inner := &levelObject{level: o.level, path: path}
	v, found := o.level.Peek(path)
	if _, isMap := v.(map[string]any); isMap || !found {
		return inner, keys[taken:], nil
	}
	result, err := rt.viewOf(v, inner.String())
	return result, keys[taken:], err
}

func (rt *Runtime) writeLevel(o *levelObject, keys []object, v object, at diag.Pos) error {
	// A write costs more than a copy, because the attribute tree keeps each item with its position.
	const stepsPerWrite, stepsPerItem = 10, 4
	path, err := rt.below(o, keys)
	if err != nil {
		return err
	}
	var size valueSize
	plain, err := rt.toValueAt(v, 0, &size)
	if err != nil {
		return fmt.Errorf("%s %w", &levelObject{level: o.level, path: path}, err)
	}
	if err := rt.charge(stepsPerWrite + stepsPerItem*size.items); err != nil {
		return err
	}
	return o.level.Write(path, positioned(plain, v, at))
}

// positioned gives each value the line of the key under which its literal had it.
func positioned(v any, o object, at diag.Pos) *document.Node {
	fields, _ := v.(map[string]any)
	d, ok := o.(*dict)
	if !ok || d.view != nil {
		return document.FromValue(v, at)
	}
	n := &document.Node{At: at, Fields: make(map[string]*document.Node, len(fields))}
	for _, key := range d.orderedKeys() {
		n.Set(key, positioned(fields[key], d.fields[key], keyPosition(d, []string{key}, at)))
	}
	return n
}
