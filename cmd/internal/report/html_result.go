package report

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"agentd/converger/event"
	"agentd/state"
)

const (
	mostBlockLines = 200
	mostBlockBytes = 16 << 10
	longestLine    = 1000
	mostCauseRows  = 60
	// markupCost is charged for each line, so that short lines are bounded too.
	markupCost = 24
)

type resultView struct {
	*event.Result
	Label, Did, Inside string
	// Kinds is what the filter matches: "changed", "failed" and the kinds of the result's own causes.
	Kinds string
	Drift driftMark
	// Commits has the whole ids of the commits that its causes show in short.
	Commits string
	Steps   []*step
}

// step is a cause with the causes behind it, or else what one resource of the chain did.
type step struct {
	Text, Aside string
	Steps       []*step

	Diff, Notifies, Error, Output []textLine
}

type textLine struct{ Class, Text string }

// driftMark says whether something else had changed the host. The greater mark is the surer one.
type driftMark int

const (
	noDrift driftMark = iota
	perhapsDrift
	sureDrift
)

func driftIn(causes []event.Cause) driftMark {
	mark := noDrift
	for _, c := range causes {
		if c.Kind != event.CauseDrift {
			continue
		}
		if c.Certain == nil || *c.Certain {
			return sureDrift
		}
		mark = perhapsDrift
	}
	return mark
}

// badge ends with a space, unless it is empty.
func (m driftMark) badge() markup {
	return map[driftMark]markup{
		perhapsDrift: `<span class="badge drift">perhaps drift</span> `,
		sureDrift:    `<span class="badge drift">drift</span> `,
	}[m]
}

func (l *listSection) view(r *state.Explained) resultView {
	v := resultView{Result: r.Result, Label: outcomeLabel(r.Outcome, false).text, Did: r.Action, Inside: within(r.Result), Drift: driftIn(r.Causes), Commits: commitsBehind(r)}
	var kinds []string
	if r.Outcome != event.Changed {
		kinds = append(kinds, "failed")
	}
	rows := []row{{details: r.Result}}
	changed := r.Outcome == event.Changed || len(r.Changes) > 0
	if changed {
		kinds = append(kinds, "changed")
		if did := whatItDid(r.Result); did != v.Label {
			v.Did = did
		}
	}
	if changed || len(r.Causes) > 0 {
		rows = appendReasons(nil, 0, r)
	}
	for _, cause := range r.Causes {
		kinds = append(kinds, string(cause.Kind))
		if !slices.Contains(l.Causes, string(cause.Kind)) {
			l.Causes = append(l.Causes, string(cause.Kind))
		}
	}
	l.text += len(r.Resource) + len(r.DeclaredAt) + len(v.Inside) + min(len(v.Commits), longestLine)
	v.Kinds, v.Steps = strings.Join(kinds, " "), l.nest(rows, r.Result)
	return v
}

func commitsBehind(r *state.Explained) string {
	var ids []string
	for i, cause := range r.Causes {
		if cause.Commit != nil {
			ids = append(ids, cause.Commit.ID)
		}
		if r.Notifiers[i] != nil {
			ids = append(ids, strings.Fields(commitsBehind(r.Notifiers[i]))...)
		}
	}
	slices.Sort(ids)
	return strings.Join(slices.Compact(ids), " ")
}

// nest turns the rows of why-changed into a tree. The last row, the result's own details, always stays.
func (l *listSection) nest(rows []row, own *event.Result) []*step {
	route := []*step{{}}
	add := func(depth int, s *step) {
		route = route[:min(depth+1, len(route))]
		parent := route[len(route)-1]
		parent.Steps, route = append(parent.Steps, s), append(route, s)
	}
	for i, r := range rows[:len(rows)-1] {
		if i == mostCauseRows || i > 0 && l.full() {
			add(0, &step{Text: "… more causes are left out; agent why-changed shows all"})
			break
		}
		if r.details != nil {
			add(r.depth, l.details(r.details))
			continue
		}
		l.text += min(len(r.text), longestLine) + len(r.aside) + markupCost
		add(r.depth, &step{Text: r.text, Aside: r.aside})
	}
	details := l.details(own)
	if len(own.Notifies) > 0 {
		details.Notifies = l.block("notifies "+strings.Join(own.Notifies, "\nnotifies "), false)
	}
	add(0, details)
	return route[0].Steps
}

func (l *listSection) details(r *event.Result) *step {
	s := &step{Error: l.block(r.Error, false), Output: l.block(r.Output, false)}
	var text strings.Builder
	out := NewOutput(&text)
	out.changes(0, r.Changes)
	_ = out.Flush() // a Builder cannot fail
	s.Diff = l.block(text.String(), true)
	return s
}

// block keeps the start and the end of a long text, since a command's last words matter most.
func (l *listSection) block(text string, isDiff bool) []textLine {
	lines := slices.Collect(strings.Lines(text))
	head, tail := 0, len(lines)
	budget := mostBlockBytes
	if l.full() {
		budget = longestLine
	}
	for kept := 0; head < tail && kept < mostBlockLines && budget > 0; kept++ {
		next := head
		if kept%2 == 0 {
			head++
		} else {
			tail--
			next = tail
		}
		budget -= min(len(lines[next]), longestLine)
	}
	var block []textLine
	for i, line := range lines {
		if i < head || i >= tail {
			shown := textLine{Text: strings.TrimSuffix(line, "\n")}
			if isDiff {
				shown.Class = diffClasses[line[0]]
			}
			block, l.text = append(block, shown), l.text+len(shortLine(shown.Text))+markupCost
		} else if i == head {
			block = append(block, textLine{"cut", fmt.Sprintf("… %s left out …", count(tail-head, "line"))})
		}
	}
	return block
}

// shortLine spells out what could disguise text, such as a change of writing direction. Escaping
// markup is left to htmlWriter.
func shortLine(text string) string {
	text = oneLine(text)
	if over := utf8.RuneCountInString(text) - longestLine; over > 0 {
		return fmt.Sprintf("%.*s… (%s left out)", longestLine, text, count(over, "character"))
	}
	return text
}
