package py

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"agentd/converger/value"
)

// Entry is a key of a map with its value.
type Entry struct{ Key, Value any }

// Dict is a map made by a template. It keeps its keys in the order in which they were added.
type Dict struct {
	entries []Entry
	index   map[any]int
	// places ranks each of entries in the order written. added is the highest place so far.
	places []int
	added  int
}

// NewDict returns a Dict of entries; of two with one key, the later value wins.
func NewDict(entries []Entry) (*Dict, error) {
	d := &Dict{}
	return d, d.Update(entries)
}

// Set adds or replaces an entry.
func (d *Dict) Set(key, v any) error { return d.set(new(Meter), key, v) }

func (d *Dict) set(m *Meter, key, v any) error {
	identity, err := m.keyIdentity(key)
	if err != nil {
		return err
	}
	if i, found := d.index[identity]; found {
		d.entries[i].Value = v
		return nil
	}
	if d.index == nil {
		d.index = map[any]int{}
	}
	d.index[identity] = len(d.entries)
	d.added++
	d.entries, d.places = append(d.entries, Entry{key, v}), append(d.places, d.added)
	return CheckItems(len(d.entries))
}

// Update sets each of entries.
func (d *Dict) Update(entries []Entry) error {
	// A Meter of their own bounds the work on keys that are long, and many.
	var keys Meter
	for _, entry := range entries {
		if err := cmp.Or(keys.Spend(Size(entry.Key)/BytesPerStep), d.set(&keys, entry.Key, entry.Value)); err != nil {
			return err
		}
	}
	return nil
}

// Remove deletes a key, if it is there.
func (d *Dict) Remove(key any) error {
	identity, err := new(Meter).keyIdentity(key)
	at, found := d.index[identity]
	if err != nil || !found {
		return err
	}
	d.entries, d.places = slices.Delete(d.entries, at, at+1), slices.Delete(d.places, at, at+1)
	delete(d.index, identity)
	for other, i := range d.index {
		if i > at {
			d.index[other] = i - 1
		}
	}
	return nil
}

// IsMap reports whether v is any kind of map.
func IsMap(v any) bool {
	switch v.(type) {
	case map[string]any, *Dict, Object:
		return true
	}
	return false
}

// Lookup returns the entry for key of the map m.
func Lookup(m, key any) (v any, found bool, err error) {
	if name, ok := Text(key); ok {
		return lookupName(m, name)
	}
	identity, err := new(Meter).keyIdentity(key)
	if d, ok := m.(*Dict); ok && err == nil {
		if i, found := d.index[identity]; found {
			return d.entries[i].Value, true, nil
		}
	}
	return nil, false, err
}

func lookupName(m any, name string) (v any, found bool, err error) {
	switch m := m.(type) {
	case map[string]any:
		v, found = m[name]
	case *Dict:
		if i, found := m.index[name]; found {
			return m.entries[i].Value, true, nil
		}
	case Object:
		v, found, err = m.Get(name)
	}
	if found && err == nil {
		v, err = Read(v)
	}
	return v, found, err
}

// Keys returns the keys of a map without reading its values. Those from outside come sorted.
func Keys(m any) ([]any, error) {
	switch m := m.(type) {
	case map[string]any:
		return Strings(value.Keys(m)).Items, nil
	case InOrder:
		return OrderedKeys(m)
	case Object:
		names, err := m.Keys()
		return Strings(slices.Sorted(slices.Values(names))).Items, err
	case *Dict:
		keys := make([]any, len(m.entries))
		for i, entry := range m.entries {
			keys[i] = entry.Key
		}
		return keys, nil
	}
	return nil, Mismatch("a map", m)
}

// Entries returns a copy of the entries of a map, in the order of Keys.
func Entries(m any) ([]Entry, error) {
	if d, ok := m.(*Dict); ok {
		return slices.Clone(d.entries), nil
	}
	keys, err := Keys(m)
	if err != nil {
		return nil, err
	}
	return entriesAt(m, keys)
}

