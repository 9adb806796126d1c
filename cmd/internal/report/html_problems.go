package report

import (
	"strings"

	"agentd/agent/fleet"
)

const mostOutputsOfError = 10

// fleetProblems leads the page: the failed nodes by error, and then the others that an operator should look at.
func (w *htmlWriter) fleetProblems(f Fleet) {
	w.put(`<section id="problems"><h2>Problems</h2>`)
	start := w.Len()
	var budget listSection
	groups := groupByError(withActionErrors(f.Nodes, f.Failures))
	for _, g := range groups[:min(len(groups), mostGroups)] {
		first, rest, _ := strings.Cut(g.text, "\n")
		w.put(`<article class="card group"><h3><span class="badge failed">%s failed</span> %s</h3>`, count(len(g.nodes), "node"), first)
		w.names("names", g.names())
		w.lines("error", budget.block(rest, false))
		w.outputs(groupByOutput(g.nodes, f.Failures), &budget)
		w.put("</article>\n")
	}
	w.putIf(len(groups) > mostGroups, `<p class="notice">Left out: %s. <code>agent fleet status</code> lists every node.</p>`,
		count(len(groups)-mostGroups, "rarer error"))
	names := map[fleet.Health][]string{}
	for _, n := range f.Nodes {
		names[n.Health] = append(names[n.Health], n.Name)
	}
	for _, health := range fleet.Healths {
		if meaning := troubles[health]; meaning != "" && len(names[health]) > 0 {
			w.put(`<article class="card group"><h3><span class="badge %s">%s %s</span> %s</h3>`, healthClass(health), count(len(names[health]), "node"), health, meaning)
			w.names("names", inNaturalOrder(names[health]))
			w.put("</article>\n")
		}
	}
	w.putIf(w.Len() == start, `<p class="card empty note">No node needs attention.</p>`)
	w.putIf(len(f.Garbled) > 0, `<p class="notice">Left out: unreadable or incomplete reports of %s.</p>`, count(len(f.Garbled), "node"))
	w.put("</section>\n")
}

var troubles = map[fleet.Health]string{
	fleet.Silent:     "no report has come on schedule",
	fleet.Unreadable: "the last status cannot be read",
	fleet.Overdue:    "the daemon has missed a run",
	fleet.Stale:      "the last good release is in use, not the newest",
	fleet.Unreported: "in nodes/, but never heard from",
}

// outputs shows the first and folds the others, which may differ only by a time or a process id.
func (w *htmlWriter) outputs(groups []*outputGroup, budget *listSection) {
	if len(groups) == 1 {
		w.lines("output", budget.block(groups[0].output, false))
		return
	}
	for i, g := range groups {
		w.putIf(i == 1, `<details class="outputs"><summary>%s</summary>`, count(len(groups)-1, "other output"))
		if i == mostOutputsOfError || i > 0 && budget.full() {
			w.put(`<p class="notice">Left out: %s. <code>agent fleet show NODE</code> shows a node's.</p>`, count(len(groups)-i, "output"))
			break
		}
		w.putIf(g.output != "", `<div class="printed note">Printed on `)
		w.putIf(g.output == "", `<div class="printed note">No output is reported from `)
		w.names("names", g.nodes)
		w.put("</div>")
		w.lines("output", budget.block(g.output, false))
	}
	w.put("</details>")
}
