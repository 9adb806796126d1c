package structured

import (
	"slices"
	"strings"
	"unicode"
)

// Programs disagree on whether a line is more of the value above it. The reader goes by the look
// of the line and of the file. Where that leaves doubt, the line is read as a key of its own, and
// the value above it cannot be changed.

// iniHabits is what the whole file tells about the program that reads it.
type iniHabits struct {
	// indentsKeys is set if a section's first key is indented, as in smb.conf and git's config.
	indentsKeys bool
	// hasBareKeys is set if a key has no value, as in my.cnf.
	hasBareKeys bool
	// knownProgram is set for a file of Samba, systemd, PHP or MySQL. These merge repeated sections, and ignore indentation.
	knownProgram bool
	// lastSeen has the index of the last line with each text, so that a missing end marker costs no search.
	lastSeen map[string]int
}

// knownHeaders are found only in the files of those programs.
var knownHeaders = strings.Fields(`[homes] [printers] [Unit] [Service] [Install] [Socket] [Timer] [PHP] [mysqld] [mariadb]`)

func findHabits(lines []iniLine) iniHabits {
	h := iniHabits{lastSeen: map[string]int{}}
	afterHeader, depth := false, 0
	for i, line := range lines {
		if h.lastSeen[line.text] = i; line.isBlank() || line.isComment() {
			continue
		}
		if afterHeader && line.text[0] != '[' {
			depth = len(line.indent)
			h.indentsKeys = h.indentsKeys || depth > 0
		}
		key, _, _ := strings.Cut(line.text, "=")
		h.knownProgram = h.knownProgram || slices.Contains(knownHeaders, line.text) || strings.TrimSpace(key) == "workgroup"
		afterHeader = line.text[0] == '[' && line.indent == ""
		h.hasBareKeys = h.hasBareKeys || len(line.indent) <= depth && looksLikeBareKey(line.text)
	}
	return h
}

func isWord(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-'
	})
}

func looksLikeBareKey(line string) bool {
	key, isBare := bareKey(line)
	return isBare && isWord(key) && unicode.IsLetter(rune(key[0])) || strings.HasPrefix(line, "!include")
}

// looksLikeKey tells "guest ok = no" from "--port=80", "flask>=2", "six==1" and "http://host".
func looksLikeKey(line string) bool {
	split := delimiter(line)
	if split <= 0 || line[0] == '-' || line[0] == '/' {
		return false
	}
	if line[split] == ':' {
		return isWord(line[:split]) && (split+1 == len(line) || line[split+1] == ' ')
	}
	return !strings.ContainsAny(line[:split], `<>!~?"'^$%\|;&`+"`") && !strings.HasPrefix(line[split:], "==")
}

func looksLikeHeader(line string) bool {
	header, _ := cutComment(line)
	return strings.HasPrefix(header, "[") && strings.HasSuffix(header, "]")
}

// readValue returns the whole of a value that starts with first, and passes its other lines.
func (r *iniReader) readValue(e *iniEntry, first, section string) string {
	if marker, found := strings.CutPrefix(first, "<<"); found {
		if marker = strings.TrimSpace(marker); marker != "" && r.lastSeen[marker] >= r.at {
			e.marker = marker
			lines := r.takeLines(e, 1+slices.IndexFunc(r.lines[r.at:], func(l iniLine) bool { return l.text == marker }))
			return strings.Join(lines[:len(lines)-1], "\n")
		}
	}
	if count := r.quotedLines(e, first); count > 0 {
		return strings.TrimRight(first+"\n"+strings.Join(r.takeLines(e, count), "\n"), iniSpace)
	}
	return r.readIndented(e, r.readBackslashed(e, first), section)
}

// takeLines makes the next lines part of e, and returns them as they are typed.
func (r *iniReader) takeLines(e *iniEntry, count int) (typed []string) {
	for _, line := range r.lines[r.at : r.at+count] {
		e.lines, typed = append(e.lines, line), append(typed, strings.TrimRight(r.text[line.start:line.end], "\r\n"))
	}
	r.at += count
	return typed
}

