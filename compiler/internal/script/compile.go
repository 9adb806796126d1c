package script

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/d5/tengo/v2"
	"github.com/d5/tengo/v2/parser"

	"agentd/converger/diag"
)

// firstPoolSize suits a small repo; a full-sized pool is a megabyte that the garbage collector must scan.
const firstPoolSize = 1 << 11

var errTooManyConstants = fmt.Errorf("the script has more than %d values and operations; split it into several recipes, or loop over data", maxConstants)

// program is a file's bytecode. It holds nothing of a Runtime, so many can run it.
type program struct {
	code *tengo.CompiledFunction
	pool *constantPool
	// globals lists the names that it takes from the outer scope.
	globals []string
	// namesF says that it has an f which is no variable, and ownF that this was not the built-in one.
	namesF, ownF bool
}

// unit is a program in one Runtime.
type unit struct {
	rt   *Runtime
	file *File
	pool *constantPool
	// globals holds the values of the program's globals.
	globals []object
}

// addGlobal appends the value of a name, if the outer scope has it.
func (u *unit) addGlobal(name string) bool {
	if f := u.file.Functions[name]; f != nil {
		u.globals = append(u.globals, &builtinObject{name: name, run: f})
		return true
	}
	o, found := u.rt.global(name, u.file)
	if found {
		u.globals = append(u.globals, o)
	}
	return found
}

// compile turns a file into a function, so that its variables are locals and return works.
func (rt *Runtime) compile(file *File) (*closure, error) {
	rt.mentions.note(file)
	u, known := &unit{rt: rt, file: file}, rt.cache.entry(file)
	traced := rt.trace != nil
	p := known.programs[traced]
	// If this Runtime lacks a global, the rewriter says where the file uses it.
	if p == nil || p.namesF && p.ownF != u.has(interpolate) ||
		slices.ContainsFunc(p.globals, func(name string) bool { return !u.addGlobal(name) }) {
		var err error
		if p, err = rt.cache.translate(u, traced); err != nil {
			return nil, err
		}
		known.programs[traced] = p
	}
	u.pool = p.pool
	return &closure{unit: u, code: p.code, at: diag.Pos{File: file.Name, Line: 1}}, nil
}

// translate parses, rewrites and compiles a unit's file, and gives the unit its globals.
func (c *Cache) translate(u *unit, traced bool) (*program, error) {
	parsed, err := Parse(u.file)
	if err != nil {
		return nil, err
	}
	u.globals = nil
	r := &rewriter{Tree: parsed, unit: u, program: &program{}, traced: traced}
	body := r.function(&parser.FuncLit{
		Type: &parser.FuncType{Params: &parser.IdentList{}},
		Body: &parser.BlockStmt{Stmts: parsed.Statements},
	})
	if r.err != nil {
		return nil, r.err
	}
	if c.pool == nil {
		c.pool = &constantPool{constants: make([]object, 0, firstPoolSize)}
	}
	constants, err := r.emit(body, c.pool.constants)
	if err == nil && len(constants) > cap(c.pool.constants) {
		c.pool = &constantPool{constants: make([]object, 0, maxConstants)}
		constants, err = r.emit(body, c.pool.constants)
	}
	if err != nil {
		return nil, err
	}
	if len(constants) > maxConstants {
		return nil, diag.At(diag.Pos{File: u.file.Name}, errTooManyConstants)
	}
	c.pool.constants, r.program.pool = constants, c.pool
	// The outermost function is the last constant to be finished.
	r.program.code, _ = constants[len(constants)-1].(*tengo.CompiledFunction)
	return r.program, nil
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
func (r *rewriter) operation(p parser.Pos, do operation, args ...parser.Expr) parser.Expr {
	if len(args) > maxLocals {
		r.fail(p, "there are more than %d arguments here; pass a list", maxLocals)
	}
	return &parser.CallExpr{Func: r.constant(&site{cache: r.unit.rt.cache, at: r.Position(p), do: do}), Args: args}
}
