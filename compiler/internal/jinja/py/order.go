package py

import (
	"cmp"
	"slices"

	"agentd/converger/value"
)

// A map from outside is walked in sorted order, and so is the part of a Dict that was copied from one.
// The order in which the keys were written is kept apart from that, for the function items.

// OrderedKeys is Keys in the order written.
func OrderedKeys(m any) ([]any, error) {
	switch m := m.(type) {
	case map[string]any:
		return Strings(value.OrderedKeys(m)).Items, nil
	case Object:
		names, err := m.Keys()
		return Strings(names).Items, err
	case *Dict:
		indexes := make([]int, len(m.entries))
		for i := range indexes {
			indexes[i] = i
		}
		slices.SortFunc(indexes, func(a, b int) int { return cmp.Compare(m.places[a], m.places[b]) })
		keys := make([]any, len(indexes))
		for i, index := range indexes {
			keys[i] = m.entries[index].Key
		}
		return keys, nil
	}
	return nil, Mismatch("a map", m)
}

// OrderedEntries is Entries in the order written.
func OrderedEntries(m any) ([]Entry, error) {
	keys, err := OrderedKeys(m)
	if err != nil {
		return nil, err
	}
	return entriesAt(m, keys)
}

// KeepOrder is for a Dict that has just taken the entries of the map source. It gives the keys that d gained,
// which follow the first had, the order in which source's were written.
func (d *Dict) KeepOrder(had int, source any) error {
	if len(d.entries)-had < 2 {
		return nil
	}
	keys, err := OrderedKeys(source)
	var meter Meter
	for j := 0; j < len(keys) && err == nil; j++ {
		var identity any
		identity, err = meter.keyIdentity(keys[j])
		if i, found := d.index[identity]; found && i >= had {
			d.added++
			d.places[i] = d.added
		}
	}
	return err
}
