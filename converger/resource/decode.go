package resource

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"reflect"
	"strconv"
	"time"

	"agentd/converger/internal/host"
	"agentd/converger/value"
)

// Setter is a field type with its own rules. Its methods have pointer receivers.
type Setter interface {
	// Kind is the type as the reference pages show it.
	Kind() string
	// Set's error follows the property's name: "must be …".
	Set(v any) error
}

// FunctionSetter is a Setter that receives functions uncalled, also inside a list.
type FunctionSetter interface {
	Setter
	TakesFunctions()
}

type decoder func(into reflect.Value, v any) error

// decoderFor supports string, bool, int, time.Duration, value.Func, any, a Setter, and pointers
// to, slices of and string-keyed maps of these. A slice also takes a single item.
func decoderFor(t reflect.Type) (kind string, decode decoder) {
	if setter, ok := reflect.TypeAssert[Setter](reflect.New(t)); ok {
		return setter.Kind(), func(into reflect.Value, v any) error {
			setter, _ := reflect.TypeAssert[Setter](into.Addr())
			return setter.Set(v)
		}
	}
	switch {
	case t == reflect.TypeFor[time.Duration]():
		return "duration", decodeDuration
	case t == reflect.TypeFor[value.Func]():
		return "function", decodeFunction
	case t.Kind() == reflect.Interface:
		return "any", decodeAny
	case t.Kind() == reflect.String:
		return "string", decodeString
	case t.Kind() == reflect.Bool:
		return "bool", decodeBool
	case t.Kind() == reflect.Int:
		return "int", decodeInt
	case t.Kind() == reflect.Pointer:
		return pointerDecoder(t)
	case t.Kind() == reflect.Slice:
		return listDecoder(t)
	case t.Kind() == reflect.Map:
		return mapDecoder(t)
	}
	panic("resource: no decoder for a field of type " + t.String())
}

// Mismatch is the error for a value of the wrong type.
func Mismatch(want string, got any) error {
	return fmt.Errorf("must be %s, not %s", want, value.Kind(got))
}

func decodeAny(into reflect.Value, v any) error {
	if v != nil {
		into.Set(reflect.ValueOf(v))
	}
	return nil
}

func decodeFunction(into reflect.Value, v any) error {
	if _, ok := v.(value.Func); !ok {
		return Mismatch("a function", v)
	}
	return decodeAny(into, v)
}

func decodeString(into reflect.Value, v any) error {
	text, ok := value.String(v)
	if _, scalar := value.Scalar(v); !ok && scalar {
		return fmt.Errorf("%w; convert it with string()", Mismatch("a string", v))
	} else if !ok {
		return Mismatch("a string", v)
	}
	into.SetString(text)
	return nil
}

// Bool reads a bool, and explains an unquoted yes, no, on or off.
func Bool(v any) (bool, error) {
	switch v := v.(type) {
	case bool:
		return v, nil
	case value.Word:
		return false, fmt.Errorf("must be a bool: %w", v.Ambiguous())
	}
	return false, Mismatch("true or false", v)
}

func decodeBool(into reflect.Value, v any) error {
	truth, err := Bool(v)
	into.SetBool(truth)
	return err
}

func decodeInt(into reflect.Value, v any) error {
	number, ok := v.(int64)
	if !ok {
		return Mismatch("an int", v)
	}
	into.SetInt(number)
	return nil
}

func decodeDuration(into reflect.Value, v any) error {
	text, _ := value.Scalar(v)
	duration, err := time.ParseDuration(text)
	if seconds, notNumber := strconv.ParseFloat(text, 64); notNumber == nil && seconds < math.MaxInt64/1e9 {
		duration, err = time.Duration(seconds*float64(time.Second)), nil
	}
	if err != nil || duration < 0 {
		return fmt.Errorf(`must be seconds or a duration such as "5m", not %s`, value.Show(v))
	}
	into.SetInt(int64(duration))
	return nil
}

