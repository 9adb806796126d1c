package structured

import (
	"slices"
	"strings"
	"unicode"

	"agentd/converger/value"
)

type yamlBody struct {
	text string
	// top is nil in a text with no more than comments.
	top *node
}

func (y yamlBody) root() any {
	if y.top == nil {
		return map[string]any{}
	}
	return y.top.value
}

func (y yamlBody) write(doc any, eol string) (string, error) {
	w := yamlWriter{brackets: brackets{text: y.text, eol: eol, key: yamlText, quote: yamlText}}
	if y.top == nil {
		return endLine(y.text, eol) + w.block(doc, "") + eol, nil
	}
	before, after := y.text[:y.top.start], y.text[y.top.end:]
	indent := indentAt(y.text, y.top.start)
	var text string
	if len(y.top.members) == 0 {
		w.displaced, text = y.top.comments(y.text), w.block(doc, indent)
	} else {
		text = w.edit(y.top, doc, indent)
	}
	text = surround("", w.takeDisplaced(), eol+indent) + text
	if w.last != nil && w.last != y.top.lastValue() {
		after = endLine(w.afterBlockScalar(after, ""), eol)
		if after == "" && w.last.end < len(y.text) {
			after = eol
		}
	}
	return y.keepUnended(before + text + after), nil
}

// keepUnended is for a file that ends in a block scalar and has no final line break. If the edited
// text goes on after that block, the block gets a - so that its value gains no line break.
func (y yamlBody) keepUnended(edited string) string {
	n := y.top.lastValue()
	block := y.text[n.start:]
	at := strings.LastIndex(edited, block)
	if !n.scalarLines || n.end < len(y.text) || strings.HasSuffix(block, "\n") || at < 0 || at+len(block) == len(edited) {
		return edited
	}
	old := blockIndicators(edited, at)
	return edited[:at] + strings.NewReplacer("+", "", "-", "").Replace(old) + "-" + edited[at+len(old):]
}

// lastValue is the scalar or bracketed value with which the text of n ends.
func (n *node) lastValue() *node {
	for n.block {
		n = n.members[len(n.members)-1].node
	}
	return n
}

// isYAMLWord reports whether YAML 1.1 reads text as a bool, though 1.2 does not.
func isYAMLWord(text string) bool {
	return slices.Contains([]string{"y", "n", "yes", "no", "on", "off"}, strings.ToLower(text))
}

// yamlText leaves out the quotes only where every reader, in any place, sees this same text.
func yamlText(text string) string {
	for i, r := range text {
		if !unicode.IsLetter(r) && r != '/' && r != '_' && (i == 0 || !strings.ContainsRune("0123456789.-@ ", r)) {
			return quoted(text)
		}
	}
	if isYAMLWord(text) || strings.HasSuffix(text, " ") || slices.Contains([]string{"", "true", "false", "null"}, strings.ToLower(text)) {
		return quoted(text)
	}
	return text
}

type yamlWriter struct {
	brackets
	// last is the block scalar with which the text so far ends, or nil.
	last *node
}

func yamlLayout(indent string) layout { return layout{indent: indent, colon: ": ", space: " "} }

func hasMembers(v any) bool {
	items, _ := v.([]any)
	fields, _ := v.(map[string]any)
	return len(items)+len(fields) > 0
}

// block writes a new value whose first line is already indented.
func (w *yamlWriter) block(v any, indent string) string {
	if !hasMembers(v) {
		return w.encode(v, yamlLayout(indent))
	}
	items, _ := v.([]any)
	lines := mapped(items, func(item any) string { return "-" + w.after(false, item, indent, "") })
	fields, _ := v.(map[string]any)
	for _, key := range value.Keys(fields) {
		lines = append(lines, yamlText(key)+":"+w.after(true, fields[key], indent, ""))
	}
	return strings.Join(lines, w.eol+indent)
}

// after writes what follows a colon or a dash.
func (w *yamlWriter) after(colon bool, v any, indent, comment string) string {
	if indent += "  "; hasMembers(v) && (colon || comment != "") {
		return comment + w.eol + indent + w.block(v, indent)
	}
	return " " + w.block(v, indent) + comment
}

