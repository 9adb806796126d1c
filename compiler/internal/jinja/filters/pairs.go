package filters

import (
	"cmp"
	"fmt"
	"strings"

	"agentd/compiler/internal/jinja/py"
)

func addPairs(t py.Table) {
	t.Add("zip_longest * fillvalue?", zipLongest)
	t.Add("subelements subelements skip_missing?", subelements)
}

func zipLongest(subject any, a *py.Args) (any, error) {
	lists, err := operands(subject, a)
	length := 0
	for _, items := range lists {
		length = max(length, len(items))
	}
	if err = cmp.Or(err, py.CheckItems(length*len(lists)/2), spendOnRows(a, length, length*len(lists))); err != nil {
		return nil, err
	}
	rows := make([]any, length)
	for i := range rows {
		row := make([]any, len(lists))
		for j, items := range lists {
			if row[j] = a.Value("fillvalue"); i < len(items) {
				row[j] = items[i]
			}
		}
		rows[i] = py.NewTuple(row...)
	}
	return py.NewList(rows), nil
}

func subelements(subject any, a *py.Args) (any, error) {
	path := a.Value("subelements")
	if text, ok := py.Text(path); ok {
		path = py.Strings(strings.SplitN(text, ".", py.MaxItems))
	}
	keys, keysErr := py.Items(path)
	elements, err := py.Items(subject)
	err = cmp.Or(err, keysErr)
	var pairs []any
	for i := 0; i < len(elements) && err == nil; i++ {
		element := elements[i]
		if py.IsMap(subject) {
			element, err = py.Item(subject, element)
		}
		inner, innerErr := listAt(element, keys, a.Bool("skip_missing", false))
		err = cmp.Or(err, innerErr, a.Meter.Visit(len(keys)), py.CheckItems(len(pairs)+len(inner)), spendOnRows(a, len(inner), 2*len(inner)))
		for _, item := range inner {
			pairs = append(pairs, py.NewTuple(element, item))
		}
	}
	return list(pairs, err)
}

func listAt(v any, keys []any, mayBeMissing bool) ([]any, error) {
	for _, key := range keys {
		if !py.IsMap(v) {
			return nil, py.Mismatch("a map", v)
		}
		inner, found, err := py.Lookup(v, key)
		if err != nil || !found && mayBeMissing {
			return nil, err
		}
		if v = inner; !found {
			return nil, fmt.Errorf("an item has no key %v; if it need not, give skip_missing=true", key)
		}
	}
	if !py.IsList(v) {
		return nil, py.Mismatch("a list under the key", v)
	}
	return py.Items(v)
}
