package flow

import (
	"strings"

	"github.com/d5/tengo/v2/parser"
	"github.com/d5/tengo/v2/token"

	"agentd/compiler/internal/script"
)

func (w *walker) expressions(list []parser.Expr) []abstract {
	values := make([]abstract, len(list))
	for i, e := range list {
		values[i] = w.expression(e)
	}
	return values
}

func (w *walker) expression(e parser.Expr) abstract {
	w.tick()
	switch e := e.(type) {
	case nil, *parser.UndefinedLit:
		return nil
	case *parser.StringLit:
		w.noteSlip(e, e.Value)
		return text(e.Value)
	case *parser.IntLit:
		return number(e.Literal)
	case *parser.BoolLit:
		return e.Value
	case *parser.Ident:
		return w.name(e)
	case *parser.ParenExpr:
		return w.expression(e.Expr)
	case *parser.ImmutableExpr:
		return w.expression(e.Expr)
	case *parser.ErrorExpr:
		w.expression(e.Expr)
	case *parser.UnaryExpr:
		if holds, sure := w.expression(e.Expr).(bool); sure {
			return !holds
		}
	case *parser.BinaryExpr:
		if left, right := w.expression(e.LHS), w.expression(e.RHS); e.Token == token.Add {
			return w.add(left, right)
		}
	case *parser.CondExpr:
		side := func(e parser.Expr) func() exit {
			return func() exit { w.expression(e); return staying }
		}
		w.walkBoth(e.Cond, side(e.True), side(e.False))
	case *parser.SliceExpr:
		w.expressions([]parser.Expr{e.Expr, e.Low, e.High})
	case *parser.SelectorExpr, *parser.IndexExpr:
		root, keys := w.tree.Chain(e)
		return w.follow(w.expression(root), w.expressions(keys), root.Pos())
	case *parser.ArrayLit:
		return w.list(w.expressions(e.Elements))
	case *parser.MapLit:
		o := w.newObject()
		for _, element := range e.Elements {
			w.noteSlip(element, element.Key)
			w.field(o, text(w.tree.Key(element)), w.expression(element.Value))
		}
		return o
	case *parser.FuncLit:
		c := &closure{code: e, tree: w.tree, scope: w.scope}
		w.closures = append(w.closures, c)
		return c
	case *parser.CallExpr:
		return w.call(e)
	case *parser.ImportExpr:
		w.note(e, "import", []parser.Expr{&parser.StringLit{Value: e.ModuleName, ValuePos: e.TokenPos}})
		if !strings.Contains(e.ModuleName, "/") {
			return global(e.ModuleName + ".")
		}
		return w.library(e.ModuleName)
	}
	return w.unknown()
}

func (w *walker) library(name string) abstract {
	outer := w.context
	defer func() { w.context = outer }()
	w.property, w.updating = "", nil
	return w.file(w.world.Library(name, w.tree.File))
}

func (w *walker) name(e *parser.Ident) abstract {
	if c := w.scope.find(e.Name); c != nil {
		return w.read(c, e.NamePos)
	}
	if e.Name == "null" {
		return nil
	}
	if w.phase == compiling && !script.IsCore(e.Name) {
		w.SelfContained = false
	}
	return global(e.Name)
}

func (w *walker) list(values []abstract) *object {
	list := w.newObject()
	for _, v := range values {
		w.push(list, v)
	}
	return list
}

func (w *walker) add(left, right abstract) abstract {
	if list, ok := right.(*object); ok && w.clock < maxSteps {
		return w.list(append(items(left), items(list)...))
	}
	if _, isText := left.(text); !isText {
		return w.unknown()
	}
	return w.spell(left) + w.spell(right)
}

// follow reads v[keys[0]][keys[1]] and so on.
func (w *walker) follow(v abstract, keys []abstract, p parser.Pos) abstract {
	for i, key := range keys {
		switch holder := v.(type) {
		case *object:
			if w.phase == undecided {
				return w.unknown()
			}
			if v = w.read(w.field(holder, w.spell(key), nil), p); v == nil {
				v = w.unknown()
			}
		case global:
			if holder == "node" {
				return w.read(w.attribute(keys[i:]), p)
			}
			if v = w.derived(text(holder), key); strings.HasSuffix(string(holder), ".") {
				v = holder + global(w.spell(key))
			}
		default:
			v = w.derived("key", holder, key)
		}
	}
	return v
}

func (w *walker) attribute(keys []abstract) *cell {
	parts := make([]string, len(keys))
	for i, key := range keys {
		parts[i] = string(w.spell(key))
	}
	path := strings.Join(parts, ".")
	if w.attributes[path] == nil {
		// Another level may outrank any write. An arm of its own makes each write leave the value unknown.
		w.attributes[path] = &cell{value: w.unknown(), isAttribute: true, arm: &arm{}}
	}
	return w.attributes[path]
}
