package script

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/d5/tengo/v2"
	"github.com/d5/tengo/v2/parser"

	"agentd/converger/diag"
)

// firstPoolSize suits a small repo; a full-sized pool is a megabyte that the garbage collector must scan.
const firstPoolSize = 1 << 11

var errTooManyConstants = fmt.Errorf("the script has more than %d values and operations; split it into several recipes, or loop over data", maxConstants)

// compile turns a file into a function, so that its variables are locals and return works.
func (rt *Runtime) compile(file *File) (*closure, error) {
	parsed, err := Parse(file)
	if err != nil {
		return nil, err
	}
	unit := &unit{file: file}
	r := &rewriter{Tree: parsed, rt: rt, unit: unit}
	body := r.function(&parser.FuncLit{
		Type: &parser.FuncType{Params: &parser.IdentList{}},
		Body: &parser.BlockStmt{Stmts: parsed.Statements},
	})
	if r.err != nil {
		return nil, r.err
	}
	if rt.constantPool == nil {
		rt.constantPool = &constantPool{constants: make([]object, 0, firstPoolSize)}
	}
	constants, err := r.emit(body, rt.constantPool.constants)
	if err == nil && len(constants) > cap(rt.constantPool.constants) {
		rt.constantPool = &constantPool{constants: make([]object, 0, maxConstants)}
		constants, err = r.emit(body, rt.constantPool.constants)
	}
	if err != nil {
		return nil, err
	}
	if len(constants) > maxConstants {
		return nil, diag.At(diag.Pos{File: file.Name}, errTooManyConstants)
	}
	rt.constantPool.constants, unit.constantPool = constants, rt.constantPool
	// The outermost function is the last constant to be finished.
	code, _ := constants[len(constants)-1].(*tengo.CompiledFunction)
	return &closure{unit: unit, code: code, at: diag.Pos{File: file.Name, Line: 1}}, nil
}

// unit is a compiled file.
type unit struct {
	file         *File
	constantPool *constantPool
}

func (r *rewriter) emit(body *parser.FuncLit, pool []object) ([]object, error) {
	compiler := tengo.NewCompiler(r.source, nil, pool, r.injected, nil)
	if err := compiler.Compile(body); err != nil {
		if placed, ok := errors.AsType[*tengo.CompilerError](err); ok {
			return nil, r.errorf(placed.Node.Pos(), "%w", placed.Err)
		}
		return nil, diag.At(diag.Pos{File: r.File.Name}, err)
	}
	return compiler.Bytecode().Constants, nil
}

// injected holds Go objects for Tengo's compiler, which takes in an arbitrary object only as a module.
type injected []object

func (objects injected) Get(name string) tengo.Importable {
	index, _ := strconv.Atoi(name)
	return importable{objects[index]}
}

type importable struct{ object object }

func (i importable) Import(string) (any, error) { return i.object, nil }

// constant is an expression whose value is o.
func (r *rewriter) constant(o object) parser.Expr {
	r.injected = append(r.injected, o)
	return &parser.ImportExpr{ModuleName: strconv.Itoa(len(r.injected) - 1)}
}

// operation is an expression that calls do with the values of args.
func (r *rewriter) operation(p parser.Pos, do func([]object) (object, error), args ...parser.Expr) parser.Expr {
	if len(args) > maxLocals {
		r.fail(p, "there are more than %d arguments here; pass a list", maxLocals)
	}
	return &parser.CallExpr{Func: r.constant(&site{file: r.File, at: r.Position(p), do: do}), Args: args}
}
