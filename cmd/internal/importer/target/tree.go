// Package target is the small tree that Ruby is translated into. Package tengo prints it as a script.
//
// It holds values as agentd has them, so a printer adds no meaning: each condition is already right by the
// script's own rule of truth, and each operator is one that does the same in scripts and templates.
// Only Func and Return have no form in Jinja2, and only Write has none in Tengo.
package target

// Expr is a pointer to one of the types of expression.
type Expr interface{ expr() }

// Stmt is a pointer to one of the types of statement.
type Stmt interface{ Notes() *Layout }

// Layout is what surrounds a statement, or an item of a list or map.
type Layout struct {
	// Line is the line of the Ruby.
	Line int
	// Above holds whole lines: comments with their "#", and "" for a blank line.
	Above []string
	// Beside is the comment at the end of the line, with its "#".
	Beside string
}

// Notes makes each type that embeds a Layout a Stmt.
func (l *Layout) Notes() *Layout { return l }

// The expressions.
type (
	// Literal holds nil, a bool, an int64, a float64 or a string.
	Literal struct{ Value any }
	// Format joins the texts of its Parts. Each is a string, an int or a bool.
	Format struct{ Parts []Expr }
	// Var is a variable. Every use of it is the same pointer, so that it can be renamed.
	Var struct{ Name string }
	// Global is a name that agentd defines, such as node or get.
	Global struct{ Name string }
	// Module is what import(Path) gives. The printer imports it as As, or else under the last word of Path.
	Module struct{ Path, As string }
	// List is written on several lines if it is Tall.
	List struct {
		Items []*Item
		Tall  bool
	}
	// Map has Items whose Keys differ.
	Map struct {
		Items []*Item
		Tall  bool
	}
	// Index reads a key or an item that must be there.
	Index struct{ Of, Key Expr }
	// Call spreads its last argument if Spread is set.
	Call struct {
		Callee Expr
		Args   []Expr
		Spread bool
	}
	// Unary has the Operator ! or -.
	Unary struct {
		Operator string
		Operand  Expr
	}
	// Binary has one of the Operators + - * / % == != < <= > >= && ||.
	Binary struct {
		Operator    string
		Left, Right Expr
	}
	// Choice is the ternary.
	Choice struct{ Condition, Then, Else Expr }
	// Func takes the remaining arguments as its last parameter if it is Variadic.
	Func struct {
		Params   []*Var
		Variadic bool
		Body     []Stmt
	}
)

// Item is a member of a Map or, without a Key, of a List.
type Item struct {
	Layout
	Key   string
	Value Expr
}

func (*Literal) expr() {}
func (*Format) expr()  {}
func (*Var) expr()     {}
func (*Global) expr()  {}
func (*Module) expr()  {}
func (*List) expr()    {}
func (*Map) expr()     {}
func (*Index) expr()   {}
func (*Call) expr()    {}
func (*Unary) expr()   {}
func (*Binary) expr()  {}
func (*Choice) expr()  {}
func (*Func) expr()    {}

// The statements.
type (
	// Do evaluates an expression for its effect.
	Do struct {
		Layout
		Value Expr
	}
	// Set assigns to a Var or an Index. If Declare is set, the Var lives from here to the end of the enclosing body.
	Set struct {
		Layout
		Place, Value Expr
		Declare      bool
	}
	// If has an else-if as the only statement of Else.
	If struct {
		Layout
		Condition  Expr
		Then, Else []Stmt
	}
	// For walks a list. Position counts from 0, and may be nil.
	For struct {
		Layout
		Position, Item *Var
		List           Expr
		Body           []Stmt
	}
	// While has no Condition if it ends only by a Jump.
	While struct {
		Layout
		Condition Expr
		Body      []Stmt
	}
	// Jump has the Keyword break or continue.
	Jump struct {
		Layout
		Keyword string
	}
	// Return may lack a Value. With Export, it gives a library's members.
	Return struct {
		Layout
		Value  Expr
		Export bool
	}
	// Write is a template's output: a string Literal as it is, or another expression as in a Format.
	Write struct {
		Layout
		Value Expr
	}
	// Remark is comments with no statement below them.
	Remark struct{ Layout }
)
