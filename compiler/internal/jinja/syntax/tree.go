package syntax

import "agentd/compiler/internal/jinja/py"

// At is a byte offset in a template.
type At int

// Offset returns where the node stands.
func (a At) Offset() At { return a }

// Expr is an expression.
type Expr interface{ Offset() At }

// Statement is a tag or a piece of text.
type Statement interface{ Offset() At }

type (
	// Literal is a string, number, bool or none.
	Literal struct {
		At
		Value any
	}
	// Name reads a variable.
	Name struct {
		At
		Name string
	}
	// List is [a, b] or the tuple (a, b).
	List struct {
		At
		Items []Expr
		Tuple bool
	}
	// Dict is {key: value}.
	Dict struct {
		At
		Keys, Values []Expr
	}
	// Attribute is of.name.
	Attribute struct {
		At
		Of   Expr
		Name string
	}
	// Item is of[key].
	Item struct {
		At
		Of, Key Expr
	}
	// Slice is of[start:stop:step]; a bound may be nil.
	Slice struct {
		At
		Of     Expr
		Bounds [3]Expr
	}
	// Call is callee(arguments).
	Call struct {
		At
		Callee    Expr
		Arguments []Argument
	}
	// Apply passes Subject to a filter or test.
	Apply struct {
		At
		// Name is the filter's or test's, as it is written.
		Name      string
		Builtin   *py.Builtin
		Subject   Expr
		Arguments []Argument
	}
	// Unary is not, - or + before Operand.
	Unary struct {
		At
		Operator string
		Operand  Expr
	}
	// Binary is arithmetic or ~.
	Binary struct {
		At
		Operator    string
		Left, Right Expr
	}
	// Logic is a short-circuit "and" or "or".
	Logic struct {
		At
		And         bool
		Left, Right Expr
	}
	// Compare is a chain such as a < b <= c, with one more operand than operators.
	Compare struct {
		At
		Operands  []Expr
		Operators []string
	}
	// Choice is an inline if; Else may be nil.
	Choice struct {
		At
		Condition, Then, Else Expr
	}
)

// Argument is one argument of a call. Keyword is "" for a positional one, and "*" or "**" for a
// value that is spread.
type Argument struct {
	Keyword string
	Value   Expr
}

// CapturedBody is the Name under which the filters of a set or filter block find the block's text.
const CapturedBody = "(body)"

type (
	// Text is output as it is.
	Text struct {
		At
		Text string
	}
	// Print is {{ value }}.
	Print struct {
		At
		Value Expr
	}
	// Do evaluates Value and drops the result.
	Do struct {
		At
		Value Expr
	}
	// If runs the body of the first condition that holds, or Else.
	If struct {
		At
		Conditions []Expr
		Bodies     [][]Statement
		Else       []Statement
	}
	// For is a loop; Condition may be nil.
	For struct {
		At
		Target, Over, Condition Expr
		Recursive               bool
		Body, Else              []Statement
	}
	// Jump is break or continue.
	Jump struct {
		At
		Break bool
	}
	// Set assigns Value to a Name, an Attribute of a namespace or a tuple of targets.
	Set struct {
		At
		Target, Value Expr
	}
	// Capture renders Body and evaluates Value, which reads CapturedBody. It assigns the result
	// to Target, or prints it if that is nil.
	Capture struct {
		At
		Target, Value Expr
		Body          []Statement
	}
	// With runs Body in a scope of its own.
	With struct {
		At
		Targets, Values []Expr
		Body            []Statement
	}
	// Macro defines a macro. A parameter without a default has nil in Defaults.
	Macro struct {
		At
		Name                                string
		Parameters                          []string
		Defaults                            []Expr
		UsesVarargs, UsesKwargs, UsesCaller bool
		Body                                []Statement
	}
	// CallBlock calls a macro with Caller as its caller.
	CallBlock struct {
		At
		Call   *Call
		Caller *Macro
	}
	// Block is a part that an extending template can replace.
	Block struct {
		At
		Name             string
		Scoped, Required bool
		Body             []Statement
	}
	// Extends names the parent template.
	Extends struct{ Reference }
	// Include renders another template in place.
	Include struct {
		Reference
		WithContext bool
	}
	// Import binds another template to As, or its Names to their Aliases.
	Import struct {
		Reference
		WithContext    bool
		As             string
		Names, Aliases []string
	}
)

// Reference names another template, or a list of which the first that exists is meant.
type Reference struct {
	At
	Template      Expr
	IgnoreMissing bool
}
