package varsfile

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"agentd/compiler/internal/jinja/filters"
	"agentd/compiler/internal/jinja/syntax"
	"agentd/converger/diag"
	"agentd/converger/value"
)

const (
	// Aliases can make a small file stand for a huge value.
	maxNodes    = 500_000
	maxDepth    = 100
	vaultAdvice = "keep the value as a secret, and write {{ secret('name') }} in its place"
)

// encoder turns the nodes of one default into a plain value.
type encoder struct {
	file        *File
	places      map[string]diag.Pos
	nodes, text int
}

func (e *encoder) visit(node *yaml.Node, depth int) (*yaml.Node, error) {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	e.nodes, e.text = e.nodes+1, e.text+len(node.Value)
	switch {
	case depth > maxDepth:
		return nil, fmt.Errorf("the value holds itself, or nests more than %d deep; check its aliases", maxDepth)
	case e.nodes > maxNodes || e.text > value.MaxText:
		return nil, fmt.Errorf("the value holds more than %d items or %d MiB; check its aliases", maxNodes, value.MaxText>>20)
	}
	return node, nil
}

func (e *encoder) value(node *yaml.Node, depth int, unsafe bool) (any, error) {
	node, err := e.visit(node, depth)
	if err != nil {
		return nil, err
	}
	tag := ""
	if node.Style&yaml.TaggedStyle != 0 {
		tag = node.Tag
	}
	switch tag {
	case "", tagUnsafe, "!!str", "!!int", "!!float", "!!bool", "!!null", "!!map", "!!seq":
	case "!vault", "!vault-encrypted":
		return nil, errors.New("the value is encrypted with Ansible Vault (!vault), which is not supported; " + vaultAdvice)
	default:
		return nil, fmt.Errorf("the YAML tag %s is not supported; write the value without it", tag)
	}
	unsafe = unsafe || tag == tagUnsafe
	switch {
	case node.Kind == yaml.MappingNode:
		return e.mapping(node, depth, unsafe)
	case node.Kind == yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = e.value(node.Content[i], depth+1, unsafe)
		}
		return items, err
	case tag == tagUnsafe, tag == "!!str", tag == "" && node.Style != 0:
		return e.string(node, unsafe), nil
	}
	v, err := e.plain(node.Value, tag)
	if _, isText := v.(string); isText {
		return e.string(node, unsafe), err
	}
	return v, err
}

func (e *encoder) string(node *yaml.Node, unsafe bool) any {
	if !syntax.HasTags(node.Value) {
		return node.Value
	} else if unsafe {
		return map[string]any{tagUnsafe: node.Value}
	}
	if _, known := e.places[node.Value]; !known {
		at := e.file.at(node)
		if node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
			at.Line++
		}
		e.places[node.Value] = at
	}
	return node.Value
}

func (e *encoder) plain(text, tag string) (any, error) {
	// Ansible tries JSON first, where 1e3 is a number.
	if number, err := strconv.ParseFloat(text, 64); err == nil && !math.IsInf(number, 0) && !math.IsNaN(number) &&
		(tag == "!!float" || e.file.isJSON && strings.ContainsAny(text, ".eE")) {
		return number, nil
	}
	v, special, err := filters.PlainYAML(text)
	if err != nil {
		return nil, fmt.Errorf("%s is not a number of at most 64 bits; quote it if it is meant as text", text)
	}
	kind := "!!str"
	switch v := v.(type) {
	case nil:
		kind = "!!null"
	case bool:
		kind = "!!bool"
	case int64:
		kind = "!!int"
	case float64:
		kind, special = "!!float", math.IsInf(v, 0) || math.IsNaN(v)
	}
	if tag != "" && tag != kind {
		return nil, fmt.Errorf("the value is not written as a %s is; remove the tag", tag)
	} else if special {
		return map[string]any{tagPlain: text}, nil
	}
	return v, nil
}

func (e *encoder) mapping(node *yaml.Node, depth int, unsafe bool) (any, error) {
	pairs, err := e.pairs(node, depth)
	if err != nil {
		return nil, err
	}
	fields, keys, listed, ordinary := map[string]any{}, []string{}, []any{}, true
	for _, p := range pairs {
		if p.key.Kind != yaml.ScalarNode {
			return nil, errors.New("a list or map cannot be a key; quote a value that starts with {{")
		}
		key, keyErr := e.value(p.key, depth+1, false)
		v, err := e.value(p.value, depth+1, unsafe)
		if err = cmp.Or(keyErr, err); err != nil {
			return nil, err
		}
		name, isText := key.(string)
		if _, repeated := fields[name]; !repeated {
			keys = append(keys, name)
		}
		fields[name], listed = v, append(listed, []any{key, v})
		ordinary = ordinary && isText && !strings.HasPrefix(name, "!")
	}
	if ordinary {
		return value.WithOrder(fields, keys), nil
	}
	return map[string]any{tagPairs: listed}, nil
}

// pairs lists what a mapping merges and then its own pairs, so that of two with one key the later counts.
func (e *encoder) pairs(node *yaml.Node, depth int) ([]pair, error) {
	var merged, own []pair
	for i := 0; i < len(node.Content); i += 2 {
		key, keyErr := e.visit(node.Content[i], depth)
		v, err := e.visit(node.Content[i+1], depth)
		if err != nil || keyErr != nil {
			return nil, cmp.Or(keyErr, err)
		}
		if key.Tag != "!!merge" {
			own = append(own, pair{key, v})
			continue
		}
		more, err := e.merge(v, depth+1)
		if err != nil {
			return nil, err
		}
		merged = append(merged, more...)
	}
	return append(merged, own...), nil
}

func (e *encoder) merge(from *yaml.Node, depth int) (merged []pair, err error) {
	sources := []*yaml.Node{from}
	if from.Kind == yaml.SequenceNode {
		sources = from.Content
	}
	for _, source := range slices.Backward(sources) {
		if source, err = e.visit(source, depth); err != nil {
			return nil, err
		} else if source.Kind != yaml.MappingNode {
			return nil, errors.New("<< takes a map or a list of maps")
		}
		more, err := e.pairs(source, depth)
		if err != nil {
			return nil, err
		}
		merged = append(merged, more...)
	}
	return merged, nil
}
