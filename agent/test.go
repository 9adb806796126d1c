package agent

import (
	"cmp"
	"context"
	"errors"

	"agentd/agent/internal/cookbooktest"
	"agentd/compiler"
	"agentd/converger/event"
)

type (
	// TestOptions say which tests to run.
	TestOptions = cookbooktest.Options
	// TestReport is the end of all the tests.
	TestReport = cookbooktest.Report
	// TestResult is the end of one test.
	TestResult = cookbooktest.Result
	// TestVerdict is what running a test found.
	TestVerdict = cookbooktest.Verdict
)

// These are the statuses of a test that did not pass.
const (
	TestFailed  = cookbooktest.Failed
	TestSkipped = cookbooktest.Skipped
)

// Test runs the tests of the repo. Of the other settings it uses only RunList and LookupPath, so that the results are
// the same on every machine. It returns an error if there is no test to run, or if ctx ends.
func Test(ctx context.Context, settings Settings, options TestOptions) (*TestReport, error) {
	base := Settings{Repo: settings.Repo, RunList: settings.RunList, LookupPath: settings.LookupPath}.compilerOptions()
	base.Trust = nil // nothing is obeyed on this machine
	return cookbooktest.Run(ctx, base, options)
}

// HostTest runs one host_test of a file in the repo on this machine, which it changes.
func HostTest(ctx context.Context, settings Settings, file, name string) (TestVerdict, error) {
	if settings.DryRun {
		return TestVerdict{}, errors.New("the host's own settings allow only dry runs; use a throw-away host")
	}
	return cookbooktest.RealHost{
		Converge: func(node string, c *cookbooktest.Converge) (string, error) {
			s := settings
			s.NodeName, s.test = cmp.Or(node, s.NodeName), c
			finished, err := Run(ctx, s, c.Show)
			if finished == nil {
				return "", err
			}
			return finished.Error, nil
		},
		Compile: func(options func(compiler.Options) compiler.Options, sink event.Sink) *compiler.Compilation {
			i := Inspect(ctx, settings, sink)
			i.options = options(i.options)
			// An error here was the run's too, and the test has judged it.
			c, _ := i.Attributes(true)
			return c
		},
	}.Test(ctx, settings.compilerOptions(), file, name)
}
