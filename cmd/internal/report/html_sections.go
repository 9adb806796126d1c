package report

import (
	"strings"

	"agentd/converger/event"
)

const mostSlowRows = 15

// card is one box of a page's summary. It takes a title, a class, a value, and a note in two parts.
const card = `<div class="card"><dt>%s</dt><dd class="%s">%s</dd><dd class="note">%s%s</dd></div>` + "\n"

func (w *htmlWriter) empty(p Period) {
	w.put(`<section class="card empty">`)
	if p.Recorded > 0 {
		w.put(`<h2>No runs since %s</h2><p>History has %s. Leave out <code>--since</code> to see more.</p>`, p.Since, count(p.Recorded, "earlier run"))
	} else {
		w.put(`<h2>No run is recorded</h2>
<p>Make one with <code>agent run --once</code>. Each user has a state folder; <code>--state-dir</code> names another.</p>`)
	}
	w.put("</section>\n")
}

func (w *htmlWriter) summary(s summarySection) {
	last, alarm := s.Last, ""
	if s.Unfinished > 0 {
		alarm = "failed"
	}
	w.put(`<dl class="summary">`)
	w.put(card, "Last run", last.Status, last.Status, last.Time, stillOwed(last.Owed))
	w.put(card, "Runs", "", number(s.Runs), "since ", s.First.Time)
	w.put(card, "Changes", "", number(s.Changes), count(last.Total, "resource"), " in the last run")
	w.put(card, "Failed runs", alarm, number(s.Unfinished), "interrupted ones too", "")
	w.put("</dl>\n")
	if run := s.Converge; run != nil {
		noun, id := run.Version()
		w.putIf(run.Stale != "", `<p class="notice">This host is stale: run %s used the last good %s, <code>%s</code>, not its source's newest.</p>`, run.Run, noun, id[:min(len(id), 12)])
		w.putIf(len(run.Flapping) > 0, `<p class="notice">These change in run after run: <code>%s</code></p>`, strings.Join(run.Flapping, ", "))
		w.putIf(run.Undeclared > 0, `<p class="notice">No longer declared: %s.</p>`, count(run.Undeclared, "resource"))
	}
}

func atCommit(run *event.RunFinished) string {
	noun, id := run.Version()
	if id == "" {
		return ""
	}
	return " at " + noun + " " + id[:min(len(id), 12)]
}

func stillOwed(n int) string {
	if n == 0 {
		return ""
	}
	return ", " + count(n, "notification") + " still owed"
}

func (w *htmlWriter) timeline(t timelineSection, s summarySection, recorded int) {
	w.put(`<section id="timeline"><h2>Timeline</h2><div class="card chart">
<svg viewBox="0 0 %s 100" preserveAspectRatio="none" role="group" aria-label="Changes by run, oldest first">`, t.Slots)
	for x, b := range t.Bars {
		w.putIf(b.Run != 0, `<a href="#run-%s" aria-label="%s">`, b.Run, b.Label)
		w.put(`<g><title>%s</title><rect class="slot" x="%s" width="1" height="100"/>`, b.Label, x)
		w.put(`<rect class="%s" x="%s.12" y="%s" width=".76" height="%s"/>`, b.Class, x, b.Top, b.Height)
		// The notch tells a failure without colour.
		w.putIf(b.Class == "failed", `<rect class="notch" x="%s" y="84" width="1" height="5"/>`, x)
		w.put("</g>\n")
		w.putIf(b.Run != 0, "</a>")
	}
	w.put(`</svg><p class="note`)
	w.putIf(len(t.Bars) == t.Slots, " axis")
	w.put(`"><span>%s</span> <span>to %s</span></p>
<p class="legend note"><span class="key changed">changed</span> <span class="key failed">failed or interrupted</span>
<span class="key">no change</span> <span>A bar is %s; taller means more changes.`, s.First.Time, s.Last.Time, count(t.RunsPerBar, "run"))
	w.putIf(recorded > s.Runs, " This report covers %s of the %s runs in history.", number(s.Runs), number(recorded))
	w.put("</span></p></div></section>\n")
}

func (w *htmlWriter) runs(l listSection) {
	w.put(`<section id="runs"><h2>Runs</h2><div id="filter" role="search" hidden>
<input id="words" type="search" aria-label="Filter" aria-keyshortcuts="/" placeholder="Filter by any text" autocomplete="off">
<select id="kind" aria-label="Show" autocomplete="off"><option value="">Everything</option>
<option value="changed">Changes</option><option value="failed">Failures</option>`)
	for _, kind := range l.Causes {
		w.put(`<option value="%s">Cause: %[1]s</option>`, kind)
	}
	w.put(`</select><p id="matches" class="note" role="status"></p></div>`)
	if l.Cut || l.LeftOut > 0 {
		w.put(`<p class="notice">This list is shortened, and the filter searches only what is in it.`)
		w.putIf(l.LeftOut > 0, " It leaves out the oldest %s; <code>agent runs --limit 0</code> lists all.", count(l.LeftOut, "run"))
		w.putIf(l.Cut, " Runs that lack results say so.")
		w.put("</p>\n")
	}
	for _, e := range l.Entries {
		switch e.Quiet {
		case 0:
			w.run(e)
		case 1:
			w.put(`<p class="calm note"><span>Run %s changed nothing%s</span> <span>%s</span></p>`, e.Run, atCommit(e.RunFinished), e.Time)
		default:
			w.put(`<p class="calm note"><span>%s changed nothing (%s to %s)%s</span> <span>%s to %s</span></p>`,
				count(e.Quiet, "run"), e.Oldest.Run, e.Run, atCommit(e.RunFinished), e.Oldest.Time, e.Time)
		}
	}
	w.put("</section>\n")
}

