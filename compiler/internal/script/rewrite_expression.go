package script

import (
	"fmt"
	"slices"

	"github.com/d5/tengo/v2"
	"github.com/d5/tengo/v2/parser"
	"github.com/d5/tengo/v2/token"

	"agentd/converger/diag"
)

// maxExpressionDepth keeps within the 2,048 slots of a VM's stack.
const maxExpressionDepth = 1000

func (r *rewriter) expressions(list []parser.Expr) []parser.Expr {
	rewritten := make([]parser.Expr, len(list))
	for i, e := range list {
		rewritten[i] = r.expression(e)
	}
	return rewritten
}

func (r *rewriter) expression(e parser.Expr) parser.Expr {
	if e == nil {
		return nil
	}
	r.depth++
	defer func() { r.depth-- }()
	if r.depth > maxExpressionDepth {
		r.fail(e.Pos(), "this expression has more than %d parts; split it up", maxExpressionDepth)
	}
	if r.err != nil {
		return &parser.UndefinedLit{}
	}
	switch e := e.(type) {
	case *parser.Ident:
		if r.local(e) != nil {
			return e
		}
		if r.isInterpolate(e) {
			r.fail(e.NamePos, "%w", errNotLiteral)
		}
		index := r.global(e)
		return r.operation(e.NamePos, func(u *unit, _ []object) (object, error) { return u.globals[index], nil })
	case *parser.ParenExpr:
		return r.expression(e.Expr)
	case *parser.BinaryExpr:
		return r.binary(e)
	case *parser.UnaryExpr:
		if e.Token == token.Not {
			return r.decision(e.Expr, func(asked parser.Expr) parser.Expr { return &parser.UnaryExpr{Token: token.Not, Expr: asked} })
		}
		operator := e.Token
		return r.derivation(e.TokenPos, func(u *unit, args []object) (object, error) { return u.rt.unary(operator, args[0]) }, r.expression(e.Expr))
	case *parser.CondExpr:
		return r.decision(e.Cond, func(asked parser.Expr) parser.Expr {
			return &parser.CondExpr{Cond: asked, True: r.expression(e.True), False: r.expression(e.False)}
		})
	case *parser.SelectorExpr, *parser.IndexExpr:
		root, keys := r.Chain(e)
		at := r.Position(root.Pos())
		r.noteNamed(root, keys, "node")
		return r.operation(root.Pos(), func(u *unit, args []object) (object, error) {
			item, err := u.rt.follow(args[0], args[1:], at)
			return u.rt.takenFrom(item, args...), err
		}, r.expressions(append([]parser.Expr{root}, keys...))...)
	case *parser.SliceExpr:
		return r.derivation(e.LBrack, func(u *unit, args []object) (object, error) { return u.rt.watchedSlice(args) },
			r.expression(e.Expr), r.bound(e.Low), r.bound(e.High))
	case *parser.CallExpr:
		return r.call(e)
	case *parser.FuncLit:
		return r.closure(e)
	case *parser.ArrayLit, *parser.MapLit:
		return r.literal(e)
	case *parser.ImportExpr:
		return r.operation(e.TokenPos, func(u *unit, _ []object) (object, error) { return u.rt.importModule(e.ModuleName, u.file) })
	case *parser.ImmutableExpr:
		return r.operation(e.Pos(), frozen, r.expression(e.Expr))
	case *parser.ErrorExpr:
		return &parser.ErrorExpr{Expr: r.expression(e.Expr)}
	}
	return e
}

func (r *rewriter) closure(e *parser.FuncLit) parser.Expr {
	at, variadic := r.Position(e.Pos()), e.Type.Params.VarArgs
	text := r.File.Text[r.source.Offset(e.Pos()):r.source.Offset(e.End())]
	before, literalsBefore := len(r.named), len(r.interpolated)
	body := r.function(e)
	named, literals := slices.Clip(r.named[before:]), slices.Clip(r.interpolated[literalsBefore:])
	return r.operation(e.Pos(), func(u *unit, args []object) (object, error) {
		code, _ := args[0].(*tengo.CompiledFunction)
		return u.rt.mark(&closure{unit: u, code: code, at: at, variadic: variadic, text: text, interpolated: literals}, named...), u.rt.charge(3)
	}, body)
}

func frozen(_ *unit, args []object) (object, error) { return freeze(args) }

// global gives the index of a name among the unit's globals.
func (r *rewriter) global(name *parser.Ident) int {
	if index := slices.Index(r.program.globals, name.Name); index >= 0 {
		return index
	}
	if !r.unit.addGlobal(name.Name) {
		r.unknown(name)
		return 0
	}
	r.program.globals = append(r.program.globals, name.Name)
	return len(r.program.globals) - 1
}

// bound tells an omitted slice bound, null, from one that came out undefined.
func (r *rewriter) bound(e parser.Expr) parser.Expr {
	if e == nil {
		return r.constant(null)
	}
	return r.expression(e)
}

func (r *rewriter) binary(e *parser.BinaryExpr) parser.Expr {
	if e.Token == token.LAnd || e.Token == token.LOr {
		return r.decision(e.LHS, func(asked parser.Expr) parser.Expr {
			return &parser.BinaryExpr{LHS: asked, Token: e.Token, RHS: r.expression(e.RHS)}
		})
	}
	if chain := addedTogether(e); len(chain) > 1 && !r.traced {
		return r.sum(chain)
	}
	operator := e.Token
	return r.derivation(e.TokenPos, func(u *unit, args []object) (object, error) { return u.rt.binary(operator, args[0], args[1]) },
		r.expression(e.LHS), r.expression(e.RHS))
}

