// Package structured edits XML, JSON, YAML, TOML and INI text.
//
// Libraries parse, but none of them writes back what it read. So only the text of what changed is
// replaced, and the result is read again: an edit that came out as anything else is refused.
package structured

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"agentd/converger/diag"
	"agentd/converger/markup"
	"agentd/converger/value"
)

const byteOrderMark = "\ufeff"

// Document is a parsed text.
type Document struct {
	format, text string
	body         body
}

// body is a format's view of a text that has no byte order mark.
type body interface {
	// root is a map[string]any or a *markup.Element.
	root() any
	// write returns the text with root changed to doc. New lines end in eol.
	write(doc any, eol string) (string, error)
}

// Parse reads text as xml, json, yaml, toml or ini. Except in XML, an empty text is an empty map.
func Parse(format, text string) (*Document, error) {
	parse := map[string]func(string) (body, error){
		"xml": parseXML, "json": parseJSON, "yaml": parseYAML, "toml": parseTOML, "ini": parseINI,
	}[format]
	switch {
	case strings.Contains(text, "\x00") || format != "ini" && !utf8.ValidString(text):
		return nil, errors.New("it is not UTF-8 text; convert it first")
	case strings.Contains(text, "\r") && !strings.Contains(text, "\n"):
		return nil, errors.New("its lines end in a bare carriage return; convert them first")
	}
	bare := strings.TrimPrefix(text, byteOrderMark)
	b, err := parse(bare)
	if err == nil {
		return &Document{format, text, b}, nil
	}
	parses := func(mended string) bool {
		_, err := parse(mended)
		return err == nil
	}
	if cause := diag.BlameInvisible("", bare, parses); cause != nil {
		err = fmt.Errorf("line %d: at column %d, %w", cause.Pos.Line, cause.Pos.Column, cause.Err)
	}
	return nil, err
}

// Meaning is equal for texts that differ only in layout, comments, quoting and the order of keys.
func (d *Document) Meaning() string {
	if ini, ok := d.body.(*iniBody); ok {
		return meaning(ini.merged())
	}
	return meaning(d.body.root())
}

// changed returns the value that the editors make of the document, one after the other.
func (d *Document) changed(editors []value.Editor) (any, error) {
	doc := d.body.root()
	for _, editor := range editors {
		next, err := editor.Edit(doc)
		if ini, isINI := d.body.(*iniBody); isINI && err == nil {
			next, err = ini.regroup(doc, next)
		}
		if err != nil {
			return nil, err
		}
		doc = next
	}
	return storable(d.format, doc, nil)
}

// Edit returns the document that the editors make of this one, which must not be used again.
func (d *Document) Edit(editors ...value.Editor) (*Document, error) {
	before := meaning(d.body.root())
	doc, err := d.changed(editors)
	if err != nil {
		return nil, err
	}
	wanted := meaning(doc)
	if wanted == before {
		return Parse(d.format, d.text)
	}
	if err := checkTwins(d.body.root(), doc, nil); err != nil {
		return nil, err
	}
	eol := "\n"
	if first, _, _ := strings.Cut(d.text, "\n"); strings.HasSuffix(first, "\r") {
		eol = "\r\n"
	}
	text, err := d.body.write(doc, eol)
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(d.text, byteOrderMark) {
		text = byteOrderMark + text
	}
	after, err := Parse(d.format, text)
	if err == nil && meaning(after.body.root()) == wanted {
		return after, nil
	}
	where, hint := "the document", "give the whole file as source or content"
	if err == nil {
		where = pathName(firstDifference(after.body.root(), doc))
	}
	if d.format == "yaml" && strings.Contains(d.text, "*") {
		hint = "if it comes from an anchor, set it there and in each place that uses the anchor"
	}
	return nil, fmt.Errorf("this edit cannot be made in place, because %s would not read back as configured; %s", where, hint)
}

// Text is the whole text.
func (d *Document) Text() string { return d.text }

type xmlBody struct{ *markup.Document }

func parseXML(text string) (body, error) {
	document, err := markup.Parse(text)
	return xmlBody{document}, err
}

func (x xmlBody) root() any                               { return x.Root }
func (x xmlBody) write(_ any, eol string) (string, error) { return x.Write(eol) }

func lineError(text string, offset int, format string, args ...any) error {
	return fmt.Errorf("line %d: %w", 1+strings.Count(text[:min(offset, len(text))], "\n"), fmt.Errorf(format, args...))
}

func notAMap(v any) error {
	if spelled, ok := v.(value.Spelled); ok {
		v = spelled.Value
	}
	return fmt.Errorf("it holds %s, and only a map can be configured; use file or template", value.Kind(v))
}
