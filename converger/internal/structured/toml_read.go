package structured

import (
	"errors"
	"fmt"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"agentd/converger/value"
)

// table is a TOML table, which may be spread over the file. Each of its keys is in one of the maps.
type table struct {
	values map[string]statement
	tables map[string]*table
	arrays map[string][]*table
	// lines are all the statements in it and below it, with its header.
	lines []statement
	// next is where a new key goes, after prefix. It is -1 if only the headers of other tables name this one.
	next           int
	prefix         string
	headed, dotted bool
}

// statement is a header, or a key and its value.
type statement struct {
	// span is its whole lines.
	span
	// number counts the statements of the file.
	number int
	// above is where the comments directly above it start, and rest where the comment after it may.
	above, rest int
	// node is nil for a header.
	node *node
}

func newTable() *table {
	return &table{values: map[string]statement{}, tables: map[string]*table{}, arrays: map[string][]*table{}, next: -1}
}

func (t *table) child(key string) *table {
	if array := t.arrays[key]; array != nil {
		return array[len(array)-1]
	}
	if t.tables[key] == nil {
		t.tables[key] = newTable()
	}
	return t.tables[key]
}

func (t *table) value() map[string]any {
	fields := map[string]any{}
	for key, a := range t.values {
		fields[key] = a.node.value
	}
	for key, inner := range t.tables {
		fields[key] = inner.value()
	}
	for key, array := range t.arrays {
		fields[key] = tableValues(array)
	}
	return fields
}

func tableValues(array []*table) []any {
	return mapped(array, func(t *table) any { return t.value() })
}

type tomlBody struct {
	text string
	top  *table
}

func (t tomlBody) root() any { return t.top.value() }

func parseTOML(text string) (body, error) {
	text = wholeLines(text)
	if err := toml.Unmarshal([]byte(text), new(map[string]any)); err != nil {
		if placed, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := placed.Position()
			return nil, fmt.Errorf("line %d: %s", line, strings.TrimPrefix(err.Error(), "toml: "))
		}
		return nil, err
	}
	var parser unstable.Parser
	parser.Reset([]byte(text))
	r, top := tomlReader{cursor{text: text}}, newTable()
	top.headed = true
	open := []*table{top}
	var line statement
	for parser.NextExpression() {
		e := parser.Expression()
		keys, start := r.key(e)
		first := lineStart(text, start)
		line = statement{number: line.number + 1, above: aboveComments(text, line.end, first)}
		if e.Kind == unstable.KeyValue {
			line.node = r.node(e.Value())
		}
		line.span, line.rest = span{first, r.at + strings.IndexByte(text[r.at:], '\n') + 1}, r.at
		if line.node != nil {
			open[len(open)-1].assign(keys, line, indentAt(text, start))
		} else {
			if top.next < 0 {
				top.next = line.above
			}
			open = top.open(keys, e.Kind == unstable.ArrayTable, line.span)
		}
		for _, t := range open {
			t.lines = append(t.lines, line)
		}
	}
	if top.next < 0 {
		top.next = len(text)
	}
	return tomlBody{text, top}, parser.Error()
}

// open follows a header, and returns the tables on the way.
func (t *table) open(keys []string, isArray bool, line span) []*table {
	path := []*table{t}
	for i, key := range keys {
		if isArray && i == len(keys)-1 {
			t.arrays[key] = append(t.arrays[key], newTable())
		}
		t = t.child(key)
		path = append(path, t)
	}
	t.headed, t.next = true, line.end
	return path
}

func (t *table) assign(keys []string, a statement, prefix string) {
	t.next, t.prefix = a.end, prefix
	if len(keys) == 1 {
		t.values[keys[0]] = a
		return
	}
	inner := t.child(keys[0])
	inner.dotted, inner.lines = true, append(inner.lines, a)
	inner.assign(keys[1:], a, prefix+tomlKey(keys[0])+".")
}

type tomlReader struct{ cursor }

func (r *tomlReader) key(e *unstable.Node) (keys []string, start int) {
	for parts := e.Key(); parts.Next(); {
		part := parts.Node()
		if keys == nil {
			start = int(part.Raw.Offset)
		}
		keys, r.at = append(keys, string(part.Data)), int(part.Raw.Offset+part.Raw.Length)
	}
	return keys, start
}

func (r *tomlReader) node(e *unstable.Node) *node {
	r.skip("=,")
	n := &node{start: r.at}
	if e.Kind == unstable.Array || e.Kind == unstable.InlineTable {
		r.collection(n, e)
		return n
	}
	r.at += int(e.Raw.Length)
	n.end = r.at
	switch text := string(e.Data); e.Kind {
	case unstable.String:
		n.value = text
	case unstable.Bool:
		n.value = text == "true"
	case unstable.Integer, unstable.Float:
		n.value = number(text)
	default:
		n.value = value.Spelled{Value: text, Text: text}
	}
	return n
}

func (r *tomlReader) collection(n *node, e *unstable.Node) {
	r.at++
	fields, items := newTable(), []any{}
	for children := e.Children(); children.Next(); {
		r.skip(",")
		m, child := member{start: r.at, head: r.at}, children.Node()
		if e.Kind == unstable.Array {
			m.node = r.node(child)
			items = append(items, m.node.value)
		} else {
			keys, _ := r.key(child)
			m.key, m.head, n.dotted = keys[0], r.at, n.dotted || len(keys) > 1
			m.node = r.node(child.Value())
			fields.assign(keys, statement{node: m.node}, "")
		}
		m.end = r.at
		n.members = append(n.members, m)
	}
	r.skip(",")
	r.at++
	if n.end, n.value = r.at, items; e.Kind == unstable.InlineTable {
		n.value = fields.value()
	}
}
