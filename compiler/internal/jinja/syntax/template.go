// Package syntax turns a template's text into a tree. The lexer (lex.go and token.go) splits the text
// into tokens, and the reader builds statements and expressions from them by Jinja2's grammar. Each
// node keeps only its byte offset, which becomes a line and a column when there is an error to show.
package syntax

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentd/compiler/internal/charset"
	"agentd/converger/diag"
)

// MaxSource is the size in bytes of the longest template file.
const MaxSource = 8 << 20

// Template is a parsed template.
type Template struct {
	Name       string
	Body       []Statement
	Blocks     []*Block
	References []Reference
	// Unported lists the calls of that function.
	Unported []*Call
	// Settings are those that it was read with, after its #jinja2: line if HasHeader.
	Settings  Settings
	HasHeader bool
	// Frames is set in the ansible dialect. It has the frame of each statement with a body, and the top one under nil.
	Frames map[Statement]*Frame
	// Unknown lists the errors that a render raises only if it gets there: a filter without its seed or salt and,
	// in the ansible dialect, a filter or test that does not exist.
	Unknown []Fault

	source        string
	finalNewlines int
	// value is where the source starts, if it is a string in a vars file.
	value diag.Pos
}

// Fault is an error at a spot in a template.
type Fault struct {
	At
	Err error
}

// Parse parses text in the default dialect. name is used in errors.
func Parse(name string, text []byte) (*Template, error) {
	return ParseWith(name, string(text), Options{Settings: Default})
}

// ParseWith is Parse with options.
func ParseWith(name, text string, o Options) (*Template, error) {
	t := &Template{Name: name, Settings: o.Settings, finalNewlines: finalNewlines(text), value: o.Value}
	start, err := 0, t.decode(text)
	if err == nil && o.Header {
		start, err = t.readHeader()
	}
	if err != nil {
		return nil, err
	}
	if !t.Settings.keepFinalNewline && len(t.source) > start {
		t.source = strings.TrimSuffix(t.source, "\n")
	}
	tokens, err := lex(t, start)
	if err != nil {
		return nil, err
	}
	r := &reader{template: t, tokens: tokens}
	if t.Body, _ = r.statements(); r.err != nil {
		return nil, r.err
	}
	if o.ansible {
		t.Frames = map[Statement]*Frame{}
		(&analysis{frames: t.Frames}).open(nil, t.Body)
	}
	return t, nil
}

func (t *Template) decode(text string) error {
	var problem error
	switch {
	case len(text) > MaxSource:
		problem = fmt.Errorf("the template is larger than %d MiB; split it, or copy it with cookbook_file", MaxSource>>20)
	case isUTF16(text):
		problem = errors.New("the template is saved as UTF-16; save it as UTF-8")
	}
	if problem != nil {
		return &diag.Error{Pos: diag.Pos{File: t.Name, Line: 1}, Err: problem}
	}
	// Ansible copies a byte order mark to the file.
	if !t.Settings.ansible {
		text = charset.TrimMark(text)
	}
	t.source = charset.UnixLines(text)
	if at := charset.FirstInvalid(t.source); at >= 0 {
		return diag.Errorf(t.Position(At(at)), "the byte 0x%02x is not valid UTF-8; save the template as UTF-8", t.source[at])
	}
	return nil
}

// isUTF16 goes by the byte order mark, or by the zero bytes of two leading ASCII characters.
func isUTF16(text string) bool {
	if strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") {
		return true
	}
	return len(text) >= 4 && (text[0] == 0 && text[2] == 0) != (text[1] == 0 && text[3] == 0)
}

// Source is the template's text.
func (t *Template) Source() string { return t.source }

// Position is the line and column of a node.
func (t *Template) Position(at At) diag.Pos {
	before := t.source[:at]
	if t.value.File != "" {
		return diag.Pos{File: t.Name, Line: t.value.Line + strings.Count(before, "\n")}
	}
	return diag.Pos{File: t.Name, Line: 1 + strings.Count(before, "\n"), Column: len(before) - strings.LastIndexByte(before, '\n')}
}

// Place ties err, which is not nil, to a spot in the template. An error that has a position keeps
// it and gains the spot as a caller.
func (t *Template) Place(at At, err error) error {
	if placed, ok := errors.AsType[*diag.Error](err); ok {
		// A copy, because whoever made the error may have cached it.
		called := *placed
		called.Callers = append(slices.Clip(placed.Callers), t.Position(at))
		return &called
	}
	if t.value.File != "" {
		return &diag.Error{Pos: t.Position(at), Err: err}
	}
	return (&diag.Error{Pos: t.Position(at), Err: err}).Quote([]byte(t.source))
}

// Errorf makes an error at a spot in the template.
func (t *Template) Errorf(at At, format string, args ...any) error {
	return t.Place(at, fmt.Errorf(format, args...))
}