// condition is an expression whose truth is about to be asked.
func (r *rewriter) condition(e parser.Expr) parser.Expr {
	if e == nil {
		return nil
	}
	if b, ok := e.(*parser.BinaryExpr); ok && b.Token.Precedence() == token.Equal.Precedence() {
		return r.expression(e)
	}
	return r.operation(e.Pos(), func(u *unit, args []object) (object, error) { return args[0], u.rt.checkTruth(args[0]) }, r.expression(e))
}

func (r *rewriter) call(e *parser.CallExpr) parser.Expr {
	if r.isInterpolate(e.Func) {
		return r.interpolation(e)
	}
	r.refuseMasked(e)
	at, spread := r.Position(e.Pos()), e.Ellipsis.IsValid()
	name, named := e.Func.(*parser.Ident)
	if named && r.local(name) == nil {
		callee := r.global(name)
		r.noteNamed(name, e.Args[:min(1, len(e.Args))], "attr", "has_attr")
		r.noteGet(name, e.Args)
		return r.operation(e.Pos(), func(u *unit, args []object) (object, error) {
			return u.rt.call(u.globals[callee], args, spread, u.file, at)
		}, r.arguments(e.Args, at)...)
	}
	var declared diag.Pos
	if named {
		declared = r.Position(r.local(name).at)
	}
	return r.operation(e.Pos(), func(u *unit, args []object) (object, error) {
		if named && !args[0].CanCall() {
			if _, shadows := u.rt.global(name.Name, u.file); shadows {
				return nil, shadowed(name.Name, declared)
			}
		}
		return u.rt.call(args[0], args[1:], spread, u.file, at)
	}, r.expressions(append([]parser.Expr{e.Func}, e.Args...))...)
}

// arguments is expressions for a call of a global. A map that is written right in the call has no other name, so a
// declaration can give its memory back for the next time.
func (r *rewriter) arguments(list []parser.Expr, call diag.Pos) []parser.Expr {
	rewritten := make([]parser.Expr, len(list))
	for i, e := range list {
		r.argument, r.argumentOf = e, call
		rewritten[i] = r.expression(e)
	}
	return rewritten
}

func shadowed(name string, declared diag.Pos) error {
	return fmt.Errorf("%s is the variable from line %d here, which shadows the built-in %s; rename the variable, or for a resource write resource(%q, name, {…})",
		name, declared.Line, name, name)
}

// builder makes a list or map literal, or one part of it, from the values of its computed parts.
type builder func(parts []object) object

// literal keeps fixed items out of the VM, whose stack and constant pool are both small.
func (r *rewriter) literal(e parser.Expr) parser.Expr {
	const partsPerCall = 200
	var parts []parser.Expr
	size := 0
	build := r.builder(e, &parts, &size)
	if len(parts) <= partsPerCall {
		return r.operation(e.Pos(), func(u *unit, args []object) (object, error) { return build(args), u.rt.charge(size) }, parts...)
	}
	var chunks []parser.Expr
	for chunk := range slices.Chunk(parts, partsPerCall) {
		chunks = append(chunks, &parser.ArrayLit{Elements: chunk})
	}
	return r.operation(e.Pos(), func(u *unit, args []object) (object, error) {
		var joined []object
		for _, chunk := range args {
			array, _ := chunk.(*tengo.Array)
			joined = append(joined, array.Value...)
		}
		return build(joined), u.rt.charge(size)
	}, chunks...)
}

func (r *rewriter) builder(e parser.Expr, parts *[]parser.Expr, size *int) builder {
	fixed := func(o object) builder { return func([]object) object { return o } }
	*size++
	switch e := e.(type) {
	case *parser.StringLit:
		return fixed(text(e.Value))
	case *parser.IntLit:
		return fixed(integer(e.Value))
	case *parser.FloatLit:
		return fixed(&tengo.Float{Value: e.Value})
	case *parser.BoolLit:
		return fixed(boolean(e.Value))
	case *parser.ArrayLit:
		builders := make([]builder, len(e.Elements))
		for i, item := range e.Elements {
			builders[i] = r.builder(item, parts, size)
		}
		return func(parts []object) object {
			items := make([]object, len(builders))
			for i, build := range builders {
				items[i] = build(parts)
			}
			return &list{items: items}
		}
	case *parser.MapLit:
		return r.mapBuilder(e, parts, size)
	}
	index := len(*parts)
	*parts = append(*parts, r.expression(e))
	return func(parts []object) object { return parts[index] }
}

func (r *rewriter) mapBuilder(e *parser.MapLit, parts *[]parser.Expr, size *int) builder {
	*size += stepsPerMap
	var spare *spareFields
	if r.argument == e && !r.traced {
		spare = &spareFields{call: r.argumentOf}
	}
	keys, builders := make([]string, len(e.Elements)), make([]builder, len(e.Elements))
	written := make(map[string]diag.Pos, len(keys))
	for i, element := range e.Elements {
		keys[i] = r.Key(element)
		if first, repeated := written[keys[i]]; repeated {
			r.fail(element.KeyPos, "the key %q is already given on line %d; keep one, or give it a list", keys[i], first.Line)
		}
		written[keys[i]] = r.Position(element.KeyPos)
		builders[i] = r.builder(element.Value, parts, size)
	}
	return func(parts []object) object {
		var fields map[string]object
		if spare != nil && spare.fields != nil {
			fields, spare.fields = spare.fields, nil
		} else {
			fields = make(map[string]object, len(keys))
		}
		for i, key := range keys {
			fields[key] = builders[i](parts)
		}
		return &dict{fields: fields, added: keys, written: written, spare: spare}
	}
}
