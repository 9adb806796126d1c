package filters

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"unicode"

	"agentd/compiler/internal/jinja/py"
)

// wrapper breaks lines where Python's textwrap does.
type wrapper struct {
	width                     int
	breakLongWords, atHyphens bool
}

func wordwrap(text string, a *py.Args) (any, error) {
	w := wrapper{a.Int("width", 79), a.Bool("break_long_words", true), a.Bool("break_on_hyphens", true)}
	if w.width < 1 {
		return nil, errors.New("the width must be at least 1")
	}
	paragraphs, err := py.SplitLines(text, false)
	if err = cmp.Or(err, py.CheckItems(len(text))); err != nil {
		return nil, err
	}
	var lines []string
	for _, paragraph := range paragraphs {
		wrapped, err := w.wrap(a.Meter, w.chunks([]rune(paragraph)))
		if err != nil {
			return nil, err
		}
		if lines = append(lines, wrapped...); len(wrapped) == 0 {
			lines = append(lines, "")
		}
	}
	return py.Join(lines, a.Text("wrapstring", "\n"))
}

func isGap(r rune) bool { return r == ' ' || r == '\t' }

func isBlank(chunk []rune) bool {
	return !slices.ContainsFunc(chunk, func(r rune) bool { return !py.IsSpace(r) })
}

// chunks cuts text at every place where a line may break.
func (w wrapper) chunks(text []rune) [][]rune {
	var chunks [][]rune
	start := 0
	for i := 1; i <= len(text); i++ {
		if i == len(text) || isGap(text[i]) != isGap(text[i-1]) || w.atHyphens && (afterHyphen(text, i) || besideDash(text, i)) {
			chunks, start = append(chunks, text[start:i]), i
		}
	}
	return chunks
}

// afterHyphen needs two letters on either side; a further hyphen may part them.
func afterHyphen(text []rune, i int) bool {
	letter := func(at int) bool {
		return 0 <= at && at < len(text) && isWordCharacter(text[at]) && !unicode.IsDigit(text[at])
	}
	hyphen := func(at int) bool { return 0 <= at && at < len(text) && text[at] == '-' }
	return hyphen(i-1) && letter(i-2) && (letter(i-3) || hyphen(i-3) && letter(i-4)) &&
		letter(i) && (letter(i+1) || hyphen(i+1) && letter(i+2))
}

// besideDash finds both ends of a run of hyphens that stands between two words.
func besideDash(text []rune, i int) bool {
	if (text[i] == '-') == (text[i-1] == '-') {
		return false
	}
	start, end := i, i
	for start > 0 && text[start-1] == '-' {
		start--
	}
	for end < len(text) && text[end] == '-' {
		end++
	}
	return end-start >= 2 && start > 0 && end < len(text) && isWordCharacter(text[end]) &&
		(isWordCharacter(text[start-1]) || strings.ContainsRune(`!"'&.,?`, text[start-1]))
}

func (w wrapper) wrap(meter *py.Meter, chunks [][]rune) ([]string, error) {
	var lines []string
	for len(chunks) > 0 {
		if err := meter.Visit(1); err != nil {
			return nil, err
		}
		if len(lines) > 0 && isBlank(chunks[0]) {
			chunks = chunks[1:]
		}
		var line [][]rune
		room := w.width
		for ; len(chunks) > 0 && len(chunks[0]) <= room; chunks = chunks[1:] {
			line, room = append(line, chunks[0]), room-len(chunks[0])
		}
		switch tooLong := len(chunks) > 0 && len(chunks[0]) > w.width; {
		case tooLong && w.breakLongWords:
			cut := w.cut(chunks[0][:room])
			line, chunks[0] = append(line, chunks[0][:cut]), chunks[0][cut:]
		case tooLong && len(line) == 0:
			line, chunks = chunks[:1], chunks[1:]
		}
		if len(line) > 0 && isBlank(line[len(line)-1]) {
			line = line[:len(line)-1]
		}
		if len(line) > 0 {
			lines = append(lines, string(slices.Concat(line...)))
		}
	}
	return lines, nil
}

// cut says how much to keep of the part of a long word that fits.
func (w wrapper) cut(fitting []rune) int {
	start := slices.IndexFunc(fitting, func(r rune) bool { return r != '-' })
	for i := len(fitting) - 1; start >= 0 && i > start && w.atHyphens; i-- {
		if fitting[i] == '-' {
			return i + 1
		}
	}
	return len(fitting)
}
