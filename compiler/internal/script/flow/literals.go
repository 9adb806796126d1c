package flow

import (
	"github.com/d5/tengo/v2/parser"
	"github.com/d5/tengo/v2/token"

	"agentd/converger/diag"
)

// Call is a call of an outer name, as it is written.
type Call struct {
	Name string
	At   diag.Pos
	Args []Argument
}

// Argument is what can be told of an expression from its text alone.
type Argument struct {
	At diag.Pos
	// Value is nil unless all of it is literal.
	Value any
	// Ending is the literal text that a string ends in.
	Ending string
	// Fields is not nil for a map literal. Each field is placed at its key.
	Fields     map[string]Argument
	Items      []Argument
	IsFunction bool
}

// Assignment is the setting of an attribute through a level, as it is written.
type Assignment struct {
	Keys []Argument
	// Value is placed at the start of the statement.
	Value Argument
}

func (w *walker) noteAssignment(target parser.Expr, operator token.Token, source parser.Expr) {
	root, keys := w.tree.Chain(target)
	level, plain := root.(*parser.Ident)
	if !plain || len(keys) == 0 || w.tree != w.root || w.noted[target] || !w.world.IsLevel(level.Name) || w.scope.find(level.Name) != nil {
		return
	}
	w.noted[target] = true
	var a Assignment
	for _, key := range keys {
		a.Keys = append(a.Keys, w.literal(key))
	}
	if operator == token.Assign {
		a.Value = w.literal(source)
	}
	a.Value.At = w.tree.Position(target.Pos())
	w.Assignments = append(w.Assignments, a)
}

func (w *walker) note(e parser.Expr, name string, args []parser.Expr) {
	if w.tree != w.root || w.noted[e] {
		return
	}
	w.noted[e] = true
	if call, ok := e.(*parser.CallExpr); ok && (call.Func.String() != name || w.scope.find(name) != nil) {
		// A variable that holds a built-in may hold another at the next call.
		return
	}
	call := Call{Name: name, At: w.tree.Position(e.Pos())}
	for _, arg := range args {
		call.Args = append(call.Args, w.literal(arg))
	}
	w.Calls = append(w.Calls, call)
}

func (w *walker) literal(e parser.Expr) Argument {
	a := Argument{At: w.tree.Position(e.Pos())}
	switch e := e.(type) {
	case *parser.StringLit:
		a.Value, a.Ending = e.Value, e.Value
	case *parser.IntLit:
		a.Value = e.Value
	case *parser.FloatLit:
		a.Value = e.Value
	case *parser.BoolLit:
		a.Value = e.Value
	case *parser.FuncLit:
		a.IsFunction = true
	case *parser.CallExpr:
		if parts, _ := w.interpolation(e); len(parts) > 0 {
			last := w.literal(parts[len(parts)-1])
			if a.Ending = last.Ending; len(parts) == 1 {
				a.Value = last.Value
			}
		}
	case *parser.BinaryExpr:
		if e.Token == token.Add {
			a.Ending = w.literal(e.RHS).Ending
		}
	case *parser.ArrayLit:
		values := []any{}
		for _, element := range e.Elements {
			item := w.literal(element)
			if a.Items = append(a.Items, item); item.Value != nil {
				values = append(values, item.Value)
			}
		}
		if len(values) == len(a.Items) {
			a.Value = values
		}
	case *parser.MapLit:
		values := map[string]any{}
		a.Fields = map[string]Argument{}
		for _, element := range e.Elements {
			key, field := w.tree.Key(element), w.literal(element.Value)
			field.At = w.tree.Position(element.KeyPos)
			if a.Fields[key] = field; field.Value != nil {
				values[key] = field.Value
			}
		}
		if len(values) == len(a.Fields) {
			a.Value = values
		}
	}
	return a
}
