package script

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/d5/tengo/v2"
	"github.com/d5/tengo/v2/parser"
	"github.com/d5/tengo/v2/token"

	"agentd/compiler/internal/hint"
	"agentd/converger/diag"
)

// rewriter resolves names and routes operations through sites. This file has the statements.
type rewriter struct {
	// argument is the one that arguments is at, and argumentOf the place of its call.
	argument   parser.Expr
	argumentOf diag.Pos
	*Tree
	// unit gets the value of each global. No operation may keep it, since the code will serve other Runtimes.
	unit     *unit
	program  *program
	traced   bool
	injected injected
	scope    *scope
	depth    int
	// named lists the attributes that the file has spelled out so far, when tracing.
	named []*origin
	// interpolated holds the literal of each call of f so far.
	interpolated [][]byte
	err          error
}

type scope struct {
	parent    *scope
	frame     *frame
	variables map[string]*variable
}

// frame counts what one function needs, since Tengo's one-byte operands would wrap silently.
type frame struct {
	parent *frame
	locals int
	free   map[*variable]bool
	loops  int
}

type variable struct {
	frame    *frame
	at       parser.Pos
	assigned bool
}

func (r *rewriter) fail(p parser.Pos, format string, args ...any) {
	if r.err == nil {
		r.err = r.errorf(p, format, args...)
	}
}

func (r *rewriter) enter() (leave func()) {
	outer := r.scope
	locals := outer.frame.locals
	r.scope = &scope{parent: outer, frame: outer.frame}
	return func() { r.scope, outer.frame.locals = outer, locals }
}

func (r *rewriter) define(name string, p parser.Pos) {
	if earlier := r.scope.variables[name]; earlier != nil && name != "_" {
		r.fail(p, "%s was already declared on line %d; use = to change it", name, r.Position(earlier.at).Line)
	}
	if r.scope.frame.locals++; r.scope.frame.locals > maxLocals {
		r.fail(p, "more than %d variables are in use at once in one file or function; group some in a map", maxLocals)
	}
	if r.scope.variables == nil {
		r.scope.variables = map[string]*variable{}
	}
	r.scope.variables[name] = &variable{frame: r.scope.frame, at: p}
}

func (r *rewriter) local(name *parser.Ident) *variable {
	for s := r.scope; s != nil; s = s.parent {
		v := s.variables[name.Name]
		if v == nil {
			continue
		}
		for f := r.scope.frame; f != v.frame; f = f.parent {
			if f.free[v] = true; len(f.free) > maxLocals {
				r.fail(name.NamePos, "one function uses more than %d outer variables; group some in a map", maxLocals)
			}
		}
		return v
	}
	return nil
}

func (r *rewriter) unknown(name *parser.Ident) {
	known := slices.AppendSeq(r.unit.rt.env.GlobalNames(), coreNames())
	known = slices.AppendSeq(known, maps.Keys(r.File.Functions))
	for s := r.scope; s != nil; s = s.parent {
		known = slices.AppendSeq(known, maps.Keys(s.variables))
	}
	advice := cmp.Or(hint.Name(name.Name), diag.Suggest(name.Name, known),
		"; a variable is declared with :=, and a resource type is defined in a cookbook's resources folder")
	if slices.Contains(modules, name.Name) {
		advice += fmt.Sprintf("; for the module, write %s := import(%q) first", name.Name, name.Name)
	}
	r.fail(name.NamePos, "%q is not a variable, function or resource type%s", name.Name, advice)
}

func (r *rewriter) function(f *parser.FuncLit) *parser.FuncLit {
	outer := r.scope
	r.scope = &scope{parent: outer, frame: &frame{free: map[*variable]bool{}}}
	if outer != nil {
		r.scope.frame.parent = outer.frame
	}
	for _, parameter := range f.Type.Params.List {
		r.define(parameter.Name, parameter.NamePos)
	}
	body := r.block(f.Body)
	r.scope = outer
	// closure.bind gathers variadic arguments, so that they arrive as one of our lists.
	return &parser.FuncLit{Type: &parser.FuncType{Params: &parser.IdentList{List: f.Type.Params.List}}, Body: body}
}

func (r *rewriter) block(b *parser.BlockStmt) *parser.BlockStmt {
	defer r.enter()()
	var statements []parser.Stmt
	for _, s := range b.Stmts {
		statements = append(statements, r.statement(s)...)
	}
	return group(statements...)
}

func group(statements ...parser.Stmt) *parser.BlockStmt { return &parser.BlockStmt{Stmts: statements} }

func (r *rewriter) statement(s parser.Stmt) []parser.Stmt {
	var rewritten parser.Stmt
	switch s := s.(type) {
	case nil, *parser.EmptyStmt:
		return nil
	case *parser.AssignStmt:
		return r.assignment(s)
	case *parser.IncDecStmt:
		operator := map[token.Token]token.Token{token.Inc: token.AddAssign, token.Dec: token.SubAssign}[s.Token]
		return r.assignment(assign(s.Expr, operator, &parser.IntLit{Value: 1}))
	case *parser.ExprStmt:
		rewritten = &parser.ExprStmt{Expr: r.expression(s.Expr)}
	case *parser.BlockStmt:
		rewritten = r.block(s)
	case *parser.IfStmt:
		rewritten = r.branch(s)
	case *parser.ForStmt:
		rewritten = r.loop(s)
	case *parser.ForInStmt:
		rewritten = r.loopOver(s)
	case *parser.ReturnStmt:
		rewritten = &parser.ReturnStmt{Result: r.expression(s.Result)}
	case *parser.ExportStmt:
		if r.scope.frame.parent != nil {
			r.fail(s.ExportPos, "export belongs at the top level of a file; use return in a function")
		}
		rewritten = &parser.ReturnStmt{Result: r.operation(s.ExportPos, frozen, r.expression(s.Result))}
	case *parser.BranchStmt:
		if r.scope.frame.loops == 0 || s.Label != nil {
			r.fail(s.TokenPos, "%s works only inside a loop of the same function, and takes no label", s.Token)
		}
		rewritten = s
	default:
		r.fail(s.Pos(), "this statement is not valid")
		return nil
	}
	return []parser.Stmt{rewritten}
}

