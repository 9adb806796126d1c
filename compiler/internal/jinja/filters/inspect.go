package filters

import (
	"cmp"
	"errors"
	"unicode/utf8"

	"agentd/compiler/internal/jinja/py"
)

func addInspection(t py.Table) {
	t.Add("type_debug", typeName)
	t.Add("pprint", func(subject any, a *py.Args) (any, error) {
		const width = 80
		sorted, err := withSortedKeys(subject, a.Meter.Walk())
		if err != nil {
			return nil, err
		}
		text, err := a.Meter.Repr(sorted)
		if utf8.RuneCountInString(text) > width {
			return nil, errors.New("a value that needs more than one line of 80 characters is not supported; use to_nice_json")
		}
		return text, err
	})
}

func typeName(subject any, _ *py.Args) (any, error) {
	switch subject.(type) {
	case nil:
		return "NoneType", nil
	case bool:
		return "bool", nil
	case int64:
		return "int", nil
	case float64:
		return "float", nil
	}
	if shape, isList := py.ShapeOf(subject); isList {
		return [...]string{"list", "tuple", "tuple", "range", "dict_keys", "dict_values", "dict_items"}[shape], nil
	}
	if py.IsMap(subject) {
		return "dict", nil
	}
	if _, isText := py.Text(subject); isText {
		return py.StringTypeName{}, nil
	}
	return nil, py.Mismatch("data", subject)
}

func withSortedKeys(v any, walk *py.Walk) (any, error) {
	if !isCollection(v) {
		return v, nil
	}
	defer walk.Leave()
	if shape, isList := py.ShapeOf(v); isList {
		items, err := py.Items(v)
		if err = cmp.Or(err, walk.Enter(len(items))); err == nil {
			items, err = py.Map(items, func(item any) (any, error) { return withSortedKeys(item, walk) })
		}
		return &py.List{Items: items, Shape: shape}, err
	}
	entries, err := py.SortedEntries(v)
	err = cmp.Or(err, walk.Enter(len(entries)))
	sorted := &py.Dict{}
	for i := 0; i < len(entries) && err == nil; i++ {
		var item any
		item, err = withSortedKeys(entries[i].Value, walk)
		err = cmp.Or(err, sorted.Set(entries[i].Key, item))
	}
	return sorted, err
}
