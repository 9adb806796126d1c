package translate

import (
	"slices"

	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
)

// Value translates an expression whose value may be kept.
func (t *Translator) Value(n syntax.Node) Value { return t.lend(t.Read(n), n) }

func (t *Translator) isVariable(n syntax.Node) bool { return t.local(n) != nil }

// local is the variable that n names. Ripper takes the name in {name:} for a call.
func (t *Translator) local(n syntax.Node) *variable {
	if v, ok := n.(*syntax.Variable); ok {
		return t.find(v.Name)
	}
	if call := syntax.Bare(n); call != nil && t.File.Source(n) == call.Name+":" {
		return t.find(call.Name)
	}
	return nil
}

// Read translates an expression whose value is only looked at, so that a string in it gets no alias.
func (t *Translator) Read(n syntax.Node) Value {
	if v := t.local(n); v != nil {
		if block, ok := v.scope.node.(*syntax.Block); ok && block.Leaks {
			if _, late := t.reach(v, n); late {
				t.Refuse(n, "a block that runs later reads the variable of a for loop, and sees only its last value; use each")
			}
		}
		return t.readVariable(v)
	}
	if v, ok := t.dialect.Value(t, n); ok {
		return v
	}
	switch n := n.(type) {
	case *syntax.Word:
		if v, ok := map[string]Value{"nil": null(), "true": Boolean(&target.Literal{Value: true}), "false": Boolean(&target.Literal{Value: false})}[n.Name]; ok {
			return v
		}
		return t.Refuse(n, "%s has no translation; name what is meant", n.Name)
	case *syntax.Int:
		return Value{Expr: &target.Literal{Value: n.Value}, Type: Of(Int)}
	case *syntax.Float:
		return Value{Expr: &target.Literal{Value: n.Value}, Type: Of(Float)}
	case *syntax.String:
		return t.quoted(n)
	case *syntax.Array:
		return t.List(n, n.Items)
	case *syntax.Hash:
		return t.hash(n)
	case *syntax.Range:
		return t.span(n)
	case *syntax.Variable:
		return t.special(n)
	case *syntax.Constant:
		if v, ok := t.Member(n.Name); ok {
			return v
		}
		return t.Refuse(n, "the constant %s is not defined in the file; define it, or write what it does in Tengo", n.Name)
	case *syntax.Call:
		return t.call(n)
	case *syntax.Logic:
		return t.logic(n)
	case *syntax.Rescue:
		return t.Refuse(n, "a script cannot rescue an error; test for its cause first, or give the resource ignore_failure")
	case *syntax.Module:
		return t.Refuse(n, "a class or module has no translation here; move its methods into a library as functions")
	case *syntax.Splat:
		return t.Refuse(n, "* has no translation here; pass the items one by one")
	case *syntax.Unsupported:
		return t.Refuse(n, "%s has no translation; write the line in Tengo", n.What)
	}
	return t.compound(n)
}

// compound translates a statement that stands where a value is needed.
func (t *Translator) compound(n syntax.Node) Value {
	switch n := n.(type) {
	case *syntax.Assign:
		if t.evaluated[n] {
			return t.Read(n.Target)
		}
	case *syntax.Sequence:
		if len(n.Body) == 0 {
			return null()
		}
	case *syntax.If:
		if isChoice(n) {
			return t.choice(t.arms(n, nil))
		}
	case *syntax.Case:
		if isChoice(n) && n.Subject == nil {
			return t.choice(t.arms(n, nil))
		} else if isChoice(n) {
			return t.using(t.Read(n.Subject), func(subject Value) Value {
				return t.choice(t.arms(n, func(Value) Value { return subject }))
			})
		}
	}
	return t.enclosed(func(result sink) { t.into(n, result) })
}

// enclosed makes statements a value, as a function that is called at once.
func (t *Translator) enclosed(translate func(sink)) Value {
	var typ Type
	statements, _ := t.branch(func() {
		t.jumps = jumps{}
		translate(func(v Value) {
			typ = t.Join(typ, v.Type)
			t.Emit(&target.Return{Value: v.Expr})
		})
	})
	return Value{Expr: &target.Call{Callee: &target.Func{Body: statements}}, Type: typ.orAny()}
}

