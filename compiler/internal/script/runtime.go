// Package script runs Tengo scripts, and is the only package that knows Tengo's insides.
//
// Tengo parses, compiles and runs each file, but the syntax tree is first rewritten so that every
// operator, index and call goes through a site: a Go function that knows its position. The VM is
// left with variables and control flow, which closes the traps listed in docs/architecture.md.
package script

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
	"weak"

	"github.com/d5/tengo/v2"
	"github.com/d5/tengo/v2/parser"

	"agentd/compiler/internal/limit"
	"agentd/converger/diag"
	"agentd/converger/redact"
	"agentd/converger/value"
)

// Limits, which docs/language.md states.
const (
	maxScriptSize = 4 << 20
	maxNesting    = 200
	maxCallDepth  = 250
	// maxSteps bounds time and memory together: a step is a loop turn, a call, or bytesPerStep copied.
	maxSteps     = 30_000_000
	bytesPerStep = 32
	// stepsPerMap stands for the memory of the smallest map.
	stepsPerMap = 8
	// Tengo's operands are one byte for these, and two bytes for constants.
	maxLocals    = 255
	maxConstants = 1 << 16
)

type object = tengo.Object

// Environment is what scripts see beyond the language.
type Environment interface {
	// Global finds a name in the outer scope: a Builtin, Attributes, a Level or a value.
	Global(name string) (any, bool)
	GlobalNames() []string
	// Library returns the file that import(name) means.
	Library(name string, from *File) (*File, error)
	// Print receives what the fmt module prints.
	Print(text string, at diag.Pos)
	// Now and Sleep are the clock of the times module.
	Now() time.Time
	Sleep(ctx context.Context, span time.Duration) error
}

// File is a script.
type File struct {
	// Name is how positions spell it.
	Name string
	Text []byte
	// Functions are seen by this file alone, and outrank the Environment's names.
	Functions map[string]Builtin
}

// Runtime runs the scripts of one compile, and later their closures. It is for one goroutine.
type Runtime struct {
	watch *limit.Watch
	env   Environment
	cache *Cache

	active    []*File
	steps     int
	libraries map[string]object
	words     map[*tengo.String]value.Word
	joiner    joiner
	// spareProperties is nil, or an empty map from Call.Recycle.
	spareProperties map[string]any
	mentions        mentions
	// indexed holds the long strings whose characters have been charged for.
	indexed map[weak.Pointer[tengo.String]]bool
	// spelled is set only while a document enters or leaves a configure block.
	spelled map[object]value.Spelled
	// secrets is nil unless WatchSecrets was called. watched names the built-in functions that may change one.
	secrets *redact.Redactor
	watched []string
	// trace is nil unless Trace was called.
	trace *tracer
	// searched is the latest call of contains, to explain an assertion that it fails.
	searched *Call
	// missingKey is the latest key that a map lacked, to explain the undefined that came of it.
	missingKey struct {
		key string
		in  *dict
	}
}

// New returns a Runtime. Scripts stop with an error when watch says so.
func New(watch *limit.Watch, env Environment) *Runtime { return new(Cache).NewRuntime(watch, env) }

// NewRuntime is New for a Runtime that shares c with others.
func (c *Cache) NewRuntime(watch *limit.Watch, env Environment) *Runtime {
	return &Runtime{
		watch: watch, env: env, cache: c, libraries: map[string]object{},
		words: map[*tengo.String]value.Word{}, indexed: map[weak.Pointer[tengo.String]]bool{},
	}
}

func init() {
	tengo.MaxStringLen, tengo.MaxBytesLen = value.MaxText, value.MaxText
}

// Run runs a file from top to bottom.
func (rt *Runtime) Run(file *File) error {
	_, err := rt.run(file)
	return err
}

// Export runs a file and returns what it exports, with a way to find where a key of it was written.
func (rt *Runtime) Export(file *File) (any, func(path ...string) diag.Pos, error) {
	exported, err := rt.run(file)
	if err != nil {
		return nil, nil, err
	}
	start := diag.Pos{File: file.Name, Line: 1}
	if exported == tengo.UndefinedValue {
		return nil, nil, diag.Errorf(start, "the file exports nothing; end it with export")
	}
	v, err := rt.toValue(exported)
	return v, func(path ...string) diag.Pos { return keyPosition(exported, path, start) }, diag.At(start, err)
}

// Check compiles a file without running it.
func (rt *Runtime) Check(file *File) error {
	_, err := rt.compile(file)
	return err
}

// Callers lists the files whose code is running, outermost first.
func (rt *Runtime) Callers() []*File { return rt.active }

