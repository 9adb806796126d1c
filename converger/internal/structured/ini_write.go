package structured

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentd/converger/value"
)

type iniWriter struct {
	patch
	body *iniBody
	// err is the first refusal.
	err error
}

func (b *iniBody) write(doc any, eol string) (string, error) {
	w := &iniWriter{patch: patch{text: b.text, eol: eol}, body: b}
	fields, _ := doc.(map[string]any)
	top, wanted := map[string]any{}, map[string]value.Section{}
	for key, v := range fields {
		if s, isSection := v.(value.Section); isSection {
			wanted[key] = s
		} else {
			top[key] = v
		}
	}
	w.edit(b.top, top)
	for _, name := range value.Keys(b.sections) {
		if s, kept := wanted[name]; kept {
			w.editRecords(b.sections[name], recordsOf(s))
			delete(wanted, name)
			continue
		}
		for _, s := range b.sections[name] {
			w.edit(s, nil)
			w.replace(s.header.span, "")
		}
	}
	for _, name := range value.Keys(wanted) {
		if read, _ := sectionName("[" + name + "]"); name == "" || read != name || strings.ContainsAny(name, "\r\n") || checkININame(name) != nil {
			return "", fmt.Errorf("%+q cannot be the name of an INI section", name)
		}
		for _, record := range recordsOf(wanted[name]) {
			w.addSection(len(b.text), w.section(name, "", record.Fields))
		}
	}
	return w.apply(), w.err
}

func (w *iniWriter) section(name, indent string, fields map[string]any) string {
	return "[" + name + "]" + w.eol + w.editKeys(&iniSection{name: name, indent: indent}, fields)
}

// editRecords changes the sections of one name. Each keeps its own comments, and takes them along if it moves or goes.
func (w *iniWriter) editRecords(old []*iniSection, records []value.Section) {
	places, before, byLine := make([]span, len(old)), make([]any, len(old)), map[int]int{}
	for i, s := range old {
		places[i], before[i], byLine[s.header.number] = s.span, s.value(), i
	}
	a := newAlignment(before, mapped(records, func(record value.Section) any { return record.Fields }))
	for i, record := range records {
		if source, found := byLine[record.Line]; found {
			a.pair(i, source)
		}
	}
	declared := !slices.Contains(a.taken, true)
	a.pairEqual()
	a.pairSimilar()
	// In a list that was made of the old records, an unknown one is new, and no successor to one that was removed.
	if declared {
		a.pairInPlace()
	}
	last := old[len(old)-1]
	w.arrange(places, a.from,
		func(i int) { w.edit(old[a.from[i]], records[i].Fields) },
		func(i int) string { return w.section(last.name, last.indent, records[i].Fields) })
	for _, s := range dropped(old, a.from) {
		w.replace(span{aboveBlankLines(w.text, s.start), s.end}, "")
	}
}

func aboveBlankLines(text string, at int) int {
	for at > 0 && strings.TrimSpace(text[lineStart(text, at-1):at]) == "" {
		at = lineStart(text, at-1)
	}
	return at
}

func (w *iniWriter) edit(s *iniSection, fields map[string]any) {
	w.addLines(s.next, w.editKeys(s, fields))
}

// editKeys changes the keys that a section has, and returns the lines of the new ones.
func (w *iniWriter) editKeys(s *iniSection, fields map[string]any) string {
	keys := s.value()
	for key := range fields {
		keys[key] = nil
	}
	staying := stayingKeys(s.keys, fields)
	var added strings.Builder
	for _, key := range value.Keys(keys) {
		var items []any
		v, kept := fields[key]
		if kept {
			items = value.List(v)
		}
		var err error
		switch twin := staying[strings.ToLower(key)]; {
		case kept && len(items) == 0:
			err = errors.New("is an empty list, which INI lacks; remove a key with delete(map, key)")
		case s.keys[key] != nil:
			err = w.editKey(key, s.keys[key], items)
		case twin != "":
			err = caseTwin(twin)
		default:
			for i := 0; i < len(items) && err == nil; i++ {
				var text string
				text, err = w.newEntry(s.indent, key, items[i])
				added.WriteString(text)
			}
		}
		if err != nil && w.err == nil {
			w.err = fmt.Errorf("%s %w", pathName([]string{strings.TrimPrefix(s.name+"."+key, ".")}), err)
		}
	}
	return added.String()
}

// stayingKeys finds, by its lower case, each old key that is still in fields.
func stayingKeys[V any](old map[string]V, fields map[string]any) map[string]string {
	staying := map[string]string{}
	for _, key := range value.Keys(old) {
		if _, stays := fields[key]; stays {
			staying[strings.ToLower(key)] = key
		}
	}
	return staying
}

func caseTwin(twin string) error {
	return fmt.Errorf("would stand beside %s, which many programs take for the same key; use that spelling, or delete it", twin)
}