func (w *htmlWriter) run(e *entry) {
	var kinds []string
	if e.Bad || e.Failed > 0 {
		kinds = append(kinds, "failed")
	}
	if e.Changed > 0 {
		kinds = append(kinds, "changed")
	}
	w.put(`<details class="card run" id="run-%s" data-kinds="%s"`, e.Run, strings.Join(kinds, " "))
	w.putIf(e.Open, " open")
	w.put(`><summary><b>Run %s</b> <span class="badge %s">%[2]s</span> `, e.Run, e.Status)
	w.putIf(e.Stale != "", `<span class="badge stale">stale</span> `)
	w.put(`<span class="counts">`)
	w.putIf(e.RollbackOf != 0, "rollback of run %s: ", e.RollbackOf)
	w.putIf(len(e.Tasks) > 0, "task %s: ", strings.Join(e.Tasks, " "))
	w.put("%s of %s changed%s", number(e.Changed), number(e.Total), atCommit(e.RunFinished))
	w.putIf(e.Failed > 0, ", %s failed", number(e.Failed))
	w.put(`%s</span> <span class="note">%s · %s</span></summary>`, stillOwed(e.Owed), e.Time, elapsed(e.Seconds))
	if len(e.Problem) > 0 {
		w.put(`<div class="problem">`)
		w.lines("error", e.Problem)
		w.put("</div>")
	}
	for _, r := range e.Results {
		w.put(`<article data-kinds="%s"><div class="head"><h3><span class="badge %s">%s</span> <code>%s</code> <span class="did">%s</span></h3>
<span class="note">%s · %s</span></div>`+"\n", r.Kinds, r.Outcome, r.Label, r.Resource, r.Did+r.Inside, r.DeclaredAt, elapsed(r.Seconds))
		w.steps(r.Steps)
		w.put("</article>\n")
	}
	w.putIf(e.Unread, `<p class="notice">Left out: this run's results. <code>agent show %s</code> shows all.</p>`, e.Run)
	w.putIf(e.LeftOut > 0, `<p class="notice">Left out: %s. <code>agent show %s</code> shows all.</p>`, count(e.LeftOut, "more result"), e.Run)
	w.putIf(len(e.RunList) > 0, `<p class="list note">Run list: %s</p>`, strings.Join(e.RunList, ", "))
	w.put("</details>\n")
}

func (w *htmlWriter) steps(steps []*step) {
	for _, s := range steps {
		if s.Text != "" {
			w.put(`<div class="cause"><p><span>%s</span> <span class="note">%s</span></p>`+"\n", s.Text, s.Aside)
			w.steps(s.Steps)
			w.put("</div>")
		}
		w.lines("diff", s.Diff)
		w.lines("error", s.Error)
		w.lines("output", s.Output)
		for _, line := range s.Notifies {
			w.put(`<p class="note">%s</p>`+"\n", line.Text)
		}
	}
}

func (w *htmlWriter) lines(class string, lines []textLine) {
	if len(lines) == 0 {
		return
	}
	w.put(`<pre class="%s">`, class)
	for _, line := range lines {
		w.put("<span")
		w.putIf(line.Class != "", ` class="%s"`, line.Class)
		w.put(">%s\n</span>", line.Text)
	}
	w.put("</pre>")
}

func (w *htmlWriter) slowest(slow []*slowAction) {
	w.put(`<section id="slowest"><h2>Slowest resources</h2>`)
	if len(slow) == 0 {
		w.put(`<p class="card empty note">No slow action is recorded in these runs.</p></section>`)
		return
	}
	w.put(`<div class="card"><table><thead><tr><th scope="col">Resource</th><th scope="col">Longest</th>
<th scope="col">Mean</th><th scope="col">Runs</th></tr></thead><tbody>`)
	for _, s := range slow[:min(len(slow), mostSlowRows)] {
		w.put(`<tr><th scope="row"><code>%s</code> <span class="did">%s</span>
<svg aria-hidden="true" viewBox="0 0 %s 1" preserveAspectRatio="none"><rect class="changed" width="%s" height="1"/></svg></th>`,
			s.Resource, s.Action, slow[0].Max, s.Max)
		w.put(`<td>%s<br><span class="note">run %s</span></td><td>%s</td><td>%s</td></tr>`+"\n", elapsed(s.Max), s.MaxRun, elapsed(s.Mean), number(s.Runs))
	}
	w.put(`</tbody></table></div><p class="note">Mean and Runs count only the runs in which the action was among the slowest.`)
	w.putIf(len(slow) > mostSlowRows, " Left out: %s.", count(len(slow)-mostSlowRows, "quicker action"))
	w.put("</p></section>\n")
}
