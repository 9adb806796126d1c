package structured

import (
	"strings"

	"agentd/converger/value"
)

type tomlWriter struct {
	patch
	inline brackets
}

func (t tomlBody) write(doc any, eol string) (string, error) {
	w := tomlWriter{patch{text: t.text, eol: eol}, brackets{text: t.text, eol: eol, key: tomlKey, quote: quoted}}
	fields, _ := doc.(map[string]any)
	w.edit(t.top, fields, "")
	return w.apply(), nil
}

func tomlKey(key string) string {
	if key == "" || strings.Trim(key, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-") != "" {
		return quoted(key)
	}
	return key
}

func below(path, key string) string { return strings.TrimPrefix(path+"."+tomlKey(key), ".") }

// asTables is nil unless v is a list of maps.
func asTables(v any) (tables []map[string]any) {
	items, _ := v.([]any)
	for _, item := range items {
		fields, isMap := item.(map[string]any)
		if !isMap {
			return nil
		}
		tables = append(tables, fields)
	}
	return tables
}

func tomlLayout(indent string) layout { return layout{indent: indent, colon: " = ", space: " "} }

// statements lists all that makes up one key of t.
func (t *table) statements(key string) (lines []statement) {
	if a, found := t.values[key]; found {
		return []statement{a}
	}
	if inner := t.tables[key]; inner != nil {
		return inner.lines
	}
	for _, item := range t.arrays[key] {
		lines = append(lines, item.lines...)
	}
	return lines
}

// remove takes out statements. The comments on their lines stay if the key does, with a value of another kind.
func (w *tomlWriter) remove(lines []statement, keepComments bool) {
	for _, line := range lines {
		var comments []string
		if keepComments {
			if line.node != nil {
				comments = line.node.comments(w.text)
			}
			comments = append(comments, commentsBetween(w.text[line.rest:line.end])...)
		}
		w.replace(line.span, surround("", comments, w.eol))
	}
}

func (w *tomlWriter) assign(a statement, v any) {
	indent := indentAt(w.text, a.start)
	text := w.inline.rewrite(a.node, v, tomlLayout(indent))
	w.replace(span{a.start, a.node.end}, surround(indent, w.inline.takeDisplaced(), w.eol)+w.text[a.start:a.node.start]+text)
}

func (w *tomlWriter) edit(t *table, fields map[string]any, path string) {
	added := map[string]any{}
	for _, key := range value.Keys(fields) {
		v := fields[key]
		inner, isMap := v.(map[string]any)
		switch a, old := t.values[key], t.tables[key]; {
		case a.node != nil:
			w.assign(a, v)
		case old != nil && isMap && (old.headed || len(inner) > 0):
			w.edit(old, inner, below(path, key))
		case t.arrays[key] != nil && asTables(v) != nil:
			w.editArray(t.arrays[key], v, below(path, key))
		default:
			added[key] = v
		}
	}
	for key := range t.value() {
		_, kept := fields[key]
		if _, anew := added[key]; anew || !kept {
			w.remove(t.statements(key), anew)
		}
	}
	end := len(w.text)
	if path != "" {
		end = t.lines[len(t.lines)-1].end
	}
	lines, sections := w.encode(added, path, t.prefix, t.dotted)
	if t.next >= 0 {
		w.addLines(t.next, lines)
	} else if lines != "" {
		w.addSection(end, "["+path+"]"+w.eol+lines)
	}
	for _, section := range sections {
		w.addSection(end, section)
	}
}

func (w *tomlWriter) editArray(old []*table, v any, path string) {
	items, _ := v.([]any)
	places, pair := make([]span, len(old)), align
	for i, t := range old {
		first, last := t.lines[0], t.lines[len(t.lines)-1]
		places[i] = span{first.above, last.end}
		// A table with other tables between its parts cannot move, so another order is made by changing each one's values.
		if last.number-first.number != len(t.lines)-1 {
			pair = alignInOrder
		}
	}
	from, tables := pair(tableValues(old), items), asTables(v)
	w.arrange(places, from,
		func(i int) { w.edit(old[from[i]], tables[i], path) },
		func(i int) string { return w.section("[["+path+"]]", tables[i], path) })
	for _, t := range dropped(old, from) {
		w.remove(t.lines, false)
	}
}

// encode writes new keys: maps and lists of maps as sections, unless all must be inline.
func (w *tomlWriter) encode(fields map[string]any, path, prefix string, inline bool) (_ string, sections []string) {
	var lines strings.Builder
	for _, key := range value.Keys(fields) {
		inner, isMap := fields[key].(map[string]any)
		switch name, tables := below(path, key), asTables(fields[key]); {
		case inline || !isMap && tables == nil:
			lines.WriteString(prefix + tomlKey(key) + " = " + w.inline.encode(fields[key], tomlLayout("")) + w.eol)
		case isMap:
			sections = append(sections, w.section("["+name+"]", inner, name))
		default:
			for _, item := range tables {
				sections = append(sections, w.section("[["+name+"]]", item, name))
			}
		}
	}
	return lines.String(), sections
}

func (w *tomlWriter) section(header string, fields map[string]any, path string) string {
	lines, sections := w.encode(fields, path, "", false)
	return strings.Join(append([]string{header + w.eol + lines}, sections...), w.eol)
}
