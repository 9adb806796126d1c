package flow

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/d5/tengo/v2/parser"

	"agentd/compiler/internal/script"
)

// abstract is what is known of a value: a text, number, bool, global, *object or *closure, or nil
// for null and undefined.
type abstract any

// text is a string in which symbols stand for the parts that are not known. A value of which
// nothing is known is a text of one symbol. Equal texts are equal values.
type text string

const (
	symbolMark  = "\x00"
	longestText = 4096
)

func (t text) known() bool { return !strings.Contains(string(t), symbolMark) }

type number string

// global is a name of the outer scope. A module's function is "module.function".
type global string

// object is a map or a list.
type object struct {
	fields map[text]*cell
	keys   []text
	// open objects may have more keys than these.
	open bool
	// whole records the reads that take the entire object, as a copy or a loop does.
	whole *cell
}

type closure struct {
	code   *parser.FuncLit
	tree   *script.Tree
	scope  *binding
	active bool
}

// binding is a variable, and through outer all those declared before it.
type binding struct {
	outer *binding
	*cell
}

func (b *binding) find(name string) *cell {
	for ; b != nil; b = b.outer {
		if b.name == name {
			return b.cell
		}
	}
	return nil
}

// cell is one instance of a variable, a key of an object, or an attribute.
type cell struct {
	name  string
	value abstract
	first abstract
	born  int
	arm   *arm
	// owner is set for a key.
	owner       *object
	isAttribute bool
	// reads and writes are by phase, in the order of the walk.
	reads, writes [undecided][]access
}

type access struct {
	moment
	declared moment
	property string
	// name is the target of a write as it was typed.
	name string
	// These describe a write: it uses the old value, it adds to a list or map, it replaces null, and
	// it stands in a function that was called after the variable was declared.
	builds, grows, fills, inHelper bool
}

// update notes whether the right side of an assignment reads its target.
type update struct {
	target *cell
	builds bool
}

func (w *walker) unknown() text {
	w.symbols++
	return symbolMark + text(strconv.Itoa(w.symbols)) + symbolMark
}

// spell returns v as it would appear inside a text.
func (w *walker) spell(v abstract) text {
	switch v := v.(type) {
	case text:
		if len(v) <= longestText {
			return v
		}
	case number:
		return text(v)
	}
	return w.unknown()
}

// derived is the unknown result of an operation that gives the same for the same operands.
func (w *walker) derived(operation text, operands ...abstract) text {
	for _, operand := range operands {
		operation += symbolMark + w.spell(operand)
	}
	// Escaping keeps the symbol from being split at spaces or slashes.
	return symbolMark + text(url.PathEscape(string(operation))) + symbolMark
}

func (w *walker) newCell(name string, v abstract) *cell {
	return &cell{name: name, value: v, first: v, born: w.tick(), arm: w.arm}
}

func (w *walker) define(name string, v abstract) {
	w.scope = &binding{w.scope, w.newCell(name, v)}
}

func (w *walker) newObject() *object {
	return &object{fields: map[text]*cell{}, whole: w.newCell("", nil)}
}

// field returns the cell of a key, which starts as v if it is new.
func (w *walker) field(o *object, key text, v abstract) *cell {
	if o.fields[key] == nil {
		c := w.newCell("", v)
		c.owner, c.born, c.arm = o, o.whole.born, o.whole.arm
		o.fields[key], o.keys = c, append(o.keys, key)
	}
	return o.fields[key]
}

func (w *walker) push(list *object, v abstract) { w.field(list, text(strconv.Itoa(len(list.keys))), v) }

func (w *walker) read(c *cell, p parser.Pos) abstract {
	if w.phase == undecided {
		return c.value
	}
	if w.updating != nil && w.updating.target == c {
		w.updating.builds = true
		if w.phase == compiling {
			// In x = append(x, …), the read is no mistake: both phases may add to one list.
			return c.value
		}
	}
	c.reads[w.phase] = append(c.reads[w.phase], access{moment: w.now(p), declared: w.declared, property: w.property})
	return c.value
}

func (w *walker) write(c *cell, v abstract, target parser.Expr, builds bool) {
	if w.phase == undecided {
		return
	}
	if len(c.writes[compiling])+len(c.writes[converging]) == 0 {
		w.cells = append(w.cells, c)
	}
	_, wasObject := c.first.(*object)
	_, isObject := v.(*object)
	c.writes[w.phase] = append(c.writes[w.phase], access{
		moment: w.now(target.Pos()), declared: w.declared, name: w.typed(target),
		builds: builds, grows: builds && (wasObject || isObject), fills: c.value == nil, inHelper: w.frame.start > c.born,
	})
	if c.value = v; c.arm != w.arm {
		c.value = w.unknown()
	}
}

// typed spells a variable or a chain of keys.
func (w *walker) typed(e parser.Expr) string {
	root, keys := w.tree.Chain(e)
	name := root.String()
	for _, key := range keys {
		if literal, ok := key.(*parser.StringLit); ok {
			name += "." + literal.Value
		} else {
			name += "[" + key.String() + "]"
		}
	}
	return name
}

// within calls visit for v and for everything in it.
func (w *walker) within(v abstract, visit func(abstract)) {
	seen := map[*object]bool{}
	var descend func(abstract)
	descend = func(v abstract) {
		o, isObject := v.(*object)
		if seen[o] || w.tick() > maxSteps {
			return
		}
		if visit(v); isObject {
			seen[o] = true
			for _, key := range o.keys {
				descend(o.fields[key].value)
			}
		}
	}
	descend(v)
}

// readAll notes that a value is copied or printed.
func (w *walker) readAll(v abstract, p parser.Pos) {
	w.within(v, func(v abstract) {
		if o, ok := v.(*object); ok {
			w.read(o.whole, p)
		}
	})
}

// get is the value of a key, or nil.
func (o *object) get(key string) abstract {
	if c := o.fields[text(key)]; c != nil {
		return c.value
	}
	return nil
}

// items is a list's values, or else the value alone.
func items(v abstract) (all []abstract) {
	list, ok := v.(*object)
	if !ok {
		return []abstract{v}
	}
	for _, key := range list.keys {
		all = append(all, list.fields[key].value)
	}
	return all
}
