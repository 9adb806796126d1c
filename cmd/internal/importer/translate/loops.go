package translate

import (
	"slices"

	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
)

var loops = []string{"each", "each_pair", "each_key", "each_value", "each_with_index", "each_with_object", "each_line", "each_char",
	"each_slice", "each_cons", "each_entry", "step", "reverse_each", "times", "upto", "downto"}

// inLoop makes next and break act on a loop. A break would give the loop another value, so none may be wanted.
func (t *Translator) inLoop(n syntax.Node, result sink) {
	jump := func(keyword string) func(syntax.Node) {
		return func(value syntax.Node) {
			t.discard(value)
			t.Emit(&target.Jump{Keyword: keyword})
		}
	}
	t.jumps.next, t.jumps.stop = jump("continue"), jump("break")
	if result != nil {
		t.jumps.stop = func(syntax.Node) { t.Refuse(n, "break gives a loop its value; set a variable before the break") }
	}
}

func (t *Translator) while(n *syntax.While, result sink) {
	defer func(outer []repeat) { t.repeats = outer }(t.repeats)
	t.repeats = append(slices.Clip(t.repeats), repeat{start: n.Start})
	s := &target.While{Condition: t.containedCondition(n.Condition)}
	s.Body, _ = t.branch(func() {
		t.inLoop(n, result)
		t.Statements(n.Body)
	})
	t.Emit(s)
	result.give(null())
}

// isLoop reports whether a call becomes a for statement.
func isLoop(n *syntax.Call) bool {
	if n.Receiver == nil {
		return n.Block != nil && n.Name == "loop"
	}
	return n.Block != nil && (slices.Contains(loops, n.Name) || isGlob(n))
}

// walk is a list to loop over, with what is known of its items.
type walk struct {
	list target.Expr
	item Value
	// pair holds the types of the key and the value, if the list is a map's items.
	pair []Type
}

// enumerate describes what each would give.
func (t *Translator) enumerate(n syntax.Node, v Value) walk {
	switch typ := v.Type.without(Nil); {
	case typ.Is(List):
		return walk{list: v.strict(), item: Value{Type: typ.Item(), Fresh: v.Fresh}}
	case typ.Is(Map), v.Expected == Map:
		pair := t.container(n, "pair", List, typ.key(), typ.Item())
		return walk{target.Builtin("items", v.strict()), Value{Type: pair}, []Type{typ.key(), typ.Item()}}
	case typ.Is(Range):
		return walk{list: target.Ruby("to_a", v.strict()), item: Value{Type: Of(Int)}}
	default:
		t.Release(typ)
		return walk{list: target.Ruby("each", v.strict()), item: Value{Type: typ.Item().Or(Any)}}
	}
}

func (t *Translator) walkOf(n *syntax.Call, v Value) walk {
	counted := func(list target.Expr) walk { return walk{list: list, item: Value{Type: Of(Int)}} }
	if want := map[string]int{"upto": 1, "downto": 1, "each_slice": 1, "each_cons": 1, "step": 1, "each_with_object": 1}[n.Name]; len(n.Args) != want {
		t.Refuse(n, "%s has no translation with these arguments; write a for loop", n.Name)
	}
	switch n.Name {
	case "times":
		if literal, ok := v.Expr.(*target.Literal); ok && !negative(literal) {
			return counted(target.Builtin("range", target.Int(0), literal))
		}
		return counted(target.Ruby("to_a", target.Ruby("range_before", target.Int(0), v.strict())))
	case "upto":
		return counted(target.Ruby("to_a", target.Ruby("range", v.strict(), t.Read(n.Args[0]).Expr)))
	case "downto":
		return counted(target.Ruby("reverse", target.Ruby("to_a", target.Ruby("range", t.Read(n.Args[0]).Expr, v.strict()))))
	case "each_pair":
		v.Type.Kind = Map
	case "each_key", "each_value", "each_line", "each_char", "each_slice", "each_cons", "step":
		v = t.tabled(n, methods()[n.Name], v, nil)
	case "reverse_each":
		w := t.enumerate(n, v)
		w.list = target.Ruby("reverse", w.list)
		return w
	}
	return t.enumerate(n, v)
}

// loop emits a call of each or its kin. Its value is its receiver, or the object of each_with_object.
func (t *Translator) loop(n *syntax.Call, result sink) {
	defer func(outer []repeat) { t.repeats = outer }(t.repeats)
	if n.Receiver == nil {
		t.repeats = append(slices.Clip(t.repeats), repeat{start: n.Start})
		t.Emit(&target.While{Body: t.inScope(n.Block, true, func() {
			t.inLoop(n, result)
			t.Statements(n.Block.Body)
		})})
		return
	}
	if isGlob(n) {
		t.forStatement(&syntax.Call{Span: n.Span, Name: "each", Block: n.Block}, t.glob(n), result)
		result.give(null())
		return
	}
	receiver := t.Contained(n.Receiver, func() Value { return t.receiver(n) })
	if result != nil && n.Name != "each_with_object" || n.Safe {
		receiver = t.named("collection", receiver)
	}
	if !n.Safe {
		result.give(t.forStatement(n, receiver, result))
		return
	}
	s := &target.If{Condition: target.Op(receiver.Expr, "!=", target.Null())}
	s.Then, _ = t.branch(func() { result.give(t.forStatement(n, receiver, result)) })
	s.Else, _ = t.branch(func() { result.give(null()) })
	t.Emit(s)
}

func (t *Translator) forStatement(n *syntax.Call, receiver Value, result sink) Value {
	w, params, value := t.walkOf(n, receiver), n.Block.Params, receiver
	if n.Block.Leaks && slices.ContainsFunc(params, func(p *syntax.Param) bool { return t.IsLocal(p.Name) }) {
		t.Refuse(n, "a for loop sets a variable from outside it; use each")
	}
	if n.Name == "each_with_object" {
		value = t.Value(n.Args[0])
		value = Value{Expr: t.Temporary("result", value.Expr), Type: value.Type}
	}
	var second *syntax.Param
	if n.Name == "each_with_index" || n.Name == "each_with_object" {
		if len(params) != 2 {
			t.Refuse(n, "the block of %s does not take two parameters; give it both", n.Name)
		}
		params, second = params[:1], params[1]
	}
	s := &target.For{List: w.list}
	t.repeats = append(slices.Clip(t.repeats), walking(n, receiver, params, second))
	s.Body = t.inScope(n.Block, true, func() {
		t.inLoop(n, result)
		if s.Item = t.bindItem(params, w); n.Name == "each_with_index" {
			s.Position = t.bindParam(second, Value{Type: Of(Int)})
		} else if second != nil {
			t.bindTo(second, value)
		}
		t.Statements(n.Block.Body)
		t.remark(n.Block.EndLine)
	})
	t.Emit(s)
	return value
}

func (t *Translator) bindItem(params []*syntax.Param, w walk) *target.Var {
	if len(params) == 1 && params[0].Parts == nil {
		return t.bindParam(params[0], w.item)
	}
	if len(params) == 1 {
		params = params[0].Parts
	}
	entry := t.NewVar("entry")
	if w.pair != nil && len(params) == len(w.pair) {
		for i, param := range params {
			t.bindTo(param, Value{Expr: &target.Index{Of: entry, Key: target.Int(i)}, Type: w.pair[i]})
		}
	} else if len(params) > 0 {
		t.bindParts(params, Value{Expr: entry, Type: w.item.Type})
	}
	return entry
}
