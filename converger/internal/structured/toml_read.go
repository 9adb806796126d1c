package structured

import (
	"cmp"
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

// parseTOML does not give the library a sound text to decode, since that compares each key with every other.
func parseTOML(text string) (body, error) {
	text = wholeLines(text)
	if top, sound := readTOML(text); sound {
		return tomlBody{text, top}, nil
	}
	err := toml.Unmarshal([]byte(text), new(map[string]any))
	if placed, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := placed.Position()
		return nil, fmt.Errorf("line %d: %s", line, strings.TrimPrefix(err.Error(), "toml: "))
	}
	return nil, cmp.Or(err, errors.New("this form of TOML cannot be edited in place; use file or template"))
}

func readTOML(text string) (top *table, sound bool) {
	var parser unstable.Parser
	parser.Reset([]byte(text))
	r, top := tomlReader{cursor: cursor{text: text}}, newTable()
	top.headed = true
	open := []*table{top}
	var line statement
	for !r.clashed && parser.NextExpression() {
		e := parser.Expression()
		keys, start := r.key(e)
		first := lineStart(text, start)
		line = statement{number: line.number + 1, above: aboveComments(text, line.end, first)}
		if e.Kind == unstable.KeyValue {
			line.node = r.node(e.Value())
		}
		line.span, line.rest = span{first, r.at + strings.IndexByte(text[r.at:], '\n') + 1}, r.at
		if line.node != nil {
			r.assign(open[len(open)-1], keys, line, indentAt(text, start))
		} else {
			if top.next < 0 {
				top.next = line.above
			}
			open = r.open(top, keys, e.Kind == unstable.ArrayTable, line.span)
		}
		for _, t := range open {
			t.lines = append(t.lines, line)
		}
	}
	if top.next < 0 {
		top.next = len(text)
	}
	return top, !r.clashed && parser.Error() == nil &&
		toml.Unmarshal([]byte("v = ["+strings.Join(r.unchecked, ",")+"]"), new(map[string]any)) == nil
}

type tomlReader struct {
	cursor
	// clashed is set once a key or table is defined twice.
	clashed bool
	// unchecked holds the numbers and dates, whose ranges the library's parser leaves to its decoder.
	unchecked []string
}

// open follows a header from t, and returns the tables on the way.
func (r *tomlReader) open(t *table, keys []string, isArray bool, line span) []*table {
	path := []*table{t}
	for i, key := range keys {
		_, taken := t.values[key]
		switch old := t.tables[key]; {
		case i < len(keys)-1:
		case isArray:
			taken, t.arrays[key] = taken || old != nil, append(t.arrays[key], newTable())
		default:
			taken = taken || t.arrays[key] != nil || old != nil && (old.headed || old.dotted)
		}
		r.clashed = r.clashed || taken
		t = t.child(key)
		path = append(path, t)
	}
	t.headed, t.next = true, line.end
	return path
}

func (r *tomlReader) assign(t *table, keys []string, a statement, prefix string) {
	t.next, t.prefix = a.end, prefix
	_, isValue := t.values[keys[0]]
	if old := t.tables[keys[0]]; isValue || t.arrays[keys[0]] != nil || old != nil && (len(keys) == 1 || !old.dotted) {
		r.clashed = true
	}
	if len(keys) == 1 {
		t.values[keys[0]] = a
		return
	}
	inner := t.child(keys[0])
	inner.dotted, inner.lines = true, append(inner.lines, a)
	r.assign(inner, keys[1:], a, prefix+tomlKey(keys[0])+".")
}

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
		n.value, r.unchecked = number(text), append(r.unchecked, text)
	default:
		n.value, r.unchecked = value.Spelled{Value: text, Text: text}, append(r.unchecked, text)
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
			r.assign(fields, keys, statement{node: m.node}, "")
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
