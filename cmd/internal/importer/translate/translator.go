// Package translate turns Ruby itself into the target tree. A Dialect adds the calls of one kind of file.
//
// What cannot be kept exactly is refused, and becomes a call of unported, which fails when it is reached.
//
// A file is translated several times over. Each pass may learn something that an earlier line needed, such as
// a variable's type or that it outlives its braces, and the first pass that learns nothing is the result.
// So a Dialect must give the same answer when it is asked again.
package translate

import (
	"cmp"
	"fmt"
	"slices"

	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
)

// Dialect supplies the calls, constants and variables of one kind of file. It is offered each node before the
// translator looks at it, except for local variables, and returns false to leave the node alone.
type Dialect interface {
	// Statement translates n with t.Emit, if it is something that has no useful value.
	Statement(t *Translator, n syntax.Node) bool
	// Value translates n, if it is an expression of the dialect's.
	Value(t *Translator, n syntax.Node) (Value, bool)
}

// Plain is the Dialect that adds nothing. Others may embed it.
type Plain struct{}

// Statement implements Dialect.
func (Plain) Statement(*Translator, syntax.Node) bool { return false }

// Value implements Dialect.
func (Plain) Value(*Translator, syntax.Node) (Value, bool) { return Value{}, false }

// Options says how to translate a file.
type Options struct {
	Dialect Dialect
	// Exported means that other files call the methods, so their arguments may be anything and their results matter.
	Exported bool
	// Leading, if set, gives the parameters that a method takes before its own. call is nil for its definition.
	Leading func(t *Translator, def *syntax.Def, call *syntax.Call) []*target.Var
	// Template means that the result is Jinja2, which prints a bool with a capital.
	Template bool
	// Check, if set, sees each statement after those inside it. An error makes the Ruby unported with that reason.
	// It is for a printer that cannot write everything.
	Check func(target.Stmt) error
	// Spellings, if set, covers all files of the repo.
	Spellings Spellings
	// Symbols, if set, lists all the symbols that an expression may be, none of which it may be as a string. It gives nil if that is not known.
	Symbols func(syntax.Node) []string
	// Finish, if set, runs after the last statement of each pass, and may Emit more.
	Finish func(*Translator)
}

// Unported is a piece of Ruby that was not translated. Reason says what it is and what to do.
type Unported struct {
	Line   int    `json:"line"`
	Reason string `json:"reason"`
}

// Value is a translated expression.
type Value struct {
	Expr target.Expr
	Type Type
	// Strict, if set, is a plainer form that fails where Expr would give nil. It is used where nil would be an error anyway.
	Strict target.Expr
	// Test, if set, is a plainer form for use as a condition.
	Test target.Expr
	// Expected, if set, has the kinds that the source itself gives to the value, which its user may not keep to.
	// It is relied on only where another kind is an error, as nil is in f.
	Expected Kind
	// Fresh means that nothing else refers to the string, or to the strings of the list, so it may be changed in place.
	Fresh bool
	// owner is the variable whose very string this is.
	owner *variable
}

// Translator is one pass over one file.
type Translator struct {
	*facts
	File    *syntax.File
	options Options
	place
	top      *scope
	unported []Unported
	// comment is the index of the first comment that has yet to be placed.
	comment int
	lines   []string
	// declared lists the variables in the order of their declaration, and known those that surely have a value here.
	declared, known []*variable
	// evaluated holds the assignments that were moved out of an expression.
	evaluated   map[syntax.Node]bool
	temporaries map[string]int
	itemKinds   map[syntax.Node]Kind
	// marked holds the offset at which this pass saw a variable copied, and symbolic the variables that may be given symbols.
	marked   map[*variable]int
	symbolic map[string]bool
}

// place is the part of a Translator that follows the nesting of the source.
type place struct {
	dialect Dialect
	scope   *scope
	body    *body
	jumps   jumps
	// repeats holds the loops and functions around this place, outermost first.
	repeats []repeat
}

