// Package report writes runs and history for people, as text or a web page, and for programs, as JSON.
// It decides nothing: commands hand it finished results. Text from hosts and recipes is never trusted, so
// all of it passes through a span or through htmlWriter.put, which escape it.
package report

import (
	"bufio"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// style is an ANSI graphic rendition.
type style string

const (
	plain  style = ""
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

// Output is a buffered stream that knows whether a terminal shows it. After a failed write it
// drops the rest, and Flush reports the failure.
type Output struct {
	*bufio.Writer
	// width is nil unless this is a terminal that can redraw a line.
	width  func() int
	colour bool
	// host, if set, labels each line.
	host string
}

// NewOutput wraps w.
func NewOutput(w io.Writer) *Output {
	o := &Output{Writer: bufio.NewWriterSize(w, 64<<10)}
	if file, isFile := w.(*os.File); isFile && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		o.colour = os.Getenv("NO_COLOR") == ""
		o.width = func() int {
			if columns, _, err := term.GetSize(int(file.Fd())); err == nil && columns > 0 {
				return columns
			}
			return 80
		}
	}
	return o
}

// span is text in one style. All text is written through spans, which is what keeps control
// characters from the terminal.
type span struct {
	style style
	text  string
}

func (o *Output) put(texts ...string) {
	for _, text := range texts {
		_, _ = o.WriteString(text) // Flush reports it
	}
}

func (o *Output) spans(spans ...span) {
	for _, s := range spans {
		if o.colour && s.style != plain && s.text != "" {
			o.put("\x1b[", string(s.style), "m", oneLine(s.text), "\x1b[0m")
		} else {
			o.put(oneLine(s.text))
		}
	}
}

func (o *Output) line(depth int, spans ...span) {
	if o.host != "" {
		o.spans(span{cyan, "[" + o.host + "] "})
	}
	for range depth {
		o.put("  ")
	}
	o.spans(spans...)
	o.put("\n")
}

// lines writes text of any number of lines, each after prefix.
func (o *Output) lines(depth int, s style, prefix, text string) {
	for line := range strings.Lines(text) {
		o.line(depth, span{faint, prefix}, span{s, strings.TrimSuffix(line, "\n")})
	}
}

// Say writes a line of plain text.
func (o *Output) Say(text string) { o.line(0, span{plain, text}) }
