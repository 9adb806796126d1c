package translate

import (
	"slices"

	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
)

// tall reports whether the source puts a literal's items on lines of their own.
func tall(whole, first syntax.Node) bool { return first.At().Line > whole.At().Line }

// item translates one member of a literal. In a long literal, one that is unported leaves the others.
func (t *Translator) item(whole, member, value syntax.Node) (_ *target.Item, typ Type) {
	defer func() { t.itemKinds[value] = typ.Kind }()
	if whole.At().Line == whole.At().EndLine {
		v := t.Value(value)
		return &target.Item{Value: v.Expr}, v.Type
	}
	layout := t.Layout(member)
	v := t.Contained(value, func() Value { return t.Value(value) })
	return &target.Item{Layout: layout, Value: v.Expr}, v.Type
}

// List translates some nodes, which may be splats, into one list. n is the node that they belong to.
func (t *Translator) List(n syntax.Node, items []syntax.Node) Value {
	typ, run := t.container(n, "list", List), &target.List{Tall: len(items) > 0 && tall(n, items[0])}
	var whole target.Expr = run
	for _, member := range items {
		if splat, ok := member.(*syntax.Splat); ok {
			v := t.Value(splat.Value)
			if !v.Type.Is(List) {
				v = t.wrapped(splat, v)
			}
			t.put(typ, v.Type.Item())
			whole, run = target.Op(whole, "+", v.Expr), nil
			continue
		}
		if run == nil {
			run = &target.List{}
			whole = target.Op(whole, "+", run)
		}
		item, itemType := t.item(n, member, member)
		run.Items = append(run.Items, item)
		t.put(typ, itemType)
	}
	return Value{Expr: whole, Type: typ}
}

// wrapped is Array(v).
func (t *Translator) wrapped(n syntax.Node, v Value) Value {
	switch {
	case v.Type.Is(List):
		return v
	case v.Type.Is(List | Nil):
		return Value{Expr: target.Ruby("array", v.Expr), Type: Type{List, v.Type.contents}}
	case !v.Type.May(List | Map | Range | Match):
		return Value{Expr: target.Ruby("array", v.Expr), Type: t.container(n, "wrapped", List, v.Type.without(Nil))}
	}
	t.Release(v.Type)
	return Value{Expr: target.Ruby("array", v.Expr), Type: t.container(n, "wrapped", List, Of(Any|(v.Type.Kind|v.Type.Item().Kind|v.Type.key().Kind)&Symbol))}
}

func (t *Translator) hash(n *syntax.Hash) Value {
	typ := t.container(n, "hash", Map)
	var parts []target.Expr
	var run *target.Map
	for _, pair := range n.Pairs {
		if pair.Key == nil {
			v := t.Value(pair.Value)
			t.Join(typ, v.Type)
			parts, run = append(parts, v.Expr), nil
			continue
		}
		key := t.Read(pair.Key)
		t.noteKey(pair, typ, key)
		item, itemType := t.item(n, pair, pair.Value)
		t.put(typ, itemType)
		name, literal := target.TextOf(key.Expr)
		if !literal {
			parts, run = append(parts, target.Ruby("to_h", target.ListOf(target.ListOf(key.Expr, item.Value)))), nil
			continue
		}
		// A script refuses a repeated key, where Ruby keeps the first place and the last value, as merge does.
		if run == nil || slices.ContainsFunc(run.Items, func(other *target.Item) bool { return other.Key == name }) {
			run = &target.Map{Tall: tall(n, pair) || n.Bare && n.Line != n.Pairs[len(n.Pairs)-1].Line}
			parts = append(parts, run)
		}
		item.Key, run.Items = name, append(run.Items, item)
	}
	switch {
	case len(parts) == 0:
		return Value{Expr: &target.Map{}, Type: typ}
	case len(parts) == 1 && n.Pairs[0].Key != nil:
		return Value{Expr: parts[0], Type: typ}
	}
	return Value{Expr: target.Ruby("merge", parts...), Type: typ}
}

// Index translates of[key], which is nil for a missing key and an error if of is nil.
func (t *Translator) Index(n syntax.Node, of, key Value) Value {
	receiver := of.Type.without(Nil)
	if t.misses(n, receiver, key) {
		return Value{Expr: target.Ruby("at", of.strict(), target.Null()), Type: Of(Nil)}
	}
	v := Value{Expr: target.Ruby("at", of.strict(), key.Expr), Type: receiver.Item().Or(Nil)}
	literal, _ := key.Expr.(*target.Literal)
	switch {
	case receiver.Is(Text|Match) || key.Type.Is(Regexp):
		return Value{Expr: target.Ruby("at", t.noting([]target.Expr{of.strict(), key.Expr})...), Type: Of(String | Nil), Fresh: true}
	case key.Type.Is(Range):
		v.Type = receiver.Or(Nil)
	case key.Type.May(Range) && receiver.May(List) || receiver.inside() != nil && !receiver.Is(List|Map):
		t.Release(receiver)
		v.Type = receiver.Item().Or(Any)
	case of.Type.May(Nil) && of.Strict == nil:
		// get would take nil for an empty map, where Ruby fails.
	case key.Type.Is(Text) && receiver.May(Map), receiver.Is(List) && literal != nil && key.Type.Is(Int) && !negative(literal):
		v.Expr = target.Builtin("get", of.strict(), key.Expr)
		// A plain map gives undefined for a missing key, and undefined can be indexed without an error.
		if of.Type.inside() == nil && of.Strict != nil {
			v.Strict = &target.Index{Of: of.Strict, Key: key.Expr}
		}
	}
	return v
}

func negative(literal *target.Literal) bool {
	n, _ := literal.Value.(int64)
	f, _ := literal.Value.(float64)
	return n < 0 || f < 0
}

// KindOfItem is the kind of a value in a list or hash literal, if this pass has translated it, and otherwise Any.
func (t *Translator) KindOfItem(value syntax.Node) Kind {
	return Of(t.itemKinds[value]).orAny().Kind
}
