// Package document reads JSON and YAML into values that remember their file and line, and writes both.
// Errors and explanations can then point at the line that set a value. Input that a library would accept
// with a surprising meaning, such as a repeated key, is refused.
package document

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"agentd/compiler/internal/charset"
	"agentd/converger/diag"
	"agentd/converger/value"
)

// Node is a value with the place where it was written. It is not changed once handed over.
type Node struct {
	// At is the position of the value, or for a map's entry that of its key.
	At diag.Pos
	// Value is a scalar or a value.Func. It is meaningful when Fields and Items are nil.
	Value any
	// Fields is non-nil for a map.
	Fields map[string]*Node
	// Items is non-nil for a list.
	Items []*Node
	// place is that of a map's entry among the others, from 1. It is kept here so that a copy of Fields keeps the order.
	place int
}

// Set gives the map n an entry that no other map holds. A new key comes last, and one that n has keeps its place.
func (n *Node) Set(key string, field *Node) {
	if old := n.Fields[key]; old != nil {
		field.place = old.place
	} else {
		field.place = len(n.Fields) + 1
	}
	n.Fields[key] = field
}

// Keys returns the keys of a map in the order in which they were written.
func (n *Node) Keys() []string {
	keys := slices.AppendSeq(make([]string, 0, len(n.Fields)), maps.Keys(n.Fields))
	slices.SortFunc(keys, func(a, b string) int {
		return cmp.Or(cmp.Compare(n.Fields[a].place, n.Fields[b].place), strings.Compare(a, b))
	})
	return keys
}

// Parse reads data as JSON if name ends in .json, and otherwise as YAML. An empty file is an empty map.
func Parse(name string, data []byte) (*Node, error) {
	if strings.EqualFold(path.Ext(name), ".json") {
		return parseJSON(name, data, true)
	}
	return ParseYAML(name, data)
}

// FromValue gives every part of v the position at.
func FromValue(v any, at diag.Pos) *Node {
	n := &Node{At: at}
	switch v := v.(type) {
	case map[string]any:
		n.Fields = make(map[string]*Node, len(v))
		for _, key := range value.OrderedKeys(v) {
			n.Set(key, FromValue(v[key], at))
		}
	case []any:
		n.Items = make([]*Node, len(v))
		for i, item := range v {
			n.Items[i] = FromValue(item, at)
		}
	default:
		n.Value = v
	}
	return n
}

// Plain returns the value without its positions.
func (n *Node) Plain() any {
	switch {
	case n.Fields != nil:
		fields := make(map[string]any, len(n.Fields))
		for key, field := range n.Fields {
			fields[key] = field.Plain()
		}
		return value.WithOrder(fields, n.Keys())
	case n.Items != nil:
		items := make([]any, len(n.Items))
		for i, item := range n.Items {
			items[i] = item.Plain()
		}
		return items
	}
	return n.Value
}

// Text turns a file as it was saved into UTF-8 without a byte order mark.
func Text(name string, data []byte) ([]byte, error) {
	if len(data) > value.MaxText {
		return nil, diag.Errorf(diag.Pos{File: name}, "the file is larger than the limit of %d MiB; split it", value.MaxText>>20)
	}
	text, err := charset.Decode(data, charset.UTF8)
	if err != nil {
		return nil, diag.Errorf(diag.Pos{File: name}, "%w; save the file as UTF-8", err)
	}
	if offset := charset.FirstInvalid(string(text)); offset >= 0 {
		return nil, diag.Errorf(position(name, text, offset), "byte 0x%X is not valid UTF-8; save the file as UTF-8", text[offset])
	}
	return text, nil
}

func position(name string, text []byte, offset int) diag.Pos {
	before := text[:offset]
	return diag.Pos{File: name, Line: bytes.Count(before, []byte("\n")) + 1, Column: offset - bytes.LastIndexByte(before, '\n')}
}

func emptyMap(name string) *Node {
	return &Node{At: diag.Pos{File: name, Line: 1}, Fields: map[string]*Node{}}
}

func tooDeep(at diag.Pos) *diag.Error {
	return diag.Errorf(at, "lists and maps nest more than %d deep; flatten the data", value.MaxDepth)
}

func repeatedKey(key string, at, first diag.Pos) *diag.Error {
	return diag.Errorf(at, "the key %q is already set on line %d; keep one of the two", key, first.Line)
}

// curlyQuotes are what word processors and web pages put in place of quotes.
const curlyQuotes = "“”„‘’‚"
