package script

import (
	"errors"
	"fmt"
	"slices"

	"github.com/d5/tengo/v2"

	"agentd/compiler/internal/limit"
	"agentd/converger/diag"
	"agentd/converger/value"
)

// Builtin is a Go function that scripts can call. A nil result is null.
type Builtin func(*Call) (any, error)

// Method is a Builtin that is handed to a script inside a value.
type Method struct {
	Name string
	Run  Builtin
}

// Call is one call of a Builtin.
type Call struct {
	// Name is the function's, and File and At are the caller's.
	Name string
	File *File
	At   diag.Pos

	rt   *Runtime
	args []object
}

type builtinObject struct {
	tengo.ObjectImpl
	name string
	run  Builtin
	// core is set instead of run for the functions that work on script objects.
	core func(*Call) (object, error)
}

func (*builtinObject) TypeName() string { return "function" }
func (*builtinObject) String() string   { return "<function>" }
func (*builtinObject) CanCall() bool    { return true }

// global finds a name in the outer scope, where the environment outranks the language.
func (rt *Runtime) global(name string, in *File) (object, bool) {
	global, found := rt.env.Global(name)
	if !found {
		return coreGlobal(name)
	}
	switch global := global.(type) {
	case Builtin:
		return &builtinObject{name: name, run: global}, true
	case Attributes:
		return &attributesObject{name: name, tree: global}, true
	case PerFile:
		return &attributesObject{name: name, tree: global(in)}, true
	case Level:
		return &levelObject{level: global}, true
	}
	return rt.fromValue(global), true
}

func (rt *Runtime) call(callee object, args []object, spread bool, file *File, at diag.Pos) (object, error) {
	if spread {
		last := len(args) - 1
		l, ok := args[last].(*list)
		if !ok {
			return nil, fmt.Errorf("only a list can be spread with ..., not %s", rt.describe(args[last]))
		}
		items, err := rt.items(l)
		if err != nil {
			return nil, err
		}
		args = slices.Concat(args[:last], items)
	}
	if err := rt.charge(1 + len(args)/2); err != nil {
		return nil, err
	}
	switch callee := callee.(type) {
	case *closure:
		return rt.invoke(callee, args)
	case *builtinObject:
		c := &Call{Name: callee.name, File: file, At: at, rt: rt, args: args}
		if callee.core != nil {
			result, err := callee.core(c)
			return rt.madeFrom(rt.noteCall(callee, result, args), args, true), err
		}
		var result any
		var err error
		if rt.watch.Excuse(func() { result, err = callee.run(c) }); err != nil {
			return nil, err
		}
		if s, ok := result.(string); ok {
			if err := limit.Text(len(s)); err != nil {
				return nil, err
			}
			rt.steps += len(s) / bytesPerStep
		}
		return rt.madeFrom(rt.noteCall(callee, rt.fromValue(result), args), args, false), nil
	case *moduleFunction:
		result, err := rt.callModule(callee, args)
		return rt.madeFrom(rt.noteCall(callee, result, args), args, false), err
	}
	return nil, fmt.Errorf("cannot call %s", rt.describe(callee))
}

// Len is the number of arguments.
func (c *Call) Len() int { return len(c.args) }

// Expect checks the number of arguments. A negative most means any number. usage lists them.
func (c *Call) Expect(least, most int, usage string) error {
	if len(c.args) < least || most >= 0 && len(c.args) > most {
		return fmt.Errorf("%s is given %s; call it as %s(%s)", c.Name, count(len(c.args), "argument"), c.Name, usage)
	}
	return nil
}

// Charge counts slow work against the script's budget, so that an endless loop of it ends soon.
func (c *Call) Charge(steps int) error { return c.rt.charge(steps) }

// Value is a deep copy of argument i.
func (c *Call) Value(i int) (any, error) {
	return c.value(i, &valueSize{})
}

func (c *Call) value(i int, total *valueSize) (any, error) {
	v, err := c.rt.toValueAt(c.args[i], 0, total)
	if err == nil {
		return v, nil
	}
	if u, ok := errors.AsType[*unusableError](err); ok && len(u.path) > 0 {
		at := keyPosition(c.args[i], u.path, c.At)
		return nil, diag.Errorf(at, "%s: %s %w", c.Name, u.path[0], &unusableError{what: u.what, path: u.path[1:]})
	}
	return nil, c.badArgument(i, err)
}

