package py

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strings"

	"agentd/converger/value"
)

// Compare applies ==, !=, <, <=, >, >=, "in" or "not in".
func (m *Meter) Compare(operator string, a, b any) (bool, error) {
	switch operator {
	case "==", "!=":
		if err := cmp.Or(wordAgainstBool(a, b), wordAgainstBool(b, a)); err != nil {
			return false, err
		}
		equal, err := m.Equal(a, b)
		return equal == (operator == "=="), err
	case "in", "not in":
		found, err := m.Contains(b, a)
		return found == (operator == "in"), err
	}
	sign, err := m.Order(a, b)
	return Holds(operator, sign), err
}

// Holds reports whether a comparison is true of two values whose Order is sign.
func Holds(operator string, sign int) bool {
	switch {
	case sign == 0:
		return operator == "==" || operator == "<=" || operator == ">="
	case sign < 0:
		return operator == "!=" || operator[0] == '<'
	}
	return operator == "!=" || operator[0] == '>'
}

// wordAgainstBool catches "enabled == true", which an unquoted yes would quietly fail.
func wordAgainstBool(a, b any) error {
	word, isWord := a.(value.Word)
	if _, isBool := b.(bool); isWord && isBool {
		return word.Ambiguous()
	}
	return nil
}

// Equal is Python's ==.
func (m *Meter) Equal(a, b any) (bool, error) { return m.Walk().equal(a, b) }

func (w *Walk) equal(a, b any) (bool, error) {
	if err := cmp.Or(Defined(a), Defined(b), checkTypeName(a, b), checkTypeName(b, a)); err != nil {
		return false, err
	}
	if left, ok := Text(a); ok {
		right, ok := Text(b)
		if !ok || len(left) != len(right) {
			return false, nil
		}
		return left == right, w.meter.compared(len(left))
	}
	if sign, numbers, ordered := orderNumbers(a, b); numbers {
		return ordered && sign == 0, nil
	}
	if IsMap(a) || IsMap(b) {
		return w.equalMaps(a, b)
	}
	shape, aIsList := ShapeOf(a)
	other, bIsList := ShapeOf(b)
	switch {
	case isCallable(a) && isCallable(b):
		return false, errors.New("functions cannot be compared; call them with ()")
	case !aIsList && !bIsList:
		return a == b, nil
	case aIsList != bIsList || shape != other:
		return false, nil
	case shape == DictKeys || shape == DictItems:
		left, leftErr := w.meter.Identity(a)
		right, rightErr := w.meter.Identity(b)
		return left == right, cmp.Or(leftErr, rightErr)
	}
	left, right, at, err := w.firstDifference(a, b)
	return at == len(left) && at == len(right), err
}

func isCallable(v any) bool {
	_, callable := v.(Callable)
	return callable
}

func (w *Walk) firstDifference(a, b any) (left, right []any, at int, err error) {
	left, leftErr := Items(a)
	right, rightErr := Items(b)
	defer w.Leave()
	err = cmp.Or(leftErr, rightErr, w.Enter(len(left)))
	for ; at < min(len(left), len(right)) && err == nil; at++ {
		if same, err := w.equal(left[at], right[at]); !same || err != nil {
			return left, right, at, err
		}
	}
	return left, right, at, err
}

func (w *Walk) equalMaps(a, b any) (bool, error) {
	if !IsMap(a) || !IsMap(b) {
		return false, nil
	}
	left, leftErr := Len(a)
	right, rightErr := Len(b)
	defer w.Leave()
	if err := cmp.Or(leftErr, rightErr, w.Enter(left)); err != nil || left != right {
		return false, err
	}
	entries, err := Entries(a)
	if err != nil {
		return false, err
	}
	for _, entry := range entries {
		other, found, err := Lookup(b, entry.Key)
		if !found || err != nil {
			return false, err
		}
		if same, err := w.equal(entry.Value, other); !same || err != nil {
			return false, err
		}
	}
	return true, nil
}

func orderNumbers(a, b any) (sign int, numbers, ordered bool) {
	i, aIsInt := Int(a)
	j, bIsInt := Int(b)
	if aIsInt && bIsInt {
		return cmp.Compare(i, j), true, true
	}
	x, aIsNumber := Float(a)
	y, bIsNumber := Float(b)
	switch {
	case !aIsNumber || !bIsNumber:
		return 0, false, false
	case math.IsNaN(x) || math.IsNaN(y):
		return 0, true, false
	case x == y && aIsInt: // a large int may have been rounded
		return new(big.Float).SetInt64(i).Cmp(big.NewFloat(y)), true, true
	case x == y && bIsInt:
		return big.NewFloat(x).Cmp(new(big.Float).SetInt64(j)), true, true
	}
	return cmp.Compare(x, y), true, true
}

// Order returns the sign of a against b. Only two numbers, strings, lists or tuples have one.
func (m *Meter) Order(a, b any) (int, error) {
	left, aIsText := Text(a)
	if right, bIsText := Text(b); aIsText && bIsText {
		return strings.Compare(left, right), m.compared(min(len(left), len(right)))
	}
	if sign, numbers, ordered := orderNumbers(a, b); ordered {
		return sign, nil
	} else if numbers {
		return 0, errors.New("nan is neither larger nor smaller than a number")
	}
	shape, aIsList := ShapeOf(a)
	if other, bIsList := ShapeOf(b); aIsList && bIsList && shape == other && shape <= Tuple {
		left, right, at, err := m.Walk().firstDifference(a, b)
		if err != nil || at == min(len(left), len(right)) {
			return cmp.Compare(len(left), len(right)), err
		}
		return m.Order(left[at], right[at])
	}
	return 0, cmp.Or(Defined(a), Defined(b),
		fmt.Errorf("cannot put %s and %s in order; convert one with | int, | float or | string", Kind(a), Kind(b)))
}

// Contains is Python's "item in container".
func (m *Meter) Contains(container, item any) (bool, error) {
	if text, ok := Text(container); ok {
		part, ok := Text(item)
		if !ok {
			return false, Mismatch("a string to look for in a string", item)
		}
		return strings.Contains(text, part), m.compared(len(text))
	}
	if IsMap(container) {
		_, found, err := Lookup(container, item)
		return found, cmp.Or(err, m.compared(Size(item)))
	}
	items, err := Items(container)
	if err != nil {
		return false, err
	}
	at, err := m.indexOf(items, item)
	return at >= 0, err
}

func (m *Meter) indexOf(items []any, wanted any) (int, error) {
	for i, item := range items {
		if same, err := m.Equal(item, wanted); same || err != nil {
			return i, cmp.Or(err, m.Visit(i))
		}
	}
	return -1, m.Visit(len(items))
}

// compared counts a comparison of strings, which goes through bytes far faster than other work does.
func (m *Meter) compared(size int) error {
	const bytesPerVisit = 8 * BytesPerStep
	if size < bytesPerVisit {
		return nil
	}
	return m.Visit(size / bytesPerVisit)
}
