// Package textedit changes some lines of a text and leaves every other byte as it is.
// Making the same edit again changes nothing.
package textedit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const byteOrderMark = "\ufeff"

// Document is a text as lines.
type Document struct {
	mark string
	// lines have their endings.
	lines []string
	// ending is for new lines. It is that of the first line.
	ending string
}

// Parse splits text after each LF.
func Parse(text string) *Document {
	d := &Document{ending: "\n"}
	if rest, marked := strings.CutPrefix(text, byteOrderMark); marked {
		d.mark, text = byteOrderMark, rest
	}
	d.lines = slices.Collect(strings.Lines(text))
	if len(d.lines) > 0 && strings.HasSuffix(d.lines[0], "\r\n") {
		d.ending = "\r\n"
	}
	return d
}

func (d *Document) String() string { return d.mark + strings.Join(d.lines, "") }

// bare is a line without its ending. Any CRs before the LF belong to the ending.
func bare(line string) string { return strings.TrimRight(line, "\r\n") }

// Lines lists the lines without their endings.
func (d *Document) Lines() []string { return texts(d.lines) }

func texts(lines []string) []string {
	list := make([]string, len(lines))
	for i, line := range lines {
		list[i] = bare(line)
	}
	return list
}

func (d *Document) newLines(list []string) []string {
	lines := make([]string, len(list))
	for i, text := range list {
		lines[i] = text + d.ending
	}
	return lines
}

func (d *Document) add(list ...string) {
	if last := len(d.lines) - 1; last >= 0 && !strings.HasSuffix(d.lines[last], "\n") {
		d.lines[last] = bare(d.lines[last]) + d.ending
	}
	d.lines = append(d.lines, d.newLines(list)...)
}

// SetLine puts wanted, which is not empty, in the place of each line that matches, or else at the
// end unless it is there already. It returns the first line that it replaced.
func (d *Document) SetLine(matches func(string) bool, wanted string) (replaced string) {
	found := false
	for i, line := range d.lines {
		if text := bare(line); text == wanted {
			found = true
		} else if matches(text) {
			d.lines[i] = wanted + line[len(text):]
			replaced, found = cmp.Or(replaced, text), true
		}
	}
	if !found {
		d.add(wanted)
	}
	return replaced
}

// RemoveLines deletes each line that matches.
func (d *Document) RemoveLines(matches func(string) bool) {
	d.lines = slices.DeleteFunc(d.lines, func(line string) bool { return matches(bare(line)) })
}

// Markers are the lines around a block. Blanks around them do not count.
type Markers struct{ Begin, End string }

// find gives -1 if there is no block. Damaged markers are an error, since a guess could take
// someone else's lines for the block.
func (d *Document) find(m Markers) (begin, end int, err error) {
	begin, end = -1, -1
	for i, line := range d.lines {
		switch text := strings.TrimSpace(line); {
		case text == m.Begin && begin < 0:
			begin = i
		case text == m.End && begin >= 0 && end < 0:
			end = i
		case text == m.Begin || text == m.End:
			return 0, 0, fmt.Errorf("line %d has a stray %q; leave one pair of markers, or none", i+1, text)
		}
	}
	if begin >= 0 && end < 0 {
		return 0, 0, fmt.Errorf("line %d begins a block that never ends; add the line %q after it", begin+1, m.End)
	}
	return begin, end, nil
}

// SetBlock puts body between the markers, or else all three at the end. It returns the body that
// was there, which is nil if there was no block.
func (d *Document) SetBlock(m Markers, body []string) (old []string, err error) {
	begin, end, err := d.find(m)
	if err != nil {
		return nil, err
	}
	if begin < 0 {
		d.add(slices.Concat([]string{m.Begin}, body, []string{m.End})...)
		return nil, nil
	}
	if old = texts(d.lines[begin+1 : end]); !slices.Equal(old, body) {
		d.lines = slices.Replace(d.lines, begin+1, end, d.newLines(body)...)
	}
	return old, nil
}

// RemoveBlock deletes the markers and what is between them.
func (d *Document) RemoveBlock(m Markers) error {
	begin, end, err := d.find(m)
	if err == nil && begin >= 0 {
		d.lines = slices.Delete(d.lines, begin, end+1)
	}
	return err
}
