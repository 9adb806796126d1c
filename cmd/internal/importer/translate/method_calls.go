package translate

import (
	"slices"

	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
)

// tabled translates a call of one of methods.
func (t *Translator) tabled(n *syntax.Call, m method, receiver Value, block *syntax.Block) Value {
	t.checkCall(n, m, receiver, block)
	if m.traits&inPlace != 0 && !repeatable(receiver.Expr) && receiver.owner == nil {
		return t.using(receiver, func(named Value) Value { return t.tabled(n, m, named, block) })
	}
	c := &methodCall{Translator: t, node: n, receiver: Type{receiver.Type.Kind & m.on, receiver.Type.contents}}
	if m.on&Nil == 0 {
		receiver.Expr = receiver.strict()
	}
	args := append([]target.Expr{receiver.Expr}, c.arguments(m)...)
	var function *target.Func
	if block != nil {
		how := Closure{Params: c.blockParams(m, len(block.Params), receiver.Fresh), Immediate: true}
		if m.traits&tests != 0 {
			how.Result = Truth
		}
		function, c.block = t.Function(block, how)
		args = append(args, function)
	} else if n.Pass != nil {
		t.Release(receiver.Type)
		c.block, args = Of(Any), append(args, t.Read(n.Pass).Expr)
	}
	if m.traits&matches != 0 {
		args = t.noting(args)
	}
	if m.traits&distinguishes != 0 {
		t.compared(n, c.receiver.Item(), c.receiver.Item())
	}
	if m.traits&mutates != 0 {
		t.changes(n, receiver)
	}
	call := helperFor(m, c.receiver, function, args)
	if call.Spread = c.spreads(m); call.Spread && t.options.Template {
		// A template cannot spread a list.
		call = target.Ruby("apply", slices.Insert(args, 1, target.Text(m.function))...)
	}
	v := Value{Expr: call, Type: m.gives(c), Fresh: c.receiver.Is(Text) && m.on&Symbol == 0 || m.function == "join"}
	if m.function == "tap" || m.function == "then" {
		t.lend(receiver, n)
	}
	if m.traits&inPlace != 0 {
		if !repeatable(receiver.Expr) {
			t.Refuse(n, "%s changes a list that has no name; put it in a variable first", n.Name)
		}
		if m.traits&orNil != 0 {
			return Value{Expr: target.Ruby("revise", receiver.Expr, v.Expr), Type: v.Type.Or(Nil)}
		}
		v.Expr = target.Ruby("replace", receiver.Expr, v.Expr)
	}
	return v
}

func (t *Translator) checkCall(n *syntax.Call, m method, receiver Value, block *syntax.Block) {
	given := len(n.Args)
	if block != nil && (m.function == "sub" || m.function == "gsub") {
		given++
	}
	switch {
	case !receiver.Type.May(m.on):
		t.Refuse(n, "%s has no translation for this kind of value; write what it does in Tengo", n.Name)
	case given < m.least || given > m.most || (m.function == "sub" || m.function == "gsub") && given != m.most,
		n.Pass != nil && block == nil && (m.traits&needsBlock == 0 || !t.isVariable(n.Pass)),
		block != nil && m.traits&(yields|needsBlock) == 0,
		block == nil && n.Pass == nil && m.traits&needsBlock != 0:
		t.Refuse(n, "%s has no translation with these arguments; write what it does in Tengo", n.Name)
	}
}

// spreads reports whether the call ends with *list, for a method that takes any number of plain values.
func (c *methodCall) spreads(m method) bool {
	if len(c.node.Args) == 0 || m.most != many || m.traits&(matches|mixes) != 0 {
		return false
	}
	_, isSplat := c.node.Args[len(c.node.Args)-1].(*syntax.Splat)
	return isSplat
}

// argument translates one argument. One that is spread has the type of its items.
func (c *methodCall) argument(n syntax.Node, spread bool) Value {
	splat, ok := n.(*syntax.Splat)
	if !ok || !spread {
		return c.Read(n)
	}
	list := c.wrapped(splat, c.Read(splat.Value))
	return Value{Expr: list.Expr, Type: list.Type.Item()}
}

