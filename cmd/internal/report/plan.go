package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"agentd/agent"
	"agentd/converger/event"
)

const (
	mostNodesNamed = 3
	// placeColumn is where a file and line start, if the text before them leaves room.
	placeColumn = 48
)

// planGroup is all that the same causes change on the same nodes.
type planGroup struct {
	causes  []event.Cause
	nodes   []string
	changes []agent.PlanChange
}

// groupPlan puts the group that reaches most nodes first. Each change is in one group.
func groupPlan(changes []agent.PlanChange) (groups []*planGroup) {
	known := map[string]*planGroup{}
	for _, c := range changes {
		var causes []event.Cause
		if len(c.Causes) > 0 {
			causes = rootCauses(c.Causes)
		}
		key := fmt.Sprintf("%q", c.Nodes)
		for i, cause := range causes {
			if isFileEdit(cause) {
				// All edits of one file share a group, and each change names its own lines.
				cause.At, causes[i].At = "", ""
			}
			// Values that are shown cut short may still differ.
			key += fmt.Sprintf("%q%q%q%q", planCause(cause), cause.At, cause.From, cause.To)
		}
		if known[key] == nil {
			known[key] = &planGroup{causes: causes, nodes: c.Nodes}
			groups = append(groups, known[key])
		}
		known[key].changes = append(known[key].changes, c)
	}
	slices.SortStableFunc(groups, func(a, b *planGroup) int { return len(b.nodes) - len(a.nodes) })
	return groups
}

func isFileEdit(c event.Cause) bool {
	return c.Kind == event.CauseRecipe && c.From == nil && c.To == nil && strings.HasPrefix(c.At, c.Name+":")
}

// editedLines says where the recipes were edited to cause a change.
func editedLines(c agent.PlanChange) string {
	var places []string
	for _, cause := range rootCauses(c.Causes) {
		if isFileEdit(cause) {
			places = append(places, cause.At)
		}
	}
	return strings.Join(places, ", ")
}

// planFailure is an error and all the nodes that have it.
type planFailure struct {
	text  string
	nodes []string
}

func groupFailures(r *agent.PlanResult) (failures []*planFailure) {
	known := map[string]*planFailure{}
	for _, e := range r.Errors {
		if known[e.Error] == nil {
			known[e.Error] = &planFailure{text: e.Error}
			failures = append(failures, known[e.Error])
		}
		known[e.Error].nodes = append(known[e.Error].nodes, e.Node)
	}
	return failures
}

func (f *planFailure) heading() string {
	if len(f.nodes) == 1 {
		return "1 node no longer compiles"
	}
	return count(len(f.nodes), "node") + " no longer compile"
}

func planCause(c event.Cause) string {
	text := reason(c)
	switch c.Kind {
	case event.CauseAttribute, event.CauseData, event.CauseUpstream, event.CauseRunList:
		text = inputName(c) + " " + strings.TrimPrefix(valueChange(c), "went ")
	case event.CauseRecipe:
		if text = "a recipe" + strings.TrimPrefix(text, "its recipe"); strings.HasSuffix(c.Name, ".tengo") {
			text = c.Name + " was edited"
		}
	case event.CauseNew:
		text = "newly declared"
	case event.CausePrune:
		text = "no longer declared"
	}
	if c.Certain != nil && !*c.Certain {
		text = "perhaps " + text
	}
	return text
}

// labelled names the property above each diff that is not of the resource's own content.
func labelled(changes []event.Change) (all []event.Change) {
	for _, c := range changes {
		if c.Diff != "" && c.Property != "content" {
			all = append(all, event.Change{Property: c.Property + ":"})
		}
		all = append(all, c)
	}
	return all
}

// firstNodes names the first few of some nodes, each as show writes it.
func firstNodes(nodes []string, show func(string) string) string {
	var names []string
	for _, name := range inNaturalOrder(nodes)[:min(len(nodes), mostNodesNamed)] {
		names = append(names, show(name))
	}
	text := strings.Join(names, ", ")
	if more := len(nodes) - len(names); more > 0 {
		text += " and " + number(more) + " more"
	}
	return text
}