// body is the statements between two braces.
type body struct {
	statements []target.Stmt
	closed     bool
}

// File translates a file that was parsed without an error.
func File(file *syntax.File, options Options) ([]target.Stmt, []Unported) {
	const mostPasses = 50
	known := newFacts(file)
	for range mostPasses {
		known.changed = false
		t := &Translator{facts: known, File: file, options: options, evaluated: map[syntax.Node]bool{}, temporaries: map[string]int{},
			itemKinds: map[syntax.Node]Kind{}, marked: map[*variable]int{}}
		if statements := t.pass(); !known.changed {
			rename(statements, known.names)
			slices.SortStableFunc(t.unported, func(a, b Unported) int { return a.Line - b.Line })
			return statements, slices.Compact(t.unported)
		}
	}
	return Failed(Unported{1, "the types of the file's variables do not settle; split the file"})
}

// Failed is the translation of a file of which nothing could be kept.
func Failed(why Unported) ([]target.Stmt, []Unported) {
	return []target.Stmt{&target.Do{Value: target.Builtin("unported", target.Text(why.Reason), target.Text(""))}}, []Unported{why}
}

func (t *Translator) pass() []target.Stmt {
	t.dialect = cmp.Or[Dialect](t.options.Dialect, Plain{})
	return t.inScope(nil, false, func() {
		t.top = t.scope
		t.jumps.leave = func(value syntax.Node) {
			t.discard(value)
			t.Emit(&target.Return{})
		}
		t.declareEarly()
		t.Statements(t.File.Body)
		if t.options.Finish != nil {
			t.options.Finish(t)
		}
		t.remark(len(t.File.Text) + 2)
	})
}

// With runs translate with another dialect, as inside a resource's block.
func (t *Translator) With(dialect Dialect, translate func()) {
	defer func(outer Dialect) { t.dialect = outer }(t.dialect)
	t.dialect = dialect
	translate()
}

// Dialect is the one in force.
func (t *Translator) Dialect() Dialect { return t.dialect }

// Emit adds a statement to the current body.
func (t *Translator) Emit(s target.Stmt) { t.body.statements = append(t.body.statements, s) }

// Do emits an expression for its effect.
func (t *Translator) Do(e target.Expr) { t.Emit(&target.Do{Value: e}) }

// Body collects what translate emits.
func (t *Translator) Body(translate func()) []target.Stmt {
	outer, inner := t.place, &body{}
	defer func() { t.place, inner.closed = outer, true }()
	t.body = inner
	translate()
	return inner.statements
}

// refusal carries an Unported up to the statement, or Contained expression, that it replaces.
type refusal Unported

// Refuse gives up on the statement that holds n, and does not return. The reason has the form "what; what to do",
// and is the same for each use of a construct, so that the summary can count it.
func (t *Translator) Refuse(n syntax.Node, format string, args ...any) Value {
	panic(refusal{n.At().Line, fmt.Sprintf(format, args...)})
}

func (t *Translator) attempt(translate func()) (refused *Unported) {
	before, count, known := t.place, len(t.unported), len(t.known)
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case refusal:
			refused = (*Unported)(&cause)
			t.place, t.unported, t.known = before, append(t.unported[:count], *refused), t.known[:min(known, len(t.known))]
		default:
			panic(cause)
		}
	}()
	translate()
	return nil
}

func (t *Translator) standIn(n syntax.Node, why *Unported) Value {
	t.skipComments(n)
	return Value{Expr: target.Builtin("unported", target.Text(why.Reason), target.Text(t.File.Source(n))), Type: Of(Any)}
}

// Contained runs translate, and if that refuses, makes n alone unported, and not its whole statement.
// translate must not Emit.
func (t *Translator) Contained(n syntax.Node, translate func() Value) (v Value) {
	if why := t.attempt(func() { v = translate() }); why != nil {
		v = t.standIn(n, why)
		v.Test = v.Expr
	}
	return v
}
