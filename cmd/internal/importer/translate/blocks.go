package translate

import (
	"slices"

	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
)

// Closure says how a block becomes a function.
type Closure struct {
	// Params describes the arguments, by their Type and Fresh. A parameter past these may be anything.
	Params []Value
	// Result, if set, converts what the block gives, as Truth does.
	Result func(Value) target.Expr
	// Discard drops what the block gives.
	Discard bool
	// After, if set, runs before each way out of a block that discards, and may Emit a return.
	After func()
	// Immediate means that the function is never called after the call that it is given to.
	Immediate bool
	// lambda means that return leaves the block itself.
	lambda bool
}

// AsMethod is for a block that Ruby makes into a method, so that return leaves the block itself.
func (c Closure) AsMethod() Closure {
	c.lambda = true
	return c
}

// Function translates a block, and gives the type of its result too.
func (t *Translator) Function(block *syntax.Block, how Closure) (*target.Func, Type) {
	function, typ := &target.Func{}, Type{}
	var result sink = func(v Value) {
		if typ = t.Join(typ, v.Type); how.Result != nil {
			v.Expr = how.Result(v)
		}
		t.Emit(&target.Return{Value: v.Expr})
	}
	if how.Discard {
		result = nil
	}
	defer func(outer []repeat) { t.repeats = outer }(t.repeats)
	t.repeats = append(slices.Clip(t.repeats), repeat{start: block.Start, late: !how.Immediate})
	function.Body = t.inScope(block, true, func() {
		t.jumps = jumps{next: t.returning(result, how.After)}
		if how.lambda {
			t.jumps.leave = t.jumps.next
		}
		for i, param := range block.Params {
			v := Value{Type: Of(Any)}
			if i < len(how.Params) {
				v = how.Params[i]
			}
			function.Params = append(function.Params, t.bindParam(param, v))
		}
		if t.statements(block.Body, result); how.After != nil {
			how.After()
		}
		t.remark(block.EndLine)
	})
	return function, typ.orAny()
}

func (t *Translator) returning(result sink, after func()) func(syntax.Node) {
	return func(value syntax.Node) {
		if t.into(value, result); after != nil {
			after()
		} else if result == nil {
			t.Emit(&target.Return{})
		}
	}
}

// bindParam declares a block's parameter, and emits what takes it apart.
func (t *Translator) bindParam(param *syntax.Param, v Value) *target.Var {
	if param.Kind != syntax.Positional || param.Default != nil {
		t.Refuse(param, "a block has a parameter that is optional, or takes several values; give it plain parameters")
	}
	if param.Parts == nil {
		return t.Bind(param.Name, v)
	}
	whole := t.NewVar("entry")
	t.bindParts(param.Parts, Value{Expr: whole, Type: v.Type})
	return whole
}

// bindParts declares parameters that take their values from one list.
func (t *Translator) bindParts(params []*syntax.Param, whole Value) {
	parts, item := t.Temporary("parts", target.Ruby("unpack", whole.Expr, target.Int(len(params)))), t.spreadType(whole.Type)
	for i, param := range params {
		t.bindTo(param, Value{Expr: &target.Index{Of: parts, Key: target.Int(i)}, Type: item})
	}
}

func (t *Translator) bindTo(param *syntax.Param, v Value) {
	if param.Parts != nil {
		t.bindParts(param.Parts, v)
	} else {
		t.Emit(&target.Set{Place: t.bindParam(param, v), Value: v.Expr, Declare: true})
	}
}

// proc is a call's block as a value, or nil if it has none.
func (t *Translator) proc(n *syntax.Call, lambda bool) Value {
	block := t.BlockOf(n)
	switch {
	case block != nil:
		function, result := t.Function(block, Closure{lambda: lambda})
		t.Release(result)
		return Value{Expr: function, Type: Of(Proc)}
	case n.Pass != nil:
		return t.Value(n.Pass)
	}
	return null()
}

// BlockOf is a call's block, with &:name written out. It is nil if there is none.
func (t *Translator) BlockOf(n *syntax.Call) *syntax.Block {
	name, ok := syntax.Literal(n.Pass)
	if !ok {
		return n.Block
	}
	if t.blocks[n.Pass] == nil {
		at := n.Pass.At()
		t.blocks[n.Pass] = &syntax.Block{
			Span: at, Params: []*syntax.Param{{Span: at, Kind: syntax.Positional, Name: "item"}},
			Body: []syntax.Node{&syntax.Call{Span: at, Receiver: &syntax.Variable{Span: at, Name: "item"}, Name: name}},
		}
	}
	return t.blocks[n.Pass]
}

// Inline emits statements of a block that runs once, where it stands. Its variables stay its own.
func (t *Translator) Inline(block *syntax.Block, nodes []syntax.Node) {
	statements := t.inScope(block, true, func() {
		t.jumps = jumps{leave: t.jumps.leave}
		t.Statements(nodes)
		// The block has no braces of its own to keep its names from those of its neighbours.
		for _, v := range t.declared {
			if v.scope == t.scope && v.home == t.body {
				v.target.Name = t.NewVar(v.target.Name).Name
			}
		}
	})
	t.body.statements = append(t.body.statements, statements...)
}