// planSummary holds nothing that a branch wrote.
func planSummary(r *agent.PlanResult) string {
	if len(r.Changes)+len(r.Errors) == 0 {
		return "No changes on " + count(r.Nodes, "node")
	}
	kinds, nodes := map[string]int{}, map[string]bool{}
	for _, c := range r.Changes {
		kinds[string(c.Kind)]++
		for _, name := range c.Nodes {
			nodes[name] = true
		}
	}
	var parts []string
	for _, kind := range []string{"added", "changed", "removed", "unknown"} {
		if kinds[kind] > 0 {
			parts = append(parts, number(kinds[kind])+" "+kind)
		}
	}
	text := "No changes"
	if parts != nil {
		text = fmt.Sprintf("%s, on %s of %s", strings.Join(parts, ", "), number(len(nodes)), count(r.Nodes, "node"))
	}
	if len(r.Errors) > 0 {
		text += "; " + count(len(r.Errors), "node") + " would fail"
	}
	return text
}

var planKindStyles = map[string]style{"added": green, "removed": red, "changed": yellow, "unknown": yellow}

// Plan writes a plan by cause. Errors come last, where a terminal leaves them in sight.
func (o *Output) Plan(r *agent.PlanResult) {
	for _, g := range groupPlan(r.Changes) {
		heading := count(len(g.nodes), "node")
		if len(g.causes) == 0 {
			o.line(0, span{bold, heading})
		}
		for i, cause := range g.causes {
			lead := heading + ": "
			if i > 0 {
				lead = fmt.Sprintf("%*s", len(lead), "and ")
			}
			o.row(row{style: bold, text: lead + planCause(cause), aside: cause.At}, placeColumn)
		}
		o.line(1, span{plain, "on " + firstNodes(g.nodes, oneLine)})
		for _, c := range g.changes {
			title := row{depth: 1, style: planKindStyles[string(c.Kind)], text: string(c.Kind) + " " + c.Resource + planWithin(c), aside: editedLines(c)}
			o.row(title, placeColumn)
			o.changes(2, labelled(c.Changes))
			o.lines(2, faint, "", c.Note)
		}
		for _, notification := range g.notifies() {
			o.line(1, span{cyan, "would " + notification})
		}
		o.line(0)
	}
	for _, f := range groupFailures(r) {
		first, rest, _ := strings.Cut(f.text, "\n")
		o.line(0, span{red, f.heading() + ": " + firstNodes(f.nodes, oneLine) + ": "}, span{plain, first})
		o.lines(1, plain, "", rest)
		o.line(0)
	}
	o.Say(planSummary(r) + ".")
}

func planWithin(c agent.PlanChange) string { return within(&event.Result{Within: c.Within}) }

// notifies lists each of the group's notifications once.
func (g *planGroup) notifies() (all []string) {
	seen := map[string]bool{}
	for _, c := range g.changes {
		for _, notification := range c.Notifies {
			if !seen[notification] {
				seen[notification], all = true, append(all, notification)
			}
		}
	}
	return all
}

// PlanProgress counts a plan's nodes on the last line of a terminal. Elsewhere it writes nothing.
type PlanProgress struct {
	line progress
	due  time.Time
}

// NewPlanProgress writes to out.
func NewPlanProgress(out *Output) *PlanProgress { return &PlanProgress{line: progress{out: out}} }

// Show draws the count, at most ten times a second.
func (p *PlanProgress) Show(done, total int) {
	if width, now := p.line.out.width, time.Now(); width != nil && !now.Before(p.due) {
		p.due = now.Add(time.Second / 10)
		p.line.draw(fit("compared "+number(done)+" of "+count(total, "node"), width()-1))
	}
}

// Erase removes the count.
func (p *PlanProgress) Erase() { p.line.erase() }
