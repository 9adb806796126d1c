package report

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"agentd/agent/fleet"
	"agentd/converger/event"
)

const widestNodeName = 40

// NodesByName puts web2 before web10.
func NodesByName(nodes []*fleet.Node) []*fleet.Node {
	return byName(nodes, func(n *fleet.Node) string { return n.Name })
}

// worstFirst sorts nodes by health, and then by name.
func worstFirst(nodes []*fleet.Node) []*fleet.Node {
	return slices.SortedStableFunc(slices.Values(NodesByName(nodes)), func(a, b *fleet.Node) int {
		return slices.Index(fleet.Healths, a.Health) - slices.Index(fleet.Healths, b.Health)
	})
}

// countByHealth counts the nodes by health, as in "1 failed, 212 healthy".
func countByHealth(nodes []*fleet.Node) string {
	counts := map[fleet.Health]int{}
	for _, n := range nodes {
		counts[n.Health]++
	}
	var parts []string
	for _, health := range fleet.Healths {
		if counts[health] > 0 {
			parts = append(parts, number(counts[health])+" "+string(health))
		}
	}
	return strings.Join(parts, ", ")
}

// release is what the node's last run was made from.
func release(n *fleet.Node) string {
	if n.LastRun != nil {
		if _, id := n.LastRun.Version(); id != "" {
			return fmt.Sprintf("%.12s", id)
		}
	}
	return "-"
}

func lastRunOf(n *fleet.Node) string {
	switch run := n.LastRun; {
	case run == nil:
		return "-"
	case run.Status == event.Failure:
		return howItEnded(run)
	case run.Status != event.Success:
		return fmt.Sprintf("run %d: %s", run.Run, run.Status)
	default:
		return fmt.Sprintf("run %d: %d changed", run.Run, run.Changed)
	}
}

func heard(n *fleet.Node, now time.Time) string {
	if n.Heard.IsZero() {
		return "never"
	}
	return ago(n.Heard, now)
}

func remarks(n *fleet.Node) string {
	var parts []string
	if reason, _, _ := strings.Cut(n.Reason, "\n"); reason != "" {
		parts = append(parts, reason)
	}
	if n.Health != fleet.Flapping && n.LastRun != nil && len(n.LastRun.Flapping) > 0 {
		parts = append(parts, "flapping: "+strings.Join(n.LastRun.Flapping, ", "))
	}
	if n.RolledBack != 0 && n.Health != fleet.Failed {
		parts = append(parts, fmt.Sprintf("run %d was rolled back", n.RolledBack))
	}
	if n.Lost > 0 {
		parts = append(parts, count(int(n.Lost), "report")+" lost")
	}
	return strings.Join(parts, "; ")
}

// remarksWithOperators adds who asked for the node's last converge, and for a task or rollback after it.
func remarksWithOperators(n *fleet.Node) string {
	text := remarks(n)
	if n.LastRun != nil {
		text += whoRan(fmt.Sprintf("; run %d: ", n.LastRun.Run), n.LastRun)
	}
	if later := n.LaterRun; later != nil && later.By != nil {
		text += fmt.Sprintf("; run %d: by %s", later.Run, later.By)
	}
	return strings.TrimPrefix(text, "; ")
}

// nodeColumn is the width of a table's column of nodes' names.
func nodeColumn[T any](rows []T, name func(T) string) int {
	width := len("NODE")
	for _, row := range rows {
		width = max(width, min(utf8.RuneCountInString(name(row)), widestNodeName))
	}
	return width
}

// Nodes writes a table of nodes, worst first, and then the failures by error. failures has the failed action of each node that has one.
func (o *Output) Nodes(nodes []*fleet.Node, failures map[string]*event.Result, now time.Time) {
	width := nodeColumn(nodes, func(n *fleet.Node) string { return n.Name })
	runWidth := len("LAST RUN")
	for _, n := range nodes {
		runWidth = max(runWidth, len(lastRunOf(n)))
	}
	const rest = "  %-15s  %-*s  %-12s  %s"
	o.line(0, span{bold, strings.TrimSpace(fmt.Sprintf("%-*s  %-10s"+rest, width, "NODE", "STATUS", "HEARD", runWidth, "LAST RUN", "RELEASE", ""))})
	for _, n := range worstFirst(nodes) {
		colour := healthStyle(n.Health.NeedsAttention(), n.Health == fleet.Healthy)
		o.line(0, span{plain, fmt.Sprintf("%-*s  ", width, n.Name)}, span{colour, fmt.Sprintf("%-10s", n.Health)},
			span{plain, strings.TrimRight(fmt.Sprintf(rest, heard(n, now), runWidth, lastRunOf(n), release(n), remarksWithOperators(n)), " ")})
	}
	o.failures(nodes, failures)
	o.line(0)
	o.line(0, span{bold, count(len(nodes), "node") + ": " + countByHealth(nodes)})
}

// Triggered names the nodes that will not run, and counts the others.
func (o *Output) Triggered(outcomes []fleet.Triggered) {
	taken, last := 0, 0.0
	for _, t := range byName(outcomes, func(t fleet.Triggered) string { return t.Node }) {
		if t.Triggered {
			taken, last = taken+1, max(last, t.DelaySeconds)
		} else {
			o.line(0, span{plain, t.Node + ": "}, span{red, t.Reason})
		}
	}
	text := fmt.Sprintf("Triggered %s of %s", number(taken), count(len(outcomes), "node"))
	if last > 0 {
		text += "; the last starts in " + elapsed(last)
	}
	o.Say(text + ".")
}

// PauseOutcomes names the nodes that did not take a pause or its end, or that have a note, and counts those that did.
func (o *Output) PauseOutcomes(outcomes []fleet.PauseOutcome, resume bool) {
	verb, command, done := "Paused", "pause", 0
	if resume {
		verb, command = "Resumed", "resume"
	}
	for _, p := range byName(outcomes, func(p fleet.PauseOutcome) string { return p.Node }) {
		if !p.Done {
			o.line(0, span{plain, p.Node + ": "}, span{red, p.Reason})
		} else if done++; p.Note != "" {
			o.line(0, span{plain, p.Node + ": "}, span{faint, p.Note})
		}
	}
	text := fmt.Sprintf("%s %s of %s.", verb, number(done), count(len(outcomes), "node"))
	if done < len(outcomes) {
		text += " On the others, run `agent " + command + "`."
	}
	o.Say(text)
}
