// Package testfile is what a test file sees: test and host_test, the assertions, and the run that a test's function is given.
//
// A file runs once, in a compile of its own, and only defines tests. Whoever drives them converges each
// elsewhere. Meanwhile Outer leads the file's other names, such as node and read_file, to that converge.
package testfile

import (
	"cmp"
	"errors"
	"fmt"

	"agentd/compiler/document"
	"agentd/compiler/internal/script"
	"agentd/converger/diag"
	"agentd/converger/value"
)

// Test is one call of test or host_test.
type Test struct {
	Name   string
	At     diag.Pos
	OnHost bool
	Options
	// Given holds the options as they were written, each with its position.
	Given *document.Node
	// Mistake, if set, is what is wrong with the call. It fails this test and no other.
	Mistake error
	// Function is nil if it was left out.
	Function value.Func

	suite *Suite
}

// Follow tells the assertions of the test's file which converge they are about.
func (t *Test) Follow(r *Record) { t.suite.current = r }

// Suite gathers the tests of one file.
type Suite struct {
	Tests []*Test
	// Complete is set once the file has run.
	Complete bool

	byName map[string]*Test
	// current is nil at the top of the file.
	current *Record
}

// Functions returns the functions that only a test file has.
func (s *Suite) Functions() map[string]script.Builtin {
	return map[string]script.Builtin{"test": s.define, "host_test": s.define, "assert": s.noting(s.assert), "assert_equal": s.noting(assertEqual)}
}

// noting adds the check that all assertions share. It keeps the error, since the test's own recipe may go on after it.
func (s *Suite) noting(assertion script.Builtin) script.Builtin {
	return func(call *script.Call) (any, error) {
		result, err := assertion(call)
		err = cmp.Or(checkMembers(call), err)
		if s.current != nil && s.current.Failed == nil {
			s.current.Failed = diag.At(call.At, err)
		}
		return result, err
	}
}

const usage = "name, {options}, func(run) { … }"

func (s *Suite) define(call *script.Call) (any, error) {
	const stepsPerTest = 300
	if s.Complete {
		return nil, fmt.Errorf("%s cannot be called inside another test; move it to the top of the file", call.Name)
	}
	if err := errors.Join(call.Expect(1, 3, usage), call.Charge(stepsPerTest)); err != nil {
		return nil, err
	}
	name, err := call.String(0)
	if err != nil {
		return nil, err
	} else if name == "" {
		return nil, fmt.Errorf("%s has an empty name; say what it checks", call.Name)
	}
	t := &Test{Name: name, At: call.At, OnHost: call.Name == "host_test", suite: s}
	t.Mistake = diag.At(call.At, t.readArguments(call))
	key := call.Name + " " + name
	if earlier := s.byName[key]; earlier != nil {
		t.Mistake = diag.Errorf(call.At, "the test on line %d has this name too; give each its own", earlier.At.Line)
	} else if s.byName == nil {
		s.byName = map[string]*Test{}
	}
	s.Tests, s.byName[key] = append(s.Tests, t), t
	return nil, nil
}

func (t *Test) readArguments(call *script.Call) (err error) {
	var given map[string]any
	var hasFunction bool
	t.Function, hasFunction = call.Func(call.Len() - 1)
	switch {
	case call.Len() == 3 && !hasFunction:
		return fmt.Errorf("%s: argument 3 must be a function, func(run) { … }", call.Name)
	case call.Len() == 3 || !hasFunction:
		if given, err = call.Map(1); err != nil {
			return err
		}
	}
	t.Given = &document.Node{At: call.At, Fields: map[string]*document.Node{}}
	for _, key := range value.Keys(given) {
		at := call.KeyAt(1, key)
		if err := CheckOption(call.Name, key, given[key]); err != nil {
			return diag.At(at, err)
		}
		if given[key] != nil {
			t.Given.Fields[key] = document.FromValue(given[key], at)
		}
	}
	t.Options, err = decodeOptions(call.Name, given)
	return err
}
