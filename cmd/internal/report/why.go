package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"agentd/converger/event"
	"agentd/state"
)

const (
	// Rows wider than this do not push the others' asides to the right.
	widestAligned = 72
	longestValue  = 120
)

// row is one line of an explanation, with an aside at its right that says where or when. If details
// is set, the row stands instead for the lines that show what that result changed.
type row struct {
	depth       int
	style       style
	text, aside string
	details     *event.Result
}

func (r row) width() int { return 2*r.depth + utf8.RuneCountInString(oneLine(r.text)) }

func (o *Output) row(r row, column int) {
	switch {
	case r.details != nil:
		o.changes(r.depth, r.details.Changes)
		o.failure(r.depth, r.details)
	case r.aside == "":
		o.line(r.depth, span{r.style, r.text})
	default:
		gap := strings.Repeat(" ", max(column-r.width(), 0)+2)
		o.line(r.depth, span{r.style, r.text}, span{plain, gap}, span{faint, r.aside})
	}
}

// Changes writes each change with the chain of causes that led to it.
func (o *Output) Changes(changes []*state.Explained, now time.Time) {
	for i, change := range changes {
		if i > 0 {
			o.line(0)
		}
		when := fmt.Sprintf("run %d, %s", change.Run, ago(change.Time, now))
		rows := appendReasons([]row{
			{style: bold, text: change.Resource + " " + whatItDid(change.Result), aside: when},
			{depth: 1, style: faint, text: "declared at " + change.DeclaredAt + within(change.Result)},
		}, 1, change)
		if change.By != nil {
			rows = slices.Insert(rows, 2, row{depth: 1, style: faint, text: "run by " + change.By.String()})
		}
		column := 0
		for _, r := range rows {
			if r.aside != "" && r.width() <= widestAligned {
				column = max(column, r.width())
			}
		}
		for _, r := range rows {
			o.row(r, column)
		}
	}
}

func ago(then, now time.Time) string {
	if now.Sub(then).Abs() < time.Second {
		return "just now"
	}
	return humanize.RelTime(then, now, "ago", "from now")
}

func appendReasons(rows []row, depth int, change *state.Explained) []row {
	if len(change.Causes) == 0 {
		rows = append(rows, row{depth: depth, text: "no cause is recorded"})
	}
	for i, cause := range change.Causes {
		notifier := change.Notifiers[i]
		rows = append(rows, causeRow(depth, cause, notifier, change.Run))
		if w := cause.Writer; w != nil && w.Key != "" {
			rows = append(rows, row{depth: depth + 1, text: "through " + w.Key})
		}
		for _, foreign := range cause.Foreign {
			rows = append(rows, row{depth: depth + 1, text: foreignChange(foreign)})
		}
		if notifier != nil {
			rows = appendReasons(rows, depth+1, notifier)
		}
	}
	return append(rows, row{depth: depth, details: change.Result})
}

func causeRow(depth int, cause event.Cause, notifier *state.Explained, run uint64) row {
	r := row{depth: depth, text: "because " + reason(cause), aside: causePlace(cause)}
	if notifier != nil {
		r.text, r.aside = "because "+notifier.Resource+" "+whatItDid(notifier.Result), notifier.DeclaredAt
	}
	if cause.Kind == event.CauseNotification && cause.Run != 0 && cause.Run != run {
		r.text += fmt.Sprintf(" in run %d", cause.Run)
	}
	if cause.Certain != nil && !*cause.Certain {
		r.text = "perhaps " + r.text
	}
	return r
}

func causePlace(c event.Cause) string {
	switch {
	case !c.Modified.IsZero():
		return "mtime " + c.Modified.UTC().Format(time.RFC3339)
	case c.Bundle != "":
		return fmt.Sprintf("%s (bundle %.12s)", c.At, c.Bundle)
	case c.Commit == nil:
		return c.At
	case c.Commit.Uncommitted:
		return c.At + " (not committed)"
	}
	return fmt.Sprintf(`%s (commit %.7s "%s")`, c.At, c.Commit.ID, c.Commit.Subject)
}

func foreignChange(f event.Foreign) string {
	switch to := cmp.Or(f.To, "(none)"); {
	case strings.HasPrefix(f.To, "sha256:"):
		// The diff below says more than two hashes would.
		return "its " + f.Property + " was edited"
	case f.From == nil:
		return "its " + f.Property + " became " + to
	default:
		return "its " + f.Property + " went " + cmp.Or(*f.From, "(none)") + " -> " + to
	}
}

