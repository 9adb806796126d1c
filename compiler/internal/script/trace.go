package script

import (
	"maps"
	"slices"
	"strings"

	"github.com/d5/tengo/v2"
	"github.com/d5/tengo/v2/parser"
)

// deepestTraced bounds the walk through a value, which may contain itself.
const deepestTraced = 8

// tracer follows attributes' values through the operations that build on them.
type tracer struct {
	origins map[object]*origin
	// deciding holds the condition of each a ? b : c, && or ! that is being evaluated.
	deciding []object
}

// origin says where a value came from: an attribute, or other origins. They form a graph, since copying
// a list of attributes at each step would make a long chain of additions quadratic.
type origin struct {
	attribute string
	from      []*origin
}

// Trace makes Call.Reads work for the files that are compiled from now on.
func (rt *Runtime) Trace() { rt.trace = &tracer{origins: map[object]*origin{}} }

// Reads lists the attributes that argument i, or one key of it, was made from.
func (c *Call) Reads(i int, key string) []string {
	if i >= len(c.args) {
		return nil
	}
	t, o := c.rt.trace, c.args[i]
	pending := t.collect(nil, o, deepestTraced)
	if d, ok := o.(*dict); ok && key != "" && d.view != nil {
		pending = []*origin{{attribute: d.path + "." + key}}
	} else if ok && key != "" {
		pending = t.collect([]*origin{t.origins[d]}, d.fields[key], deepestTraced)
	}
	seen, attributes := map[*origin]bool{nil: true}, map[string]bool{}
	for len(pending) > 0 {
		next := pending[len(pending)-1]
		if pending = pending[:len(pending)-1]; seen[next] {
			continue
		}
		seen[next], pending = true, append(pending, next.from...)
		if name, isAttribute := strings.CutPrefix(next.attribute, "node."); isAttribute {
			attributes[strings.ReplaceAll(name, "[]", "")] = true
		}
	}
	return slices.Sorted(maps.Keys(attributes))
}

// collect adds the origins of o, and of what it holds down to a depth.
func (t *tracer) collect(found []*origin, o object, depth int) []*origin {
	return t.collectOnce(found, o, depth, map[object]int{})
}

// collectOnce skips a list or map that it has been through to the same depth, since a value may
// hold one many times over.
func (t *tracer) collectOnce(found []*origin, o object, depth int, seen map[object]int) []*origin {
	if own := t.origins[o]; own != nil {
		found = append(found, own)
	}
	var inner []object
	switch o := o.(type) {
	case *list:
		if o.path != "" {
			return append(found, &origin{attribute: o.path})
		}
		inner = o.items
	case *dict:
		if o.path != "" {
			return append(found, &origin{attribute: o.path})
		}
		if depth > seen[o] {
			inner = slices.Collect(maps.Values(o.fields))
		}
	}
	if len(inner) == 0 || seen[o] >= depth {
		return found
	}
	seen[o] = depth
	for _, item := range inner {
		found = t.collectOnce(found, item, depth-1, seen)
	}
	return found
}

// mark returns o with more origins. A scalar is copied, since literals and bools are shared.
func (rt *Runtime) mark(o object, from ...*origin) object {
	if len(from) == 0 {
		return o
	}
	earlier := rt.trace.origins[o]
	switch old := o.(type) {
	case *tengo.String:
		fresh := &tengo.String{Value: old.Value}
		if word, ok := rt.words[old]; ok {
			rt.words[fresh] = word
		}
		o = fresh
	case *tengo.Int:
		o = new(*old)
	case *tengo.Float:
		o = new(*old)
	case *tengo.Bool:
		o = new(*old)
	case *list, *dict, *closure:
	default:
		return o
	}
	rt.trace.origins[o] = &origin{from: append(from, earlier)}
	return o
}

// readFrom marks a scalar as the attribute at path.
func (rt *Runtime) readFrom(o object, path string) object {
	if rt.trace == nil {
		return o
	}
	return rt.mark(o, &origin{attribute: path})
}

// madeFrom marks a result with the origins of its operands. A list or map that holds the very
// objects that they held needs only their own.
func (rt *Runtime) madeFrom(result object, operands []object, keepsItems bool) object {
	if rt.trace == nil || result == nil {
		return result
	}
	depth := deepestTraced
	if keepsItems && (result.TypeName() == "array" || result.TypeName() == "map") {
		depth = 0
	}
	var from []*origin
	for _, o := range operands {
		from = rt.trace.collect(from, o, depth)
	}
	return rt.mark(result, from...)
}

// takenFrom marks an item with what its list or map, and its keys, were made from.
func (rt *Runtime) takenFrom(item object, containerAndKeys ...object) object {
	if rt.trace == nil || item == nil {
		return item
	}
	var from []*origin
	for _, o := range containerAndKeys {
		if own := rt.trace.origins[o]; own != nil {
			from = append(from, own)
		}
	}
	return rt.mark(item, from...)
}

// derivation is an operation whose result is made from its operands.
func (r *rewriter) derivation(p parser.Pos, do operation, args ...parser.Expr) parser.Expr {
	if !r.traced {
		return r.operation(p, do, args...)
	}
	return r.operation(p, func(u *unit, args []object) (object, error) {
		result, err := do(u, args)
		return u.rt.madeFrom(result, args, true), err
	}, args...)
}

// decision is an expression whose result depends on a condition.
func (r *rewriter) decision(condition parser.Expr, build func(condition parser.Expr) parser.Expr) parser.Expr {
	if !r.traced {
		return build(r.condition(condition))
	}
	asked := r.operation(condition.Pos(), func(u *unit, args []object) (object, error) {
		u.rt.trace.deciding = append(u.rt.trace.deciding, args[0])
		return args[0], nil
	}, r.condition(condition))
	return r.operation(condition.Pos(), func(u *unit, args []object) (object, error) {
		t := u.rt.trace
		last := len(t.deciding) - 1
		decided := t.deciding[last:]
		t.deciding = t.deciding[:last]
		return u.rt.madeFrom(args[0], decided, true), nil
	}, build(asked))
}

// noteNamed records an attribute that the code spells out, for the functions around it.
func (r *rewriter) noteNamed(root parser.Expr, keys []parser.Expr, names ...string) {
	name, plain := root.(*parser.Ident)
	if !r.traced || !plain || !slices.Contains(names, name.Name) || r.local(name) != nil {
		return
	}
	path := "node"
	for _, key := range keys {
		literal, ok := key.(*parser.StringLit)
		if !ok {
			break
		}
		path += "." + literal.Value
	}
	r.named = append(r.named, &origin{attribute: path})
}
