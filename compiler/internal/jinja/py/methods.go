package py

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
)

// FindMethod returns the method of a string, list or map, or nil.
func FindMethod(of any, name string) *Builtin { return methodsOf(of)[name] }

func methodsOf(v any) Table {
	if _, ok := Text(v); ok {
		return textMethods()
	}
	if IsMap(v) {
		return mapMethods()
	}
	if IsList(v) {
		return listMethods()
	}
	return nil
}

var textMethods, listMethods, mapMethods func() Table

// The methods reach back to their own tables through Item, so they cannot be initialisers.
func init() {
	textMethods = sync.OnceValue(newTextMethods)
	listMethods = sync.OnceValue(newListMethods)
	mapMethods = sync.OnceValue(newMapMethods)
}

var errNotInList = errors.New(`the list does not hold that value; test with "in" first`)

func newListMethods() Table {
	t := Table{}
	t.Add("copy", OnItems(func(items []any, _ *Args) (any, error) { return NewList(slices.Clone(items)), nil }))
	t.Add("count value", OnItems(countItems))
	t.Add("index value", OnItems(func(items []any, a *Args) (any, error) {
		at, err := a.Meter.indexOf(items, a.Value("value"))
		if at < 0 {
			return nil, cmp.Or(err, errNotInList)
		}
		return int64(at), err
	}))
	t.Add("append value", changingList(func(items []any, a *Args) ([]any, error) {
		return append(items, a.Value("value")), nil
	})).Instant = true
	t.Add("extend items", changingList(func(items []any, a *Args) ([]any, error) {
		more, err := Items(a.Value("items"))
		if err = cmp.Or(err, CheckItems(len(items)+len(more)), a.Meter.Spend(Size(more)/BytesPerStep)); err != nil {
			return nil, err
		}
		return append(items, more...), nil
	})).Instant = true
	t.Add("insert index value", changingList(func(items []any, a *Args) ([]any, error) {
		at := a.Int("index", 0)
		if at < 0 {
			at += len(items)
		}
		return slices.Insert(items, max(0, min(at, len(items))), a.Value("value")), nil
	}))
	t.Add("remove value", changingList(func(items []any, a *Args) ([]any, error) {
		at, err := a.Meter.indexOf(items, a.Value("value"))
		if at < 0 {
			return nil, cmp.Or(err, errNotInList)
		}
		return slices.Delete(items, at, at+1), err
	}))
	t.Add("clear", changingList(func([]any, *Args) ([]any, error) { return nil, nil }))
	t.Add("reverse", changingList(func(items []any, _ *Args) ([]any, error) {
		slices.Reverse(items)
		return items, nil
	}))
	t.Add("sort reverse?", changingList(func(items []any, a *Args) ([]any, error) {
		return a.Meter.Sorted(items, items, a.Bool("reverse", false))
	}))
	t.Add("pop index?", popItem)
	return t
}

func countItems(items []any, a *Args) (any, error) {
	count := int64(0)
	for _, item := range items {
		same, err := a.Meter.Equal(item, a.Value("value"))
		if err != nil {
			return nil, err
		}
		if same {
			count++
		}
	}
	return count, nil
}

func ownList(subject any) (*List, error) {
	list, ok := subject.(*List)
	if !ok {
		return nil, errors.New("a list from outside the template cannot be changed; change a copy, as in {% set mine = theirs | list %}")
	}
	if list.Shape != PlainList {
		return nil, fmt.Errorf("%s cannot be changed; make a list with | list", Kind(list))
	}
	return list, nil
}

func changingList(change func(items []any, a *Args) ([]any, error)) Run {
	return func(subject any, a *Args) (any, error) {
		list, err := ownList(subject)
		if err != nil {
			return nil, err
		}
		list.Items, err = change(list.Items, a)
		return nil, cmp.Or(err, CheckItems(len(list.Items)))
	}
}

