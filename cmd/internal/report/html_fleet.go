package report

import (
	"time"

	"agentd/agent/fleet"
)

const mostNodeRows, mostCauseGroups = 1000, 100

// FleetHTML makes the page of a whole fleet, with its changes since a time. Its size is bounded.
func FleetHTML(nodes []*fleet.Node, changes []fleet.Change, garbled []string, since, now time.Time) []byte {
	var w htmlWriter
	w.begin("Fleet", `<nav aria-label="Sections"><a href="#causes">Causes</a> <a href="#nodes">Nodes</a></nav>`)
	w.fleetSummary(nodes, changes, since)
	w.putIf(len(garbled) > 0, `<p class="notice">Left out: unreadable or incomplete reports of %s.</p>`, count(len(garbled), "node"))
	w.fleetCauses(groupByCause(changes))
	w.fleetNodes(worstFirst(nodes))
	w.end(Period{Now: now}, "")
	return w.Bytes()
}

func (w *htmlWriter) fleetSummary(nodes []*fleet.Node, changes []fleet.Change, since time.Time) {
	var troubled, others []*fleet.Node
	releases, alarm := map[string]bool{}, "success"
	for _, n := range nodes {
		if n.Health.NeedsAttention() {
			troubled, alarm = append(troubled, n), "failed"
		} else {
			others = append(others, n)
		}
		releases[release(n)] = true
	}
	delete(releases, "-")
	w.put(`<dl class="summary">`)
	w.put(card, "Nodes", "", number(len(nodes)), countByHealth(others), "")
	w.put(card, "Need attention", alarm, number(len(troubled)), countByHealth(troubled), "")
	w.put(card, "Changes", "", number(len(changes)), "since ", since)
	w.put(card, "Releases in use", "", number(len(releases)), someOf(releases), "")
	w.put("</dl>\n")
}

func (w *htmlWriter) fleetCauses(groups []*causeGroup) {
	w.put(`<section id="causes"><h2>Changes by cause</h2>`)
	w.putIf(len(groups) == 0, `<p class="card empty note">No change is reported in this time.</p>`)
	for _, g := range groups[:min(len(groups), mostCauseGroups)] {
		w.put(`<article class="card run"><div class="head"><h3><span class="badge changed">%s</span> %s</h3><span class="note">%s</span></div>
<p><code>%s</code></p><p class="note">%s</p></article>`+"\n", count(len(g.nodes), "host"), g.text, g.last, someOf(g.resources), someOf(g.nodes))
	}
	w.putIf(len(groups) > mostCauseGroups, `<p class="notice">Left out: %s. <code>agent fleet why-changed</code> shows all.</p>`,
		count(len(groups)-mostCauseGroups, "rarer cause"))
	w.put("</section>\n")
}

func (w *htmlWriter) fleetNodes(nodes []*fleet.Node) {
	w.put(`<section id="nodes"><h2>Nodes</h2>`)
	if len(nodes) == 0 {
		w.put(`<p class="card empty note">No node has reported.</p></section>`)
		return
	}
	w.put(`<div class="card"><table><thead><tr><th scope="col">Node</th><th scope="col">Last run and release</th></tr></thead><tbody>`)
	classes := map[style]string{green: "success", yellow: "ignored", red: "failed"}
	for _, n := range nodes[:min(len(nodes), mostNodeRows)] {
		class := classes[healthStyle(n.Health.NeedsAttention(), n.Health == fleet.Healthy)]
		w.put(`<tr><th scope="row"><span class="badge %s">%s</span> <b>%s</b><p class="note">%s</p></th>`, class, n.Health, n.Name, remarks(n))
		w.put(`<td>%s<br><span class="note">heard %s`, lastRunOf(n), n.Heard)
		w.putIf(release(n) != "-", "<br><code>%s</code>", release(n))
		w.put("</span></td></tr>\n")
	}
	w.put("</tbody></table></div>")
	w.putIf(len(nodes) > mostNodeRows, `<p class="notice">Left out: %s. <code>agent fleet status</code> lists all.</p>`,
		countByHealth(nodes[min(len(nodes), mostNodeRows):]))
	w.put("</section>\n")
}