// editKey gives new values to a key that is there once or several times.
func (w *iniWriter) editKey(key string, old []*iniEntry, items []any) (err error) {
	from, next := alignInOrder(entryValues(old), items), old[0].lines[0].start
	for i := 0; i < len(items) && err == nil; i++ {
		if from[i] < 0 {
			var text string
			text, err = w.newEntry(old[0].lines[0].indent, key, items[i])
			w.addLines(next, text)
			continue
		}
		e := old[from[i]]
		if next = e.lines[len(e.lines)-1].end; !same(e.value, items[i]) {
			err = cmp.Or(e.checkDoubt(), w.change(key, e, items[i]))
		}
	}
	for _, e := range dropped(old, from) {
		err = cmp.Or(err, e.checkDoubt())
		w.remove(e.lines)
	}
	return err
}

func (e *iniEntry) checkDoubt() error {
	if e.doubt == 0 {
		return nil
	}
	return fmt.Errorf("seems to go on in line %d, which could also be a key of its own, so it cannot be changed safely; "+
		"join the lines or indent them alike, or use line or template", e.doubt)
}

func (w *iniWriter) remove(lines []iniLine) {
	for _, line := range lines {
		w.replace(line.span, "")
	}
}

func (w *iniWriter) newEntry(indent, key string, v any) (string, error) {
	lines, err := iniLines(indent, key, indent+key+w.body.equals, w.body.continuation, v)
	return surround("", lines, w.eol), err
}

func (w *iniWriter) change(key string, e *iniEntry, v any) error {
	first, rest := e.lines[0], e.lines[1:]
	text, _ := v.(string)
	if e.marker != "" && strings.Contains(text, "\n") {
		return w.changeHeredoc(e, text)
	}
	head := e.head
	if e.value == nil || strings.TrimSpace(head) == first.text {
		head = first.indent + key + w.body.equals
	}
	lines, err := iniLines(first.indent, key, head, cmp.Or(e.continuation, w.body.continuation), v)
	if err != nil {
		return err
	}
	if lines[0] != strings.TrimRight(w.text[first.start:first.end], iniSpace) {
		// To some programs a comment after the value would be part of it, but all know one on a line of its own.
		typed := strings.Trim(w.text[first.start+len(e.head):first.end], iniSpace)
		_, comment := cutComment(typed)
		_, own := cutComment(text)
		if comment != "" && (e.value == nil || own == "" && !endsInBackslash(comment)) {
			lines[0] = first.indent + comment + w.eol + lines[0]
		}
		w.replace(first.span, lines[0]+w.eol)
	}
	w.changeLines(first.end, rest, lines[1:])
	return nil
}

// changeLines replaces the later lines of a value, which start at next. Those that stay keep their place among the comments.
func (w *iniWriter) changeLines(next int, old []iniLine, lines []string) {
	before := mapped(old, func(line iniLine) any { return line.text })
	after := mapped(lines, func(line string) any { return strings.Trim(line, iniSpace) })
	from := alignInOrder(before, after)
	for i, source := range from {
		if source < 0 {
			w.addLines(next, lines[i]+w.eol)
			continue
		}
		if next = old[source].end; before[source] != after[i] {
			w.replace(old[source].span, lines[i]+w.eol)
		}
	}
	w.remove(dropped(old, from))
}

func (w *iniWriter) changeHeredoc(e *iniEntry, text string) error {
	lines := strings.Split(text, "\n")
	if slices.ContainsFunc(lines, func(line string) bool { return strings.Trim(line, iniSpace) == e.marker }) {
		return fmt.Errorf("holds a line %s, which would end the value; give the file another end marker", e.marker)
	}
	w.replace(span{e.lines[0].end, e.lines[len(e.lines)-1].start}, surround("", lines, w.eol))
	return nil
}

// iniLines writes one key and value. continuation indents the later lines of a value; without it there can be none.
func iniLines(indent, key, head, continuation string, v any) ([]string, error) {
	text, isText := v.(string)
	switch {
	case key == "" || key != strings.TrimSpace(key) || strings.ContainsAny(key, "=\r\n") || strings.IndexAny(key, "[#;") == 0:
		return nil, errors.New("cannot be an INI key")
	case checkININame(key) != nil:
		return nil, fmt.Errorf("cannot be an INI key: %w", checkININame(key))
	case v == nil:
		return []string{indent + key}, nil
	case !isText:
		return nil, errors.New("nests too deep; INI has only sections, keys and text")
	case strings.ContainsAny(text, "\r\x00") || strings.Contains(text, "\n") && continuation == "":
		return nil, errors.New("holds a line break or NUL, which INI cannot escape; give a list to repeat the key")
	}
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		switch {
		case line != strings.TrimSpace(line) || strings.HasSuffix(text, `\`) || strings.HasSuffix(text, "\n"):
			return nil, errors.New("has white space at an end, or a final backslash, which INI would misread; add the quotes that the program expects")
		case i == 0:
			lines[i] = strings.TrimRight(head+line, " ")
		case strings.IndexAny(line, "#;") == 0:
			return nil, errors.New("has a line that starts with # or ;, which would be read as a comment")
		case line != "":
			lines[i] = indent + continuation + line
		}
	}
	return lines, nil
}
