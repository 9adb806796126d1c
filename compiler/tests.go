package compiler

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"agentd/compiler/document"
	"agentd/compiler/internal/cookbook"
	"agentd/compiler/internal/funcs"
	"agentd/compiler/internal/limit"
	"agentd/compiler/internal/repo"
	"agentd/compiler/internal/script"
	"agentd/compiler/internal/testfile"
	"agentd/compiler/internal/world"
	"agentd/converger/command"
	"agentd/converger/diag"
	"agentd/converger/event"
	"agentd/converger/redact"
	"agentd/converger/resource"
	"agentd/converger/value"
)

// Test is one call of test or host_test. The tests of one file share its variables, so run them one at a time.
type Test struct {
	Name   string
	At     diag.Pos
	OnHost bool
	// Mistake, if set, says what is wrong with the call, and the test cannot be run.
	Mistake error

	// These are the options that a compile does not apply by itself. Fails is nil if the run must succeed.
	Node, Platform string
	Facts          map[string]any
	Files          map[string]string
	Commands       map[string]command.Result
	Fails          *regexp.Regexp

	defined *testfile.Test
	// cookbook is "" for a test at the top of the repo.
	cookbook string
	books    *cookbook.Set
	outer    *testfile.Outer
	types    testfile.Types
}

// TestFiles lists the test files of the repo and its own cookbooks, by their paths in the repo.
func (p *Program) TestFiles() ([]string, error) { return p.repo.TestFiles() }

// ReadTests runs one of TestFiles, which cannot reach the machine meanwhile, and returns the tests that it defines.
func (p *Program) ReadTests(ctx context.Context, path string, secrets *redact.Redactor, sink event.Sink) (_ []*Test, err error) {
	from, name := p.repo.Top(), path
	if parts := strings.SplitN(path, "/", 3); parts[0] != repo.TestsFolder && len(parts) == 3 {
		if from, err = p.repo.Cookbook(parts[1]); err != nil {
			return nil, err
		}
		name = parts[2]
	}
	c := p.assemble(ctx, testfile.NoHost{World: world.Live(p.options.System, nil, secrets)}, nil, secrets, sink)
	outer := &testfile.Outer{Environment: globals{c, c.world}, NeedHost: c.attributes.Functions()}
	for _, name := range []string{"secret", "lookup", "query"} {
		outer.NeedHost[name] = c.functions[name]
	}
	c.books.Scripts = script.New(limit.NewWatch(ctx, p.options.Stop), outer)
	c.books.RunAttributes = func([]*cookbook.Cookbook, bool) error { return nil }

	file, err := c.books.ScriptAt(c.books.Wrap(from), name)
	if err != nil {
		return nil, err
	}
	suite := &testfile.Suite{}
	file.Functions = suite.Functions()
	if err := c.books.Scripts.Run(file); err != nil {
		return nil, err
	}
	suite.Complete = true
	return convertAll(suite.Tests, func(d *testfile.Test) *Test {
		t := &Test{
			Name: d.Name, At: d.At, OnHost: d.OnHost, Mistake: c.books.Quote(d.Mistake),
			Node: d.Node, Platform: d.Platform, Facts: d.Facts, Files: d.Files, Commands: map[string]command.Result{}, Fails: d.Fails.Regexp,
			defined: d, cookbook: from.Name, books: c.books, outer: outer, types: testfile.Types{Names: c.TypeNames, Find: c.types.Defined},
		}
		for line, answer := range d.Commands {
			t.Commands[line] = command.Result(answer)
		}
		return t
	}), nil
}

// TestRun gathers what one converge of a test declares and does.
type TestRun struct {
	test   *Test
	record testfile.Record
	// misfits are the attributes that do not fit a schema.
	misfits []*diag.Error
}

