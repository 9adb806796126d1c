package structured

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"agentd/converger/diag"
)

const iniSpace = " \t\r\n\v\f"

// iniBody leaves quotes, escapes and comments inside a line to the value, since no two programs agree on them.
type iniBody struct {
	text string
	// top has the keys above the first header.
	top *iniSection
	// sections has one item for each header of a name.
	sections map[string][]*iniSection
	// equals is the file's way to part a key from its value.
	equals string
	// continuation is how much deeper than its key the file indents the later lines of a value, if it has any.
	continuation string
	iniHabits
}

// iniSection is one header and the keys under it.
type iniSection struct {
	// span takes in the comments directly above and below.
	span
	name   string
	header iniLine
	// place counts the file's headers up to this one.
	place int
	keys  map[string][]*iniEntry
	// next is where a new key goes.
	next   int
	indent string
}

type iniLine struct {
	span
	number int
	// text has no white space at its ends.
	indent, text string
}

func (l iniLine) isComment() bool { return strings.IndexAny(strings.TrimSpace(l.text), "#;") == 0 }
func (l iniLine) isBlank() bool   { return strings.TrimSpace(l.text) == "" }

// iniEntry is a key and its value.
type iniEntry struct {
	// lines leaves out the comments among them.
	lines []iniLine
	// head is all before the value, which is nil for a bare key.
	head  string
	value any
	// marker ends a heredoc.
	marker string
	// continuation is how much deeper than the key the later lines are indented, if that makes them part of the value.
	continuation string
	// doubt is the number of a line that some programs would take for more of the value, or 0.
	doubt int
}

type iniReader struct {
	*iniBody
	lines []iniLine
	// at is the index of the next line.
	at int
	// headers counts those that have been read.
	headers int
}

func parseINI(text string) (body, error) {
	text = wholeLines(text)
	section := &iniSection{keys: map[string][]*iniEntry{}, next: len(text)}
	r := iniReader{iniBody: &iniBody{text: text, top: section, sections: map[string][]*iniSection{}, equals: " = "}}
	at := 0
	for raw := range strings.Lines(text) {
		r.lines = append(r.lines, iniLine{span{at, at + len(raw)}, len(r.lines) + 1, indentAt(raw, 0), strings.Trim(raw, iniSpace)})
		at += len(raw)
	}
	r.iniHabits = findHabits(r.lines)
	// floor is where the last header or value ends.
	floor := 0
	for r.at < len(r.lines) {
		line := r.lines[r.at]
		r.at++
		var err error
		switch {
		case line.isComment() && line.start == section.end:
			section.end = line.end
			continue
		case line.isComment() || line.isBlank():
			continue
		case line.text[0] == '[':
			start := aboveComments(text, floor, line.start)
			section.end = min(section.end, start)
			section, err = r.open(line, start)
		default:
			err = r.readEntry(section, line)
		}
		if err != nil {
			return nil, lineError(text, line.start, "%w", err)
		}
		floor = r.lines[r.at-1].end
		section.end, section.next = floor, floor
	}
	return r.iniBody, nil
}

// sectionName reads a header. The name runs to the first ] that only a comment follows, or else to the first ].
func sectionName(header string) (name string, closed bool) {
	inQuotes := false
	for i := 1; i < len(header); i++ {
		switch header[i] {
		case '"':
			inQuotes = !inQuotes
		case ']':
			rest := strings.TrimSpace(header[i+1:])
			if rest == "" || !inQuotes && (rest[0] == '#' || rest[0] == ';') {
				return strings.Trim(header[1:i], iniSpace), true
			}
		}
	}
	name, _, closed = strings.Cut(header[1:], "]")
	return strings.Trim(name, iniSpace), closed
}

