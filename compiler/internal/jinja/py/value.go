// Package py gives values the behaviour that Python gives them in Jinja2.
//
// Values from outside are those of package value, and Objects. They are never changed. A template
// adds *List, *Dict, Markup, *Undefined and Opaque values.
package py

import (
	"errors"
	"fmt"
	"unicode"

	"agentd/converger/value"
)

// MaxItems is the length of the longest list that a template can build.
const MaxItems = 1 << 21

// Object is a map whose entries are fetched on demand.
type Object interface {
	Get(key string) (v any, found bool, err error)
	// Keys are in the order written.
	Keys() ([]string, error)
}

// Markup is a string that is already escaped for HTML.
type Markup string

// Opaque is a value that is not data, such as a macro or a loop. It can be neither printed nor
// handed to a function outside the template.
type Opaque interface {
	// Kind names the value for messages, with its article.
	Kind() string
}

// Record is an Opaque with attributes.
type Record interface {
	Opaque
	Attribute(name string) (v any, found bool, err error)
	AttributeNames() []string
}

// Callable is an Opaque that can be called.
type Callable interface {
	Opaque
	Invoke(args *Args) (any, error)
}

// Undefined stands for a missing name, key or index. It can be stored, tested and defaulted; any
// other use is an error.
type Undefined struct {
	// Explain builds that error. It runs only when needed, since a hint has to list the keys.
	Explain func() error
	// Blank marks the result of an inline if without else, which also prints as nothing and is false.
	Blank bool
	// Misplaced marks a key that was looked for in something that is not a map.
	Misplaced bool
}

// Missing returns an Undefined that is explained by the message.
func Missing(format string, args ...any) *Undefined {
	return &Undefined{Explain: func() error { return fmt.Errorf(format, args...) }}
}

// Defined returns the error for using v if it is undefined.
func Defined(v any) error {
	if undefined, ok := v.(*Undefined); ok && !undefined.Blank {
		return undefined.Err()
	}
	return nil
}

// IsUndefined reports whether v is an Undefined.
func IsUndefined(v any) bool {
	_, undefined := v.(*Undefined)
	return undefined
}

// Mismatch is the error for finding v where want, with its article, is needed.
func Mismatch(want string, v any) error {
	if undefined, ok := v.(*Undefined); ok {
		return undefined.Err()
	}
	return fmt.Errorf("expected %s, not %s", want, Kind(v))
}

// Kind names the type of v for messages, with its article.
func Kind(v any) string {
	switch v := v.(type) {
	case nil:
		return "none"
	case Markup, Verbatim:
		return "a string"
	case *List:
		return v.Shape.kind()
	case *Dict, Object:
		return "a map"
	case *Undefined:
		return "an undefined value"
	case Opaque:
		return v.Kind()
	}
	return value.Kind(v)
}

// Read turns a derived attribute into its value, and leaves other values as they are.
func Read(v any) (any, error) {
	for range value.MaxDepth {
		derived, ok := v.(value.Func)
		if !ok {
			return v, nil
		}
		var err error
		if v, err = derived.Call(); err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("functions return further functions more than %d deep; return a plain value", value.MaxDepth)
}

// Text returns the text of any kind of string.
func Text(v any) (string, bool) {
	switch v := v.(type) {
	case string:
		return v, true
	case value.Word:
		return v.Text, true
	case Markup:
		return string(v), true
	case Verbatim:
		return string(v), true
	}
	return "", false
}

// Int returns an int, or a bool as 0 or 1.
func Int(v any) (int64, bool) {
	switch v := v.(type) {
	case int64:
		return v, true
	case bool:
		if v {
			return 1, true
		}
		return 0, true
	}
	return 0, false
}

// Float returns any number as a float.
func Float(v any) (float64, bool) {
	if f, ok := v.(float64); ok {
		return f, true
	}
	n, ok := Int(v)
	return float64(n), ok
}

// Truth says whether v counts as true in a condition.
func Truth(v any) (bool, error) {
	switch v := v.(type) {
	case nil:
		return false, nil
	case bool:
		return v, nil
	case int64:
		return v != 0, nil
	case float64:
		return v != 0, nil
	case string:
		return v != "", nil
	case value.Word:
		return false, v.Ambiguous()
	case *Method:
		return false, fmt.Errorf("%s is always true; call it with ()", v.Kind())
	case Opaque:
		return true, nil
	}
	n, err := Len(v)
	return n > 0, err
}

// IsSpace reports whether Python takes r for whitespace.
func IsSpace(r rune) bool { return unicode.IsSpace(r) || 0x1c <= r && r <= 0x1f }

// CheckText refuses a string of the given size if it is too long.
func CheckText(size int) error {
	if size > value.MaxText {
		return fmt.Errorf("the text grows beyond %d MiB; look for a loop or repetition that runs away", value.MaxText>>20)
	}
	return nil
}

// CheckItems refuses a list of the given length if it is too long.
func CheckItems(length int) error {
	if length > MaxItems {
		return fmt.Errorf("the list grows beyond %d items; look for a loop or repetition that runs away", MaxItems)
	}
	return nil
}

// Walk bounds a traversal of a value, which may hold itself or hold one list many times over.
type Walk struct {
	meter          *Meter
	depth, visited int
	// text counts the bytes that Export has passed.
	text int
}

// Enter starts on a list or map of the given length.
func (w *Walk) Enter(length int) error {
	w.depth++
	w.visited += length
	if w.depth > 2*value.MaxDepth {
		return errors.New("the value holds itself, or nests too deeply")
	}
	if w.visited > 2*MaxItems {
		return fmt.Errorf("the value holds more than %d items in all", 2*MaxItems)
	}
	return w.meter.Visit(length)
}

// Leave ends what Enter started.
func (w *Walk) Leave() { w.depth-- }

// Size estimates the bytes that v takes, without what its items hold.
func Size(v any) int {
	const itemSize = 16
	switch v := v.(type) {
	case string:
		return len(v)
	case Markup:
		return len(v)
	case Verbatim:
		return len(v)
	case []any:
		return itemSize * len(v)
	case *List:
		return itemSize * len(v.Items)
	case map[string]any:
		return 2 * itemSize * len(v)
	case *Dict:
		return 2 * itemSize * len(v.entries)
	}
	return 0
}
