package translate

import (
	"agentd/cmd/internal/importer/syntax"
)

// Kind is a set of the classes that a value may have.
type Kind uint16

// The kinds. A symbol is a string at run time, so only its Kind tells them apart.
const (
	Nil Kind = 1 << iota
	Bool
	Int
	Float
	String
	List
	Map
	Regexp
	Match
	Range
	Proc
	// Object is a value of one of the few other classes that the ruby module has, such as IPAddr.
	Object
	Symbol

	// Any is a value of which nothing is known. It is taken to hold strings and symbols where the code expects them.
	Any    = Symbol - 1
	Number = Int | Float
	Text   = String | Symbol
)

// Type is what is known of a value.
type Type struct {
	Kind Kind
	// contents is nil if nothing is known of a list's or map's items.
	contents *contents
}

// Of is the Type with that Kind, and with any items.
func Of(kind Kind) Type { return Type{Kind: kind} }

// ListOf is the Type of a list that is never changed, such as an attribute.
func ListOf(item Type) Type { return Type{List, &contents{item: item}} }

// Is reports whether the value surely has one of the kinds.
func (t Type) Is(kinds Kind) bool { return t.Kind&^kinds == 0 }

// May reports whether the value may have one of the kinds.
func (t Type) May(kinds Kind) bool { return t.Kind&kinds != 0 }

// Or adds kinds that are not lists or maps.
func (t Type) Or(kinds Kind) Type { return Type{t.Kind | kinds, t.contents} }

func (t Type) without(kinds Kind) Type {
	if t.Is(kinds) {
		return t
	}
	return Type{t.Kind &^ kinds, t.contents}
}

func (t Type) orAny() Type {
	if t.Kind == 0 {
		return Of(Any)
	}
	return t
}

// contents describes what some lists or maps hold. All that may be aliases of each other share one, by union-find,
// so that a change through one name is known under the others.
type contents struct {
	merged *contents
	item   Type
	// named has the kinds that each literal key was written as, and computed those of the other keys.
	named    map[string]Kind
	computed Kind
	// open means that code out of sight may put anything in.
	open bool
}

func (t Type) inside() *contents {
	c := t.contents
	for c != nil && c.merged != nil {
		c = c.merged
	}
	return c
}

// Item is the type of a list's items, or a map's values.
func (t Type) Item() Type {
	if c := t.inside(); c != nil && !t.May(Range) {
		return c.item.orAny()
	} else if t.Is(Range) {
		return Of(Int)
	} else if c != nil {
		return c.item.Or(Any)
	}
	return Of(Any)
}

func (t Type) key() Type {
	c := t.inside()
	if c == nil {
		return Of(String)
	}
	kind := c.computed
	for _, written := range c.named {
		kind |= written
	}
	if kind&Text == 0 || kind&Any == Any {
		kind |= String
	}
	return Of(kind & Text)
}

// holdsSymbol reports whether inspect could have to write a symbol.
func (t Type) holdsSymbol(depth int) bool {
	const deepest = 10
	return t.May(Symbol) || t.inside() != nil && depth < deepest && (t.key().May(Symbol) || t.inside().item.holdsSymbol(depth+1))
}

// facts is what one pass leaves to the next. It only grows, so the passes end.
type facts struct {
	changed   bool
	variables map[nameIn]*variable
	made      map[nameIn]*contents
	// notes holds what was found true of a node, such as that a method's result is used.
	notes   map[nameIn]bool
	results map[*syntax.Def]*Type
	// blocks holds the block that each &:name stands for, since facts are kept by node.
	blocks map[syntax.Node]*syntax.Block
	// calls holds the call that each inject(:name) or store stands for.
	calls map[syntax.Node]*syntax.Call
	// links holds each variable with each of its shares.
	links map[[2]*variable]bool
	// names holds every variable's and method's name in the file, and members its methods and constants.
	names   map[string]bool
	members map[string][]syntax.Node
}

type nameIn struct {
	node syntax.Node
	name string
}

func (f *facts) learn(n syntax.Node, note string) {
	if key := (nameIn{n, note}); !f.notes[key] {
		f.notes[key], f.changed = true, true
	}
}

func (f *facts) add(kind *Kind, more Kind) {
	if *kind|more != *kind {
		*kind, f.changed = *kind|more, true
	}
}

// widen makes *t cover another type too.
func (f *facts) widen(t *Type, other Type) {
	if joined := f.Join(*t, other); joined.Kind != t.Kind || t.contents == nil && joined.contents != nil {
		*t, f.changed = joined, true
	}
}

// Join is the type of a value that is one or the other.
func (f *facts) Join(a, b Type) Type {
	x, y := a.inside(), b.inside()
	switch {
	case x == nil && y == nil:
	case x == nil:
		return f.Join(b, a)
	case y == nil && b.May(List|Map):
		f.Release(a)
	case y != nil && x != y:
		f.merge(x, y)
	}
	return Type{a.Kind | b.Kind, a.inside()}
}

func (f *facts) merge(x, y *contents) {
	// A dialect's ListOf is made anew in each pass, so only a gain counts as a change.
	if x.named == nil {
		x, y = y, x
	}
	y.merged, f.changed = x, f.changed || y.named != nil
	f.add(&x.computed, y.computed)
	for name, kind := range y.named {
		x.named[name] |= kind
	}
	f.widen(&x.item, y.item)
	if x.open || y.open {
		x.open = false
		f.Release(Type{List, x})
	}
}

// Release says that a value goes to code that the translator does not see, which may change what it holds.
func (f *facts) Release(t Type) {
	if c := t.inside(); c != nil && !c.open {
		c.open = true
		f.widen(&c.item, Of(Any))
	}
}

// container is the type of the list or map that n makes. role tells apart several of one node.
func (f *facts) container(n syntax.Node, role string, kind Kind, items ...Type) Type {
	key := nameIn{n, role}
	if f.made[key] == nil {
		f.made[key] = &contents{named: map[string]Kind{}}
	}
	made := Type{kind, f.made[key]}
	for _, item := range items {
		f.put(made, item)
	}
	return made
}

func (f *facts) put(container, item Type) {
	if c := container.inside(); c != nil {
		f.widen(&c.item, item)
	} else {
		f.Release(item)
	}
}

// clash reports whether a symbol may be compared with a string, which are the same at run time but not in Ruby.
func clash(a, b Type) bool {
	surelyString := func(t Type) bool { return t.May(String) && t.Kind&Any != Any }
	return a.May(Symbol) && surelyString(b) || b.May(Symbol) && surelyString(a)
}

func (t *Translator) compared(n syntax.Node, a, b Type) {
	const deepest = 5
	for range deepest {
		if clash(a, b) || a.inside() != nil && b.inside() != nil && a.May(Map) && b.May(Map) && clash(a.key(), b.key()) {
			t.Refuse(n, "a symbol may meet a string here, and they are the same in a script; use strings for both")
		}
		a, b = a.Item(), b.Item()
	}
}
