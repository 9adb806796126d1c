package filters

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"agentd/compiler/internal/jinja/py"
)

func addSelections(t py.Table) {
	t.Add("map * **", noneIsEmpty(mapItems))
	t.Add("select * **", noneIsEmpty(selecting(true, false)))
	t.Add("reject * **", noneIsEmpty(selecting(false, false)))
	t.Add("selectattr * **", noneIsEmpty(selecting(true, true)))
	t.Add("rejectattr * **", noneIsEmpty(selecting(false, true)))
	t.Add("sort reverse? case_sensitive? attribute?", py.OnItems(sortItems))
	t.Add("min case_sensitive? attribute?", py.OnItems(extreme(-1)))
	t.Add("max case_sensitive? attribute?", py.OnItems(extreme(1)))
	t.Add("groupby attribute default? case_sensitive?", py.OnItems(groupBy))
}

func noneIsEmpty(run func(items []any, a *py.Args) (any, error)) py.Run {
	return func(subject any, a *py.Args) (any, error) {
		if subject == nil {
			return run(nil, a)
		}
		return py.OnItems(run)(subject, a)
	}
}

// attributeOfEach follows a path such as "address.0" from each item; nil is the empty path.
func attributeOfEach(a *py.Args, items []any, attribute, fallback any) ([]any, error) {
	if attribute == nil {
		return items, nil
	}
	path := []any{attribute}
	if text, ok := py.Text(attribute); ok {
		if err := py.CheckItems(strings.Count(text, ".")); err != nil {
			return nil, err
		}
		path = py.Strings(strings.Split(text, ".")).Items
		for i, step := range path {
			if index, err := strconv.ParseUint(step.(string), 10, 63); err == nil {
				path[i] = int64(index)
			}
		}
	}
	return py.Map(items, func(item any) (_ any, err error) {
		err = a.Meter.Visit(len(path))
		for i := 0; i < len(path) && err == nil && (!a.Meter.Ansible || py.Defined(item) == nil); i++ {
			if item, err = py.Item(item, path[i]); fallback != nil && py.IsUndefined(item) {
				return fallback, err
			}
		}
		return item, err
	})
}

// sortKeys returns what sort and its kin compare: an attribute, by default in lower case.
func sortKeys(items []any, attribute any, a *py.Args) ([]any, error) {
	keys, err := attributeOfEach(a, items, attribute, a.Value("default"))
	if err != nil || a.Bool("case_sensitive", false) {
		return keys, err
	}
	return py.Map(keys, func(key any) (any, error) {
		if text, ok := py.Text(key); ok {
			// Text that is already in lower case is not copied.
			if lower := py.Lower(text); lower != text {
				return lower, a.Meter.Spend(len(lower) / py.BytesPerStep)
			}
			return text, a.Meter.Visit(len(text) / py.BytesPerStep)
		}
		return key, nil
	})
}

// named finds the filter or test that the first of positional names, and the arguments for it.
func named(find func(string) (*py.Builtin, error), positional []any, a *py.Args) (*py.Builtin, *py.Args, error) {
	name, ok := py.Text(positional[0])
	if !ok {
		return nil, nil, py.Mismatch("the name of a filter or test, in quotes", positional[0])
	}
	builtin, err := find(name)
	return builtin, &py.Args{Positional: positional[1:], Keywords: a.Keywords, Meter: a.Meter}, err
}

func mapItems(items []any, a *py.Args) (any, error) {
	if len(a.Positional) == 0 {
		attribute, given := a.Keyword("attribute")
		fallback, hasFallback := a.Keyword("default")
		if !given || len(a.Keywords) > 2 || len(a.Keywords) == 2 && !hasFallback {
			return nil, errors.New("expected the name of a filter, or attribute= with an optional default=")
		}
		picked, err := attributeOfEach(a, items, attribute, fallback)
		return list(slices.Clone(picked), err)
	}
	filter, args, err := named(Filter, a.Positional, a)
	if err != nil {
		return nil, err
	}
	size := 0
	return list(py.Map(items, func(item any) (any, error) {
		result, err := filter.Apply(item, args)
		size += py.Size(result)
		// What comes of a filter that is not instant is mostly new, and may be inside another map.
		if !filter.Instant && !py.IsMap(result) {
			err = cmp.Or(err, a.Meter.Spend(py.Size(result)/py.BytesPerStep))
		}
		return result, cmp.Or(err, py.CheckText(size))
	}))
}

