package script

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/d5/tengo/v2"

	"agentd/compiler/internal/limit"
	"agentd/converger/diag"
	"agentd/converger/markup"
	"agentd/converger/value"
)

var errTooDeep = fmt.Errorf("contains itself, or nests more than %d deep", value.MaxDepth)

// unusableError is a part of a value that cannot leave a script. Its text is the
// end of a sentence that the caller starts with the value's name.
type unusableError struct {
	what string
	// path leads to it from the outermost map.
	path []string
}

func (u *unusableError) Error() string {
	if len(u.path) == 0 {
		return "is " + u.what
	}
	return "has " + u.what + " at " + strings.Join(u.path, ".")
}

// toValue deep-copies o. Closures stay uncalled; derived attributes are evaluated.
func (rt *Runtime) toValue(o object) (any, error) { return rt.toValueAt(o, 0, &valueSize{}) }

func (rt *Runtime) toValueAt(o object, depth int, total *valueSize) (any, error) {
	if spelled, ok := rt.spelled[o]; ok {
		return spelled, nil
	}
	switch o := o.(type) {
	case *tengo.String:
		if word, ok := rt.words[o]; ok {
			return word, nil
		}
		return o.Value, total.add(0, len(o.Value))
	case *tengo.Int:
		return o.Value, nil
	case *tengo.Bool:
		return !o.IsFalsy(), nil
	case *nullObject:
		return nil, nil
	case *tengo.Float:
		if math.IsNaN(o.Value) || math.IsInf(o.Value, 0) {
			return nil, &unusableError{what: "not a finite number"}
		}
		return o.Value, nil
	case *tengo.Char:
		return string(o.Value), nil
	case *tengo.Bytes:
		return string(o.Value), cmp.Or(total.add(0, len(o.Value)), rt.charge(len(o.Value)/bytesPerStep))
	case *tengo.Time:
		return o.Value.Format(time.RFC3339), nil
	case *list:
		return rt.listValue(o, depth, total)
	case *dict:
		return rt.mapValue(o, depth, total)
	case *attributesObject, *levelObject:
		settled, err := rt.currentValue(o)
		if err != nil {
			return nil, err
		}
		return rt.toValueAt(settled, depth, total)
	}
	if o.CanCall() {
		return function{rt, o}, nil
	}
	return nil, &unusableError{what: rt.describe(o)}
}

func (rt *Runtime) descend(size, depth int) error {
	if depth >= value.MaxDepth {
		return errTooDeep
	}
	return rt.charge(2 + size)
}

func (rt *Runtime) listValue(l *list, depth int, total *valueSize) (any, error) {
	if l.view != nil {
		return total.resolve(l.view)
	}
	err := cmp.Or(rt.descend(len(l.items), depth), total.add(len(l.items), 0))
	items := make([]any, len(l.items))
	for i := 0; i < len(items) && err == nil; i++ {
		if items[i], err = rt.toValueAt(l.items[i], depth+1, total); err != nil {
			within(strconv.Itoa(i), err)
		}
	}
	return items, err
}

func (rt *Runtime) mapValue(d *dict, depth int, total *valueSize) (any, error) {
	if d.view != nil {
		return total.resolve(d.view)
	}
	if err := cmp.Or(rt.descend(2*len(d.fields), depth), total.add(stepsPerMap+2*len(d.fields), 0)); err != nil {
		return nil, err
	}
	isProperties := depth == 0 && total.isProperties
	fields := rt.spareProperties
	if isProperties && fields != nil {
		rt.spareProperties = nil
	} else {
		fields = make(map[string]any, len(d.fields))
	}
	// Unlike d.keys, this keeps a few keys on the stack.
	written := d.orderedKeys()
	keys := append(make([]string, 0, 8), written...)
	slices.Sort(keys)
	for _, key := range keys {
		v, err := rt.toValueAt(d.fields[key], depth+1, total)
		if err = cmp.Or(err, total.add(0, len(key))); err != nil {
			within(key, err)
			return nil, err
		}
		fields[key] = v
	}
	if isProperties {
		return fields, nil
	}
	return value.WithOrder(fields, written), nil
}

