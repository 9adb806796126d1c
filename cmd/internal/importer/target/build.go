package target

import (
	"cmp"
	"path"
	"slices"
)

// Null is the literal null.
func Null() Expr { return &Literal{} }

// Text is a string literal.
func Text(s string) Expr { return &Literal{s} }

// Int is an int literal.
func Int(n int) Expr { return &Literal{int64(n)} }

// Builtin calls a function that agentd defines.
func Builtin(name string, args ...Expr) *Call { return &Call{Callee: &Global{name}, Args: args} }

// Helper calls a function of a module or library.
func Helper(module, name string, args ...Expr) *Call {
	return &Call{Callee: Field(&Module{Path: module}, name), Args: args}
}

// Ruby calls a function of the ruby module.
func Ruby(name string, args ...Expr) *Call { return Helper("ruby", name, args...) }

// Field reads a key that must be there.
func Field(of Expr, key string) Expr { return &Index{of, Text(key)} }

// ListOf is a list on one line.
func ListOf(values ...Expr) *List {
	list := &List{}
	for _, v := range values {
		list.Items = append(list.Items, &Item{Value: v})
	}
	return list
}

// Lambda is a function without parameters that returns v.
func Lambda(v Expr) *Func { return &Func{Body: []Stmt{&Return{Value: v}}} }

// Op applies a binary operator.
func Op(left Expr, operator string, right Expr) Expr { return &Binary{operator, left, right} }

// Not negates a condition.
func Not(condition Expr) Expr {
	if b, ok := condition.(*Binary); ok {
		if opposite, found := map[string]string{"==": "!=", "!=": "=="}[b.Operator]; found {
			return Op(b.Left, opposite, b.Right)
		}
	}
	return &Unary{"!", condition}
}

// Join is the text of its parts, as a Literal if they all are.
func Join(parts ...Expr) Expr {
	var joined []Expr
	for _, part := range parts {
		pieces := []Expr{part}
		if inner, ok := part.(*Format); ok {
			pieces = inner.Parts
		}
		for _, piece := range pieces {
			if text, ok := TextOf(piece); ok && len(joined) > 0 {
				if before, ok := TextOf(joined[len(joined)-1]); ok {
					joined[len(joined)-1] = Text(before + text)
					continue
				}
			}
			joined = append(joined, piece)
		}
	}
	if len(joined) == 0 {
		return Text("")
	}
	if _, ok := TextOf(joined[0]); ok && len(joined) == 1 {
		return joined[0]
	}
	return &Format{joined}
}

// TextOf returns the text of a string literal.
func TextOf(e Expr) (string, bool) {
	if literal, ok := e.(*Literal); ok {
		text, ok := literal.Value.(string)
		return text, ok
	}
	return "", false
}

// Name is the variable that a printer imports the module as.
func (m *Module) Name() string { return cmp.Or(m.As, path.Base(m.Path)) }

// Function names what a call calls, as "get" or "ruby.at". It is "" for a function of the script's own.
func (c *Call) Function() string {
	switch callee := c.Callee.(type) {
	case *Global:
		return callee.Name
	case *Index:
		if module, ok := callee.Of.(*Module); ok {
			name, _ := TextOf(callee.Key)
			return module.Path + "." + name
		}
	}
	return ""
}

// Walk visits every expression in some statements.
func Walk(body []Stmt, visit func(Expr)) {
	for _, s := range body {
		var parts []Expr
		var inner []Stmt
		switch s := s.(type) {
		case *Do:
			parts = []Expr{s.Value}
		case *Set:
			parts = []Expr{s.Place, s.Value}
		case *If:
			parts, inner = []Expr{s.Condition}, slices.Concat(s.Then, s.Else)
		case *For:
			if parts, inner = []Expr{s.Item, s.List}, s.Body; s.Position != nil {
				parts = append(parts, s.Position)
			}
		case *While:
			parts, inner = []Expr{s.Condition}, s.Body
		case *Return:
			parts = []Expr{s.Value}
		case *Write:
			parts = []Expr{s.Value}
		}
		for _, part := range parts {
			WalkExpr(part, visit)
		}
		Walk(inner, visit)
	}
}

// WalkExpr visits e and every expression in it.
func WalkExpr(e Expr, visit func(Expr)) {
	if e == nil {
		return
	}
	visit(e)
	var parts []Expr
	var items []*Item
	switch e := e.(type) {
	case *Format:
		parts = e.Parts
	case *List:
		items = e.Items
	case *Map:
		items = e.Items
	case *Index:
		parts = []Expr{e.Of, e.Key}
	case *Call:
		parts = append([]Expr{e.Callee}, e.Args...)
	case *Unary:
		parts = []Expr{e.Operand}
	case *Binary:
		parts = []Expr{e.Left, e.Right}
	case *Choice:
		parts = []Expr{e.Condition, e.Then, e.Else}
	case *Func:
		for _, param := range e.Params {
			visit(param)
		}
		Walk(e.Body, visit)
	}
	for _, item := range items {
		WalkExpr(item.Value, visit)
	}
	for _, part := range parts {
		WalkExpr(part, visit)
	}
}