func entriesAt(m any, keys []any) (entries []Entry, err error) {
	entries = make([]Entry, len(keys))
	for i := 0; i < len(keys) && err == nil; i++ {
		entries[i].Key = keys[i]
		entries[i].Value, _, err = Lookup(m, keys[i])
	}
	return entries, err
}

// SortedEntries is Entries in the order of the keys, whoever made the map.
func SortedEntries(m any) ([]Entry, error) {
	entries, err := Entries(m)
	var keys Meter
	slices.SortStableFunc(entries, func(a, b Entry) int {
		sign := 0
		if err == nil {
			sign, err = keys.Order(a.Key, b.Key)
		}
		return sign
	})
	return entries, err
}

// Pairs returns the entries of a map as tuples.
func Pairs(m any) ([]any, error) {
	entries, err := Entries(m)
	pairs := make([]any, len(entries))
	for i, entry := range entries {
		pairs[i] = NewTuple(entry.Key, entry.Value)
	}
	return pairs, err
}

// EntriesFrom reads a map or a list of pairs, as dict() does.
func EntriesFrom(source any) ([]Entry, error) {
	if IsMap(source) {
		return Entries(source)
	}
	pairs, err := Items(source)
	if err != nil {
		return nil, err
	}
	entries := make([]Entry, len(pairs))
	for i, pair := range pairs {
		parts, err := Items(pair)
		if err != nil {
			return nil, err
		}
		if len(parts) != 2 {
			return nil, fmt.Errorf("expected pairs of key and value, but item %d has %d parts", i, len(parts))
		}
		entries[i] = Entry{parts[0], parts[1]}
	}
	return entries, nil
}

// digest is the identity of a list or map. It stays small however many long values are kept apart.
type digest [sha256.Size]byte

func (m *Meter) keyIdentity(key any) (any, error) {
	if shape, isList := ShapeOf(key); isList && shape != Tuple || IsMap(key) {
		return nil, fmt.Errorf("%s cannot be the key of a map; use a string, number or tuple", Kind(key))
	}
	return m.Identity(key)
}

// Identity returns a Go map key that is the same for equal values.
func (m *Meter) Identity(v any) (any, error) {
	identity, err := m.Walk().identity(v)
	return identity, cmp.Or(err, m.compared(Size(identity)))
}

func (w *Walk) identity(v any) (any, error) {
	switch v := v.(type) {
	case nil, string, int64:
		return v, nil
	case float64:
		if v == math.Trunc(v) && math.Abs(v) < 1<<63 {
			return int64(v), nil
		}
		return v, nil
	}
	if text, ok := Text(v); ok {
		return text, nil
	}
	if n, ok := Int(v); ok {
		return n, nil
	}
	return w.spell(v)
}

func (w *Walk) spell(v any) (any, error) {
	var items []any
	var err error
	shape, isList := ShapeOf(v)
	switch {
	case isList:
		items, err = Items(v)
	case IsMap(v):
		shape = DictItems
		items, err = Pairs(v)
	default:
		err = Mismatch("data", v)
	}
	if err != nil {
		return nil, err
	}
	defer w.Leave()
	if err := w.Enter(len(items)); err != nil {
		return nil, err
	}
	const visitsPerPart, bytesPerVisit = 8, 4
	parts, size := make([]string, len(items)), 0
	for i, item := range items {
		identity, err := w.identity(item)
		if err != nil {
			return nil, err
		}
		var part string
		if inner, ok := identity.(digest); ok {
			part = "digest " + string(inner[:])
		} else {
			part = fmt.Sprintf("%T %[1]v", identity)
		}
		parts[i] = strconv.Itoa(len(part)) + ":" + part
		size += len(part)
		if err := cmp.Or(CheckText(size), w.meter.Visit(visitsPerPart+len(part)/bytesPerVisit)); err != nil {
			return nil, err
		}
	}
	if shape == DictKeys || shape == DictItems {
		slices.Sort(parts)
	}
	return digest(sha256.Sum256([]byte(Kind(v) + strings.Join(parts, "")))), nil
}
