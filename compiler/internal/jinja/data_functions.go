package jinja

import (
	"errors"
	"strconv"
	"sync"

	"agentd/compiler/internal/jinja/py"
)

// dataFunctions are those that templates share with scripts. They are found only where they are called, since
// their names are common ones for variables, and `items is defined` must go on asking about a variable.
var dataFunctions = sync.OnceValue(func() py.Table {
	t := py.Table{}
	t.Add("items *", orderedPairs)
	t.Add("get *", get).TakesUndefined = true
	return t
})

func orderedPairs(_ any, a *py.Args) (any, error) {
	if len(a.Positional) != 1 {
		return nil, errors.New("expected one map, as in items(node.sites)")
	}
	entries, err := py.OrderedEntries(a.Positional[0])
	pairs := make([]any, len(entries))
	for i, entry := range entries {
		pairs[i] = &py.List{Items: []any{entry.Key, entry.Value}}
	}
	return &py.List{Items: pairs}, err
}

func get(_ any, a *py.Args) (any, error) {
	if len(a.Positional) < 2 || len(a.Positional) > 3 {
		return nil, errors.New("expected (value, path) or (value, path, fallback)")
	}
	v, keys := a.Positional[0], a.Positional[1:2]
	if _, isList := py.ShapeOf(v); !isList && !py.IsMap(v) && v != nil && !py.IsUndefined(v) {
		return nil, py.Mismatch("a map, a list or none", v)
	}
	var err error
	if _, isList := py.ShapeOf(keys[0]); isList {
		keys, err = py.Items(keys[0])
	}
	for i := 0; i < len(keys) && err == nil; i++ {
		v, err = getNext(v, keys[i])
	}
	switch {
	case err != nil || !py.IsUndefined(v):
		return v, err
	case len(a.Positional) == 3:
		return a.Positional[2], nil
	}
	return nil, nil
}

// getNext gives an undefined value for what is missing.
func getNext(v, key any) (any, error) {
	index, isInt := key.(int64)
	if _, isText := py.Text(key); !isText && !isInt && key != nil {
		return nil, py.Mismatch("a key, an index or a list of them as the path", key)
	}
	if py.IsMap(v) {
		next, found, err := py.Lookup(v, key)
		if isInt && !found && err == nil {
			// The keys of a map from outside are all text.
			next, found, err = py.Lookup(v, strconv.FormatInt(index, 10))
		}
		if found || err != nil {
			return next, err
		}
	} else if _, isList := py.ShapeOf(v); isList && isInt {
		return py.Item(v, index)
	}
	return py.Missing("get found nothing"), nil
}
