package structured

import (
	"cmp"
	"slices"
	"strings"
)

// span is a range of bytes.
type span struct{ start, end int }

// patch collects changes to a text whose every line has an ending.
type patch struct {
	text, eol string
	changes   []change
}

type change struct {
	span
	text string
	// rank orders the changes at one place: keys, which belong to the section above, then sections, then the rest.
	rank int
}

func (p *patch) addLines(at int, text string) {
	p.changes = append(p.changes, change{span{at, at}, text, 0})
}

func (p *patch) addSection(at int, text string) {
	p.changes = append(p.changes, change{span{at, at}, p.eol + text, 1})
}

func (p *patch) replace(s span, text string) { p.changes = append(p.changes, change{s, text, 2}) }

func (p *patch) apply() string { return p.render(span{0, len(p.text)}, p.changes) }

// render returns a part of the text with changes, which all lie in that part.
func (p *patch) render(part span, changes []change) string {
	slices.SortStableFunc(changes, func(a, b change) int { return cmp.Or(a.start-b.start, a.rank-b.rank) })
	var out strings.Builder
	at := part.start
	for _, c := range changes {
		out.WriteString(p.text[at:max(at, c.start)])
		if c.rank == 1 && out.Len() == 0 {
			c.text = c.text[len(p.eol):]
		}
		out.WriteString(c.text)
		at = max(at, c.end)
	}
	return out.String() + p.text[at:part.end]
}

// arrange puts the sections of a list in their new order. Section i takes over the text at
// old[from[i]], in which edit makes its changes, or it is new and has the text that create gives.
// The caller removes the old sections that none takes over.
func (p *patch) arrange(old []span, from []int, edit func(i int), create func(i int) string) {
	// The sections that stay share out the places that they had, so that other text does not move.
	places := mapped(slices.Sorted(slices.Values(paired(from))), func(i int) span { return old[i] })
	filled := 0
	for i, source := range from {
		switch {
		case source >= 0:
			mark := len(p.changes)
			if edit(i); old[source] != places[filled] {
				moved := p.render(old[source], p.changes[mark:])
				p.changes = p.changes[:mark]
				p.replace(places[filled], moved)
			}
			filled++
		case len(places) == 0:
			p.addSection(old[len(old)-1].end, create(i))
		case filled == 0:
			p.replace(span{places[0].start, places[0].start}, create(i)+p.eol)
		default:
			p.addSection(places[filled-1].end, create(i))
		}
	}
}

// endLine gives the last line an ending.
func endLine(text, eol string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + eol
}

// wholeLines is text in which the last line ends as the others do.
func wholeLines(text string) string {
	if strings.Contains(text, "\r\n") {
		return endLine(text, "\r\n")
	}
	return endLine(text, "\n")
}

// aboveComments is the start of the comments that stand directly above the line that starts at at.
// It looks no further back than floor, the end of the previous value, whose lines may look like comments.
func aboveComments(text string, floor, at int) int {
	for at > floor {
		above := lineStart(text, at-1)
		if strings.IndexAny(strings.TrimSpace(text[above:at]), "#;") != 0 {
			break
		}
		at = above
	}
	return at
}
