// Package cookbooktest runs the tests of a repo: each test on a pretend host of its own, and each host_test on a real one.
package cookbooktest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"agentd/compiler"
	"agentd/converger/diag"
	"agentd/converger/event"
	"agentd/converger/redact"
)

// Options say which tests to run.
type Options struct {
	// Paths, if there are any, are test files or folders that hold some.
	Paths []string
	// Pattern, if set, must match a test's name.
	Pattern *regexp.Regexp
	// OnHost runs a host_test on a real host. If it is nil, such tests are skipped.
	OnHost func(file, name string) (Verdict, error)
	// Finished is told of each test as it ends, and Sink of what a test file logs outside its tests.
	Finished func(Result)
	Sink     event.Sink
}

// Status is how a test ended.
type Status string

// Skipped is a host_test without a host.
const (
	Passed  Status = "passed"
	Failed  Status = "failed"
	Skipped Status = "skipped"
)

// Verdict is what running a test found.
type Verdict struct {
	// Error is empty if it passed. Details may add a diff.
	Error   string   `json:"error,omitempty"`
	Details string   `json:"details,omitempty"`
	Note    string   `json:"note,omitempty"`
	Log     []string `json:"log,omitempty"`
	// Reached lists where its resources were declared. A Report holds only what all tests left out.
	Reached []diag.Pos `json:"reached,omitempty"`
}

// Result is the end of one test. One without a name stands for a file that could not be run.
type Result struct {
	File    string  `json:"file"`
	Line    int     `json:"line"`
	Name    string  `json:"name"`
	OnHost  bool    `json:"host_test"`
	Status  Status  `json:"status"`
	Seconds float64 `json:"seconds"`
	Verdict
}

// Report is the end of all the tests.
type Report struct {
	Passed  int      `json:"passed"`
	Failed  int      `json:"failed"`
	Skipped int      `json:"skipped"`
	Tests   []Result `json:"tests"`
	// Declarations counts those of the cookbooks under test. It is zero, and Unreached is nil, if a pattern left tests out.
	Declarations int              `json:"declarations,omitempty"`
	Unreached    []compiler.Place `json:"unreached,omitzero"`
}

// testFile is a file's chosen tests, or the reason why it has none.
type testFile struct {
	path  string
	tests []*compiler.Test
	err   error
}

// Run runs the tests of base.Repo in order. It returns an error if there is none to run, or if ctx ends.
func Run(ctx context.Context, base compiler.Options, o Options) (*Report, error) {
	paths, err := chooseFiles(base, o.Paths)
	if err != nil {
		return nil, err
	}
	files, err := o.read(ctx, base, paths)
	if err != nil {
		return nil, err
	}
	report, reached := &Report{}, map[diag.Pos]bool{}
	for _, file := range files {
		if file.err != nil {
			o.Finished(report.add(Result{File: file.path, Status: Failed, Verdict: Verdict{Error: file.err.Error()}}))
		}
		for _, t := range file.tests {
			result := o.runOne(ctx, base, t)
			if ctx.Err() != nil {
				return nil, context.Cause(ctx)
			}
			for _, at := range result.Reached {
				reached[at] = true
			}
			result.Reached = nil
			o.Finished(report.add(result))
		}
	}
	if o.Pattern == nil && report.Passed+report.Failed > 0 {
		declared := compiler.Open(base).Declarations(ctx, redact.ForStandIns())
		if len(o.Paths) > 0 {
			declared = testedBy(paths, declared)
		}
		report.Declarations = len(declared)
		report.Unreached = slices.DeleteFunc(append([]compiler.Place{}, declared...), func(p compiler.Place) bool {
			return reached[diag.Pos{File: p.File, Line: p.Line, Column: p.Column}]
		})
	}
	return report, nil
}

func (r *Report) add(result Result) Result {
	*map[Status]*int{Passed: &r.Passed, Failed: &r.Failed, Skipped: &r.Skipped}[result.Status]++
	r.Tests = append(r.Tests, result)
	return result
}