// Start returns options for one converge of the test. Of the given ones, it replaces those that say what to run, and the secrets.
func (t *Test) Start(options Options) Options {
	d := t.defined
	options.Test, options.Secret = &TestRun{test: t}, t.secret
	options.Files, options.Override, options.JSON, options.Environment, options.Pushed = nil, nil, nil, "", Pushed{}
	switch {
	case d.Recipe != nil:
		options.RunList, options.RunListOptional = nil, true
	case t.cookbook != "" && d.Node == "":
		options.RunList = []string{t.cookbook}
	}
	if d.Node != "" {
		options.NodeName = d.Node
	}
	return options
}

func (t *Test) secret(name string) ([]byte, error) {
	if text, given := t.defined.Secrets[name]; given {
		return []byte(text), nil
	}
	return nil, fmt.Errorf(`a test opens no real secret, and has no stand-in for %q; add the option secrets: {%[1]q: "some text"}`, name)
}

// Observe notes one action. values is nil if it ended before its properties were evaluated.
func (r *TestRun) Observe(d *resource.Declaration, action string, values []resource.Given, acted bool) {
	r.record.Observe(d, action, values, acted)
}

// Reached lists where each resource of the run was declared.
func (r *TestRun) Reached() []diag.Pos {
	return convertAll(r.record.Declarations, func(d *resource.Declaration) diag.Pos { return d.At })
}

// FailedAssertion is the first one that did not hold in the test's own recipe, or nil.
func (r *TestRun) FailedAssertion() (details string, err error) {
	if failure, failed := errors.AsType[*testfile.Failure](r.record.Failed); failed {
		details = failure.Details
	}
	return details, r.test.books.Quote(r.record.Failed)
}

// Misfits lists the attributes that do not fit a schema: those that the test's file sets, and the others.
func (r *TestRun) Misfits() (own, others []string) {
	for _, misfit := range r.misfits {
		if misfit.Pos.File == r.test.At.File {
			own = append(own, misfit.Error())
		} else {
			others = append(others, misfit.Error())
		}
	}
	return own, others
}

// Verify calls the test's function, if it has one. That sees the node and the host of c, which is nil if the run list
// did not load, and the messages of the run. Beside a failed assertion there may be details, such as a diff.
func (r *TestRun) Verify(c *Compilation, log []string) (details string, err error) {
	t := r.test
	if t.defined.Function == nil {
		return "", nil
	}
	r.enter(c)
	defer r.enter(nil)
	result, err := t.defined.Function.Call(r.record.Run(log, t.types, func(path string) (string, error) {
		if c == nil {
			return "", testfile.ErrNoHost
		}
		return funcs.ReadHostFile(c.options.System, path)
	}))
	switch failure, failed := errors.AsType[*testfile.Failure](err); {
	case failed:
		return failure.Details, err
	case errors.Is(err, value.ErrNoResult):
		return "", nil
	case result == false:
		return "", t.books.Quote(diag.Errorf(t.At, "the test's function returned false; use assert to say what does not hold"))
	}
	return "", diag.At(t.At, err)
}

// enter leads the test file's names to a compile or, with nil, away from any.
func (r *TestRun) enter(c *Compilation) {
	t := r.test
	t.defined.Follow(&r.record)
	t.outer.Running = nil
	if c != nil {
		t.outer.Running, t.outer.Adopt = globals{c, c.world}, func(file *script.File) { c.books.Adopt(file, t.books) }
	}
}

// selection is nil outside a test.
func (r *TestRun) selection() *document.Node {
	if r == nil {
		return nil
	}
	return r.test.defined.Given
}

// declareOwn runs the test's own recipe, if there is one, as a last recipe of its cookbook.
func (r *TestRun) declareOwn(c *Compilation) error {
	if r == nil || r.test.defined.Recipe == nil {
		return nil
	}
	if r.test.cookbook != "" {
		if _, err := c.books.Get(r.test.cookbook); err != nil {
			return err
		}
	}
	return value.Run(r.test.defined.Recipe)
}
