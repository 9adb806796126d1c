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