func (r *iniReader) open(header iniLine, start int) (*iniSection, error) {
	name, closed := sectionName(header.text)
	if !closed || name == "" {
		return nil, errors.New("a section's header must be [name]")
	} else if r.top.keys[name] != nil {
		return nil, fmt.Errorf("%q is both a section and a key outside any; use line or template", name)
	} else if err := checkININame(joinWords(name)); err != nil {
		return nil, fmt.Errorf("in this header, %w", err)
	}
	if len(r.sections) == 0 && len(r.top.keys) == 0 {
		r.top.next = start
	}
	r.headers++
	section := &iniSection{span: span{start: start}, name: name, header: header, place: r.headers, keys: map[string][]*iniEntry{}}
	r.sections[name] = append(r.sections[name], section)
	return section, nil
}

// checkININame also knows the no-break space of Latin-1, since an INI file need not be UTF-8.
func checkININame(name string) error {
	if !utf8.ValidString(name) && utf8.ValidString(strings.ReplaceAll(name, "\xa0", " ")) {
		name = strings.ReplaceAll(name, "\xa0", "\u00a0")
	}
	return diag.CheckKey(name)
}

// delimiter is the index of the = or : after the key of a line, or -1.
func delimiter(line string) int {
	split := strings.IndexByte(line, '=')
	if colon := strings.IndexByte(line, ':'); colon >= 0 && (split < 0 || colon < split && strings.HasSuffix(strings.Fields(line)[0], ":")) {
		return colon
	}
	return split
}

// cutComment parts text from what many programs take for a comment after it.
func cutComment(text string) (rest, comment string) {
	var quote byte
	for i := range len(text) {
		switch char := text[i]; {
		case quote != 0:
			if char == quote && text[i-1] != '\\' {
				quote = 0
			}
		case char == '"' || char == '\'' && i == 0:
			quote = char
		case char != '#' && char != ';':
		case i > 0 && (text[i-1] == ' ' || text[i-1] == '\t'), i == 0 && strings.HasPrefix(text[1:], " "):
			return strings.TrimRight(text[:i], " \t"), text[i:]
		}
	}
	return text, ""
}

// bareKey returns the key of a line that has no value.
func bareKey(line string) (key string, isBare bool) {
	word, comment := cutComment(line)
	split := delimiter(line)
	// In "slot #1 = x", the # is part of the key.
	if isWord(word) && (split < 0 || split > len(word) && strings.IndexAny(comment, " \t") == 1) {
		return word, true
	}
	return line, split < 0
}

func (r *iniReader) readEntry(section *iniSection, line iniLine) error {
	raw := strings.TrimRight(r.text[line.start:line.end], "\r\n")
	e := &iniEntry{lines: []iniLine{line}}
	key, isBare := bareKey(line.text)
	if !isBare {
		split := delimiter(raw)
		rest := strings.TrimLeft(raw[split+1:], iniSpace)
		key, e.head = strings.Trim(raw[:split], iniSpace), raw[:len(raw)-len(rest)]
		if rest != "" && raw[split] == '=' {
			if r.equals = "="; strings.HasSuffix(e.head, " ") {
				r.equals = " = "
			}
		}
		first, size := utf8.DecodeRuneInString(rest)
		if _, err := diag.Visible(string(first)); err != nil && unicode.IsSpace(first) && strings.TrimSpace(rest[size:]) != "" {
			return fmt.Errorf("before this value, %w", err)
		}
		e.value = r.readValue(e, strings.TrimRight(rest, iniSpace), section.name)
	}
	// Without a delimiter, a no-break space may be what parts a key from its value.
	checked := key
	if !isBare {
		checked = joinWords(key)
	}
	if err := checkININame(checked); err != nil {
		return fmt.Errorf("in this key, %w", err)
	}
	if len(section.keys) == 0 || len(line.indent) < len(section.indent) {
		section.indent = line.indent
	}
	section.keys[key] = append(section.keys[key], e)
	return nil
}

func (s *iniSection) value() map[string]any {
	fields := make(map[string]any, len(s.keys))
	for key, entries := range s.keys {
		fields[key] = oneOrList(entryValues(entries))
	}
	return fields
}

func entryValues(entries []*iniEntry) []any {
	return mapped(entries, func(e *iniEntry) any { return e.value })
}

func oneOrList(items []any) any {
	if len(items) == 1 {
		return items[0]
	}
	return items
}