func (rt *Runtime) run(file *File) (object, error) {
	body, err := rt.compile(file)
	if err != nil {
		return nil, err
	}
	return rt.invoke(body, nil)
}

// constantPool holds the constants of several files. A Tengo VM is tied to its constants, so files
// that share a pool can reuse each other's VMs.
type constantPool struct {
	constants []object
	idle      []*callVM
}

// callVM is a VM that only calls one function. Its whole program is globals[0] = globals[0](globals[1]...).
type callVM struct {
	vm      *tengo.VM
	globals []object
	args    tengo.Array
}

func (s *constantPool) callVM() *callVM {
	if last := len(s.idle) - 1; last >= 0 {
		m := s.idle[last]
		s.idle = s.idle[:last]
		return m
	}
	program := slices.Concat(
		tengo.MakeInstruction(parser.OpGetGlobal, 0), tengo.MakeInstruction(parser.OpGetGlobal, 1),
		tengo.MakeInstruction(parser.OpCall, 1, 1), tengo.MakeInstruction(parser.OpSetGlobal, 0),
		tengo.MakeInstruction(parser.OpSuspend),
	)
	m := &callVM{}
	m.globals = []object{nil, &m.args}
	m.vm = tengo.NewVM(&tengo.Bytecode{
		FileSet:      parser.NewFileSet(),
		MainFunction: &tengo.CompiledFunction{Instructions: program},
		// The spare capacity is where later files' constants will be.
		Constants: s.constants[:cap(s.constants)],
	}, m.globals, -1)
	return m
}

// invoke runs a closure on a VM of its own, which is what lets Go call back into scripts.
func (rt *Runtime) invoke(c *closure, args []object) (result object, err error) {
	if args, err = c.bind(args); err != nil {
		return nil, err
	}
	if len(rt.active) == 0 {
		rt.steps = 0
	} else if len(rt.active) == maxCallDepth {
		return nil, fmt.Errorf("calls nest more than %d deep; look for a recursion that never ends", maxCallDepth)
	}
	rt.active = append(rt.active, c.file)
	// A closure may be handed to another Runtime, whose Cache its sites do not know.
	cache := c.rt.cache
	caller := cache.running
	cache.running = c.unit
	defer func() {
		rt.active, cache.running = rt.active[:len(rt.active)-1], caller
		if cause := recover(); cause != nil {
			err = diag.Errorf(c.at, "this code could not be run: %v", cause).Quote(c.file.Text)
		}
	}()
	m := c.pool.callVM()
	m.globals[0], m.args.Value = c.code, args
	// A VM keeps its error for good, so one that failed is not used again.
	if err := m.vm.Run(); err != nil {
		if placed, ok := errors.AsType[*diag.Error](err); ok {
			return nil, placed
		}
		return nil, diag.At(c.at, err)
	}
	c.pool.idle = append(c.pool.idle, m)
	return m.globals[0], nil
}

// charge counts work against the budget of the outermost call.
func (rt *Runtime) charge(steps int) error {
	// A short closure still runs after the timeout, as the end of a run may need it.
	const shortWork = 1024
	rt.steps += steps
	if rt.steps > maxSteps {
		return fmt.Errorf("the script has taken more than %d million steps; look for a loop that never ends", maxSteps/1_000_000)
	}
	if rt.steps < shortWork {
		return nil
	}
	return rt.watch.Err()
}

// operation is the Go code of a site. u is the unit whose code is running.
type operation func(u *unit, args []object) (object, error)

// site is one operation at one place in a file. The rewritten script calls it, and it adds that place to any error.
type site struct {
	tengo.ObjectImpl
	cache *Cache
	at    diag.Pos
	do    operation
}

func (*site) TypeName() string { return "site" }
func (*site) String() string   { return "<site>" }
func (*site) CanCall() bool    { return true }

func (s *site) Call(args ...object) (object, error) {
	u := s.cache.running
	result, err := s.do(u, args)
	if err == nil {
		return result, nil
	}
	placed, ok := errors.AsType[*diag.Error](err)
	switch {
	case !ok:
		return nil, diag.Errorf(s.at, "%w", err).Quote(u.file.Text)
	case placed.Line == "" && placed.Pos.File == u.file.Name:
		return nil, placed.Quote(u.file.Text)
	}
	passed := *placed
	passed.Callers = append(passed.Callers, s.at)
	if errors.Is(passed.Err, value.ErrNoResult) {
		// A nested function returned nothing. Callers forgive ErrNoResult, but must not forgive this.
		passed.Err = errors.New(passed.Err.Error())
	}
	return nil, &passed
}
