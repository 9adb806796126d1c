package report

import (
	"cmp"
	"fmt"
	"strings"

	"agentd/agent"
	"agentd/converger/diag"
)

// wholeFile names the result of a test file that could not be run.
const wholeFile = "(the file itself)"

// TestFinished writes one line for a test.
func (o *Output) TestFinished(r agent.TestResult) {
	label, note := span{green, "ok    "}, ""
	switch r.Status {
	case agent.TestFailed:
		label = span{red, "FAIL  "}
	case agent.TestSkipped:
		label = span{yellow, "skip  "}
	}
	if r.Note != "" {
		note = " (" + r.Note + ")"
	}
	o.line(0, label, span{faint, testPlace(r) + "  "}, span{plain, cmp.Or(r.Name, wholeFile)}, span{faint, note})
}

func testPlace(r agent.TestResult) string { return diag.Pos{File: r.File, Line: r.Line}.String() }

// TestsFinished writes what no test reached, and then the failures and the counts, which a reader wants last.
func (o *Output) TestsFinished(report *agent.TestReport) {
	if len(report.Unreached) > 0 {
		o.Say("")
		o.Say(fmt.Sprintf("No test reached %d of %s:", len(report.Unreached), plural(report.Declarations, "declaration")))
		for _, p := range report.Unreached {
			o.line(1, span{plain, diag.Pos{File: p.File, Line: p.Line}.String() + "  "}, span{faint, strings.TrimSpace(p.Text)})
		}
	}
	var seconds float64
	for _, r := range report.Tests {
		if seconds += r.Seconds; r.Status == agent.TestFailed {
			o.testFailure(r)
		}
	}
	o.Say("")
	counts := fmt.Sprintf("%d passed, %d failed, %d skipped in %s", report.Passed, report.Failed, report.Skipped, elapsed(seconds))
	reach := "."
	if report.Declarations > 0 && len(report.Unreached) == 0 {
		reach = "; every declaration was reached."
	}
	o.line(0, span{healthStyle(report.Failed > 0, report.Passed > 0), counts}, span{plain, reach})
}

func (o *Output) testFailure(r agent.TestResult) {
	o.Say("")
	o.line(0, span{red, "FAIL  "}, span{bold, cmp.Or(r.Name, r.File)})
	o.lines(1, plain, "", r.Error)
	o.diff(1, r.Details)
	for _, text := range r.Log {
		o.lines(1, plain, "log: ", text)
	}
}