// using lets build write a value twice.
func (t *Translator) using(v Value, build func(Value) Value) Value {
	if repeatable(v.Expr) {
		return build(v)
	}
	param := t.NewVar("value")
	result := build(Value{Expr: param, Type: v.Type})
	function := target.Lambda(result.Expr)
	function.Params = []*target.Var{param}
	return Value{Expr: &target.Call{Callee: function, Args: []target.Expr{v.Expr}}, Type: result.Type}
}

func (t *Translator) choice(arms []arm, otherwise []syntax.Node) Value {
	only := func(body []syntax.Node) Value {
		if len(body) == 0 {
			return null()
		}
		return t.Value(body[0])
	}
	if len(arms) == 0 {
		return only(otherwise)
	}
	return t.either(arms[0].test(), only(arms[0].body), t.choice(arms[1:], otherwise))
}

func (t *Translator) either(test target.Expr, yes, no Value) Value {
	return Value{Expr: &target.Choice{Condition: test, Then: yes.Expr, Else: no.Expr}, Type: t.Join(yes.Type, no.Type), Fresh: yes.Fresh && no.Fresh}
}

func (t *Translator) logic(n *syntax.Logic) Value {
	// Grouped from the right, a chain tests each operand by itself, and needs no name for a result on the way.
	if first, ok := n.Left.(*syntax.Logic); ok && first.Operator == n.Operator {
		rest := &syntax.Logic{Span: n.Span, Operator: n.Operator, Left: first.Right, Right: n.Right}
		return t.logic(&syntax.Logic{Span: n.Span, Operator: n.Operator, Left: first.Left, Right: rest})
	}
	left, right := t.Value(n.Left), t.Value(n.Right)
	v := Value{Test: target.Op(Truth(left), n.Operator, Truth(right))}
	if n.Operator == "&&" {
		v.Type = right.Type.Or(left.Type.Kind & (Nil | Bool))
	} else {
		v.Type = t.Join(left.Type.without(Nil), right.Type)
	}
	switch {
	case left.Type.Is(Nil | Bool):
		v.Expr = target.Op(left.Expr, n.Operator, right.Expr)
	case harmless(right.Expr):
		v.Expr = target.Ruby(map[string]string{"||": "or", "&&": "and"}[n.Operator], left.Expr, right.Expr)
	default:
		v.Expr = t.using(left, func(left Value) Value {
			if n.Operator == "&&" {
				return t.either(Truth(left), right, left)
			}
			return t.either(Truth(left), left, right)
		}).Expr
	}
	return v
}

// Boolean is a Value that is true or false.
func Boolean(e target.Expr) Value { return Value{Expr: e, Type: Of(Bool)} }

// Condition translates n into a bool that is true just if Ruby takes n as true.
func (t *Translator) Condition(n syntax.Node) target.Expr { return Truth(t.Read(n)) }

// Truth is a bool that is true unless v is nil or false.
func Truth(v Value) target.Expr {
	switch {
	case v.Test != nil:
		return v.Test
	case v.Type.Is(Bool):
		return v.Expr
	case !v.Type.May(Bool):
		return target.Op(v.Expr, "!=", target.Null())
	}
	return target.Ruby("truthy", v.Expr)
}

// strict is the value where nil would be an error in Ruby.
func (v Value) strict() target.Expr {
	if v.Strict != nil {
		return v.Strict
	}
	return v.Expr
}

// harmless reports whether evaluating e can neither fail nor change anything.
func harmless(e target.Expr) bool {
	return allParts(e, func(part target.Expr) bool {
		switch part.(type) {
		case *target.Literal, *target.Var, *target.List, *target.Map, *target.Format:
			return true
		}
		return false
	})
}

// repeatable reports whether e may be written twice, as it is cheap and gives the very same thing.
func repeatable(e target.Expr) bool {
	return allParts(e, func(part target.Expr) bool {
		switch part := part.(type) {
		case *target.Call:
			return slices.Contains([]string{"get", "len", "ruby.at", "ruby.dig", "ruby.to_s", "ruby.last_match", "platform", "platform_family"}, part.Function())
		case *target.Func:
			return false
		case *target.List, *target.Map:
			return part != e
		}
		return true
	})
}

func allParts(e target.Expr, holds func(target.Expr) bool) bool {
	all := true
	target.WalkExpr(e, func(part target.Expr) { all = all && holds(part) })
	return all
}
