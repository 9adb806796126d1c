package filters

import (
	"cmp"
	"errors"
	"slices"

	"agentd/compiler/internal/jinja/py"
)

// The results keep the order of their inputs, so that a file does not change between runs.
func addSets(t py.Table) {
	t.Add("unique case_sensitive? attribute?", py.OnItems(func(items []any, a *py.Args) (any, error) {
		keys, err := sortKeys(items, a.Value("attribute"), a)
		if err != nil {
			return nil, err
		}
		// Python cannot hash a list or map, and Ansible then compares all the items as they are.
		if a.Meter.Ansible && a.Value("attribute") == nil && slices.ContainsFunc(items, isUnhashable) {
			keys = items
		}
		return list(distinct(a.Meter, items, keys, func(any) bool { return true }))
	}))
	t.Add("union other", setOperation(func(_, _ bool) bool { return true }))
	t.Add("intersect other", setOperation(func(inLeft, inRight bool) bool { return inLeft && inRight }))
	t.Add("difference other", setOperation(func(_, inRight bool) bool { return !inRight }))
	t.Add("symmetric_difference other", setOperation(func(inLeft, inRight bool) bool { return inLeft != inRight }))
}

func isUnhashable(v any) bool {
	shape, isList := py.ShapeOf(v)
	return py.IsMap(v) || isList && shape == py.PlainList
}

func isView(v any) bool {
	shape, _ := py.ShapeOf(v)
	return shape == py.DictKeys || shape == py.DictItems
}

// distinct keeps the first item for each key whose identity is wanted.
func distinct(meter *py.Meter, items, keys []any, wanted func(identity any) bool) ([]any, error) {
	identities, err := py.Map(keys, meter.Identity)
	seen := make(map[any]bool, len(identities))
	var kept []any
	for i, identity := range identities {
		if !seen[identity] && wanted(identity) {
			kept = append(kept, items[i])
		}
		seen[identity] = true
	}
	return kept, err
}

// members refuses a string, whose characters are never what was meant.
func members(meter *py.Meter, v any) (items []any, identities map[any]bool, err error) {
	if !py.IsList(v) && !py.IsMap(v) {
		return nil, nil, py.Mismatch("a list", v)
	}
	items, err = py.Items(v)
	err = cmp.Or(err, meter.Visit(len(items)))
	identities = make(map[any]bool, len(items))
	for i := 0; i < len(items) && err == nil; i++ {
		var identity any
		identity, err = meter.Identity(items[i])
		identities[identity] = true
	}
	return items, identities, err
}

func setOperation(keep func(inLeft, inRight bool) bool) py.Run {
	return func(subject any, a *py.Args) (any, error) {
		left, inLeft, leftErr := members(a.Meter, subject)
		right, inRight, rightErr := members(a.Meter, a.Value("other"))
		if err := cmp.Or(leftErr, rightErr); err != nil {
			return nil, err
		}
		if a.Meter.Ansible && !isUnhashable(subject) && !isUnhashable(a.Value("other")) && !isView(subject) && !isView(a.Value("other")) {
			return nil, errors.New("of two tuples or ranges Ansible makes a set, which has no order; pass one through | list")
		}
		all := slices.Concat(left, right)
		return list(distinct(a.Meter, all, all, func(identity any) bool { return keep(inLeft[identity], inRight[identity]) }))
	}
}

func isSubset(meter *py.Meter, part, whole any) (bool, error) {
	_, inPart, partErr := members(meter, part)
	_, inWhole, wholeErr := members(meter, whole)
	subset := true
	for identity := range inPart {
		subset = subset && inWhole[identity]
	}
	return subset, cmp.Or(partErr, wholeErr)
}