func reason(c event.Cause) string {
	detail := ""
	if c.Name != "" {
		detail = ": " + c.Name
		if (c.Kind == event.CauseDrift || c.Kind == event.CauseRecipe) && (c.From != nil || c.To != nil) {
			detail += " " + valueChange(c)
		}
	}
	switch c.Kind {
	case event.CauseNew:
		if c.KeyLost {
			return "it counts as new: the state folder's key was lost or replaced, so nothing can be compared with earlier runs"
		}
		return "it had never been converged here"
	case event.CauseRollback:
		if c.Name != "" {
			return c.Name + " did not succeed"
		}
		return fmt.Sprintf("run %d was rolled back", c.Run)
	case event.CausePrune:
		return "it is no longer declared"
	case event.CauseDrift, event.CauseOtherRun:
		if c.Run != 0 {
			return fmt.Sprintf("run %d rolled it back", c.Run)
		}
		if c.Task != "" {
			detail = ", probably the task " + c.Task + detail
		}
		return writerName(c.Writer) + " changed the host" + detail
	case event.CauseAttribute, event.CauseData, event.CauseUpstream:
		return inputName(c) + " " + valueChange(c)
	case event.CauseFact:
		return "the fact " + c.Name + " " + valueChange(c)
	case event.CauseRecipe:
		return "its recipe was edited" + detail
	case event.CauseSource:
		return cmp.Or(c.Name, "its source") + " was edited"
	case event.CauseNotification:
		return c.Name + " notified it"
	case event.CauseDeclaration:
		return c.Name + ", which adds to it, is new or has changed"
	case event.CauseGuard:
		return "its guard let it run" + detail
	case event.CauseAlways:
		return "it has no guard, so it acts in every run"
	}
	return "of a cause of kind " + string(c.Kind) + detail
}

func inputName(c event.Cause) string {
	if len(c.Field) > 0 {
		return strings.Join(c.Field, ".") + " of " + c.Name
	}
	if c.Formerly != "" {
		return c.Name + " (formerly " + c.Formerly + ")"
	}
	return cmp.Or(c.Name, "an input")
}

// valueAt returns the part of v at path, or nil.
func valueAt(v json.RawMessage, path []string) json.RawMessage {
	for _, key := range path {
		var fields map[string]json.RawMessage
		_ = json.Unmarshal(v, &fields) // What is no map has no such part.
		v = fields[key]
	}
	return v
}

// writerName names who is behind drift, as in "run 7 (killed; run list web; by you@laptop)".
func writerName(w *event.Writer) string {
	if w == nil {
		return "something else"
	}
	var notes []string
	if w.Killed {
		notes = append(notes, "killed")
	}
	if len(w.Tasks) > 0 {
		notes = append(notes, "task "+strings.Join(w.Tasks, ", "))
	} else if len(w.RunList) > 0 {
		notes = append(notes, "run list "+strings.Join(w.RunList, ", "))
	}
	if w.By != nil {
		notes = append(notes, "by "+w.By.String())
	}
	if len(notes) == 0 {
		return fmt.Sprintf("run %d", w.Run)
	}
	return fmt.Sprintf("run %d (%s)", w.Run, strings.Join(notes, "; "))
}

func valueChange(c event.Cause) string {
	c.From, c.To = valueAt(c.From, c.Field), valueAt(c.To, c.Field)
	switch {
	case c.Item != "" && string(c.From) == "[]":
		return "gained " + c.Item
	case c.Item != "" && string(c.To) == "[]":
		return "lost " + c.Item
	case c.Item != "":
		return "gained or lost " + c.Item
	case c.From == nil && c.To == nil:
		return "changed"
	case c.From == nil:
		return "became " + shortValue(c.To)
	case c.To == nil:
		return "is no longer " + shortValue(c.From)
	}
	return "went " + shortValue(c.From) + " -> " + shortValue(c.To)
}

// shortValue undoes the escapes that JSON puts on HTML's characters, and cuts a long value short.
func shortValue(v json.RawMessage) string {
	text := strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&").Replace(string(v))
	if utf8.RuneCountInString(text) > longestValue {
		return fmt.Sprintf("%.*s...", longestValue, text)
	}
	return text
}

func whatItDid(r *event.Result) string {
	if r.Outcome != event.Changed {
		return "changed, then failed"
	}
	switch r.Action {
	case "create", "create_if_missing":
		return "changed"
	case "run":
		return "ran"
	case "stop":
		return "stopped"
	case "rollback":
		return "was put back"
	case "write":
		return "was written"
	case "start", "restart", "reload":
		return r.Action + "ed"
	case "install", "touch", "lock", "unlock", "mask", "unmask":
		return "was " + r.Action + "ed"
	case "delete", "remove", "purge", "prune", "upgrade", "enable", "disable":
		return "was " + r.Action + "d"
	}
	return "changed (" + r.Action + ")"
}
