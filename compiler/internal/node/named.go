package node

import (
	"slices"

	"agentd/compiler/internal/facts"
	"agentd/converger/diag"
	"agentd/converger/value"
)

// Some keys of node.facts are gathered only when they are named, so the map that stands for node.facts lacks them.
// This file finds them for whoever holds that map.

var factsPath = []string{"facts"}

// Unlisted implements script.Unlisting.
func (n *Node) Unlisted(in, key string) (v any, found bool, err error) {
	if in != "node.facts" || !slices.Contains(facts.NamedKeys(), key) {
		return nil, false, nil
	}
	v, depth, err := n.Find([]string{"facts", key}, diag.Pos{})
	return v, depth == 2, err
}

// InVariables returns a template's variables, in which each that is node.facts answers as node.facts does there.
func (n *Node) InVariables(variables map[string]any) map[string]any {
	seen, isCopy := variables, false
	for name, v := range variables {
		// Only a map with this key is worth gathering node.facts for.
		if fields, _ := v.(map[string]any); fields["os_release"] == nil || !n.isFacts(fields) {
			continue
		}
		if !isCopy {
			seen, isCopy = value.Clone(variables), true
		}
		seen[name] = passedFacts{n, v.(map[string]any)}
	}
	return seen
}

// isFacts goes by keys, since a variable holds the results of the facts that are functions.
func (n *Node) isFacts(fields map[string]any) bool {
	v, _, _ := n.Stored(factsPath) // what cannot be gathered has not been passed on
	own, _ := v.(map[string]any)
	return slices.Equal(value.Keys(own), value.Keys(fields))
}

// passedFacts is node.facts as the variable of a template.
type passedFacts struct {
	node   *Node
	fields map[string]any
}

func (p passedFacts) Get(key string) (any, bool, error) {
	if v, found := p.fields[key]; found || !slices.Contains(facts.NamedKeys(), key) {
		return v, found, nil
	}
	return templateNode{p.node, factsPath}.Get(key)
}

func (p passedFacts) Keys() ([]string, error) { return value.OrderedKeys(p.fields), nil }
