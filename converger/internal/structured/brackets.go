package structured

import (
	"strings"

	"agentd/converger/value"
)

// brackets writes the lists and maps that have brackets and commas.
type brackets struct {
	text, eol  string
	key, quote func(string) string
	// displaced collects the comments from inside values that were written anew. The caller puts
	// them on lines of their own.
	displaced []string
}

// layout is how to space a new value.
type layout struct {
	// indent is that of the line on which the value starts. With a unit of indentation, each member gets a line.
	indent, unit string
	// colon follows a key, and space follows a comma.
	colon, space string
}

func (b *brackets) takeDisplaced() (comments []string) {
	comments, b.displaced = b.displaced, nil
	return comments
}

// parts encodes each member of v, and returns the brackets that belong around them.
func (b *brackets) parts(v any, l layout) (parts []string, ends string) {
	if items, isList := v.([]any); isList {
		return mapped(items, func(item any) string { return b.encode(item, l) }), "[]"
	}
	fields, _ := v.(map[string]any)
	for _, key := range value.Keys(fields) {
		parts = append(parts, b.key(key)+l.colon+b.encode(fields[key], l))
	}
	return parts, "{}"
}

func (b *brackets) encode(v any, l layout) string {
	if !isCollection(v) {
		return scalar(v, b.quote)
	}
	inner := l
	inner.indent += l.unit
	parts, ends := b.parts(v, inner)
	if l.unit == "" || len(parts) == 0 {
		return ends[:1] + strings.Join(parts, ","+l.space) + ends[1:]
	}
	lead := b.eol + inner.indent
	return ends[:1] + lead + strings.Join(parts, ","+lead) + b.eol + l.indent + ends[1:]
}

// replace returns v as the text in place of n. A list that stays a list keeps its comments between its brackets.
func (b *brackets) replace(n *node, v any, l layout) string {
	comments := n.comments(b.text)
	if _, isList := v.([]any); !isList || len(comments) == 0 || b.text[n.start] != '[' {
		b.displaced = append(b.displaced, comments...)
		return b.encode(v, l)
	}
	parts, _ := b.parts(v, l)
	lead := b.eol + l.indent + "  "
	inside := surround(lead, comments, "")
	if len(n.members) == 0 {
		inside = strings.TrimRight(b.text[n.start+1:n.end-1], " \t\r\n")
		if last := indentAt(inside, len(inside)); strings.Contains(inside, "\n") && len(last) > len(l.indent) {
			lead = b.eol + last
		}
	}
	return "[" + inside + surround(lead, parts, ",") + b.eol + l.indent + "]"
}

// follow returns the layout for the members of n, and the text that leads up to a new one.
func (b *brackets) follow(n *node, leads []string, l layout) (_ layout, lead string) {
	last := len(n.members) - 1
	if _, isMap := n.value.(map[string]any); isMap {
		// A YAML member's head takes in the colon, so its spacing, which YAML prescribes, is not copied.
		m := n.members[last]
		if colon := b.text[m.head:m.node.start]; len(strings.Trim(colon, " ")) == 1 && len(colon) <= len(" = ") {
			l.colon, l.space = colon, colon[len(strings.TrimRight(colon, " ")):]
		}
	}
	if last > 0 && strings.Trim(leads[last], " \t") == "" {
		l.space = leads[last]
	}
	for _, lead := range leads[:last+1] {
		if strings.Contains(lead, "\n") {
			l.indent = indentAt(lead, len(lead))
		}
	}
	if strings.Contains(leads[last], "\n") {
		return l, b.eol + l.indent
	}
	if !strings.Contains(b.text[n.start:n.end], "\n") {
		l.unit = ""
	}
	return l, l.space
}

// rewrite returns the text of n, changed to hold v.
func (b *brackets) rewrite(n *node, v any, outer layout) string {
	if same(n.value, v) {
		return b.text[n.start:n.end]
	}
	slots := n.slots(v)
	if len(slots) == 0 {
		return b.replace(n, v, outer)
	}
	leads, tails, lastComma := b.gaps(n)
	l, usual := b.follow(n, leads, outer)
	orphans := n.orphans(slots, func(i int) []string {
		if strings.Contains(leads[i], "\n") {
			return commentsBetween(leads[i])
		}
		// The comment at the end of a shared line may be about the others on it.
		return commentsBetween(tails[i+1])
	})
	var out strings.Builder
	out.WriteString(b.text[n.start:n.start+1] + tails[0])
	commented := strings.Contains(tails[0], "#")
	startLine := func(from int, lead string) {
		out.WriteString(surround(b.eol+l.indent, orphans[from], ""))
		if (commented || orphans[from] != nil) && !strings.Contains(lead, "\n") {
			lead = b.eol + l.indent
		}
		out.WriteString(lead)
	}
	firstLead := leads[0]
	if strings.Contains(firstLead, "#") {
		firstLead = b.eol + l.indent
	}
	for i, s := range slots {
		lead, tail := usual, ""
		if s.from >= 0 {
			tail = tails[s.from+1]
		}
		if s.from > 0 || s.from == 0 && strings.Contains(leads[0], "\n") {
			lead = leads[s.from]
		}
		if i == 0 && !strings.Contains(lead, "#") {
			lead = firstLead
		}
		startLine(s.from, lead)
		out.WriteString(b.member(n, s, l))
		if i < len(slots)-1 || lastComma {
			out.WriteString(",")
		}
		out.WriteString(tail)
		commented = strings.Contains(tail, "#")
	}
	startLine(len(n.members), leads[len(n.members)])
	return out.String() + b.text[n.end-1:n.end]
}

func (b *brackets) member(n *node, s slot, l layout) string {
	if s.from < 0 {
		if _, isMap := n.value.(map[string]any); isMap {
			return b.key(s.key) + l.colon + b.encode(s.value, l)
		}
		return b.encode(s.value, l)
	}
	m := n.members[s.from]
	head, text := b.text[m.start:m.node.start], b.rewrite(m.node, s.value, l)
	if m.node.start == m.node.end {
		// YAML has empty values. A space parts what follows from the colon, anchor or tag.
		head += " "
	}
	return head + text
}

// gaps splits the text before each member, and before the closing bracket. Without its comma, each
// is the rest of the previous line and then what leads up to the member.
func (b *brackets) gaps(n *node) (leads, tails []string, lastComma bool) {
	from := n.start + 1
	for i := 0; i <= len(n.members); i++ {
		to := n.end - 1
		if i < len(n.members) {
			to = n.members[i].start
		}
		c := cursor{text: b.text[from:to]}
		c.skip("")
		gap, before := c.text, c.text[:c.at]
		if lastComma = c.take(","); lastComma {
			gap = strings.TrimRight(before, " \t") + c.text[c.at:]
		}
		split := lineEnd(gap, 0)
		if split == len(gap) {
			split = 0
		}
		tails, leads = append(tails, gap[:split]), append(leads, gap[split:])
		if i < len(n.members) {
			from = n.members[i].end
		}
	}
	return leads, tails, lastComma
}