func within(key string, err error) {
	if u, ok := errors.AsType[*unusableError](err); ok {
		u.path = append([]string{key}, u.path...)
	}
}

// fromValue makes a script's own, changeable copy of v.
func (rt *Runtime) fromValue(v any) object {
	switch v := v.(type) {
	case string:
		return text(v)
	case int64:
		return integer(v)
	case float64:
		return &tengo.Float{Value: v}
	case bool:
		return boolean(v)
	case value.Word:
		s := &tengo.String{Value: v.Text}
		rt.words[s] = v
		return s
	case []any:
		items := make([]object, len(v))
		for i, item := range v {
			items[i] = rt.fromValue(item)
		}
		rt.steps += len(v)
		return &list{items: items}
	case map[string]any:
		fields := make(map[string]object, len(v))
		for key, item := range v {
			fields[key] = rt.fromValue(item)
		}
		rt.steps += stepsPerMap + 2*len(v)
		return &dict{fields: fields, added: value.OrderedKeys(v)}
	case value.Spelled:
		o := rt.fromValue(v.Value)
		rt.spelled[o] = v
		return o
	case *markup.Element:
		return &element{xml: v}
	case function:
		return v.callee
	case *Draft:
		return v.fields
	case Method:
		return &builtinObject{name: v.Name, run: v.Run}
	case value.Func:
		return &builtinObject{name: "function", run: func(c *Call) (any, error) {
			args, err := c.Values(0)
			if err != nil {
				return nil, err
			}
			return v.Call(args...)
		}}
	case Attribute:
		// viewOf can fail only on a function, and an Attribute's Value is never one.
		view, _ := rt.viewOf(v.Value, v.Path)
		return view
	}
	return null
}

// Attribute is a Builtin's result that is to behave as part of node does. Value is not a function.
type Attribute struct {
	Value any
	Path  string
}

// function is a script's function as Go sees it.
type function struct {
	rt     *Runtime
	callee object
}

// Call implements value.Func.
func (f function) Call(args ...any) (any, error) {
	objects := make([]object, len(args))
	for i, arg := range args {
		objects[i] = f.rt.fromValue(arg)
	}
	c, ok := f.callee.(*closure)
	if !ok {
		return nil, errors.New("a built-in function cannot be used here; wrap the call in func() { … }")
	}
	f.rt.missingKey.in = nil
	if len(f.rt.active) == 0 {
		f.rt.watch.Begin()
	}
	uses := f.rt.secretUses()
	result, err := f.rt.invoke(c, objects)
	if err != nil {
		return nil, err
	}
	if result == tengo.UndefinedValue {
		return nil, diag.Errorf(c.at, "%w, or %s; end it with return and a value", value.ErrNoResult, f.rt.describe(result)).Quote(c.file.Text)
	}
	v, err := f.rt.toValue(result)
	f.rt.noteResult(v, uses, c.file)
	if _, placed := errors.AsType[*diag.Error](err); err != nil && !placed {
		return nil, diag.Errorf(c.at, "the function's result %w", err).Quote(c.file.Text)
	}
	return v, err
}

// display is o as text: a string as it is, a list or map with sorted keys. Its error follows the value's name.
func (rt *Runtime) display(o object) (string, error) {
	if s, ok := o.(*tengo.String); ok {
		return s.Value, nil
	}
	v, err := rt.toValue(o)
	if err != nil {
		return "", err
	}
	if scalar, ok := value.Scalar(v); ok {
		return scalar, nil
	}
	if v == nil {
		return "", errors.New("is null; test for it first")
	}
	if value.IsLate(v) {
		return "", errors.New("is or holds a function; call it")
	}
	shown, err := Show(v)
	if err != nil {
		return "", fmt.Errorf("is too long as text: %w", err)
	}
	return shown, rt.charge(len(shown) / bytesPerStep)
}

// Show is value.Show within the limit of a string.
func Show(v any) (string, error) {
	if err := limit.Shown.Check(v); err != nil {
		return "", err
	}
	shown := value.Show(v)
	return shown, limit.Text(len(shown))
}
