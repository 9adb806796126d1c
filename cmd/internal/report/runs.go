package report

import (
	"fmt"
	"strings"
	"time"

	"agentd/converger/event"
	"agentd/state"
)

// Runs writes a table of runs.
func (o *Output) Runs(runs []*event.RunFinished) { o.runs(runs, func(string) string { return "" }) }

// FleetRuns is Runs with each run's node.
func (o *Output) FleetRuns(runs []*event.RunFinished) {
	width := nodeColumn(runs, func(run *event.RunFinished) string { return run.Node })
	o.runs(runs, func(node string) string { return fmt.Sprintf("%-*s  ", width, node) })
}

func (o *Output) runs(runs []*event.RunFinished, nodeCell func(string) string) {
	o.line(0, span{bold, nodeCell("NODE") + fmt.Sprintf("%5s  %-19s  %-11s  %7s  %6s  %6s  %7s  %s",
		"RUN", "STARTED", "STATUS", "CHANGED", "FAILED", "TOTAL", "TOOK", "RUN LIST")})
	for _, run := range runs {
		o.line(0, span{plain, nodeCell(run.Node) + fmt.Sprintf("%5d  %s  ", run.Run, run.Time.Local().Format(time.DateTime))},
			span{statusStyle(run.Status), fmt.Sprintf("%-11s", run.Status)},
			span{plain, strings.TrimRight(fmt.Sprintf("  %7d  %6d  %6d  %7s  %s",
				run.Changed, run.Failed, run.Total, elapsed(run.Seconds), whatRan(run)), " ")}, commitOf(run), span{faint, whoRan("  ", run)})
	}
}

// whoRan names, after prefix, who asked for a run and who published its bundle. It is empty if neither is known.
func whoRan(prefix string, run *event.RunFinished) string {
	switch {
	case run.By != nil && run.PublishedBy != nil:
		// Whoever triggers a run did not write what it does, and their checkout's commit is not what ran.
		asker := event.Operator{User: run.By.User, Machine: run.By.Machine}
		return prefix + "by " + asker.String() + ", published by " + run.PublishedBy.String()
	case run.By != nil:
		return prefix + "by " + run.By.String()
	case run.PublishedBy != nil:
		return prefix + "published by " + run.PublishedBy.String()
	}
	return ""
}

func whatRan(run *event.RunFinished) string {
	if run.RollbackOf != 0 {
		return fmt.Sprintf("rollback of run %d", run.RollbackOf)
	}
	if len(run.Tasks) > 0 {
		return "task " + strings.Join(run.Tasks, " ")
	}
	return strings.Join(run.RunList, ", ")
}

func commitOf(run *event.RunFinished) span {
	switch {
	case run.Bundle != "" && run.Stale != "":
		return span{yellow, fmt.Sprintf("  bundle %.12s (stale)", run.Bundle)}
	case run.Bundle != "":
		return span{faint, fmt.Sprintf("  bundle %.12s", run.Bundle)}
	case run.Stale != "":
		return span{yellow, fmt.Sprintf("  at %.12s (stale)", run.Commit)}
	case run.Commit != "":
		return span{faint, fmt.Sprintf("  at %.12s", run.Commit)}
	}
	return span{}
}

// Run writes one run with its changes and failures.
func (o *Output) Run(run *event.RunFinished, results []*state.Explained) {
	o.summary(run)
	o.line(1, span{faint, "started   "}, span{plain, run.Time.Local().Format(time.DateTime + " MST")})
	o.line(1, span{faint, "node      "}, span{plain, run.Node})
	if len(run.RunList)+len(run.Tasks) > 0 {
		o.line(1, span{faint, "run list  "}, span{plain, whatRan(run)})
	}
	if noun, id := run.Version(); id != "" {
		o.line(1, span{faint, noun + "    "}, span{plain, id})
	}
	if run.PublishedBy != nil {
		o.line(1, span{faint, "publisher "}, span{plain, run.PublishedBy.String()})
	}
	if run.By != nil {
		o.line(1, span{faint, "by        "}, span{plain, run.By.String()})
	}
	o.lines(1, yellow, "", run.Stale)
	o.lines(1, red, "", run.Error)
	if len(results) > 0 {
		o.line(0)
	}
	for _, r := range results {
		o.resultHeading(r.Result, false)
		for i, cause := range r.Causes {
			because := causeRow(2, cause, r.Notifiers[i], r.Run)
			o.row(because, because.width())
		}
		o.resultDetails(2, r.Result, false)
	}
}
