package filters

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"agentd/compiler/internal/jinja/py"
	"agentd/converger/diag"
)

func addMaps(t py.Table) {
	t.Add("items", func(subject any, _ *py.Args) (any, error) {
		if py.IsUndefined(subject) {
			return py.NewList(nil), nil
		}
		return list(py.Pairs(subject))
	}).TakesUndefined = true
	t.Add("attr name", attribute)
	t.Add("dictsort case_sensitive? by? reverse?", dictSort)
	t.Add("dict2items key_name? value_name?", dictToItems)
	t.Add("items2dict key_name? value_name?", py.OnItems(itemsToDict))
	t.Add("extract container morekeys?", extract)
	t.Add("combine * recursive? list_merge?", combine)
}

func attribute(subject any, a *py.Args) (any, error) {
	name := a.Text("name", "")
	if py.IsMap(subject) && py.FindMethod(subject, name) == nil {
		return py.Missing("attr does not read the entries of a map; write [%q]", name), nil
	}
	return py.Attribute(subject, name)
}

func dictSort(subject any, a *py.Args) (any, error) {
	by := a.Text("by", "key")
	part := slices.Index([]string{"key", "value"}, by)
	if part < 0 {
		return nil, fmt.Errorf("cannot sort by %q; choose from key, value", by)
	}
	pairs, pairsErr := py.Pairs(subject)
	keys, keysErr := sortKeys(pairs, int64(part), a)
	if err := cmp.Or(pairsErr, keysErr); err != nil {
		return nil, err
	}
	return list(a.Meter.Sorted(pairs, keys, a.Bool("reverse", false)))
}

func dictToItems(subject any, a *py.Args) (any, error) {
	keyName, valueName := a.Text("key_name", "key"), a.Text("value_name", "value")
	entries, err := py.Entries(subject)
	err = cmp.Or(err, a.Meter.Spend(py.StepsPerMap*len(entries)))
	items := make([]any, len(entries))
	for i := 0; i < len(entries) && err == nil; i++ {
		items[i], err = py.NewDict([]py.Entry{{Key: keyName, Value: entries[i].Key}, {Key: valueName, Value: entries[i].Value}})
	}
	return list(items, err)
}

func itemsToDict(items []any, a *py.Args) (any, error) {
	entries := make([]py.Entry, len(items))
	for i, item := range items {
		key, keyErr := py.Item(item, a.Text("key_name", "key"))
		v, valueErr := py.Item(item, a.Text("value_name", "value"))
		if err := cmp.Or(keyErr, valueErr, py.Defined(v), a.Meter.Visit(1)); err != nil {
			return nil, err
		}
		entries[i] = py.Entry{Key: key, Value: v}
	}
	return py.NewDict(entries)
}

func extract(key any, a *py.Args) (any, error) {
	var path []any
	var err error
	if more := a.Value("morekeys"); py.IsList(more) {
		path, err = py.Items(more)
	} else if more != nil {
		path = []any{more}
	}
	path = append([]any{key}, path...)
	v := a.Value("container")
	for i := 0; i < len(path) && err == nil; i++ {
		v, err = py.Item(v, path[i])
	}
	return v, err
}

type merger struct {
	recursive bool
	lists     string
	meter     *py.Meter
	walk      *py.Walk
}

func combine(subject any, a *py.Args) (any, error) {
	modes := []string{"replace", "keep", "append", "prepend", "append_rp", "prepend_rp"}
	m := merger{meter: a.Meter, walk: a.Meter.Walk(), recursive: a.Bool("recursive", false), lists: a.Text("list_merge", "replace")}
	if !slices.Contains(modes, m.lists) {
		return nil, fmt.Errorf("list_merge cannot be %q%s", m.lists, diag.SuggestOrList(m.lists, modes))
	}
	layers, err := flatten(nil, py.NewList(append([]any{subject}, a.Positional...)), 1, true, m.walk)
	if err == nil && a.Meter.Ansible && len(layers) == 1 && py.IsMap(layers[0]) {
		// Ansible returns a lone map itself, not a copy.
		_, err = m.maps(layers[0], &py.Dict{})
		return layers[0], err
	}
	merged := &py.Dict{}
	for i := len(layers) - 1; i >= 0 && err == nil; i-- {
		merged, err = m.maps(layers[i], merged)
	}
	return merged, err
}

func (m *merger) maps(low, high any) (*py.Dict, error) {
	base, baseErr := py.Entries(low)
	changes, changesErr := py.Entries(high)
	merged, mergedErr := py.NewDict(base)
	defer m.walk.Leave()
	if err := cmp.Or(baseErr, changesErr, mergedErr, merged.KeepOrder(0, low), m.walk.Enter(len(changes))); err != nil {
		return nil, err
	}
	for _, entry := range slices.Concat(base, changes) {
		if err := py.Defined(entry.Value); err != nil {
			return nil, err
		}
	}
	// Of two equal maps Ansible copies the second, with its order of keys, and joins no lists.
	if len(base) > 0 && (m.lists != "replace" || m.meter.Ansible) {
		same, err := m.meter.Equal(low, high)
		if same && m.meter.Ansible {
			return m.maps(&py.Dict{}, high)
		}
		if same || err != nil {
			return merged, err
		}
	}
	for _, change := range changes {
		old, _, lookupErr := py.Lookup(merged, change.Key)
		v, err := m.values(old, change.Value)
		if err = cmp.Or(lookupErr, err, merged.Set(change.Key, v)); err != nil {
			return nil, err
		}
	}
	return merged, merged.KeepOrder(len(base), high)
}

func (m *merger) values(low, high any) (any, error) {
	switch {
	case m.recursive && py.IsMap(low) && py.IsMap(high):
		if err := m.meter.Spend(py.StepsPerMap + py.Size(low)/py.BytesPerStep); err != nil {
			return nil, err
		}
		return m.maps(low, high)
	case m.lists == "replace" || !py.IsList(low) || !py.IsList(high):
		return high, nil
	case m.lists == "keep":
		return low, nil
	case strings.HasSuffix(m.lists, "_rp"):
		var err error
		if low, err = without(m.meter, low, high); err != nil {
			return nil, err
		}
	}
	if strings.HasPrefix(m.lists, "prepend") {
		low, high = high, low
	}
	if err := m.meter.Spend((py.Size(low) + py.Size(high)) / py.BytesPerStep); err != nil {
		return nil, err
	}
	return concatenate([]any{low, high})
}

func without(meter *py.Meter, all, unwanted any) (any, error) {
	items, itemsErr := py.Items(all)
	identities, identitiesErr := py.Map(items, meter.Identity)
	_, drop, dropErr := members(meter, unwanted)
	var kept []any
	for i, identity := range identities {
		if !drop[identity] {
			kept = append(kept, items[i])
		}
	}
	return list(kept, cmp.Or(itemsErr, identitiesErr, dropErr))
}
