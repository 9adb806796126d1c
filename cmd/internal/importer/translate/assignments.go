package translate

import (
	"slices"
	"strings"

	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
)

// assigned lists the local variables and constants on the left of an assignment.
func assigned(left syntax.Node) (names []string) {
	switch left := left.(type) {
	case *syntax.Variable:
		if !strings.ContainsAny(left.Name, "@$") {
			return []string{left.Name}
		}
	case *syntax.Constant:
		return []string{left.Name}
	case *syntax.Splat:
		return assigned(left.Value)
	case *syntax.Array:
		for _, item := range left.Items {
			names = append(names, assigned(item)...)
		}
	}
	return names
}

func (t *Translator) assignment(n *syntax.Assign) {
	// In "x = x || 1", the x on the right is already the new variable.
	for _, name := range assigned(n.Target) {
		syntax.Walk(n.Value, func(inner syntax.Node) bool {
			if v, ok := inner.(*syntax.Variable); ok && v.Name == name {
				t.mention(name)
			}
			return true
		})
		if n.Operator != "" {
			t.mention(name)
		}
	}
	store := func(v Value) {
		t.store(n.Target, v)
		t.share(n.Target, n.Value)
	}
	if n.Operator != "" && !repeatable(t.Read(n.Target).Expr) {
		t.Refuse(n, "the left side of %s= would be evaluated twice; put its parts in variables first", n.Operator)
	}
	switch n.Operator {
	case "":
		switch n.Value.(type) {
		case *syntax.If, *syntax.Case, *syntax.Sequence, *syntax.Assign:
			if _, toVariable := n.Target.(*syntax.Variable); toVariable {
				t.into(n.Value, store)
				return
			}
		}
		t.evaluateFirst(n.Value)
		store(t.Value(n.Value))
	case "||", "&&":
		s := &target.If{Condition: t.Condition(n.Target)}
		if n.Operator == "||" {
			s.Condition = target.Not(s.Condition)
		}
		s.Then, _ = t.branch(func() { store(t.Value(n.Value)) })
		t.Emit(s)
	default:
		store(t.Value(&syntax.Call{Span: n.Span, Receiver: n.Target, Name: n.Operator, Args: []syntax.Node{n.Value}}))
	}
}

func (t *Translator) store(left syntax.Node, v Value) {
	switch left := left.(type) {
	case *syntax.Array:
		t.unpack(left, v)
	case *syntax.Call:
		if left.Name != "[]" || len(left.Args) != 1 {
			t.Refuse(left, "the setter %s= has no translation; keep the value in a variable or a map", left.Name)
		}
		t.evaluateFirst(left.Receiver)
		t.storeItem(left, t.Read(left.Receiver), t.Read(left.Args[0]), v)
	default:
		names := assigned(left)
		if names == nil {
			t.Refuse(left, "an instance or global variable is set; use a local variable")
		}
		if len(t.members[names[0]]) > 1 {
			t.Refuse(left, "a constant is defined twice in the file; give each a name of its own")
		}
		t.Assign(names[0], v)
	}
}

func (t *Translator) storeItem(n syntax.Node, of, key, v Value) {
	if of.Type.Is(Text) || key.Type.Is(Range) {
		t.Refuse(n, "part of a string or list is replaced in place; build a new one")
	}
	if of.Type.Is(Map) || key.Type.Is(Text) {
		t.noteKey(n, of.Type, key)
	}
	t.changes(n, of)
	t.put(of.Type, v.Type)
	if key.Type.Is(Text) {
		t.Emit(&target.Set{Place: &target.Index{Of: of.strict(), Key: key.Expr}, Value: v.Expr})
		return
	}
	if of.Type.May(List) {
		t.put(of.Type, Of(Nil))
	}
	t.Do(target.Ruby("store", of.strict(), key.strict(), v.Expr))
}

// unpack emits a multiple assignment.
func (t *Translator) unpack(left *syntax.Array, v Value) {
	count := len(left.Items)
	rest := slices.IndexFunc(left.Items, func(n syntax.Node) bool { _, ok := n.(*syntax.Splat); return ok })
	if rest >= 0 && (rest != count-1 || !v.Type.Is(List)) {
		t.Refuse(left, "* in a multiple assignment is translated only at the end, and for a list; take the items by index")
	}
	item := t.spreadType(v.Type)
	if list, ok := v.Expr.(*target.List); ok && len(list.Items) >= count {
		item = v.Type.Item()
	} else if rest < 0 {
		v.Expr = target.Ruby("unpack", v.Expr, target.Int(count))
	}
	parts := t.Temporary("parts", v.Expr)
	for i, place := range left.Items {
		switch splat, isRest := place.(*syntax.Splat); {
		case isRest:
			t.store(splat.Value, Value{Expr: target.Ruby("drop", parts, target.Int(i)), Type: v.Type})
		case rest >= 0:
			t.store(place, Value{Expr: target.Builtin("get", parts, target.Int(i)), Type: item})
		default:
			t.store(place, Value{Expr: &target.Index{Of: parts, Key: target.Int(i)}, Type: item, Fresh: v.Fresh && v.Type.Is(List)})
		}
	}
}

// spreadType is the type of each value that a multiple assignment takes from one of this type.
func (t *Translator) spreadType(whole Type) Type {
	if whole.Is(List) {
		return whole.Item().Or(Nil)
	}
	t.Release(whole)
	return Of(Any | whole.Kind)
}

// noteKey records a key that is put into a map.
func (t *Translator) noteKey(n syntax.Node, of Type, key Value) {
	if !key.Type.May(Text) {
		t.Refuse(n, "a hash has a key that is not a string or symbol, and would give it back as a string; use strings as keys")
	}
	c := of.inside()
	if c == nil || c.named == nil {
		return
	}
	if name, ok := target.TextOf(key.Expr); !ok {
		t.add(&c.computed, key.Type.Kind)
	} else if c.named[name]|key.Type.Kind != c.named[name] {
		c.named[name], t.changed = c.named[name]|key.Type.Kind, true
	}
	if t.misses(n, of, key) {
		t.compared(n, Of(String), Of(Symbol))
	}
}

// misses reports whether a key is surely not in a hash in Ruby, although its text is. It refuses if that is in doubt.
func (t *Translator) misses(n syntax.Node, of Type, key Value) bool {
	c := of.inside()
	if c == nil || !of.May(Map) {
		return false
	}
	name, literal := target.TextOf(key.Expr)
	if !literal {
		for _, kind := range c.named {
			t.compared(n, key.Type, Of(kind))
		}
	}
	t.compared(n, key.Type, Of(c.computed))
	if literal && clash(key.Type, Of(c.named[name])) {
		if c.named[name]&key.Type.Kind != 0 || c.open || c.computed != 0 {
			t.compared(n, Of(String), Of(Symbol))
		}
		return true
	}
	return false
}
