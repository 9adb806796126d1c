package syntax

import "slices"

// Walk visits n and, wherever visit returns true, the nodes inside.
func Walk(n Node, visit func(Node) bool) {
	if n == nil || !visit(n) {
		return
	}
	for _, child := range children(n) {
		Walk(child, visit)
	}
}

func nodes[T Node](typed []T) []Node {
	all := make([]Node, len(typed))
	for i, n := range typed {
		all[i] = n
	}
	return all
}

func children(n Node) []Node {
	switch n := n.(type) {
	case *String:
		return n.Parts
	case *Array:
		return n.Items
	case *Hash:
		return nodes(n.Pairs)
	case *Pair:
		return []Node{n.Key, n.Value}
	case *Range:
		return []Node{n.From, n.To}
	case *Call:
		all := slices.Concat([]Node{n.Receiver}, n.Args, []Node{n.Pass})
		if n.Block != nil {
			all = append(all, n.Block)
		}
		return all
	case *Block:
		return append(nodes(n.Params), n.Body...)
	case *Param:
		return append(nodes(n.Parts), n.Default)
	case *Splat:
		return []Node{n.Value}
	case *Logic:
		return []Node{n.Left, n.Right}
	case *Assign:
		return []Node{n.Target, n.Value}
	case *If:
		return slices.Concat([]Node{n.Condition}, n.Then, n.Else)
	case *Case:
		return slices.Concat([]Node{n.Subject}, nodes(n.Whens), n.Else)
	case *When:
		return slices.Concat(n.Patterns, n.Body)
	case *While:
		return append([]Node{n.Condition}, n.Body...)
	case *Jump:
		return []Node{n.Value}
	case *Def:
		return append(nodes(n.Params), n.Body...)
	case *Module:
		return append([]Node{n.Parent}, n.Body...)
	case *Sequence:
		return n.Body
	case *Rescue:
		return slices.Concat(n.Body, n.Handlers)
	}
	return nil
}
