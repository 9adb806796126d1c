package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"agentd/agent/fleet"
	"agentd/converger/event"
)

const (
	mostFailureGroups = 10
	mostOutputLines   = 5
	// comparedWhenCut is how much of an error counts if a node has cut it short, which it does at a place that depends on its name.
	comparedWhenCut = 300
)

// failureGroup is the nodes that fail with one error.
type failureGroup struct {
	// text is the error, with NODE and N where the nodes' own names and their runs' numbers differ.
	text string
	// nodes is in natural order.
	nodes []*fleet.Node
}

var (
	failedRun = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^run \d+(, [^:]*,)? did not succeed: `) })
	runNumber = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b([Rr]un) \d+\b`) })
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
	for _, n := range NodesByName(failed) {
		text, _ := errorOf(n)
		general := text
		// In an error that several nodes have word for word, a node's name is there by chance.
		if shared[text] == 1 {
			general = withoutName(text, n.Name)
		}
		general = runNumber().ReplaceAllString(general, "$1 N")
		key := general
		if strings.HasSuffix(key, "...") {
			key = fmt.Sprintf("%.*s", comparedWhenCut, key)
		}
		g := byKey[key]
		if g == nil {
			g = &failureGroup{text: text}
			byKey[key], groups = g, append(groups, g)
		} else if g.text != text {
			g.text = general
		}
		g.nodes = append(g.nodes, n)
	}
	slices.SortStableFunc(groups, func(a, b *failureGroup) int { return len(b.nodes) - len(a.nodes) })
	return groups
}

// errorOf takes a failed node's reason apart.
func errorOf(n *fleet.Node) (text, output string) {
	text, output, _ = strings.Cut(failedRun().ReplaceAllString(n.Reason, ""), "\nthe command printed:\n")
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

// withActionErrors adds the failed action's error to each node's reason, so that commands that exit differently are different failures.
func withActionErrors(nodes []*fleet.Node, failures map[string]*event.Result) []*fleet.Node {
	nodes = slices.Clone(nodes)
	for i, n := range nodes {
		if text, _ := errorOf(n); failures[n.Name] != nil && !strings.Contains(text, failures[n.Name].Error) {
			nodes[i] = new(*n)
			nodes[i].Reason = text + "\n" + failures[n.Name].Error
		}
	}
	return nodes
}

// outputGroup is the nodes on which a failed command printed the same.
type outputGroup struct {
	output string
	nodes  []string
}

// groupByOutput puts the commonest output first, and none at all last.
func groupByOutput(nodes []*fleet.Node, failures map[string]*event.Result) (groups []*outputGroup) {
	byOutput := map[string]*outputGroup{"": {}}
	for _, n := range nodes {
		_, output := errorOf(n)
		if failed := failures[n.Name]; failed != nil {
			output = failed.Output
		}
		if byOutput[output] == nil {
			byOutput[output] = &outputGroup{output: output}
			groups = append(groups, byOutput[output])
		}
		byOutput[output].nodes = append(byOutput[output].nodes, n.Name)
	}
	slices.SortStableFunc(groups, func(a, b *outputGroup) int { return len(b.nodes) - len(a.nodes) })
	if len(byOutput[""].nodes) > 0 {
		groups = append(groups, byOutput[""])
	}
	return groups
}

func (o *Output) failures(nodes []*fleet.Node, failures map[string]*event.Result) {
	groups := groupByError(withActionErrors(nodes, failures))
	for _, g := range groups[:min(len(groups), mostFailureGroups)] {
		first, rest, _ := strings.Cut(g.text, "\n")
		o.line(0)
		o.line(0, span{bold, count(len(g.nodes), "node") + " failed: "}, span{red, first})
		o.lines(1, red, "", rest)
		asItIs := func(name string) string { return name }
		o.line(1, span{faint, "on  "}, span{plain, firstNodes(g.names(), asItIs)})
		outputs := groupByOutput(g.nodes, failures)
		if len(outputs) > 1 {
			o.line(1, span{faint, "the output differs between them; this is from " + firstNodes(outputs[0].nodes, asItIs)})
		}
		lines := strings.Split(strings.TrimSuffix(outputs[0].output, "\n"), "\n")
		if more := len(lines) - mostOutputLines; more > 0 {
			o.line(1, span{faint, "after " + count(more, "earlier line") + ":"})
			lines = lines[more:]
		}
		o.lines(1, plain, "| ", strings.Join(lines, "\n"))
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
