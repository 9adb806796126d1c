package structured

import (
	"strings"

	"agentd/converger/value"
)

// node is a value and where it stands in the text.
type node struct {
	value      any
	start, end int
	members    []member
	// block is set for a YAML list or map that has no brackets.
	block bool
	// scalarLines is set for a YAML block scalar, and keepsBlanks if the blank lines at its end are part of it.
	scalarLines, keepsBlanks bool
	// dotted is set for a TOML inline table with dotted keys. Its members are not its keys, so a change writes it anew.
	dotted bool
}

// member is an entry of a list or map. It begins with its key or dash.
type member struct {
	key        string
	start, end int
	// head is where the key ends, or in YAML the colon or dash.
	head int
	// fixed members, such as YAML's <<, stay as they are.
	fixed bool
	node  *node
}

// cursor walks a text that a library has found valid.
type cursor struct {
	text string
	at   int
}

// skip passes white space, comments and any of the punctuation.
func (c *cursor) skip(punctuation string) {
	for c.at < len(c.text) {
		switch char := c.text[c.at]; {
		case char == '#':
			c.at = lineEnd(c.text, c.at)
		case strings.IndexByte(" \t\r\n"+punctuation, char) >= 0:
			c.at++
		default:
			return
		}
	}
}

func (c *cursor) take(prefix string) bool {
	found := strings.HasPrefix(c.text[c.at:], prefix)
	if found {
		c.at += len(prefix)
	}
	return found
}

func lineStart(text string, at int) int { return strings.LastIndexByte(text[:at], '\n') + 1 }

// lineEnd is before the line's ending.
func lineEnd(text string, at int) int {
	if i := strings.IndexAny(text[at:], "\r\n"); i >= 0 {
		return at + i
	}
	return len(text)
}

func indentAt(text string, at int) string {
	line := text[lineStart(text, at):]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// slot is a member of a list or map as it will be. from is -1 for a new one.
type slot struct {
	from  int
	key   string
	value any
}

// slots is empty if v cannot be made by editing the members of n. New keys go last.
func (n *node) slots(v any) (slots []slot) {
	if len(n.members) == 0 || n.dotted {
		return nil
	}
	old, wasList := n.value.([]any)
	if items, isList := v.([]any); isList && wasList {
		for i, from := range align(old, items) {
			slots = append(slots, slot{from: from, value: items[i]})
		}
	}
	fields, isMap := v.(map[string]any)
	before, wasMap := n.value.(map[string]any)
	if !isMap || !wasMap || len(fields) == 0 {
		return slots
	}
	own := map[string]bool{}
	for i, m := range n.members {
		if item, kept := fields[m.key]; m.fixed {
			slots = append(slots, slot{i, m.key, m.node.value})
		} else if own[m.key] = true; kept {
			slots = append(slots, slot{i, m.key, item})
		}
	}
	for _, key := range value.Keys(fields) {
		if inherited, found := before[key]; !own[key] && (!found || !same(inherited, fields[key])) {
			slots = append(slots, slot{-1, key, fields[key]})
		}
	}
	return slots
}

// commentsBetween lists the comments in a stretch of text that holds no keys or values.
func commentsBetween(gap string) (comments []string) {
	for line := range strings.Lines(gap) {
		if at := strings.IndexByte(line, '#'); at >= 0 {
			comments = append(comments, strings.TrimRight(line[at:], "\r\n"))
		}
	}
	return comments
}

// comments lists the comments inside n.
func (n *node) comments(text string) (comments []string) {
	if n.scalarLines {
		return commentsBetween(text[n.start:lineEnd(text, n.start)])
	}
	if !isCollection(n.value) {
		return nil
	}
	at := n.start
	for _, m := range n.members {
		comments = append(comments, commentsBetween(text[at:m.start])...)
		comments = append(comments, commentsBetween(text[m.head:m.node.start])...)
		comments = append(comments, m.node.comments(text)...)
		at = m.node.end
	}
	return append(comments, commentsBetween(text[at:n.end])...)
}

func isCollection(v any) bool {
	_, isList := v.([]any)
	_, isMap := v.(map[string]any)
	return isList || isMap
}

// orphans returns the comments above removed members, which stay in the file. They are indexed by
// the next member that stays, or by len(n.members). above gives the comments of one removed member.
func (n *node) orphans(slots []slot, above func(i int) []string) map[int][]string {
	stays := map[int]bool{len(n.members): true}
	for _, s := range slots {
		stays[s.from] = true
	}
	orphans := map[int][]string{}
	var waiting []string
	for i := range len(n.members) + 1 {
		if !stays[i] {
			waiting = append(waiting, above(i)...)
		} else if waiting != nil {
			orphans[i], waiting = waiting, nil
		}
	}
	return orphans
}

// surround joins lines, with before and after around each.
func surround(before string, lines []string, after string) string {
	if len(lines) == 0 {
		return ""
	}
	return before + strings.Join(lines, after+before) + after
}
