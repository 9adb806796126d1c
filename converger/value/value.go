// Package value defines users' dynamic values as they pass between scripts, data files,
// templates and resources.
//
// A value is nil (null), bool, int64, float64, string, Word, []any, map[string]any or Func.
// Strings may hold any bytes. Values have no cycles and are never changed once handed over,
// so they can be shared freely.
package value

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"agentd/converger/diag"
)

// MaxDepth is how deep lists and maps may nest.
const MaxDepth = 100

// MaxText is the size in bytes of the longest string, rendered template or data file.
const MaxText = 64 << 20

// ErrNoResult is wrapped by the error from a Func that ran well but returned nothing.
var ErrNoResult = errors.New("the function returned nothing")

// Run calls f for what it does, not for its result.
func Run(f Func, args ...any) error {
	if _, err := f.Call(args...); !errors.Is(err, ErrNoResult) {
		return err
	}
	return nil
}

// Func is a script's closure.
type Func interface {
	Call(args ...any) (any, error)
}

// Word is an unquoted yes, no, on or off from YAML. It is a string everywhere, except that
// using it as a truth value is an error: its author may have meant a bool.
type Word struct {
	Text string
	At   diag.Pos
}

// Ambiguous is the error for using w as a truth value.
func (w Word) Ambiguous() error {
	meant := strings.EqualFold(w.Text, "yes") || strings.EqualFold(w.Text, "on")
	return fmt.Errorf("the unquoted %s at %s is text, not a bool; write %t there, or quote it if it is meant as text",
		w.Text, w.At, meant)
}

// String returns the text of a string or Word.
func String(v any) (string, bool) {
	if word, ok := v.(Word); ok {
		return word.Text, true
	}
	text, ok := v.(string)
	return text, ok
}

// Scalar returns a string, number or bool as text.
func Scalar(v any) (string, bool) {
	switch v := v.(type) {
	case int64:
		return strconv.FormatInt(v, 10), true
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64), true
	case bool:
		return strconv.FormatBool(v), true
	}
	return String(v)
}

// List returns v if it is a list, and otherwise a list of v alone.
func List(v any) []any {
	if items, ok := v.([]any); ok {
		return items
	}
	return []any{v}
}

// Kind names the type of v for messages, with its article.
func Kind(v any) string {
	switch v.(type) {
	case nil:
		return "null"
	case bool:
		return "a bool"
	case int64:
		return "an int"
	case float64:
		return "a float"
	case string, Word:
		return "a string"
	case []any:
		return "a list"
	case map[string]any:
		return "a map"
	case Func:
		return "a function"
	}
	return fmt.Sprintf("a %T", v)
}

// Keys returns the keys of m, sorted. OrderedKeys gives them as they were written.
func Keys[V any](m map[string]V) []string {
	keys := slices.AppendSeq(make([]string, 0, len(m)), maps.Keys(m))
	slices.Sort(keys)
	return keys
}

// Equal compares two values deeply. An int equals the same float; functions equal only themselves.
func Equal(a, b any) bool {
	switch a := a.(type) {
	case string, Word:
		left, _ := String(a)
		right, ok := String(b)
		return ok && left == right
	case int64:
		if b, ok := b.(float64); ok {
			return float64(a) == b
		}
	case float64:
		if b, ok := b.(int64); ok {
			return a == float64(b)
		}
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, Equal)
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, Equal)
	}
	return a == b
}

// IsLate reports whether v is, or holds, a function. Such a value is not known until it is resolved.
func IsLate(v any) bool {
	switch v := v.(type) {
	case Func:
		return true
	case []any:
		return slices.ContainsFunc(v, IsLate)
	case map[string]any:
		for _, item := range v {
			if IsLate(item) {
				return true
			}
		}
	}
	return false
}

// Resolve returns v with every function in it replaced by its result, calling them in key order.
func Resolve(v any) (any, error) { return new(resolver).resolve(v, 0) }

// maxLateItems bounds what functions may add to one value, since each can return several more.
const maxLateItems = 20_000_000

// resolver counts the items that it has been through.
type resolver struct{ items int }

func (r *resolver) resolve(v any, depth int) (any, error) {
	if r.items++; r.items > maxLateItems {
		return nil, fmt.Errorf("functions make a value of more than %d million items; look for one that returns further functions", maxLateItems/1_000_000)
	}
	if !IsLate(v) {
		return v, nil
	}
	if depth > MaxDepth {
		return nil, fmt.Errorf("functions return further functions more than %d deep; return a plain value", MaxDepth)
	}
	var err error
	switch v := v.(type) {
	case []any:
		list := make([]any, len(v))
		for i := 0; i < len(v) && err == nil; i++ {
			list[i], err = r.resolve(v[i], depth+1)
		}
		return list, err
	case map[string]any:
		fields := make(map[string]any, len(v))
		for _, key := range Keys(v) {
			if fields[key], err = r.resolve(v[key], depth+1); err != nil {
				return nil, err
			}
		}
		return WithOrderOf(fields, v), nil
	case Func:
		result, err := v.Call()
		if err != nil {
			return nil, err
		}
		const itemsPerCall = 16
		r.items += itemsPerCall + countItems(result)
		return r.resolve(result, depth+1)
	}
	return v, nil
}

// countItems estimates the memory of v in items. 32 bytes of text count as one.
func countItems(v any) (items int) {
	const bytesPerItem = 32
	switch v := v.(type) {
	case string:
		return len(v) / bytesPerItem
	case []any:
		for _, item := range v {
			items += 1 + countItems(item)
		}
	case map[string]any:
		for _, item := range v {
			items += 2 + countItems(item)
		}
	}
	return items
}

// Plain returns v with each Word as a string and each function as "<function>", ready for any encoder.
func Plain(v any) any {
	return MapText(v, func(text string) string { return text })
}

// MapText is Plain with every string and key passed through change.
func MapText(v any, change func(string) string) any {
	switch v := v.(type) {
	case string:
		return change(v)
	case Word:
		return change(v.Text)
	case Func:
		return "<function>"
	case []any:
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = MapText(item, change)
		}
		return list
	case map[string]any:
		fields := make(map[string]any, len(v))
		for key, item := range v {
			fields[change(key)] = MapText(item, change)
		}
		return WithOrderOf(fields, v)
	}
	return v
}

// Show writes v on one line as a script would spell it, keys sorted. Different values give different text.
func Show(v any) string { return string(appendShown(nil, v, Keys)) }

func appendShown(b []byte, v any, keys func(map[string]any) []string) []byte {
	if text, ok := String(v); ok {
		return strconv.AppendQuote(b, text)
	}
	switch v := v.(type) {
	case nil:
		return append(b, "null"...)
	case []any:
		b = append(b, '[')
		for i, item := range v {
			if i > 0 {
				b = append(b, ", "...)
			}
			b = appendShown(b, item, keys)
		}
		return append(b, ']')
	case map[string]any:
		b = append(b, '{')
		for i, key := range keys(v) {
			if i > 0 {
				b = append(b, ", "...)
			}
			b = appendShown(append(strconv.AppendQuote(b, key), ": "...), v[key], keys)
		}
		return append(b, '}')
	}
	if text, ok := Scalar(v); ok {
		return append(b, text...)
	}
	return append(b, "<function>"...)
}
