package flow

import (
	"slices"
	"strings"

	"github.com/d5/tengo/v2/parser"
)

// failed is the result of fail().
type failed struct{}

func (w *walker) call(e *parser.CallExpr) abstract {
	if parts, ok := w.interpolation(e); ok {
		return w.interpolate(parts)
	}
	callee := w.expression(e.Func)
	w.notePlaceholders(e, callee)
	name, isGlobal := callee.(global)
	if name == "unported" {
		// Its text is Ruby, whose #{…} is meant to stay.
		for _, arg := range e.Args {
			w.noted[arg] = true
		}
	}
	if _, direct := e.Func.(*parser.Ident); direct && isGlobal && !e.Ellipsis.IsValid() {
		w.note(e, string(name), e.Args)
	}
	if isGlobal && w.declares(string(name)) {
		w.declare(e, string(name))
		return w.unknown()
	}
	args := w.expressions(e.Args)
	if e.Ellipsis.IsValid() {
		return w.unknown()
	}
	if c, ok := callee.(*closure); ok {
		return w.invoke(c, args)
	}
	if isGlobal && len(args) > 0 && w.phase != undecided {
		return w.builtin(e, string(name), args)
	}
	return w.unknown()
}

func (w *walker) invoke(c *closure, args []abstract) abstract {
	if c.active || !w.follows() {
		return w.unknown()
	}
	return w.enter(c, args)
}

func (w *walker) enter(c *closure, args []abstract) abstract {
	c.active, w.entered[c.code] = true, true
	defer func() { c.active = false }()
	scope, parameters := c.scope, c.code.Type.Params
	for i, parameter := range parameters.List {
		var v abstract = w.unknown()
		if i < len(args) && (!parameters.VarArgs || i < len(parameters.List)-1) {
			v = args[i]
		}
		scope = &binding{scope, w.newCell(parameter.Name, v)}
	}
	return w.body(c.tree, scope, c.code.Body.Stmts)
}

func (w *walker) builtin(e *parser.CallExpr, name string, args []abstract) abstract {
	first := w.spell(args[0])
	last, endsInFunction := args[len(args)-1].(*closure)
	switch {
	case name == "fail":
		w.readAll(args[0], e.Pos())
		return failed{}
	case name == "include_recipe" && first.known():
		w.file(w.world.Recipe(string(first), w.tree.File))
	case name == "namespace" && endsInFunction:
		w.invoke(last, nil)
	case strings.HasPrefix(name, "enum.") && endsInFunction:
		w.turns(false, func() exit { w.invoke(last, nil); return staying })
	case (name == "sort" || strings.HasPrefix(name, "list.")) && name != "list.push":
		w.readAll(w.list(args), e.Pos())
		if each, ok := args[min(1, len(args)-1)].(*closure); ok {
			w.turns(false, func() exit { w.invoke(each, nil); return staying })
		}
	case name == "attr" || name == "has_attr":
		if v := w.read(w.attribute(items(args[0])), e.Pos()); name == "attr" && len(args) == 1 {
			return v
		}
		return w.derived(text(name), args...)
	case name == "append" && w.clock < maxSteps:
		return w.list(append(items(args[0]), args[1:]...))
	case name == "merge" && w.clock < maxSteps:
		return w.merge(args, e.Pos())
	case strings.HasPrefix(name, "is_") || slices.Contains([]string{"type_name", "delete", "splice", "list.push"}, name):
	default:
		w.readAll(w.list(args), e.Pos())
		w.findEarlyFileReads(name, args, e.Pos())
		if name == "format" || name == "string" {
			return w.derived(text(name), args...)
		}
	}
	return w.unknown()
}

func (w *walker) merge(maps []abstract, p parser.Pos) *object {
	merged := w.newObject()
	for _, v := range maps {
		o, ok := v.(*object)
		if merged.open = merged.open || !ok || o.open; !ok {
			continue
		}
		w.read(o.whole, p)
		for _, key := range o.keys {
			w.field(merged, key, nil).value = o.fields[key].value
		}
	}
	return merged
}

// declares reports whether the functions that a global is given wait for converge.
func (w *walker) declares(name string) bool {
	_, isType := w.world.Type(name, w.tree.File)
	return isType || slices.Contains([]string{"resource", "edit_resource", "find_resource", "at_end", "transaction", "task", "configure"}, name)
}

func (w *walker) declare(e *parser.CallExpr, name string) {
	defer func(outer bool) { w.inRuby = outer }(w.inRuby)
	w.inRuby = w.writesRuby(e)
	args := make([]abstract, len(e.Args))
	properties := w.newObject()
	for i, arg := range e.Args {
		args[i] = w.argument(arg)
		if o, ok := args[i].(*object); ok {
			properties = o
		}
	}
	if w.phase == undecided {
		return
	}
	declared := w.now(e.Pos())
	early, sure := properties.get("compile_time").(bool)
	if t, _ := w.world.Type(name, w.tree.File); t != nil && properties.get("compile_time") == nil {
		early = t.CompileTime
	}
	if !sure && properties.get("compile_time") != nil {
		return
	}
	w.within(w.list(args), func(v abstract) {
		c, ok := v.(*closure)
		switch {
		case ok && w.phase == compiling && !early:
			w.deferred = append(w.deferred, deferred{c, declared})
		case ok:
			// A compile_time resource converges as it is declared, as does any in an action.
			w.walkArm(&arm{}, false, func() exit { w.invoke(c, nil); return staying })
		}
	})
	if name == "resource" && len(args) > 0 {
		name, args = string(w.spell(args[0])), args[1:]
	}
	if w.phase == compiling && !early && !properties.open && (len(args) == 1 || len(args) == 2 && args[1] == properties) {
		w.noteCreation(name, args[0], properties, declared)
	}
}

// argument evaluates an argument of a declaration. Declaring copies the value, so all of it is read.
func (w *walker) argument(e parser.Expr) abstract {
	literal, ok := e.(*parser.MapLit)
	if !ok {
		v := w.expression(e)
		w.readAll(v, e.Pos())
		return v
	}
	defer func(outer string) { w.property = outer }(w.property)
	o := w.newObject()
	for _, element := range literal.Elements {
		w.property = w.tree.Key(element)
		v := w.expression(element.Value)
		w.readAll(v, element.Value.Pos())
		w.field(o, text(w.property), v)
	}
	return o
}
