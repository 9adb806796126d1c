package jinja

import (
	"cmp"
	"errors"
	"strings"

	"agentd/compiler/internal/jinja/py"
	"agentd/compiler/internal/jinja/syntax"
)

// blank is what an inline if without else gives when its condition is false.
var blank = &py.Undefined{Blank: true, Explain: func() error {
	return errors.New("an inline if without else gave no value here; add an else")
}}

// eval returns the value of expr, which may be undefined. Its errors have their position.
func (s *scope) eval(expr syntax.Expr) (any, error) {
	switch node := expr.(type) {
	case *syntax.Literal:
		return node.Value, nil
	case *syntax.Name:
		v, err := s.lookup(node.Name)
		if err == nil && s.views != nil {
			err = s.refresh(v)
		}
		return v, s.fail(node.At, err)
	case *syntax.Attribute, *syntax.Item:
		return s.member(node, s.ansible)
	case *syntax.Slice:
		return s.slice(node)
	case *syntax.List:
		return s.list(node)
	case *syntax.Dict:
		return s.dict(node)
	case *syntax.Call:
		return s.call(node, nil)
	case *syntax.Apply:
		return s.apply(node)
	case *syntax.Unary:
		return s.unary(node)
	case *syntax.Binary:
		left, right, err := s.operands(node.Left, node.Right)
		if err != nil {
			return nil, err
		}
		v, err := s.meter.Binary(node.Operator, left, right)
		s.warnOfNone(node.At)
		if node.Operator == "%" {
			s.noteMade(v, left, right)
		}
		return v, s.made(node.At, v, err)
	case *syntax.Logic:
		return s.logic(node)
	case *syntax.Compare:
		return s.compare(node)
	case *syntax.Choice:
		return s.choose(node)
	}
	return nil, s.template.Errorf(expr.Offset(), "this expression is not supported")
}

// defined is eval for a value that is about to be used.
func (s *scope) defined(expr syntax.Expr) (any, error) {
	v, err := s.eval(expr)
	if err != nil {
		return nil, err
	}
	v = settled(v)
	return v, s.fail(expr.Offset(), py.Defined(v))
}

func (s *scope) operands(first, second syntax.Expr) (a, b any, err error) {
	if a, err = s.defined(first); err == nil {
		b, err = s.defined(second)
	}
	return a, b, err
}

func (s *scope) holds(condition syntax.Expr) (bool, error) {
	s.deciding++
	v, err := s.eval(condition)
	s.deciding--
	if err != nil {
		return false, err
	}
	truth, err := py.Truth(settled(v))
	return truth, s.fail(condition.Offset(), err)
}

// made finishes an operation that built v: it places its error, or charges for v and checks its size.
func (s *scope) made(at syntax.At, v any, err error) error {
	if err != nil {
		return s.fail(at, err)
	}
	size := py.Size(v)
	switch v := v.(type) {
	case *py.List:
		err = py.CheckItems(len(v.Items))
	case *py.Dict:
		// A new map takes more than its entries: it has an index of them too.
		size = 2*size + py.StepsPerMap*py.BytesPerStep
	case *namespace:
		size = 2*py.Size(map[string]any(v.fields)) + py.StepsPerMap*py.BytesPerStep
	default:
		err = py.CheckText(size)
	}
	return s.fail(at, cmp.Or(err, s.meter.Spend(size/py.BytesPerStep)))
}

func (s *scope) slice(node *syntax.Slice) (any, error) {
	of, err := s.parentOf(node.Of, s.ansible, s.defined)
	if py.Defined(of) != nil {
		return of, err
	}
	var bounds [3]any
	for i, bound := range node.Bounds {
		if bound != nil && err == nil {
			bounds[i], err = s.defined(bound)
		}
	}
	if err != nil {
		return nil, err
	}
	v, err := py.Slice(of, bounds)
	if _, isText := py.Text(of); isText {
		s.noteMade(v, of)
	}
	return v, s.made(node.At, v, err)
}

func (s *scope) list(node *syntax.List) (_ any, err error) {
	list := py.NewList(make([]any, len(node.Items)))
	if node.Tuple {
		list.Shape = py.Tuple
	}
	for i, item := range node.Items {
		if list.Items[i], err = s.eval(item); err != nil {
			return nil, err
		}
	}
	return list, s.made(node.At, list, nil)
}

func (s *scope) dict(node *syntax.Dict) (any, error) {
	dict := &py.Dict{}
	for i, keyExpr := range node.Keys {
		key, err := s.eval(keyExpr)
		if err != nil {
			return nil, err
		}
		v, err := s.eval(node.Values[i])
		if err != nil {
			return nil, err
		}
		if err := dict.Set(key, v); err != nil {
			return nil, s.fail(keyExpr.Offset(), err)
		}
	}
	return dict, s.made(node.At, dict, nil)
}

func (s *scope) unary(node *syntax.Unary) (any, error) {
	if node.Operator == "not" {
		truth, err := s.holds(node.Operand)
		return !truth, err
	}
	operand, err := s.defined(node.Operand)
	if err != nil {
		return nil, err
	}
	v, err := py.Signed(node.Operator, operand)
	return v, s.fail(node.At, err)
}

func (s *scope) logic(node *syntax.Logic) (any, error) {
	left, err := s.eval(node.Left)
	if err != nil {
		return nil, err
	}
	left = settled(left)
	if truth, err := py.Truth(left); truth != node.And || err != nil {
		return left, s.fail(node.Left.Offset(), err)
	}
	return s.eval(node.Right)
}

func (s *scope) compare(node *syntax.Compare) (any, error) {
	s.deciding++
	defer func() { s.deciding-- }()
	left, err := s.defined(node.Operands[0])
	if s.ansible && py.IsUndefined(left) && strings.HasSuffix(node.Operators[0], "in") {
		// Python does not look at what it seeks in an empty list.
		err = nil
	}
	if err != nil {
		return nil, err
	}
	for i, operator := range node.Operators {
		right, err := s.defined(node.Operands[i+1])
		if err != nil {
			return nil, err
		}
		if !py.IsMap(right) || operator == "==" || operator == "!=" {
			s.meter.Steps += py.Size(right) / py.BytesPerStep
		}
		if holds, err := s.meter.Compare(operator, left, right); !holds || err != nil {
			return false, s.fail(node.At, err)
		}
		left = right
	}
	return true, nil
}

func (s *scope) choose(node *syntax.Choice) (any, error) {
	switch holds, err := s.holds(node.Condition); {
	case err != nil:
		return nil, err
	case holds:
		return s.eval(node.Then)
	case node.Else == nil:
		return blank, nil
	}
	return s.eval(node.Else)
}
