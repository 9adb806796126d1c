package varsfile

import (
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"

	"agentd/converger/diag"
)

// Locate says where a part of a default is written, or else the nearest part around it. path is the default's name, and
// then keys and indexes of its Value. line counts the lines of a text.
func (f *File) Locate(path []string, line int) diag.Pos {
	p := f.entries[path[0]]
	for path = path[1:]; len(path) > 0; path = path[1:] {
		if p.value.Kind == yaml.MappingNode && path[0] == tagPairs && len(path) > 2 {
			// The index of a pair is followed by that of its key or its value.
			pairs, _ := (&encoder{file: f}).pairs(p.value, 0)
			if i, err := strconv.Atoi(path[1]); err == nil && i < len(pairs) {
				p, path = pairs[i], path[2:]
				continue
			}
		}
		inner, found := f.child(p.value, path[0])
		if !found {
			break
		}
		p = inner
	}
	if p.value.Kind != yaml.ScalarNode {
		return f.at(p.key)
	}
	at := f.at(p.value)
	if p.value.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		at.Line += 1 + line
	}
	return at
}

func (f *File) child(node *yaml.Node, step string) (pair, bool) {
	if i, err := strconv.Atoi(step); err == nil && node.Kind == yaml.SequenceNode && i >= 0 && i < len(node.Content) {
		item := node.Content[i]
		if item.Kind == yaml.AliasNode {
			item = item.Alias
		}
		return pair{item, item}, true
	} else if node.Kind == yaml.MappingNode {
		pairs, _ := (&encoder{file: f}).pairs(node, 0) // a faulty map fails when it is read
		for _, p := range slices.Backward(pairs) {
			if p.key.Value == step {
				return p, true
			}
		}
	}
	return pair{}, false
}
