package script

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/d5/tengo/v2"
	"github.com/d5/tengo/v2/token"

	"agentd/compiler/internal/limit"
	"agentd/converger/value"
)

var (
	errDivisionByZero = errors.New("division by zero; check the divisor first")
	errOverflow       = errors.New("the result does not fit in an int of 64 bits")
)

func (rt *Runtime) binary(operator token.Token, left, right object) (result object, err error) {
	if left, err = rt.currentValue(left); err != nil {
		return nil, err
	}
	if right, err = rt.currentValue(right); err != nil {
		return nil, err
	}
	if operator == token.Equal || operator == token.NotEqual {
		same, err := rt.equal(left, right, 0)
		return boolean(same == (operator == token.Equal)), err
	}
	if e, ok := left.(*element); ok {
		// The operators / and - search with the element on the right, and may copy it.
		if pattern, ok := right.(*element); ok && operator != token.Shl {
			if err := rt.chargeElement(pattern.xml); err != nil {
				return nil, err
			}
		}
		return rt.elementOperator(operator, e, right)
	}
	if operator == token.Add {
		if sum, handled, err := rt.add(left, right); handled {
			return sum, err
		}
	}
	if err := checkArithmetic(operator, left, right); err != nil {
		return nil, err
	}
	result, err = left.BinaryOp(operator, right)
	if errors.Is(err, tengo.ErrInvalidOperator) {
		hint := ""
		if right.TypeName() == "string" || left.TypeName() == "string" {
			hint = "; convert one side with string() or int()"
		}
		return nil, fmt.Errorf("cannot apply %s to %s and %s%s", operator, rt.describe(left), rt.describe(right), hint)
	}
	return result, err
}

func (rt *Runtime) add(left, right object) (sum object, handled bool, err error) {
	switch left := asList(left).(type) {
	case *tengo.String:
		tail, err := rt.display(right)
		if err != nil {
			return nil, true, fmt.Errorf("cannot add to a string: the value %w", err)
		}
		joined, err := rt.join(left.Value, tail)
		return text(joined), true, err
	case *tengo.Bytes:
		if right, ok := right.(*tengo.Bytes); ok {
			if len(left.Value)+len(right.Value) > value.MaxText {
				return nil, true, limit.ErrText
			}
			joined := slices.Concat(left.Value, right.Value)
			return &tengo.Bytes{Value: joined}, true, rt.charge(len(joined) / bytesPerStep)
		}
	case *list:
		if right, ok := asList(right).(*list); ok {
			more, err := rt.items(right)
			if err == nil {
				sum, err = rt.extend(left, more)
			}
			return sum, true, err
		}
	}
	return nil, false, nil
}

// checkArithmetic refuses what Tengo would answer with a panic, an infinity or a wrapped int.
func checkArithmetic(operator token.Token, left, right object) error {
	if divisor, ok := number(right); ok && divisor == 0 && (operator == token.Quo || operator == token.Rem) {
		return errDivisionByZero
	}
	a, leftInt := left.(*tengo.Int)
	b, rightInt := right.(*tengo.Int)
	if !leftInt || !rightInt {
		return nil
	}
	x, y, wraps := a.Value, b.Value, false
	switch operator {
	case token.Add:
		wraps = (x+y > x) != (y > 0)
	case token.Sub:
		wraps = (x-y < x) != (y > 0)
	case token.Mul:
		wraps = x != 0 && (x*y/x != y || x == -1 && y == math.MinInt64)
	case token.Shl:
		wraps = y < 0 || x<<y>>y != x
	}
	if wraps {
		return errOverflow
	}
	return nil
}

func number(o object) (float64, bool) {
	switch o := o.(type) {
	case *tengo.Int:
		return float64(o.Value), true
	case *tengo.Float:
		return o.Value, true
	}
	return 0, false
}

func (rt *Runtime) unary(operator token.Token, o object) (object, error) {
	n, isInt := o.(*tengo.Int)
	if _, isNumber := number(o); !isNumber || operator == token.Xor && !isInt {
		return nil, fmt.Errorf("cannot apply %s to %s", operator, rt.describe(o))
	}
	if operator == token.Xor {
		return integer(^n.Value), nil
	}
	return rt.binary(operator, integer(0), o)
}

// checkTruth refuses an unquoted YAML word as a condition.
func (rt *Runtime) checkTruth(o object) error {
	if s, ok := o.(*tengo.String); ok {
		if word, ambiguous := rt.words[s]; ambiguous {
			return word.Ambiguous()
		}
	}
	return nil
}

func (rt *Runtime) equal(left, right object, depth int) (bool, error) {
	if depth > value.MaxDepth {
		return false, fmt.Errorf("the value %w", errTooDeep)
	}
	if left == right {
		return true, nil
	}
	switch a := left.(type) {
	case *list:
		if b, ok := right.(*list); ok && a.size() == b.size() {
			x, err := rt.items(a)
			y, other := rt.items(b)
			return rt.allEqual(x, y, depth, errors.Join(err, other))
		}
		return false, nil
	case *dict:
		if b, ok := right.(*dict); ok && slices.Equal(a.keys(), b.keys()) {
			_, x, err := rt.entries(a)
			_, y, other := rt.entries(b)
			return rt.allEqual(x, y, depth, errors.Join(err, other))
		}
		return false, nil
	case *tengo.Bool:
		b, ok := right.(*tengo.Bool)
		return ok && a.IsFalsy() == b.IsFalsy(), rt.checkTruth(right)
	}
	if _, isBool := right.(*tengo.Bool); isBool {
		return false, rt.checkTruth(left)
	}
	if x, ok := number(left); ok && left.TypeName() != right.TypeName() {
		y, ok := number(right)
		return ok && x == y, nil
	}
	return left.Equals(right), nil
}

func (rt *Runtime) allEqual(x, y []object, depth int, err error) (bool, error) {
	if err == nil {
		err = rt.charge(len(x))
	}
	same := err == nil
	for i := 0; i < len(x) && same && err == nil; i++ {
		same, err = rt.equal(x[i], y[i], depth+1)
		err = cmp.Or(err, rt.charge(0))
	}
	return same, err
}
