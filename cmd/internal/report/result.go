package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"agentd/converger/event"
)

func outcomeLabel(outcome event.Outcome, dryRun bool) span {
	switch outcome {
	case event.Changed:
		if dryRun {
			return span{yellow, "would change"}
		}
		return span{green, "changed"}
	case event.Failed:
		return span{red, "failed"}
	case event.Ignored:
		return span{yellow, "failed (ignored)"}
	case event.Unknown:
		return span{yellow, "unknown"}
	}
	return span{faint, strings.ReplaceAll(string(outcome), "_", " ")}
}

func (o *Output) resultHeading(r *event.Result, dryRun bool) {
	o.line(0, outcomeLabel(r.Outcome, dryRun), span{plain, " "}, span{bold, r.Resource},
		span{plain, " " + r.Action + within(r)}, span{faint, "  " + r.DeclaredAt})
}

func within(r *event.Result) string {
	if len(r.Within) == 0 {
		return ""
	}
	return " in " + strings.Join(r.Within, " > ")
}

func (o *Output) resultDetails(depth int, r *event.Result, dryRun bool) {
	o.changes(depth, r.Changes)
	verb := "notifies "
	if dryRun {
		verb = "would notify "
	}
	for _, notification := range r.Notifies {
		o.line(depth, span{cyan, verb + notification})
	}
	o.lines(depth, plain, "", r.Note)
	o.failure(depth, r)
}

func (o *Output) failure(depth int, r *event.Result) {
	o.lines(depth, red, "", r.Error)
	o.lines(depth, plain, "| ", r.Output)
}

func (o *Output) changes(depth int, changes []event.Change) {
	for _, c := range changes {
		switch {
		case c.Diff != "":
			o.diff(depth, c.Diff)
		case c.From == "" && c.To == "":
			o.line(depth, span{plain, c.Property})
		case c.From == "":
			o.line(depth, span{plain, c.Property + ": " + c.To})
		case c.To == "":
			o.line(depth, span{plain, c.Property + ": " + c.From + " -> (none)"})
		default:
			o.line(depth, span{plain, c.Property + ": " + c.From + " -> " + c.To})
		}
	}
}

func (o *Output) diff(depth int, diff string) {
	for line := range strings.Lines(diff) {
		o.line(depth, span{diffStyles[line[0]], strings.TrimSuffix(line, "\n")})
	}
}

// A line of a diff gets its look from its first character: a style on a terminal, and a class on a page.
var (
	diffStyles  = map[byte]style{'+': green, '-': red, '@': faint, '\\': faint}
	diffClasses = map[byte]string{'+': "add", '-': "del", '@': "hunk", '\\': "hunk"}
)

// healthStyle is for the health of this host, or of a node of the fleet.
func healthStyle(needsAttention, healthy bool) style {
	switch {
	case healthy:
		return green
	case needsAttention:
		return red
	}
	return yellow
}

func statusStyle(status event.Status) style {
	switch status {
	case event.Success:
		return green
	case event.Failure:
		return red
	}
	return yellow
}

func (o *Output) summary(run *event.RunFinished) {
	name, changed := fmt.Sprintf("Run %d", run.Run), "changed"
	if run.DryRun {
		name, changed = "Dry run", "would change"
	} else if run.Run == 0 {
		name = "Run"
	}
	if calledOffUntouched(run) {
		o.line(0, span{yellow, name + " was called off"}, span{plain, " before any resource acted"})
		return
	}
	ending := string(run.Status)
	switch run.Status {
	case event.Success:
		ending = "succeeded"
	case event.Interrupted:
		ending = "was interrupted"
	case event.Running:
		ending = "is running"
	}
	counts := fmt.Sprintf(": %d of %s %s", run.Changed, plural(run.Total, "resource"), changed)
	if run.Failed > 0 {
		counts += fmt.Sprintf(", %d failed", run.Failed)
	}
	if run.Unknown > 0 {
		counts += fmt.Sprintf(", %d unknown", run.Unknown)
	}
	if run.Owed > 0 {
		counts += ", " + plural(run.Owed, "notification") + " still owed"
	}
	if run.Stale != "" {
		noun, id := run.Version()
		counts += fmt.Sprintf(", on the stale %s %.12s", noun, id)
	}
	o.line(0, span{statusStyle(run.Status), name + " " + ending}, span{plain, counts + " (" + elapsed(run.Seconds) + ")"})
}

// plural is count without the commas, for lines that scripts may read.
func plural(n int, noun string) string { return fmt.Sprint(n, " ", english.PluralWord(n, noun, "")) }

func elapsed(seconds float64) string {
	d := time.Duration(seconds * float64(time.Second))
	switch {
	case d < time.Second:
		return max(d.Round(time.Millisecond), time.Millisecond).String()
	case d < time.Minute:
		return d.Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}
