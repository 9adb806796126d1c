package script

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/d5/tengo/v2"

	"agentd/compiler/internal/limit"
	"agentd/converger/value"
)

// moduleFunction is a function of Tengo's standard modules. It knows only Tengo's own arrays and maps,
// so its arguments and its result are converted.
type moduleFunction struct {
	*tengo.UserFunction
	// name is its full name, such as "text.split" or "rand.rand.perm".
	name string
}

// boundedReplacement returns our version of a module's function, where Tengo's has no bound.
func (rt *Runtime) boundedReplacement(name string) tengo.CallableFunc {
	switch name {
	case "times.sleep":
		return rt.sleep
	case "times.now":
		return rt.now
	case "times.since":
		return rt.fromNow(time.Time.Sub)
	case "times.until":
		return rt.fromNow(func(now, given time.Time) time.Duration { return given.Sub(now) })
	case "text.re_compile":
		return compilePattern
	}
	if method, found := patternMethods[strings.TrimPrefix(name, "text.re_")]; found {
		return method.function
	}
	return nil
}

func (rt *Runtime) callModule(f *moduleFunction, args []object) (object, error) {
	converted, size := make([]object, len(args)), 0
	for i, arg := range args {
		var err error
		if converted[i], err = rt.toTengo(arg, true); err != nil {
			return nil, fmt.Errorf("argument %d %w", i+1, err)
		}
		// A list is turned into one string, by join and wherever a string is expected.
		own := textSize(converted[i])
		if size += own; own > value.MaxText {
			return nil, limit.ErrText
		}
	}
	if check := limitChecks[f.name]; check != nil {
		if err := check(rt, converted); err != nil {
			return nil, err
		}
	}
	result, err := rt.await(f, converted, size)
	if errors.Is(err, tengo.ErrStringLimit) || errors.Is(err, tengo.ErrBytesLimit) {
		return nil, limit.ErrText
	} else if err != nil {
		return nil, withUsage(err, f.name, len(args))
	}
	if found, ok := result.(*foundMatches); ok {
		return rt.matchList(found)
	}
	if _, isList := result.(*tengo.Array); !isList {
		err = limit.Text(textSize(result))
	}
	return rt.fromTengo(result, f.name), cmp.Or(err, rt.charge(0))
}

// await calls f. Nothing can interrupt Go's own string and pattern functions, so a call that may
// be slow gets a goroutine, which is left to finish alone if the script must stop.
func (rt *Runtime) await(f *moduleFunction, args []object, size int) (object, error) {
	const quickSize = 16 << 10
	var result object
	var err error
	call := func() {
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("the function cannot take these arguments: %v", cause)
			}
		}()
		result, err = f.Value(args...)
	}
	if !strings.HasPrefix(f.name, "text.") || size < quickSize && !strings.HasPrefix(f.name, "text.re_") {
		call()
		return result, err
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		call()
	}()
	if stopped := rt.watch.Wait(done); stopped != nil {
		return nil, stopped
	}
	return result, err
}

func textSize(o object) (size int) {
	switch o := o.(type) {
	case *tengo.String:
		return len(o.Value)
	case *tengo.Bytes:
		return len(o.Value)
	case *tengo.Array:
		for _, item := range o.Value {
			size += textSize(item)
		}
	}
	return size
}

// toTengo converts an argument. It refuses what Tengo's functions would silently print as "null" or "<map>".
func (rt *Runtime) toTengo(o object, outermost bool) (object, error) {
	switch o := o.(type) {
	case *tengo.String, *tengo.Bytes, *tengo.Int, *tengo.Float, *tengo.Bool, *tengo.Char, *tengo.Time:
		return o, nil
	case *list:
		if !outermost {
			break
		}
		items, err := rt.items(o)
		array := &tengo.Array{Value: make([]object, len(items))}
		for i := 0; i < len(items) && err == nil; i++ {
			array.Value[i], err = rt.toTengo(items[i], false)
		}
		return array, err
	}
	if outermost {
		return nil, fmt.Errorf("is %s, which this function cannot take", rt.describe(o))
	}
	return nil, fmt.Errorf("holds %s, which this function cannot take", rt.describe(o))
}

// fromTengo turns a module's member, or the result of its function name, into one of our objects.
func (rt *Runtime) fromTengo(o object, name string) object {
	switch o := o.(type) {
	case nil:
		return tengo.UndefinedValue
	case *tengo.String, *tengo.Bytes:
		rt.steps += textSize(o) / bytesPerStep
	case *tengo.Error:
		rt.steps += textSize(o.Value) / bytesPerStep
	case *tengo.UserFunction:
		if replacement := rt.boundedReplacement(name); replacement != nil {
			o = &tengo.UserFunction{Name: o.Name, Value: replacement}
		}
		return &moduleFunction{o, name}
	case compiledPattern:
		rt.steps += o.steps
		return rt.fromTengo(o.ImmutableMap, name)
	case *tengo.Array:
		items := make([]object, len(o.Value))
		for i, item := range o.Value {
			items[i] = rt.fromTengo(item, name)
		}
		rt.steps += len(items)
		return &list{items: items}
	case *tengo.ImmutableMap:
		fields := make(map[string]object, len(o.Value))
		for key, item := range o.Value {
			fields[key] = rt.fromTengo(item, name+"."+key)
		}
		return &dict{fields: fields, frozen: true}
	}
	return o
}
