package report

import (
	"strings"

	"agentd/converger/event"
)

// The filter reads this markup. It skips the class "figure", and looks for a bare number everywhere but in the class "place".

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
		if e.Quiet == nil {
			w.run(e)
		} else {
			w.quietRuns(e)
		}
	}
	w.put("</section>\n")
}

func (w *htmlWriter) quietRuns(e *entry) {
	w.put(`<p class="calm note" data-ids="%s" data-runs="`, idsOf(e.RunFinished))
	for i, run := range e.Quiet {
		w.putIf(i > 0, ",")
		w.put("%s %s", run.Run, run.Time)
	}
	w.put(`"><span><span class="figure">`)
	oldest, many := e.Quiet[len(e.Quiet)-1], len(e.Quiet) > 1
	w.putIf(!many, "Run %s changed nothing</span>", e.Run)
	w.putIf(many, "%s changed nothing (%s to %s)</span>", count(len(e.Quiet), "run"), oldest.Run, e.Run)
	w.origin(e.RunFinished)
	w.putIf(whatRan(e.RunFinished) != "", " · %s", whatRan(e.RunFinished))
	w.put(` <span class="shown"></span></span> <span class="figure">`)
	w.putIf(many, "%s to ", oldest.Time)
	w.put("%s</span></p>\n", e.Time)
}

func (w *htmlWriter) run(e *entry) {
	var kinds []string
	if e.Bad || e.Failed > 0 {
		kinds = append(kinds, "failed")
	}
	if e.Changed > 0 {
		kinds = append(kinds, "changed")
	}
	w.put(`<details class="card run" id="run-%s" data-kinds="%s" data-ids="%s"`, e.Run, strings.Join(kinds, " "), idsOf(e.RunFinished))
	w.putIf(e.Open, " open")
	w.put(`><summary><b class="figure">Run %s</b> <span class="badge %s">%[2]s</span> `, e.Run, e.Status)
	w.putIf(e.Stale != "", `<span class="badge stale">stale</span> `)
	// The filter finds drift in the results that have it, and not in their neighbours.
	w.putIf(e.Drift != noDrift, `<span class="figure">%s</span>`, e.Drift.badge())
	w.put(`<span class="counts">`)
	w.putIf(e.RollbackOf != 0, "rollback of run %s: ", e.RollbackOf)
	w.putIf(len(e.Tasks) > 0, "task %s: ", strings.Join(e.Tasks, " "))
	w.put(`<span class="figure">%s of %s changed`, number(e.Changed), number(e.Total))
	w.putIf(e.Failed > 0, ", %s failed", number(e.Failed))
	w.put("%s</span>", stillOwed(e.Owed))
	w.origin(e.RunFinished)
	w.put(` <span class="shown"></span></span> <span class="note place">%s <span class="figure">· %s</span></span></summary>`, e.Time, elapsed(e.Seconds))
	if len(e.Problem) > 0 {
		w.put(`<div class="problem">`)
		w.lines("error", e.Problem)
		w.put("</div>")
	}
	for _, r := range e.Results {
		w.put(`<article data-kinds="%s" data-ids="%s"><div class="head"><h3><span class="badge %s">%s</span> %s<code>%s</code> <span class="did">%s</span></h3>
<span class="note place">%s <span class="figure">· %s</span></span></div>`+"\n",
			r.Kinds, r.Commits, r.Outcome, r.Label, r.Drift.badge(), r.Resource, r.Did+r.Inside, r.DeclaredAt, elapsed(r.Seconds))
		w.steps(r.Steps)
		w.put("</article>\n")
	}
	w.putIf(e.Unread, `<p class="notice">Left out: this run's results. <code>agent show %s</code> shows all.</p>`, e.Run)
	w.putIf(e.LeftOut > 0, `<p class="notice">Left out: %s. <code>agent show %s</code> shows all.</p>`, count(e.LeftOut, "more result"), e.Run)
	w.putIf(len(e.RunList) > 0, `<p class="list note"><span class="figure">Run list:</span> %s</p>`, strings.Join(e.RunList, ", "))
	w.put("</details>\n")
}

func (w *htmlWriter) steps(steps []*step) {
	for _, s := range steps {
		if s.Text != "" {
			w.put(`<div class="cause"><p><span>%s</span> <span class="note place">%s</span></p>`+"\n", s.Text, s.Aside)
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

// idsOf has the whole ids of what the run's heading shows in short, so that the filter finds one that is pasted.
func idsOf(run *event.RunFinished) string {
	_, id := run.Version()
	for _, operator := range []*event.Operator{run.By, run.PublishedBy} {
		if operator != nil {
			id += " " + operator.Commit
		}
	}
	return id
}

// origin says what a run was made from, and who asked for it.
func (w *htmlWriter) origin(run *event.RunFinished) {
	w.putIf(atCommit(run) != "", `<span class="place">%s</span>`, atCommit(run))
	w.putIf(run.By != nil, ` <span class="place by">by %s</span>`, run.By)
	w.putIf(run.PublishedBy != nil, ` <span class="place by">published by %s</span>`, run.PublishedBy)
}
