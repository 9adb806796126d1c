package lookup

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"agentd/converger/diag"
	"agentd/converger/value"
)

// sharedSection lends its entries to every other.
const sharedSection = "DEFAULT"

type iniSection struct {
	order   []string
	entries map[string]*iniEntry
}

func newSection() *iniSection { return &iniSection{entries: map[string]*iniEntry{}} }

func (s *iniSection) put(key string, entry *iniEntry) {
	if s.entries[key] == nil {
		s.order = append(s.order, key)
	}
	s.entries[key] = entry
}

type iniEntry struct {
	at     diag.Pos
	indent int
	// lines is nil for a key without a value.
	lines []string
}

func (e *iniEntry) text() string { return strings.TrimRight(strings.Join(e.lines, "\n"), "\n") }

// iniReader reads the dialect of Python's configparser, in which quotes and a # after a value are
// part of it. Its errors never quote a line, which may hold a password.
type iniReader struct {
	options  iniOptions
	sections map[string]*iniSection
	current  *iniSection
	last     *iniEntry
}

// readSection returns the section that the options name, with the shared entries.
func readSection(file, text string, o iniOptions) (*iniSection, error) {
	r := &iniReader{options: o, sections: map[string]*iniSection{sharedSection: newSection()}}
	if o.Type == "properties" {
		o.Section, r.current = sharedSection, r.sections[sharedSection]
	}
	at := diag.Pos{File: file}
	for line := range strings.Lines(text) {
		at.Line++
		if err := r.readLine(line, at); err != nil {
			return nil, err
		}
	}
	own, merged := r.sections[o.Section], r.sections[sharedSection]
	if own == nil {
		for _, name := range value.Keys(r.sections) {
			if looksLike(name, o.Section) {
				return nil, diag.At(diag.Pos{File: file}, lookalikeError("section", name, o.Section))
			}
		}
		return nil, diag.Errorf(diag.Pos{File: file}, "there is no section %q%s", o.Section, diag.SuggestOrList(o.Section, value.Keys(r.sections)))
	}
	for _, key := range own.order {
		merged.put(key, own.entries[key])
	}
	return merged, nil
}

func (r *iniReader) readLine(line string, at diag.Pos) error {
	// As in Python, a no-break space indents a line as a plain one does.
	indent := utf8.RuneCountInString(strings.TrimSuffix(line, strings.TrimLeftFunc(line, unicode.IsSpace)))
	line = strings.TrimSpace(line)
	switch {
	case strings.HasPrefix(line, "#") || strings.HasPrefix(line, ";"):
	case r.last != nil && r.last.lines != nil && (line == "" || indent > r.last.indent):
		r.last.lines = append(r.last.lines, line)
	case line == "":
	case line[0] == '[' && strings.LastIndexByte(line, ']') > 1:
		name := line[1:strings.LastIndexByte(line, ']')]
		if r.sections[name] == nil {
			r.sections[name] = newSection()
		} else if name != sharedSection {
			return diag.Errorf(at, "the section %q comes twice; join the two", name)
		}
		r.current, r.last = r.sections[name], nil
	case r.current == nil:
		return diag.Errorf(at, "this line is in no [section]; for a file without sections, set the option type to properties")
	default:
		return r.readEntry(line, &iniEntry{at: at, indent: indent})
	}
	return nil
}

func (r *iniReader) readEntry(line string, entry *iniEntry) error {
	key := line
	if end := strings.IndexAny(line, "=:"); end >= 0 {
		key, entry.lines = strings.TrimSpace(line[:end]), []string{strings.TrimSpace(line[end+1:])}
	} else if !r.options.AllowNoValue {
		return diag.Errorf(entry.at, "expected key = value; for a key on its own, give the option allow_no_value")
	}
	key = r.options.fold(key)
	if earlier := r.current.entries[key]; earlier != nil {
		return diag.Errorf(entry.at, "the key %q is also on line %d; remove one", key, earlier.at.Line)
	}
	r.current.put(key, entry)
	r.last = entry
	return nil
}
