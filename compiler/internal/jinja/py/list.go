package py

import (
	"cmp"
	"slices"
	"unicode/utf8"

	"agentd/converger/value"
)

// Shape is the Python type that a List stands for.
type Shape uint8

// The shapes of a List. Only a PlainList can be changed.
const (
	PlainList Shape = iota
	Tuple
	// Group is the pair that groupby yields, with the attributes grouper and list.
	Group
	Range
	DictKeys
	DictValues
	DictItems
)

func (s Shape) kind() string {
	return [...]string{"a list", "a tuple", "a tuple", "a range", "a map's keys", "a map's values", "a map's items"}[s]
}

// List is a sequence made by a template.
type List struct {
	Items []any
	Shape Shape
}

// NewList returns a list that owns items.
func NewList(items []any) *List { return &List{Items: items} }

// NewTuple returns a tuple of items.
func NewTuple(items ...any) *List { return &List{Items: items, Shape: Tuple} }

// Strings returns a list of texts.
func Strings(texts []string) *List {
	items := make([]any, len(texts))
	for i, text := range texts {
		items[i] = text
	}
	return NewList(items)
}

// ShapeOf returns the shape of v, if it is a sequence other than a string. A Group counts as a Tuple.
func ShapeOf(v any) (Shape, bool) {
	if list, ok := v.(*List); ok {
		if list.Shape == Group {
			return Tuple, true
		}
		return list.Shape, true
	}
	_, ok := v.([]any)
	return PlainList, ok
}

// IsList reports whether v is a sequence other than a string.
func IsList(v any) bool {
	_, ok := ShapeOf(v)
	return ok
}

// Items returns what a loop over v yields. The caller must not change the result.
func Items(v any) ([]any, error) {
	switch v := v.(type) {
	case *List:
		return v.Items, nil
	case []any:
		return readAll(v)
	case *Undefined:
		return nil, Defined(v)
	case map[string]any, *Dict, Object:
		return Keys(v)
	}
	text, ok := Text(v)
	if !ok {
		return nil, Mismatch("a list, map or string", v)
	}
	if err := CheckItems(utf8.RuneCountInString(text)); err != nil {
		return nil, err
	}
	return Strings(characters(text)).Items, nil
}

func readAll(items []any) ([]any, error) {
	if !slices.ContainsFunc(items, func(item any) bool { _, derived := item.(value.Func); return derived }) {
		return items, nil
	}
	return Map(items, Read)
}

// Map returns the result of change for each item.
func Map(items []any, change func(any) (any, error)) ([]any, error) {
	changed := make([]any, len(items))
	for i, item := range items {
		var err error
		if changed[i], err = change(item); err != nil {
			return nil, err
		}
	}
	return changed, nil
}

// Len returns the length of a string, in characters, or of a list or map.
func Len(v any) (int, error) {
	switch v := v.(type) {
	case *List:
		return len(v.Items), nil
	case []any:
		return len(v), nil
	case map[string]any:
		return len(v), nil
	case *Dict:
		return len(v.entries), nil
	case Object:
		keys, err := v.Keys()
		return len(keys), err
	case *Undefined:
		return 0, Defined(v)
	}
	if text, ok := Text(v); ok {
		return utf8.RuneCountInString(text), nil
	}
	return 0, Mismatch("a list, map or string", v)
}

// Sorted returns items in the order of their keys. It is stable, in reverse too.
func (m *Meter) Sorted(items, keys []any, reverse bool) ([]any, error) {
	order := make([]int, len(items))
	for i := range order {
		order[i] = i
	}
	var failure error
	slices.SortStableFunc(order, func(a, b int) int {
		if reverse {
			a, b = b, a
		}
		sign := 0
		if failure == nil {
			sign, failure = m.Order(keys[a], keys[b])
			failure = cmp.Or(failure, m.Visit(0))
		}
		return sign
	})
	sorted := make([]any, len(items))
	for i, from := range order {
		sorted[i] = items[from]
	}
	return sorted, failure
}
