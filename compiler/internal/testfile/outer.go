package testfile

import (
	"context"
	"errors"
	"fmt"
	"time"

	"agentd/compiler/document"
	"agentd/compiler/internal/script"
	"agentd/compiler/internal/world"
	"agentd/converger/diag"
)

// ErrNoHost is the error of code that needs a converged host, and has none.
var ErrNoHost = errors.New("there is no host here; do this inside the function of a test whose run list loads")

// NoHost is the World at the top of a test file, which has the repo's data and no machine.
type NoHost struct{ world.World }

// Look implements world.World.
func (NoHost) Look(call string, _ diag.Pos, _ func(world.Machine) (any, error)) (any, error) {
	return nil, fmt.Errorf("%s: %w", call, ErrNoHost)
}

// Outer is the outer scope of a test file and its libraries. Each use of a name goes to the compile of the
// test that is running or, at the top of the file, to the embedded Environment.
type Outer struct {
	script.Environment
	// NeedHost holds the functions that the embedded Environment cannot answer, and that its World does not refuse.
	NeedHost map[string]script.Builtin
	// Running is nil unless a test is. Adopt makes a calling file known to it.
	Running script.Environment
	Adopt   func(*script.File)
}

// Global implements script.Environment.
func (o *Outer) Global(name string) (any, bool) {
	own, found := o.Environment.Global(name)
	switch own := own.(type) {
	case script.Builtin:
		return script.Builtin(func(call *script.Call) (any, error) {
			if o.Running == nil && o.NeedHost[name] == nil {
				return own(call)
			}
			f, err := running[script.Builtin](o, name)
			if err != nil {
				return nil, err
			}
			o.Adopt(call.File)
			return f(call)
		}), found
	case script.Attributes:
		return attributes{o, name}, found
	case script.Level:
		return level{o, name}, found
	}
	return own, found
}

// running finds a name in the compile of the test that is running.
func running[T any](o *Outer, name string) (global T, err error) {
	if o.Running == nil {
		return global, fmt.Errorf("%s: %w", name, ErrNoHost)
	}
	found, _ := o.Running.Global(name)
	global, ok := found.(T)
	if !ok {
		return global, fmt.Errorf("%s is a resource type in this test's run, so it cannot be used this way", name)
	}
	return global, nil
}

func (o *Outer) current() script.Environment {
	if o.Running != nil {
		return o.Running
	}
	return o.Environment
}

// Print implements script.Environment.
func (o *Outer) Print(text string, at diag.Pos) { o.current().Print(text, at) }

// Now implements script.Environment.
func (o *Outer) Now() time.Time { return o.current().Now() }

// Sleep implements script.Environment.
func (o *Outer) Sleep(ctx context.Context, span time.Duration) error {
	return o.current().Sleep(ctx, span)
}

// attributes is node or this_run.
type attributes struct {
	outer *Outer
	name  string
}

func (a attributes) Read(path []string, at diag.Pos) (any, error) {
	tree, err := running[script.Attributes](a.outer, a.name)
	if err != nil {
		return nil, err
	}
	return tree.Read(path, at)
}

func (a attributes) Find(path []string, at diag.Pos) (v any, depth int, err error) {
	tree, err := running[script.Attributes](a.outer, a.name)
	if err != nil {
		return nil, 0, err
	}
	return tree.Find(path, at)
}

// level is default, override or their kin.
type level struct {
	outer *Outer
	name  string
}

func (l level) Name() string { return l.name }

func (l level) Write(path []string, n *document.Node) error {
	writer, err := running[script.Level](l.outer, l.name)
	if err != nil {
		return err
	}
	return writer.Write(path, n)
}

func (l level) Peek(path []string) (any, bool) {
	writer, err := running[script.Level](l.outer, l.name)
	if err != nil {
		return nil, false
	}
	return writer.Peek(path)
}
