package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"agentd/agent/fleet"
)

const (
	mostFailureGroups = 10
	// comparedWhenCut is how much of an error counts if a node has cut it short, which it does at a place that depends on its name.
	comparedWhenCut = 300
)

// failureGroup is the nodes that fail with one error.
type failureGroup struct {
	// text is the error, with NODE and N where the nodes' own names and their runs' numbers differ.
	text string
	// nodes is in natural order.
	nodes []*fleet.Node
	// output is the start of what the failed command printed on the first node. outputsDiffer says that another printed something else.
	output        string
	outputsDiffer bool
}

var (
	failedRun = regexp.MustCompile(`^run \d+(, [^:]*,)? did not succeed: `)
	runNumber = regexp.MustCompile(`\b([Rr]un) \d+\b`)
)

// groupByError groups the failed nodes, the largest group first. What a command printed does not divide a group,
// since it often has times and process ids.
func groupByError(nodes []*fleet.Node) (groups []*failureGroup) {
	failed := slices.DeleteFunc(slices.Clone(nodes), func(n *fleet.Node) bool { return n.Health != fleet.Failed })
	shared := map[string]int{}
	for _, n := range failed {
		text, _ := errorOf(n)
		shared[text]++
	}
	byKey := map[string]*failureGroup{}
	for _, n := range byName(failed, func(n *fleet.Node) string { return n.Name }) {
		text, output := errorOf(n)
		general := text
		// In an error that several nodes have word for word, a node's name is there by chance.
		if shared[text] == 1 {
			general = withoutName(text, n.Name)
		}
		general = runNumber.ReplaceAllString(general, "$1 N")
		key := general
		if strings.HasSuffix(key, "...") {
			key = fmt.Sprintf("%.*s", comparedWhenCut, key)
		}
		g := byKey[key]
		if g == nil {
			g = &failureGroup{text: text, output: output}
			byKey[key], groups = g, append(groups, g)
		} else if g.text != text {
			g.text = general
		}
		g.nodes = append(g.nodes, n)
		g.outputsDiffer = g.outputsDiffer || output != g.output
	}
	slices.SortStableFunc(groups, func(a, b *failureGroup) int { return len(b.nodes) - len(a.nodes) })
	return groups
}

// errorOf takes a failed node's reason apart.
func errorOf(n *fleet.Node) (text, output string) {
	text, output, _ = strings.Cut(failedRun.ReplaceAllString(n.Reason, ""), "\nthe command printed:\n")
	return text, output
}

// withoutName puts NODE wherever the name, or its part before the first dot, is a whole word.
func withoutName(text, name string) string {
	inWord := func(r rune, _ int) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	short, _, _ := strings.Cut(name, ".")
	for _, word := range []string{name, short} {
		// The first part of an address would match any number.
		if strings.Trim(word, "0123456789") == "" {
			continue
		}
		var b strings.Builder
		parts := strings.Split(text, word)
		for i, part := range parts {
			switch {
			case i == 0:
			case inWord(utf8.DecodeLastRuneInString(parts[i-1])) || inWord(utf8.DecodeRuneInString(part)):
				b.WriteString(word)
			default:
				b.WriteString("NODE")
			}
			b.WriteString(part)
		}
		text = b.String()
	}
	return text
}

func (g *failureGroup) names() []string {
	names := make([]string, len(g.nodes))
	for i, n := range g.nodes {
		names[i] = n.Name
	}
	return names
}

func (o *Output) failures(groups []*failureGroup) {
	for _, g := range groups[:min(len(groups), mostFailureGroups)] {
		first, rest, _ := strings.Cut(g.text, "\n")
		o.line(0)
		o.line(0, span{bold, count(len(g.nodes), "node") + " failed: "}, span{red, first})
		o.lines(1, red, "", rest)
		o.line(1, span{faint, "on  "}, span{plain, firstNodes(g.names(), func(name string) string { return name })})
		if g.outputsDiffer && g.output != "" {
			o.line(1, span{faint, "the output differs between them; this is that of " + g.nodes[0].Name})
		}
		o.lines(1, plain, "| ", g.output)
	}
	if len(groups) > mostFailureGroups {
		o.line(0)
		o.Say("Left out: " + count(len(groups)-mostFailureGroups, "rarer error") + ".")
	}
	if len(groups) > 0 {
		o.line(0)
		o.Say("`agent fleet show NODE` shows a node's whole run.")
	}
}
