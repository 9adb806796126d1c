package report

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"agentd/agent/fleet"
	"agentd/converger/event"
)

const mostNodeRows, mostGroups = 1000, 100

// Fleet is what the page of a fleet shows.
type Fleet struct {
	Now, Since time.Time
	Nodes      []*fleet.Node
	// Failures has the failed action of each node that has one.
	Failures map[string]*event.Result
	Changes  []fleet.Change
	// Garbled names the nodes with reports that are unreadable or incomplete.
	Garbled []string
}

// FleetHTML makes the page of a whole fleet. Its size is bounded.
func FleetHTML(f Fleet) []byte {
	drift := map[string]driftMark{}
	for _, change := range f.Changes {
		if mark := driftIn(change.Causes); mark > drift[change.Node] {
			drift[change.Node] = mark
		}
	}
	var w htmlWriter
	w.begin("Fleet", `<nav aria-label="Sections"><a href="#problems">Problems</a> <a href="#causes">Causes</a> <a href="#nodes">Nodes</a></nav>`, pageScript)
	w.fleetSummary(f, len(drift))
	w.fleetProblems(f)
	w.fleetCauses(groupByCause(f.Changes))
	w.fleetNodes(worstFirst(f.Nodes), drift)
	w.end(f.Now, pageScript)
	return w.Bytes()
}

func (w *htmlWriter) fleetSummary(f Fleet, drifted int) {
	var troubled []*fleet.Node
	releases, alarm := map[string]bool{}, "success"
	for _, n := range f.Nodes {
		if n.Health.NeedsAttention() {
			troubled, alarm = append(troubled, n), "failed"
		}
		releases[release(n)] = true
	}
	delete(releases, "-")
	w.put(`<dl class="summary">`)
	w.put(card, "Need attention", alarm, number(len(troubled)), countByHealth(troubled), "")
	w.put(card, "Nodes", "", number(len(f.Nodes)), countByHealth(f.Nodes), "")
	w.put(card, "Changes", "", number(len(f.Changes)), "drift on "+count(drifted, "node")+", since ", f.Since)
	w.put(`<div class="card"><dt>Releases in use</dt><dd>%s</dd><dd class="note">`, number(len(releases)))
	w.putIf(len(releases) == 0, "no node reports a commit or a bundle")
	w.names("names", sortedNames(releases))
	w.put("</dd></div></dl>\n")
}

func sortedNames(set map[string]bool) []string { return inNaturalOrder(slices.Sorted(maps.Keys(set))) }

// names writes the first few, and folds the others. Once the page is large, it only counts those.
func (w *htmlWriter) names(class string, names []string) {
	list := func(names []string) {
		for i, name := range names {
			w.putIf(i > 0, ", ")
			w.put("<span>%s</span>", name)
		}
	}
	if len(names) == 0 {
		return
	}
	rest := names[min(len(names), mostNamesShown):]
	w.put(`<div class="%s">`, class)
	list(names[:len(names)-len(rest)])
	if len(rest) > 0 && w.Len() < mostText {
		folded := rest[:min(len(rest), mostNodeRows)]
		w.put(` <details class="more"><summary>and %s more</summary> `, number(len(rest)))
		list(folded)
		w.putIf(len(rest) > len(folded), "; %s are left out", number(len(rest)-len(folded)))
		w.put("</details>")
	} else if len(rest) > 0 {
		w.put(" and %s more, which are left out", number(len(rest)))
	}
	w.put("</div>\n")
}

func (w *htmlWriter) fleetCauses(groups []*causeGroup) {
	w.put(`<section id="causes"><h2>Changes by cause</h2>`)
	w.putIf(len(groups) == 0, `<p class="card empty note">No change is reported in this time.</p>`)
	for _, g := range groups[:min(len(groups), mostGroups)] {
		w.put(`<article class="card group"><div class="head"><h3><span class="badge changed">%s</span> `, count(len(g.nodes), "host"))
		if g.drift == noDrift {
			w.put("%s", g.text)
		} else {
			w.put("%ssomething else changed the host", g.drift.badge())
		}
		w.put(`</h3><span class="note">%s</span></div>`+"\n", g.last)
		w.names("names", sortedNames(g.nodes))
		w.names("resources", sortedNames(g.resources))
		w.names("origins note", sortedNames(g.origins))
		w.put("</article>\n")
	}
	w.putIf(len(groups) > mostGroups, `<p class="notice">Left out: %s. <code>agent fleet why-changed</code> shows all.</p>`,
		count(len(groups)-mostGroups, "rarer cause"))
	w.put("</section>\n")
}

func (w *htmlWriter) fleetNodes(nodes []*fleet.Node, drift map[string]driftMark) {
	w.put(`<section id="nodes"><h2>Nodes</h2>`)
	if len(nodes) == 0 {
		w.put(`<p class="card empty note">No node has reported.</p></section>`)
		return
	}
	w.put(`<div class="card"><table><thead><tr><th scope="col">Node</th><th scope="col">Last run</th></tr></thead><tbody>`)
	for _, n := range nodes[:min(len(nodes), mostNodeRows)] {
		w.put(`<tr><th scope="row"><span class="badge %s">%s</span> <b>%s</b> %s<p class="note">%s</p></th><td>`,
			healthClass(n.Health), n.Health, n.Name, drift[n.Name].badge(), remarks(n))
		if n.LastRun != nil {
			w.put("<p>%s", howItEnded(n.LastRun))
			w.origin(n.LastRun)
			w.put("</p>")
		}
		if later := n.LaterRun; later != nil && later.By != nil {
			w.put(`<p class="note">then run %s, by %s</p>`, later.Run, later.By)
		}
		w.putIf(n.Heard.IsZero(), `<p class="note">never heard</p>`)
		w.putIf(!n.Heard.IsZero(), `<p class="note">heard %s</p>`, n.Heard)
		w.put("</td></tr>\n")
	}
	w.put("</tbody></table></div>")
	w.putIf(len(nodes) > mostNodeRows, `<p class="notice">Left out: %s. <code>agent fleet status</code> lists all.</p>`,
		countByHealth(nodes[min(len(nodes), mostNodeRows):]))
	w.put("</section>\n")
}

func healthClass(health fleet.Health) string {
	return map[style]string{green: "success", yellow: "ignored", red: "failed"}[healthStyle(health.NeedsAttention(), health == fleet.Healthy)]
}

func howItEnded(run *event.RunFinished) string {
	ending := string(run.Status)
	switch {
	case run.Status == event.Interrupted:
		ending = "was interrupted"
	case run.Status == event.Success && run.Changed == 0:
		ending = "changed nothing"
	case run.Status == event.Success:
		ending = "changed " + count(run.Changed, "resource")
	}
	return fmt.Sprintf("run %d %s", run.Run, ending)
}
