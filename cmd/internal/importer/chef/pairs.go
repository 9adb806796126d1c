package chef

import (
	"slices"

	"agentd/cmd/internal/importer/syntax"
)

// A script's maps have only strings as keys. A hash with integer keys that is only walked is kept as a list of pairs.

// asPairs gives the pairs of a literal hash whose keys are different integers, or nil for any other node.
func asPairs(n syntax.Node) *syntax.Array {
	hash, ok := n.(*syntax.Hash)
	if !ok || len(hash.Pairs) == 0 {
		return nil
	}
	pairs, seen := &syntax.Array{Span: hash.Span}, map[int64]bool{}
	for _, pair := range hash.Pairs {
		key, ok := pair.Key.(*syntax.Int)
		if !ok || seen[key.Value] {
			return nil
		}
		seen[key.Value] = true
		pairs.Items = append(pairs.Items, &syntax.Array{Span: pair.Span, Items: []syntax.Node{key, pair.Value}})
	}
	return pairs
}

// simplifyPairs takes the whole file, so that it sees every use of a variable's name.
func simplifyPairs(body []syntax.Node) {
	var assignments []*syntax.Assign
	walks, mentioned := map[string][]*syntax.Call{}, map[string]int{}
	walkAsList := func(call *syntax.Call) {
		if call.Name == "each_pair" {
			call.Name = "each"
		}
	}
	dropped := map[syntax.Node]bool{}
	for _, statement := range body {
		dropped[statement] = true
	}
	syntax.Walk(&syntax.Sequence{Body: body}, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.Variable:
			mentioned[n.Name]++
		case *syntax.Assign:
			if dropped[n] && n.Operator == "" {
				assignments = append(assignments, n)
			}
		case *syntax.Call:
			// each gives the hash itself, so its value must not be used.
			if n.Block == nil || n.Name != "map" && (!dropped[n] || !slices.Contains([]string{"each", "each_pair"}, n.Name)) {
				break
			}
			if v, ok := n.Receiver.(*syntax.Variable); ok {
				walks[v.Name] = append(walks[v.Name], n)
			} else if pairs := asPairs(n.Receiver); pairs != nil {
				n.Receiver = pairs
				walkAsList(n)
			}
		}
		return true
	})
	for _, assignment := range assignments {
		v, ok := assignment.Target.(*syntax.Variable)
		if pairs := asPairs(assignment.Value); ok && pairs != nil && v.Name[0] != '@' && v.Name[0] != '$' && mentioned[v.Name] == len(walks[v.Name])+1 {
			assignment.Value = pairs
			for _, call := range walks[v.Name] {
				walkAsList(call)
			}
		}
	}
}