// chooseFiles gives paths in the repo. It compares real paths, since a cookbook may be a link.
func chooseFiles(base compiler.Options, given []string) ([]string, error) {
	all, err := compiler.Open(base).TestFiles()
	switch {
	case err != nil:
		return nil, err
	case len(all) == 0:
		return nil, fmt.Errorf("there are no tests in %s; write tests/NAME.tengo there or in a cookbook, or name another repo with --repo", base.Repo)
	case len(given) == 0:
		return all, nil
	}
	chosen := map[string]bool{}
	for _, name := range given {
		wanted, err := realPath(name)
		if err != nil {
			return nil, fmt.Errorf("%w; give test files or folders, and choose tests by name with --run", err)
		}
		found := false
		for _, file := range all {
			// A broken link is reported if its file is chosen.
			target, _ := realPath(filepath.Join(base.Repo, file))
			if target == wanted || strings.HasPrefix(target, strings.TrimSuffix(wanted, "/")+"/") {
				chosen[file], found = true, true
			}
		}
		if !found {
			return nil, fmt.Errorf("%s neither is nor holds a test file of the repo %s; those are tests/*.tengo, in a cookbook or at the top", name, base.Repo)
		}
	}
	return slices.DeleteFunc(all, func(file string) bool { return !chosen[file] }), nil
}

func realPath(name string) (string, error) {
	whole, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(whole)
}

// read runs each file before any test, so that a choice which is empty is refused at once.
func (o *Options) read(ctx context.Context, base compiler.Options, paths []string) (files []testFile, err error) {
	var chosen, onHost, broken int
	for _, name := range paths {
		file := testFile{path: name}
		if file.tests, file.err = compiler.Open(base).ReadTests(ctx, name, redact.ForStandIns(), o.Sink); file.err == nil && len(file.tests) == 0 {
			file.err = errors.New("the file defines no test; call test(name, {options}, func(run) { … }), or move the file to a folder below tests/")
		}
		if file.err != nil {
			broken++
		}
		file.tests = slices.DeleteFunc(file.tests, func(t *compiler.Test) bool { return o.Pattern != nil && !o.Pattern.MatchString(t.Name) })
		if slices.ContainsFunc(file.tests, func(t *compiler.Test) bool { return t.OnHost }) {
			onHost++
		}
		files, chosen = append(files, file), chosen+len(file.tests)
	}
	switch {
	case broken > 0:
	case chosen == 0:
		return nil, fmt.Errorf("--run: no test has a name that matches `%s`; it is a regular expression, and case counts", o.Pattern)
	case onHost == 0 && o.OnHost != nil:
		return nil, errors.New("no host_test is among the tests, so nothing would run on the host; write one, or leave out --host and --via")
	}
	return files, nil
}

func (o *Options) runOne(ctx context.Context, base compiler.Options, t *compiler.Test) Result {
	started := time.Now()
	r := Result{File: t.At.File, Line: t.At.Line, Name: t.Name, OnHost: t.OnHost, Status: Passed}
	var err error
	switch {
	case t.Mistake != nil:
		err = t.Mistake
	case !t.OnHost:
		r.Verdict = onPretendHost(ctx, base, t)
	case o.OnHost == nil:
		r.Status, r.Note = Skipped, "it needs --host or --via"
	default:
		r.Verdict, err = o.OnHost(r.File, r.Name)
	}
	if err != nil {
		r.Error = cmp.Or(err.Error(), "it could not be run")
	}
	if r.Error != "" {
		r.Status = Failed
	}
	r.Seconds = time.Since(started).Seconds()
	return r
}

// testedBy keeps the declarations of the cookbooks that hold the test files. A file at the top of the repo tests them all.
func testedBy(files []string, declared []compiler.Place) []compiler.Place {
	owners := map[string]bool{}
	for _, file := range files {
		owners[path.Dir(path.Dir(file))] = true
	}
	return slices.DeleteFunc(declared, func(p compiler.Place) bool { return !owners["."] && !owners[path.Dir(path.Dir(p.File))] })
}