// quotedLines counts the further lines of a value that opens a quote which a later line closes, as in php.ini.
func (r *iniReader) quotedLines(e *iniEntry, first string) int {
	for _, quote := range []string{`"""`, `'''`, `"`} {
		if !strings.HasPrefix(first, quote) || strings.Count(first, quote) != 1 || endsInBackslash(first) {
			continue
		}
		hasKeys := false
		for i, line := range r.lines[r.at:] {
			if !strings.Contains(line.text, quote) {
				hasKeys = hasKeys || looksLikeKey(line.text) || looksLikeHeader(line.text)
				continue
			}
			if strings.Count(line.text, quote) != 1 || !strings.HasSuffix(line.text, quote) {
				return 0
			}
			// Two stray quotes must not swallow the keys between them.
			if quote == `"` && (hasKeys || line.isComment() || looksLikeKey(line.text)) {
				e.doubt = line.number
				return 0
			}
			return i + 1
		}
	}
	return 0
}

// endsInBackslash is false for a backslash that another one escapes.
func endsInBackslash(text string) bool {
	return (len(text)-len(strings.TrimRight(text, `\`)))%2 == 1
}

// readBackslashed joins the lines that a final backslash continues. Comments among them are passed over, as systemd does.
func (r *iniReader) readBackslashed(e *iniEntry, text string) string {
	var joined strings.Builder
	for endsInBackslash(text) {
		skipped := slices.IndexFunc(r.lines[r.at:], func(l iniLine) bool { return !l.isComment() })
		if skipped < 0 || r.lines[r.at+skipped].isBlank() {
			break
		}
		next, words := r.lines[r.at+skipped], strings.TrimRight(text[:len(text)-1], " \t")
		spaced := len(words) < len(text)-1 || words == ""
		// The backslash may be the end of a Windows path.
		if len(next.indent) <= len(e.lines[0].indent) && (looksLikeHeader(next.text) || !spaced && looksLikeKey(next.text)) {
			e.doubt = next.number
			break
		}
		if joined.WriteString(words); words != "" && (spaced || next.indent != "") {
			joined.WriteString(" ")
		}
		e.lines, text, r.at = append(e.lines, next), next.text, r.at+skipped+1
	}
	return joined.String() + text
}

// readIndented adds the lines that are indented deeper than the key, as Python's configparser does.
func (r *iniReader) readIndented(e *iniEntry, first, section string) string {
	parts, depth := []string{first}, len(e.lines[0].indent)
	var blanks []iniLine
	for i := r.at; i < len(r.lines) && e.doubt == 0; i++ {
		line := r.lines[i]
		if line.isComment() {
			continue
		} else if line.isBlank() {
			blanks = append(blanks, line)
			continue
		}
		if len(line.indent) <= depth || e.continuation == "" && !r.continues(e, first, line, section) {
			break
		}
		if e.continuation == "" {
			e.continuation, r.continuation = line.indent[depth:], line.indent[depth:]
		}
		for _, taken := range append(blanks, line) {
			e.lines, parts = append(e.lines, taken), append(parts, taken.text)
		}
		blanks, r.at = nil, i+1
	}
	return strings.Join(parts, "\n")
}

// continues judges the first line that is indented deeper than the key of e. It notes a doubt in e.
func (r *iniReader) continues(e *iniEntry, first string, line iniLine, section string) bool {
	// Nothing but more lines explains an empty value with a clearly indented line directly below it.
	opensList := first == "" && line.indent != " " && (r.at == line.number-1 || r.lines[r.at].isComment() && r.lines[r.at].indent != "")
	sure := true
	switch {
	case looksLikeHeader(line.text):
		if !opensList || r.indentsKeys {
			return false
		}
	case looksLikeKey(line.text):
		if r.indentsKeys && first != "" && !strings.ContainsAny(first[len(first)-1:], "{[(,") {
			return false
		}
		// Keys are indented by up to 4 columns, or by 8. A line that starts below the value, or far to the right, hangs from it.
		width := len(line.indent)
		hangs := first != "" && (width > 8 || width == len(e.head) && width > 4 && width < 8)
		sure = (opensList || hangs) && !r.indentsKeys && !r.knownProgram
	case looksLikeBareKey(line.text):
		sure = opensList || !r.hasBareKeys && !r.indentsKeys && !isMySQLSection(section)
	}
	if !sure {
		e.doubt = line.number
	}
	return sure
}

func isMySQLSection(name string) bool {
	return strings.HasPrefix(name, "mysql") || strings.HasPrefix(name, "mariadb") || strings.HasPrefix(name, "client")
}
