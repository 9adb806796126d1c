package value

import (
	"maps"
	"reflect"
	"slices"
	"sync"
	"weak"
)

// OrderedKeys returns the keys of m in the order in which they were written. Keys that were given no order come last, sorted.
func OrderedKeys(m map[string]any) []string {
	keys := orders.of(m)
	if keys == nil {
		return Keys(m)
	}
	absent := func(key string) bool { _, has := m[key]; return !has }
	if keys = slices.DeleteFunc(slices.Clone(keys), absent); len(keys) == len(m) {
		return keys
	}
	rest := maps.Clone(m)
	for _, key := range keys {
		delete(rest, key)
	}
	return append(keys, Keys(rest)...)
}

// WithOrder gives the new map m an order, and returns m. keys has no repeats, and is not changed afterwards.
// The order belongs to this very map, so whoever copies it must use Clone or WithOrderOf.
func WithOrder(m map[string]any, keys []string) map[string]any {
	if len(m) > 0 && (len(keys) != len(m) || !slices.IsSorted(keys) || orders.of(m) != nil) {
		orders.set(m, keys)
	}
	return m
}

// WithOrderOf gives the new map m the order of the map that it was made from, and returns m.
func WithOrderOf(m, original map[string]any) map[string]any {
	if keys := orders.of(original); keys != nil {
		return WithOrder(m, keys)
	}
	return m
}

// Clone returns a shallow copy of m with the same order.
func Clone(m map[string]any) map[string]any { return WithOrderOf(maps.Clone(m), m) }

// SameOrder reports whether each map in a has its keys in the order of its counterpart in b, which is an Equal value.
func SameOrder(a, b any) bool {
	switch a := a.(type) {
	case []any:
		b, _ := b.([]any)
		return slices.EqualFunc(a, b, SameOrder)
	case map[string]any:
		b, _ := b.(map[string]any)
		return slices.Equal(OrderedKeys(a), OrderedKeys(b)) && maps.EqualFunc(a, b, SameOrder)
	}
	return true
}

// IsSorted reports whether the order of every map in v is that of Keys.
func IsSorted(v any) bool {
	switch v := v.(type) {
	case []any:
		return !slices.ContainsFunc(v, func(item any) bool { return !IsSorted(item) })
	case map[string]any:
		for _, field := range v {
			if !IsSorted(field) {
				return false
			}
		}
		return orders.of(v) == nil || slices.IsSorted(OrderedKeys(v))
	}
	return true
}

// ShowInOrder is Show with keys in the order written.
func ShowInOrder(v any) string { return string(appendShown(nil, v, OrderedKeys)) }

// orderTable keeps orders beside the maps, which thus stay plain for all code that has no use for an order.
// A map in sorted order needs no entry.
type orderTable struct {
	mutex     sync.RWMutex
	byAddress map[uintptr]order
	// sweepAt is the size at which the entries of collected maps are next dropped.
	sweepAt int
}

type order struct {
	// owner tells the map from a later one at the same address, and does not keep it alive.
	owner weak.Pointer[byte]
	keys  []string
}

var orders = orderTable{byAddress: map[uintptr]order{}}

func (t *orderTable) of(m map[string]any) []string {
	if len(m) == 0 {
		return nil
	}
	address := reflect.ValueOf(m).UnsafePointer()
	t.mutex.RLock()
	entry, found := t.byAddress[uintptr(address)]
	t.mutex.RUnlock()
	if !found || entry.owner.Value() != (*byte)(address) {
		return nil
	}
	return entry.keys
}

func (t *orderTable) set(m map[string]any, keys []string) {
	address := reflect.ValueOf(m).UnsafePointer()
	entry := order{weak.Make((*byte)(address)), keys}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if len(t.byAddress) >= t.sweepAt {
		const leastSwept = 4096
		maps.DeleteFunc(t.byAddress, func(_ uintptr, o order) bool { return o.owner.Value() == nil })
		t.sweepAt = max(leastSwept, 2*len(t.byAddress))
	}
	t.byAddress[uintptr(address)] = entry
}
