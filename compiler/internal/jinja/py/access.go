package py

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"agentd/converger/diag"
	"agentd/converger/value"
)

// Attribute returns of.name. An entry of a map outranks a method, so that node.ssh.keys is data;
// a call looks for the method first, with FindMethod.
func Attribute(of any, name string) (any, error) {
	var v any
	var found bool
	var err error
	switch of := of.(type) {
	case *Undefined:
		return nil, of.Err()
	case Record:
		v, found, err = of.Attribute(name)
	case *List:
		if i := slices.Index([]string{"grouper", "list"}, name); i >= 0 && of.Shape == Group {
			return of.Items[i], nil
		}
	default:
		v, found, err = lookupName(of, name)
	}
	if found || err != nil {
		return v, err
	}
	if method := FindMethod(of, name); method != nil {
		return &Method{method, of}, nil
	}
	return missingKey(of, name), nil
}

// Item returns of[key].
func Item(of, key any) (any, error) {
	if IsUndefined(of) {
		return nil, Mismatch("", of)
	}
	if IsMap(of) {
		v, found, err := Lookup(of, key)
		if found || err != nil {
			return v, err
		}
		return missingKey(of, key), nil
	}
	if name, ok := Text(key); ok {
		return Attribute(of, name)
	}
	index, ok := Int(key)
	if !ok {
		return Missing("an index must be an int, not %s", Kind(key)), Defined(key)
	}
	if text, ok := Text(of); ok {
		if index < 0 {
			index += int64(utf8.RuneCountInString(text))
		}
		if start := byteOffset(text, int(index)); index >= 0 && start < len(text) {
			return text[start : start+byteOffset(text[start:], 1)], nil
		}
		return Missing("the string is too short for the index %d", key), nil
	}
	items, ok := indexable(of)
	if !ok {
		return Missing("%s has no item %d", Kind(of), key), nil
	}
	if index < 0 {
		index += int64(len(items))
	}
	if index < 0 || index >= int64(len(items)) {
		return Missing("the list has %d items, so none has the index %d", len(items), key), nil
	}
	return Read(items[index])
}

func indexable(v any) ([]any, bool) {
	if list, ok := v.(*List); ok {
		return list.Items, list.Shape <= Range
	}
	items, ok := v.([]any)
	return items, ok
}

func missingKey(of, key any) *Undefined {
	return &Undefined{Misplaced: !IsMap(of), Explain: func() error {
		name, isText := Text(key)
		if !isText {
			shown, _ := new(Meter).Repr(key) // it has been hashed, so it is data
			return fmt.Errorf("the map has no key %s; the keys of attributes and variables are strings", shown)
		}
		if record, ok := of.(Record); ok {
			return fmt.Errorf("%s has no attribute %q%s", record.Kind(), name, diag.SuggestOrList(name, record.AttributeNames()))
		}
		if !IsMap(of) {
			return fmt.Errorf("%s has no attribute %q%s", Kind(of), name, diag.Suggest(name, value.Keys(methodsOf(of))))
		}
		keys, err := Keys(of)
		var known []string
		for _, key := range keys {
			if text, ok := Text(key); ok {
				known = append(known, text)
			}
		}
		return errors.Join(fmt.Errorf("the map has no key %q%s", name, diag.SuggestOrList(name, known)), err)
	}}
}

// Slice returns of[start:stop:step], where nil is a bound that was left out.
func Slice(of any, bounds [3]any) (any, error) {
	if text, ok := Text(of); ok {
		if isASCII(text) {
			picked, err := pick([]byte(text), bounds)
			return Like(of, string(picked)), err
		}
		if err := CheckItems(utf8.RuneCountInString(text)); err != nil {
			return nil, err
		}
		picked, err := pick(characters(text), bounds)
		return Like(of, strings.Join(picked, "")), err
	}
	items, ok := indexable(of)
	if !ok {
		return nil, Mismatch("a list or string to slice", of)
	}
	picked, err := pick(items, bounds)
	if err == nil {
		picked, err = readAll(picked)
	}
	shape, _ := ShapeOf(of)
	return &List{picked, shape}, err
}

func pick[T any](items []T, bounds [3]any) ([]T, error) {
	length := int64(len(items))
	numbers := [3]int64{2: 1}
	for i, bound := range bounds {
		if n, ok := Int(bound); ok {
			numbers[i] = max(-length-1, min(n, length+1))
		} else if bound != nil {
			return nil, Mismatch("an int in a slice", bound)
		}
	}
	step := numbers[2]
	if step == 0 {
		return nil, errors.New("the step of a slice cannot be 0")
	}
	lowest, highest := int64(0), length
	ends := [2]int64{lowest, highest}
	if step < 0 {
		lowest, highest = -1, length-1
		ends = [2]int64{highest, lowest}
	}
	for i, n := range numbers[:2] {
		if n < 0 {
			n += length
		}
		if bounds[i] != nil {
			ends[i] = max(lowest, min(n, highest))
		}
	}
	var picked []T
	for i := ends[0]; step > 0 && i < ends[1] || step < 0 && i > ends[1]; i += step {
		picked = append(picked, items[i])
	}
	return picked, nil
}
