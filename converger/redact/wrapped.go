package redact

import (
	"sort"
	"strings"
)

// scanWrapped finds secrets in base64 that is broken into lines, wherever the breaks fall.
func (r *Redactor) scanWrapped(text string, yield func(int, int) bool) bool {
	// The usual widths are 60, 64 and 76.
	const shortestLine = 60
	var joined strings.Builder
	// breaks holds the offset in joined of each byte that was left out.
	var breaks []int
	for line := range strings.Lines(text) {
		bare := strings.TrimRight(line, "\r\n")
		if len(bare) < shortestLine || strings.ContainsAny(bare[len(bare)-shortestLine:], " \t") {
			bare = line
		}
		joined.WriteString(bare)
		for range len(line) - len(bare) {
			breaks = append(breaks, joined.Len())
		}
	}
	return r.scanJoined(joined.String(), breaks, yield)
}

// scanReflowed finds secrets whose spaces have become other blanks, as when a program wraps its lines.
func (r *Redactor) scanReflowed(text string, yield func(int, int) bool) {
	const blanks = " \t\r\n"
	if !strings.ContainsAny(text, blanks[1:]) && !strings.Contains(text, "  ") {
		return
	}
	joined, breaks := make([]byte, 0, len(text)), []int{}
	for _, b := range []byte(text) {
		switch {
		case strings.IndexByte(blanks, b) < 0:
			joined = append(joined, b)
		case len(joined) > 0 && joined[len(joined)-1] == ' ':
			breaks = append(breaks, len(joined))
		default:
			joined = append(joined, ' ')
		}
	}
	r.scanJoined(string(joined), breaks, yield)
}

// scanJoined scans a text from which bytes were left out at the offsets in breaks, and yields
// places in the original. If breaks is nil, the text is the original, which has been scanned.
func (r *Redactor) scanJoined(joined string, breaks []int, yield func(int, int) bool) bool {
	return breaks == nil || r.scan(joined, func(start, end int) bool {
		return yield(start+sort.SearchInts(breaks, start+1), end+sort.SearchInts(breaks, end))
	})
}
