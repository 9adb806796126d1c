package check

import (
	"cmp"
	"regexp"
	"slices"

	"agentd/compiler/internal/script/flow"
	"agentd/compiler/internal/testfile"
	"agentd/converger/diag"
	"agentd/converger/value"
)

// isTestFile goes by the text, so that a test with a syntax error still counts. A recipe may have its own function named test.
func isTestFile(text []byte) bool {
	calls, defines := regexp.MustCompile(`(?m)^[^/"\n]*\b(host_)?test\s*\(`), regexp.MustCompile(`(?m)^\s*test\s*:=`)
	return calls.Match(text) && !defines.Match(text)
}

// checkTests passes over whatever cannot be read or defines no test, since a tests folder may have other uses.
func (s *scan) checkTests() {
	names, _ := s.own.Tests()
	for _, name := range names {
		s.checkTest(name)
	}
}

// checkTest takes a script's path in the cookbook, and reports whether that is a test file.
func (s *scan) checkTest(name string) bool {
	file, err := s.Books.ScriptAt(s.own, name)
	if err != nil || !isTestFile(file.Text) {
		return false
	}
	before := len(s.findings)
	file.Functions = new(testfile.Suite).Functions()
	s.remember(file.Name, string(file.Text))
	if _, valid := s.compile(file); valid {
		for _, call := range flow.Walk(s.tree(file, nil), s).Calls {
			if file.Functions[call.Name] == nil {
				s.checkCall(callSite{Call: call, file: file})
			} else if (call.Name == "test" || call.Name == "host_test") && len(call.Args) > 1 {
				s.checkTestOptions(call)
			}
		}
	}
	// No run reads a test, so its mistakes have a rule of their own, which does not hold back a bundle.
	for i := before; i < len(s.findings); i++ {
		if s.findings[i].File == file.Name {
			s.findings[i].Rule = ruleTest
		}
	}
	s.findings = append(s.findings[:before], slices.DeleteFunc(s.findings[before:], func(f Finding) bool {
		return s.silenced(f.Rule, diag.Pos{File: f.File, Line: f.Line})
	})...)
	return true
}

func (s *scan) checkTestOptions(call flow.Call) {
	fields := call.Args[1].Fields
	for _, key := range value.Keys(fields) {
		s.report(ruleTest, fields[key].At, testfile.CheckOption(call.Name, key, fields[key].Value))
	}
}

// Declarations lists, in order, the calls that declare a resource in the recipes, custom resources and libraries
// of the repo's own cookbooks. A script that does not parse has none.
func Declarations(request Request) (places []Place) {
	k := newChecker(request)
	for _, b := range k.everywhere {
		if !b.Embedded {
			places = append(places, k.within(b.Cookbook).declarations()...)
		}
	}
	slices.SortFunc(places, func(a, b Place) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
	})
	return places
}

func (s *scan) declarations() (places []Place) {
	for _, folder := range []string{"recipes", "resources", "libraries"} {
		names, _ := s.own.Scripts(folder)
		for _, name := range names {
			tree := s.tree(s.Books.Script(s.own, folder, name))
			if tree == nil {
				continue
			}
			for _, call := range flow.Walk(tree, s).Calls {
				if _, isType := s.lookUp(call.Name, tree.File); isType || call.Name == "resource" {
					places = append(places, s.place(call.At))
				}
			}
		}
	}
	return places
}