func popItem(subject any, a *Args) (any, error) {
	list, err := ownList(subject)
	if err != nil {
		return nil, err
	}
	at := a.Int("index", -1)
	if at < 0 {
		at += len(list.Items)
	}
	if at < 0 || at >= len(list.Items) {
		return nil, fmt.Errorf("the list has %d items, so none has the index %d", len(list.Items), a.Int("index", -1))
	}
	item := list.Items[at]
	list.Items = slices.Delete(list.Items, at, at+1)
	return item, nil
}

func newMapMethods() Table {
	t := Table{}
	t.Add("keys", func(m any, _ *Args) (any, error) {
		keys, err := Keys(m)
		return &List{keys, DictKeys}, err
	})
	t.Add("values", func(m any, _ *Args) (any, error) {
		entries, err := Entries(m)
		values := make([]any, len(entries))
		for i, entry := range entries {
			values[i] = entry.Value
		}
		return &List{values, DictValues}, err
	})
	t.Add("items", func(m any, _ *Args) (any, error) {
		pairs, err := Pairs(m)
		return &List{pairs, DictItems}, err
	})
	get := t.Add("get key default?", func(m any, a *Args) (any, error) {
		v, found, err := Lookup(m, a.Value("key"))
		if !found {
			v = a.Value("default")
		}
		return v, err
	})
	get.TakesUndefined, get.Instant = true, true
	t.Add("copy", func(m any, _ *Args) (any, error) {
		entries, err := Entries(m)
		if err != nil {
			return nil, err
		}
		d, err := NewDict(entries)
		return d, cmp.Or(err, d.KeepOrder(0, m))
	})
	t.Add("update * **", changingDict(func(d *Dict, a *Args) (any, error) { return nil, d.UpdateFrom(a) })).Instant = true
	t.Add("clear", changingDict(func(d *Dict, _ *Args) (any, error) {
		*d = Dict{}
		return nil, nil
	}))
	t.Add("setdefault key default?", changingDict(func(d *Dict, a *Args) (any, error) {
		if v, found, err := Lookup(d, a.Value("key")); found || err != nil {
			return v, err
		}
		return a.Value("default"), d.Set(a.Value("key"), a.Value("default"))
	})).Instant = true
	t.Add("pop key default?", changingDict(popEntry))
	return t
}

// UpdateFrom sets the entries that the arguments of dict() or update() give.
func (d *Dict) UpdateFrom(a *Args) error {
	if len(a.Positional) > 1 {
		return fmt.Errorf("expected one map or list of pairs, not %d arguments", len(a.Positional))
	}
	var entries []Entry
	if len(a.Positional) == 1 {
		var err error
		if entries, err = EntriesFrom(a.Positional[0]); err != nil {
			return err
		}
	}
	before, had := Size(d), len(d.entries)
	err := d.Update(entries)
	if err == nil && len(a.Positional) == 1 && IsMap(a.Positional[0]) {
		err = d.KeepOrder(had, a.Positional[0])
	}
	return cmp.Or(err, d.Update(a.KeywordEntries()), a.Meter.Visit(len(entries)), a.Meter.Spend((Size(d)-before)/BytesPerStep))
}

func changingDict(change func(d *Dict, a *Args) (any, error)) Run {
	return func(subject any, a *Args) (any, error) {
		d, ok := subject.(*Dict)
		if !ok {
			return nil, errors.New("a map from outside the template cannot be changed; use | combine, or change a copy, as in {% set mine = theirs.copy() %}")
		}
		return change(d, a)
	}
}

func popEntry(d *Dict, a *Args) (any, error) {
	key := a.Value("key")
	v, found, err := Lookup(d, key)
	if found || err != nil {
		return v, cmp.Or(err, d.Remove(key))
	}
	if fallback, given := a.Given("default"); given {
		return fallback, nil
	}
	return nil, missingKey(d, key).Explain()
}