func (r *rewriter) branch(s *parser.IfStmt) parser.Stmt {
	defer r.enter()()
	start := r.statement(s.Init)
	branch := &parser.IfStmt{Cond: r.condition(s.Cond), Body: r.block(s.Body)}
	if s.Else != nil {
		branch.Else = group(r.statement(s.Else)...)
	}
	return group(append(start, branch)...)
}

func (r *rewriter) loop(s *parser.ForStmt) parser.Stmt {
	defer r.enter()()
	start := r.statement(s.Init)
	counters := r.scope.variables
	loop := &parser.ForStmt{Cond: r.condition(s.Cond)}
	r.scope.frame.locals += len(counters)
	loop.Body = r.loopBody(s.ForPos, s.Body)
	// Each turn gets its own copy of a counter that the body leaves alone, as in for-in.
	for name, counter := range counters {
		if !counter.assigned {
			same := &parser.Ident{Name: name}
			loop.Body = group(assign(same, token.Define, same), loop.Body)
		}
	}
	if s.Post != nil {
		loop.Post = group(r.statement(s.Post)...)
	}
	return group(append(start, loop)...)
}

func (r *rewriter) loopOver(s *parser.ForInStmt) parser.Stmt {
	defer r.enter()()
	r.define(":iterator", s.ForPos)
	iterable := r.operation(s.Iterable.Pos(), func(u *unit, args []object) (object, error) { return u.rt.iterate(args) }, r.expression(s.Iterable))
	for _, name := range []*parser.Ident{s.Key, s.Value} {
		if name.Name != "_" {
			r.define(name.Name, name.NamePos)
		}
	}
	return &parser.ForInStmt{Key: s.Key, Value: s.Value, Iterable: iterable, Body: r.loopBody(s.ForPos, s.Body)}
}

func (r *rewriter) loopBody(p parser.Pos, body *parser.BlockStmt) *parser.BlockStmt {
	r.scope.frame.loops++
	defer func() { r.scope.frame.loops-- }()
	turn := r.operation(p, func(u *unit, _ []object) (object, error) { return tengo.UndefinedValue, u.rt.charge(1) })
	return group(&parser.ExprStmt{Expr: turn}, r.block(body))
}

func assign(target parser.Expr, operator token.Token, v parser.Expr) *parser.AssignStmt {
	return &parser.AssignStmt{LHS: []parser.Expr{target}, Token: operator, RHS: []parser.Expr{v}}
}

var compoundOperators = map[token.Token]token.Token{
	token.AddAssign: token.Add, token.SubAssign: token.Sub, token.MulAssign: token.Mul, token.QuoAssign: token.Quo,
	token.RemAssign: token.Rem, token.AndAssign: token.And, token.OrAssign: token.Or, token.XorAssign: token.Xor,
	token.ShlAssign: token.Shl, token.ShrAssign: token.Shr, token.AndNotAssign: token.AndNot,
}

func (r *rewriter) assignment(s *parser.AssignStmt) []parser.Stmt {
	if len(s.LHS) > 1 || len(s.RHS) > 1 {
		r.fail(s.Pos(), "assign one variable at a time")
	}
	target, source := s.LHS[0], s.RHS[0]
	name, plain := target.(*parser.Ident)
	operator, compound := compoundOperators[s.Token]
	switch {
	case !plain:
		return []parser.Stmt{&parser.ExprStmt{Expr: r.store(s, operator)}}
	case s.Token == token.Define:
		if _, recursive := source.(*parser.FuncLit); recursive {
			r.define(name.Name, name.NamePos)
			return []parser.Stmt{assign(name, token.Define, &parser.UndefinedLit{}), assign(name, token.Assign, r.expression(source))}
		}
		source = r.expression(source)
		r.define(name.Name, name.NamePos)
		return []parser.Stmt{assign(name, token.Define, source)}
	case compound:
		source = &parser.BinaryExpr{LHS: name, Token: operator, RHS: source, TokenPos: name.NamePos}
	}
	if v := r.local(name); v != nil {
		v.assigned = true
	} else {
		r.fail(name.NamePos, "%s is not a variable yet; declare it with :=", name.Name)
	}
	return []parser.Stmt{assign(name, token.Assign, r.expression(source))}
}

// store rewrites a.b[c] = v, and its compound forms.
func (r *rewriter) store(s *parser.AssignStmt, operator token.Token) parser.Expr {
	root, keys := r.Chain(s.LHS[0])
	if s.Token == token.Define || len(keys) == 0 {
		r.fail(s.Pos(), "%s cannot be used here; a key is set with =, and only a name is declared with :=", s.Token)
	}
	at := r.Position(root.Pos())
	return r.operation(root.Pos(), func(u *unit, args []object) (object, error) {
		last := len(args) - 1
		return tengo.UndefinedValue, u.rt.store(args[0], args[1:last], operator, args[last], at)
	}, r.expressions(slices.Concat([]parser.Expr{root}, keys, s.RHS))...)
}