func (c *Call) badArgument(i int, err error) error {
	return fmt.Errorf("%s: argument %d %w", c.Name, i+1, err)
}

// Values is Value for the arguments from first on.
func (c *Call) Values(first int) ([]any, error) {
	var values []any
	var total valueSize
	for i := first; i < len(c.args); i++ {
		v, err := c.value(i, &total)
		if err != nil {
			return nil, err
		}
		values = append(values, v)
	}
	return values, nil
}

// String is argument i, which must be a string.
func (c *Call) String(i int) (string, error) {
	switch o := c.args[i].(type) {
	case *tengo.String:
		return o.Value, nil
	case *tengo.Bytes:
		return string(o.Value), nil
	}
	return "", c.mismatch(i, "a string")
}

// Map is a deep copy of argument i, which must be a map. It is nil if there is no such argument.
func (c *Call) Map(i int) (map[string]any, error) { return c.mapArgument(i, &valueSize{}) }

// Properties is Map without the order of its own keys, which would cost time in every declaration. The maps in it keep theirs.
func (c *Call) Properties(i int) (map[string]any, error) {
	return c.mapArgument(i, &valueSize{isProperties: true})
}

// Recycle takes back a result of Properties that nothing refers to any more, for a later call to fill. The call's
// arguments must not be used afterwards.
func (c *Call) Recycle(properties map[string]any) {
	clear(properties)
	c.rt.spareProperties = properties
	for _, arg := range c.args {
		if d, isMap := arg.(*dict); isMap && d.spare != nil && d.spare.call == c.At {
			clear(d.fields)
			d.spare.fields = d.fields
		}
	}
}

func (c *Call) mapArgument(i int, total *valueSize) (map[string]any, error) {
	if i >= len(c.args) {
		return nil, nil
	}
	v, err := c.value(i, total)
	fields, ok := v.(map[string]any)
	if err == nil && !ok {
		err = c.mismatch(i, "a map")
	}
	return fields, err
}

// Truth is argument i as an if would take it.
func (c *Call) Truth(i int) (bool, error) { return !c.args[i].IsFalsy(), c.rt.checkTruth(c.args[i]) }

// Search returns the latest call of contains, if it follows this call's name on the same line.
func (c *Call) Search() (*Call, bool) {
	s := c.rt.searched
	return s, s != nil && s.File == c.File && s.At.Line == c.At.Line && s.At.Column > c.At.Column
}

// MissingKey returns the latest key that a map lacked, and that map's keys. They are nil if there was none.
func (c *Call) MissingKey() (key string, known []string) {
	if c.rt.missingKey.in == nil {
		return "", nil
	}
	return c.rt.missingKey.key, c.rt.missingKey.in.keys()
}

// KeyAt says where a key of argument i was written, or else where the call was.
func (c *Call) KeyAt(i int, key string) diag.Pos {
	if i >= len(c.args) {
		return c.At
	}
	return keyPosition(c.args[i], []string{key}, c.At)
}

// Func is argument i, if it is a function.
func (c *Call) Func(i int) (value.Func, bool) {
	if i >= len(c.args) || !c.args[i].CanCall() {
		return nil, false
	}
	return function{c.rt, c.args[i]}, true
}

func (c *Call) mismatch(i int, want string) error {
	return c.badArgument(i, fmt.Errorf("must be %s, not %s", want, c.rt.describe(c.args[i])))
}

func (c *Call) integer(i int) (int64, error) {
	n, ok := c.args[i].(*tengo.Int)
	if !ok {
		return 0, c.mismatch(i, "an int")
	}
	return n.Value, nil
}

// argument is argument i, which must be a T.
func argument[T object](c *Call, i int, want string) (T, error) {
	o, err := c.rt.currentValue(c.args[i])
	typed, ok := asMap(o).(T)
	if !ok {
		typed, ok = asList(o).(T)
	}
	if err == nil && !ok {
		err = c.mismatch(i, want)
	}
	return typed, err
}
