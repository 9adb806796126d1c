package markup

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"agentd/converger/value"
)

type writer struct {
	strings.Builder
	eol, unit string
	ascii     bool
}

// Write returns the text. New elements get lines of their own, which end in eol.
func (d *Document) Write(eol string) (string, error) {
	w := &writer{eol: eol, unit: cmp.Or(childIndent(d.Root.pieces()), "  "), ascii: d.ascii}
	w.element(d.Root, "")
	if w.Len() > value.MaxText {
		return "", fmt.Errorf("the document has grown past %d MiB", value.MaxText>>20)
	}
	return d.before + w.String() + d.after, nil
}

// childIndent is the indentation of the first child that starts a line, or "".
func childIndent(content []piece) string {
	for i, p := range content[:max(len(content)-1, 0)] {
		if at := strings.LastIndexByte(p.text, '\n'); at >= 0 && p.isSpace() && !content[i+1].isText {
			return p.text[at+1:]
		}
	}
	return ""
}

func (w *writer) element(e *Element, indent string) {
	if w.Len() > value.MaxText {
		return
	}
	w.WriteString("<" + e.name)
	for _, a := range e.attributes {
		if a.name != "" {
			w.WriteString(cmp.Or(a.head, " "+a.name+"=") + cmp.Or(a.typed, `"`+w.escape(a.value, "\"\n\t")+`"`))
		}
	}
	switch {
	case e.endTag != "":
		w.WriteString(e.tagEnd)
	case len(e.content) == 0:
		w.WriteString(cmp.Or(e.tagEnd, "/>"))
		return
	default:
		w.WriteString(">")
	}
	w.content(e.pieces(), indent)
	w.WriteString(cmp.Or(e.endTag, "</"+e.name+">"))
}

func (w *writer) content(content []piece, indent string) {
	inner := cmp.Or(childIndent(content), indent+w.unit)
	// If the element also holds text, a new child gets no line of its own, since that would change the text.
	mixed := slices.ContainsFunc(content, func(p piece) bool { return p.isText && !p.isSpace() })
	for i, p := range content {
		if p.element == nil {
			w.WriteString(cmp.Or(p.typed, w.escape(p.text, "")))
			continue
		}
		isNew := p.added && !mixed
		if isNew {
			w.WriteString(w.eol + inner)
		}
		if w.element(p.element, inner); isNew && i == len(content)-1 {
			w.WriteString(w.eol + indent)
		}
	}
}

// escape also writes as references the characters in more, and those that XML 1.1 takes for line ends or controls.
func (w *writer) escape(text, more string) string {
	var b strings.Builder
	for _, r := range text {
		switch i := strings.IndexRune("&<>", r); {
		case i >= 0:
			b.WriteString([]string{"&amp;", "&lt;", "&gt;"}[i])
		case r == '\r' || r == 0x2028 || r >= 0x7f && (r <= 0x9f || w.ascii) || strings.ContainsRune(more, r):
			fmt.Fprintf(&b, "&#%d;", r)
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}
