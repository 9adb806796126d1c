package jinja

import (
	"cmp"
	"errors"

	"agentd/compiler/internal/jinja/py"
	"agentd/compiler/internal/jinja/syntax"
)

// These travel up to the enclosing loop, which the parser has made sure exists.
var (
	errBreak    = errors.New("break")
	errContinue = errors.New("continue")
)

func (s *scope) run(body []syntax.Statement) error {
	for _, statement := range body {
		if err := s.execute(statement); err != nil {
			return err
		}
		if err := s.meter.Visit(0); err != nil {
			return s.fail(statement.Offset(), err)
		}
	}
	return nil
}

func (s *scope) execute(statement syntax.Statement) error {
	switch node := statement.(type) {
	case *syntax.Text:
		if !s.muted {
			s.out = append(s.out, node.Text...)
			s.printed = printed{pieces: s.printed.pieces + 1}
		}
		return s.fail(node.At, py.CheckText(len(s.out)))
	case *syntax.Print:
		if s.muted {
			return nil
		}
		return s.print(node.Value)
	case *syntax.If:
		return s.branch(node)
	case *syntax.For:
		over, err := s.defined(node.Over)
		if err != nil {
			return err
		}
		return s.loop(node, over, 0)
	case *syntax.Jump:
		if node.Break {
			return errBreak
		}
		return errContinue
	case *syntax.Do:
		v, err := s.defined(node.Value)
		if result, ok := v.(*blockResult); ok {
			return result
		}
		return err
	case *syntax.Set:
		return s.set(s, node.Target, node.Value)
	case *syntax.Capture:
		return s.captureBlock(node)
	case *syntax.With:
		return s.with(node)
	case *syntax.Macro:
		s.bind(node.Name, &macro{node, s})
		return nil
	case *syntax.CallBlock:
		v, err := s.call(node.Call, &macro{node.Caller, s})
		if err != nil {
			return err
		}
		return s.write(node.At, v)
	case *syntax.Block:
		return s.block(node)
	case *syntax.Extends:
		return s.extend(node)
	case *syntax.Include:
		return s.include(node)
	case *syntax.Import:
		return s.importNames(node)
	}
	return s.template.Errorf(statement.Offset(), "this tag is not supported")
}

func (s *scope) print(expr syntax.Expr) error {
	v, err := s.eval(expr)
	if err != nil {
		return err
	}
	return s.write(expr.Offset(), v)
}

func (s *scope) write(at syntax.At, v any) error {
	if s.ansible {
		v = s.finalized(v)
	}
	out, err := s.meter.AppendStr(s.out, settled(v))
	if s.ansible && err == nil {
		err = s.refuseOmit(out[len(s.out):])
	}
	if err == nil {
		s.warnOfBraces(at, out[len(s.out):])
	}
	s.out = out
	s.warnOfNone(at)
	return s.fail(at, cmp.Or(err, py.CheckText(len(out))))
}

// captured returns what produce prints, and keeps it out of the output.
func (r *render) captured(produce func() error) (string, error) {
	start := len(r.out)
	r.capturing++
	err := produce()
	r.capturing--
	text := string(r.out[start:])
	r.out = r.out[:start]
	r.meter.Steps += len(text) / py.BytesPerStep
	return text, err
}

func (s *scope) branch(node *syntax.If) error {
	for i, condition := range node.Conditions {
		holds, err := s.holds(condition)
		if err != nil {
			return err
		}
		if holds {
			return s.run(node.Bodies[i])
		}
	}
	return s.run(node.Else)
}

// set evaluates expr here and assigns the result in into.
func (s *scope) set(into *scope, target, expr syntax.Expr) error {
	v, err := s.eval(expr)
	if err != nil {
		return err
	}
	return into.assign(target, v)
}

func (s *scope) captureBlock(node *syntax.Capture) error {
	inner := s.body(node)
	inner.muted = s.muted && node.Target == nil
	text, err := s.result(func() error { return inner.run(node.Body) })
	if err != nil {
		return err
	}
	if inner.bind(syntax.CapturedBody, text); node.Target == nil {
		return inner.print(node.Value)
	}
	return inner.set(s, node.Target, node.Value)
}

func (s *scope) with(node *syntax.With) error {
	inner := s.body(node)
	for i, target := range node.Targets {
		if err := s.set(inner, target, node.Values[i]); err != nil {
			return err
		}
	}
	return inner.run(node.Body)
}