func selecting(wanted, byAttribute bool) func([]any, *py.Args) (any, error) {
	return func(items []any, a *py.Args) (any, error) {
		subjects, positional := items, a.Positional
		var err error
		if byAttribute {
			if len(positional) == 0 {
				return nil, errors.New("expected the name of an attribute")
			}
			subjects, err = attributeOfEach(a, items, positional[0], nil)
			positional = positional[1:]
		}
		if len(positional) > 0 && err == nil {
			subjects, err = testEach(subjects, positional, a)
		}
		var kept []any
		for i := 0; i < len(items) && err == nil; i++ {
			var truth bool
			if truth, err = py.Truth(subjects[i]); truth == wanted {
				kept = append(kept, items[i])
			}
		}
		return list(kept, err)
	}
}

func testEach(subjects, positional []any, a *py.Args) ([]any, error) {
	test, args, err := named(Test, positional, a)
	if err != nil {
		return nil, err
	}
	return py.Map(subjects, func(subject any) (any, error) { return test.Apply(subject, args) })
}

func sortItems(items []any, a *py.Args) (any, error) {
	attributes := []any{a.Value("attribute")}
	if text, ok := py.Text(attributes[0]); ok {
		columns := strings.Count(text, ",")
		if err := cmp.Or(py.CheckItems(columns), spendOnRows(a, 0, columns*len(items))); err != nil {
			return nil, err
		}
		attributes = py.Strings(strings.Split(text, ",")).Items
	}
	keys := make([]any, len(items))
	for i := range keys {
		keys[i] = py.NewList(nil)
	}
	for _, attribute := range attributes {
		column, err := sortKeys(items, attribute, a)
		if err != nil {
			return nil, err
		}
		for i, key := range column {
			parts := keys[i].(*py.List)
			parts.Items = append(parts.Items, key)
		}
	}
	return list(a.Meter.Sorted(items, keys, a.Bool("reverse", false)))
}

func extreme(direction int) func([]any, *py.Args) (any, error) {
	return func(items []any, a *py.Args) (any, error) {
		keys, err := sortKeys(items, a.Value("attribute"), a)
		if len(items) == 0 {
			return py.Missing("the list is empty, so it has no smallest or largest item"), err
		}
		best := 0
		for i := 1; i < len(keys) && err == nil; i++ {
			var sign int
			if sign, err = a.Meter.Order(keys[i], keys[best]); sign == direction {
				best = i
			}
		}
		return items[best], err
	}
}

func groupBy(items []any, a *py.Args) (any, error) {
	labels, labelsErr := attributeOfEach(a, items, a.Value("attribute"), a.Value("default"))
	keys, keysErr := sortKeys(items, a.Value("attribute"), a)
	if err := cmp.Or(labelsErr, keysErr); err != nil {
		return nil, err
	}
	if err := spendOnRows(a, 0, len(items)); err != nil {
		return nil, err
	}
	var groups, groupKeys []any
	members := map[any]*py.List{}
	for i, key := range keys {
		identity, err := a.Meter.Identity(key)
		if err != nil {
			return nil, err
		}
		if members[identity] == nil {
			members[identity] = py.NewList(nil)
			groups = append(groups, &py.List{Items: []any{labels[i], members[identity]}, Shape: py.Group})
			groupKeys = append(groupKeys, key)
		}
		members[identity].Items = append(members[identity].Items, items[i])
	}
	return list(a.Meter.Sorted(groups, groupKeys, false))
}