// afterBlockScalar changes the comments and blank lines of a gap, which used to follow something
// else, so that they do not become part of the block scalar that they now follow.
func (w *yamlWriter) afterBlockScalar(gap, indent string) string {
	lines := strings.Split(gap, "\n")
	first := 1
	for ; first < len(lines)-1 && strings.TrimSpace(lines[first]) == ""; first++ {
		lines[first] = strings.TrimLeft(lines[first], " \t")
	}
	if first < len(lines) && strings.HasPrefix(strings.TrimSpace(lines[first]), "#") {
		// The first comment that is indented less than the block ends it.
		lines[first] = indent + strings.TrimLeft(lines[first], " \t")
	}
	if w.last.keepsBlanks {
		lines = slices.Delete(lines, 1, first)
	}
	return strings.Join(lines, "\n")
}

// edit is rewrite for a node that may be a block. outer is the indentation of its key or dash.
func (w *yamlWriter) edit(n *node, v any, outer string) string {
	slots := n.slots(v)
	if !n.block || len(slots) == 0 {
		w.last = nil
		return w.rewrite(n, v, yamlLayout(outer))
	}
	indent := strings.Repeat(" ", n.start-lineStart(w.text, n.start))
	gapBefore := func(i int) string {
		if i <= 0 {
			return w.eol + indent
		}
		return w.text[n.members[i-1].end:n.members[i].start]
	}
	orphans := n.orphans(slots, func(i int) []string {
		if gap := gapBefore(i); strings.Contains(gap, "#") {
			return []string{strings.TrimSuffix(gap[:strings.LastIndexByte(gap, '\n')], "\r")}
		}
		return nil
	})
	_, isMap := v.(map[string]any)
	var out strings.Builder
	writeGap := func(gap string, from int) {
		if w.last != nil && (from <= 0 || orphans[from] != nil || w.last != n.members[from-1].node.lastValue()) {
			gap = w.afterBlockScalar(gap, indent)
		}
		out.WriteString(gap)
		w.last = nil
	}
	w.last = nil
	for _, s := range slots {
		writeGap(strings.Join(orphans[s.from], "")+gapBefore(s.from), s.from)
		switch {
		case s.from >= 0:
			text := w.member(n.members[s.from], isMap, s.value, indent)
			out.WriteString(surround("", w.takeDisplaced(), w.eol+indent) + text)
		case isMap:
			out.WriteString(yamlText(s.key) + ":" + w.after(true, s.value, indent, ""))
		default:
			out.WriteString("-" + w.after(false, s.value, indent, ""))
		}
	}
	if rest := orphans[len(n.members)]; rest != nil {
		writeGap(strings.Join(rest, ""), -1)
	}
	return strings.TrimLeft(out.String(), " \t\r\n")
}

func (w *yamlWriter) member(m member, colon bool, v any, indent string) string {
	n := m.node
	if same(n.value, v) {
		if last := n.lastValue(); last.scalarLines {
			w.last = last
		}
		return w.text[m.start:m.end]
	}
	old, between, comment := w.text[n.start:n.end], w.text[m.head:n.start], w.text[n.end:m.end]
	_, isList := v.([]any)
	if len(n.slots(v)) > 0 || isList && strings.HasPrefix(old, "[") && len(n.comments(w.text)) > 0 {
		return w.text[m.start:n.start] + w.edit(n, v, indent) + comment
	}
	// One comment stays on the key's line, and the others go above it.
	comments := slices.Concat(commentsBetween(between), n.comments(w.text))
	if _, remark, found := strings.Cut(between[:lineEnd(between, 0)], " #"); found && !strings.Contains(comment, "#") {
		comment, comments = " #"+remark, comments[1:]
	} else if n.scalarLines && len(comments) == 1 {
		comment, comments = " "+comments[0], nil
	}
	w.displaced = append(w.displaced, comments...)
	head := w.text[m.start:m.head]
	// The anchor stays. A tag belongs to the old value.
	for line := range strings.Lines(between) {
		properties, _, _ := strings.Cut(line, "#")
		for word := range strings.FieldsSeq(properties) {
			if word[0] == '&' {
				head, colon = head+" "+word, true
			}
		}
	}
	if strings.HasPrefix(comment, "#") {
		comment = " " + comment
	}
	if text, isText := v.(string); isText && strings.IndexAny(old, `"'`) == 0 {
		return head + " " + quoted(text) + comment
	}
	return head + w.after(colon, v, indent, comment)
}
