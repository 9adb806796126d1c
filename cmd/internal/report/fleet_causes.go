package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"agentd/agent/fleet"
	"agentd/converger/event"
)

const mostNamesShown = 5

// causeGroup is all that one cause changed.
type causeGroup struct {
	text             string
	nodes, resources map[string]bool
	last             time.Time
	drift            driftMark
	// origins has the commits and bundles that hold the cause, and the people behind the runs.
	origins map[string]bool
	// operators and publishers have only those people, for text.
	operators, publishers map[string]bool
}

// groupByCause puts the cause that reached most hosts first. A change with several is under each.
func groupByCause(changes []fleet.Change) []*causeGroup {
	// Values that are shown cut short may still differ.
	type identity struct{ text, from, to string }
	groups := map[identity]*causeGroup{}
	for _, change := range changes {
		for _, cause := range rootCauses(change.Causes) {
			id := identity{causeLabel(cause), string(cause.From), string(cause.To)}
			if groups[id] == nil {
				groups[id] = &causeGroup{text: id.text, nodes: map[string]bool{}, resources: map[string]bool{},
					origins: map[string]bool{}, operators: map[string]bool{}, publishers: map[string]bool{}}
			}
			g := groups[id]
			g.nodes[change.Node], g.resources[change.Resource] = true, true
			g.drift = driftIn([]event.Cause{cause})
			g.addOrigins(cause, change)
			if change.Time.After(g.last) {
				g.last = change.Time
			}
		}
	}
	return slices.SortedFunc(maps.Values(groups), func(a, b *causeGroup) int {
		return cmp.Or(len(b.nodes)-len(a.nodes), b.last.Compare(a.last), strings.Compare(a.text, b.text))
	})
}

func (g *causeGroup) addOrigins(cause event.Cause, change fleet.Change) {
	switch c := cause.Commit; {
	case cause.Bundle != "":
		g.origins[fmt.Sprintf("bundle %.12s", cause.Bundle)] = true
	case c != nil && c.Uncommitted:
		g.origins["not committed"] = true
	case c != nil:
		g.origins[fmt.Sprintf(`commit %.7s "%s"`, c.ID, c.Subject)] = true
	}
	// A publisher has no part in drift.
	if by := change.PublishedBy; by != nil && cause.Kind != event.CauseDrift && cause.Writer == nil {
		g.origins["published by "+by.String()], g.publishers[by.String()] = true, true
	}
	if w := cause.Writer; w != nil && w.By != nil {
		g.origins["written by "+w.By.String()] = true
	}
	if by := change.By; by != nil {
		who := (&event.Operator{User: by.User, Machine: by.Machine}).String()
		g.origins["run by "+who], g.operators[who] = true, true
	}
}

// rootCauses looks through notifications, to what made the notifier change.
func rootCauses(causes []event.Cause) (roots []event.Cause) {
	if len(causes) == 0 {
		return []event.Cause{{}}
	}
	for _, cause := range causes {
		if len(cause.Causes) > 0 {
			roots = append(roots, rootCauses(cause.Causes)...)
		} else {
			roots = append(roots, cause)
		}
	}
	return roots
}

// causeLabel leaves out what differs from host to host by chance, such as run numbers.
func causeLabel(c event.Cause) string {
	text := strings.TrimSpace(string(c.Kind) + " " + c.Name)
	switch c.Kind {
	case "":
		return "no cause is recorded"
	case event.CauseDrift, event.CauseOtherRun, event.CauseRollback:
		if text, c.At = string(c.Kind), ""; c.Writer != nil {
			text = "changed by " + writerLabel(c.Writer)
		}
	case event.CauseNew, event.CausePrune, event.CauseAlways:
		if c.At = ""; c.KeyLost {
			text += ", as the host's key was lost or replaced"
		}
	case event.CauseAttribute:
		text = c.Name + " " + strings.TrimPrefix(valueChange(c), "went ")
	default:
		if c.From != nil || c.To != nil {
			text += " " + strings.TrimPrefix(valueChange(c), "went ")
		}
	}
	if c.At != "" {
		text += ", " + c.At
	}
	if c.Certain != nil && !*c.Certain {
		text = "perhaps " + text
	}
	return text
}

func writerLabel(w *event.Writer) string {
	switch {
	case w.Killed:
		return "a killed run"
	case len(w.Tasks) > 0:
		return "the task " + strings.Join(w.Tasks, ", ")
	case len(w.RunList) > 0:
		return "a run of " + strings.Join(w.RunList, ", ")
	}
	return "an earlier run"
}

func someOf(set map[string]bool) string {
	names := inNaturalOrder(slices.Sorted(maps.Keys(set)))
	if len(names) <= mostNamesShown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %s more", strings.Join(names[:mostNamesShown], ", "), number(len(names)-mostNamesShown))
}

// FleetChanges writes changes by cause: at most limit causes, unless that is zero.
func (o *Output) FleetChanges(changes []fleet.Change, limit int, now time.Time) {
	groups := groupByCause(changes)
	for i, g := range groups {
		if i > 0 {
			o.line(0)
		}
		if i == limit && limit != 0 {
			o.Say("Left out: " + count(len(groups)-limit, "rarer cause") + "; --limit 0 shows all.")
			return
		}
		o.line(0, span{bold, count(len(g.nodes), "host") + ": " + g.text})
		o.line(1, span{faint, "changed  "}, span{plain, someOf(g.resources)})
		o.line(1, span{faint, "on       "}, span{plain, someOf(g.nodes)})
		if len(g.publishers) > 0 {
			o.line(1, span{faint, "bundle   "}, span{plain, "published by " + someOf(g.publishers)})
		}
		if len(g.operators) > 0 {
			o.line(1, span{faint, "run by   "}, span{plain, someOf(g.operators)})
		}
		o.line(1, span{faint, "last     "}, span{plain, ago(g.last, now)})
	}
}

// FleetChangesJSON is ChangesJSON with each change's node.
func (o *Output) FleetChangesJSON(changes []fleet.Change) error {
	type withNode struct {
		Node string `json:"node"`
		resultJSON
	}
	list := make([]withNode, len(changes))
	for i, c := range changes {
		list[i] = withNode{c.Node, newResultJSON(c.Result, c.By)}
	}
	return o.JSON(list)
}