// pathDecoder drops the final slash of a path, or of each path in a list.
func pathDecoder(decode decoder) decoder {
	return func(into reflect.Value, v any) error { return decode(into, trimPaths(v)) }
}

func trimPaths(v any) any {
	if items, isList := v.([]any); isList {
		trimmed := make([]any, len(items))
		for i, item := range items {
			trimmed[i] = trimPaths(item)
		}
		return trimmed
	}
	if text, isText := v.(string); isText && host.TrimPath(text) != text {
		return host.TrimPath(text)
	}
	return v
}

func pointerDecoder(t reflect.Type) (string, decoder) {
	kind, decode := decoderFor(t.Elem())
	return kind, func(into reflect.Value, v any) error {
		into.Set(reflect.New(t.Elem()))
		return decode(into.Elem(), v)
	}
}

func listDecoder(t reflect.Type) (string, decoder) {
	kind, decode := decoderFor(t.Elem())
	return kind + " or list", func(into reflect.Value, v any) error {
		items := value.List(v)
		into.Set(reflect.MakeSlice(t, len(items), len(items)))
		for i, item := range items {
			if err := decode(into.Index(i), item); err != nil {
				return err
			}
		}
		return nil
	}
}

func mapDecoder(t reflect.Type) (string, decoder) {
	_, decode := decoderFor(t.Elem())
	return "map", func(into reflect.Value, v any) error {
		fields, ok := v.(map[string]any)
		if !ok {
			return Mismatch("a map", v)
		}
		if t == reflect.TypeFor[map[string]any]() {
			return decodeAny(into, v)
		}
		into.Set(reflect.MakeMapWithSize(t, len(fields)))
		for _, key := range value.Keys(fields) {
			item := reflect.New(t.Elem()).Elem()
			if err := decode(item, fields[key]); err != nil {
				return fmt.Errorf("at key %q %w", key, err)
			}
			into.SetMapIndex(reflect.ValueOf(key), item)
		}
		return nil
	}
}

// Text is a string that may also be given as a number or bool: an account, a variable's value.
type Text string

// Kind implements Setter.
func (*Text) Kind() string { return "string or number" }

// Set implements Setter.
func (t *Text) Set(v any) error {
	text, ok := value.Scalar(v)
	if !ok {
		return Mismatch("a string or number", v)
	}
	*t = Text(text)
	return nil
}

// Count is an int that is not negative.
type Count int

// Kind implements Setter.
func (*Count) Kind() string { return "int" }

// Set implements Setter.
func (c *Count) Set(v any) error {
	number, ok := v.(int64)
	if !ok {
		return Mismatch("an int", v)
	} else if number < 0 {
		return fmt.Errorf("must be 0 or more, not %d", number)
	}
	*c = Count(number)
	return nil
}

// Mode holds permission bits as chmod numbers them: setuid is 0o4000.
type Mode uint32

// Kind implements Setter.
func (*Mode) Kind() string { return "mode" }

// Set implements Setter.
func (m *Mode) Set(v any) error {
	text, ok := value.String(v)
	if _, number := v.(int64); number {
		return errors.New(`must be a string such as "0644": a number could be meant as octal or decimal, so put it in quotes`)
	} else if !ok {
		return Mismatch(`a string such as "0644"`, v)
	}
	bits, err := strconv.ParseUint(text, 8, 12)
	if err != nil {
		return fmt.Errorf(`must be octal digits such as "0644" or "2775", not %q`, text)
	}
	*m = Mode(bits)
	return nil
}

// String gives four octal digits.
func (m Mode) String() string {
	return strconv.FormatUint(uint64(m)|0o10000, 8)[1:]
}

// Umask returns m, which may be nil, as a command's umask.
func (m *Mode) Umask() *fs.FileMode {
	if m == nil {
		return nil
	}
	return new(fs.FileMode(*m) & fs.ModePerm)
}