func (c *methodCall) arguments(m method) (args []target.Expr) {
	dug := c.receiver
	for i, node := range c.node.Args {
		v := c.argument(node, c.spreads(m) && i == len(c.node.Args)-1)
		switch {
		case m.function == "reduce" || m.function == "zip" || m.function == "product":
			c.Release(c.lend(v, node).Type)
		case m.function == "dig" && i > 0:
			if dug = dug.Item(); c.misses(node, dug, v) {
				v.Expr = target.Null()
			}
		case m.traits&stores != 0:
			c.put(c.receiver, c.lend(v, node).Type)
			c.contain(c.root(c.node.Receiver), node)
		case m.traits&mixes != 0:
			c.compared(node, c.receiver.key(), c.keysOf(v.Type))
			c.Join(c.receiver, v.Type)
		case m.traits&seeks != 0 && (m.function == "values_at" || m.function == "slice") && !v.Type.May(Text):
		case m.traits&seeks != 0 && (i == 0 || m.function == "except" || m.function == "values_at" || m.function == "slice"):
			if c.misses(node, c.receiver, v) {
				v.Expr = target.Null()
			} else if !c.receiver.Is(Map) {
				c.compared(node, c.receiver.Item(), v.Type)
			}
		case m.function == "fetch":
			c.lend(v, node)
		}
		c.args, args = append(c.args, v), append(args, v.Expr)
	}
	return args
}

// keysOf is the type of a map's keys, if both it and the receiver are known.
func (c *methodCall) keysOf(other Type) Type {
	if !c.receiver.Is(Map) || c.receiver.inside() == nil || other.inside() == nil || len(c.receiver.inside().named) == 0 || len(other.inside().named) == 0 {
		return Of(Any)
	}
	return other.key()
}

func (c *methodCall) blockParams(m method, count int, fresh bool) []Value {
	switch m.function {
	case "sub", "gsub":
		return []Value{{Type: Of(String), Fresh: true}}
	case "fetch":
		return c.args[:1]
	case "transform_values":
		return []Value{{Type: c.receiver.Item()}}
	case "transform_keys":
		return []Value{{Type: c.receiver.key()}}
	case "merge_with":
		return []Value{{Type: c.receiver.key()}, {Type: c.receiver.Item()}, {Type: c.receiver.Item()}}
	case "tap", "then":
		return []Value{{Type: c.receiver}}
	case "sort_with":
		return []Value{{Type: c.each()}, {Type: c.each()}}
	case "reduce":
		return []Value{{Type: Of(Any)}, {Type: c.each()}}
	}
	w := c.enumerate(c.node, Value{Type: c.receiver, Fresh: fresh && m.function == "map"})
	var params []Value
	switch {
	case w.pair != nil && (count > 1 || m.function == "select" || m.function == "reject"):
		params = []Value{{Type: w.pair[0]}, {Type: w.pair[1]}}
	case count > 1:
		for range count {
			params = append(params, Value{Type: c.spreadType(w.item.Type)})
		}
	default:
		params = []Value{w.item}
	}
	return params
}

// folding writes inject(:+) and inject(&:+) out with a block, and gives any other call as it is.
func (t *Translator) folding(n *syntax.Call) *syntax.Call {
	operator, args := n.Pass, n.Args
	if operator == nil && len(args) > 0 {
		operator, args = args[len(args)-1], args[:len(args)-1]
	}
	name, ok := syntax.Literal(operator)
	if !ok || n.Block != nil || n.Name != "inject" && n.Name != "reduce" {
		return n
	}
	if t.calls[n] == nil {
		at := operator.At()
		step := &syntax.Call{Span: at, Receiver: &syntax.Variable{Span: at, Name: "total"}, Name: name, Args: []syntax.Node{&syntax.Variable{Span: at, Name: "item"}}}
		t.calls[n] = &syntax.Call{Span: n.Span, Receiver: n.Receiver, Name: n.Name, Args: args, Block: &syntax.Block{
			Span: at, Body: []syntax.Node{step},
			Params: []*syntax.Param{{Span: at, Kind: syntax.Positional, Name: "total"}, {Span: at, Kind: syntax.Positional, Name: "item"}},
		}}
	}
	return t.calls[n]
}
