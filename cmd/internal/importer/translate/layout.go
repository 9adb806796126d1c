package translate

import (
	"regexp"
	"sort"
	"strings"
	"sync"

	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/target"
)

// magic matches the comments that speak to Ruby or to its linters.
var magic = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(!/|\s*(-\*-.*-\*-|(en)?coding: \S+|frozen_string_literal: \w+|(rubocop|cookstyle):\w+ .*)$)`)
})

func (t *Translator) line(number int) string {
	if t.lines == nil {
		t.lines = strings.Split(t.File.Text, "\n")
	}
	if number < 1 || number > len(t.lines) {
		return "none"
	}
	return strings.TrimSpace(t.lines[number-1])
}

// commentsBefore takes the comments above a line, with the blank lines before them.
func (t *Translator) commentsBefore(line int) (above []string) {
	for ; t.comment < len(t.File.Comments) && t.File.Comments[t.comment].Line < line; t.comment++ {
		if c := t.File.Comments[t.comment]; !magic().MatchString(c.Text) {
			if t.line(c.Line-1) == "" {
				above = append(above, "")
			}
			above = append(above, "#"+c.Text)
		}
	}
	return above
}

// Layout takes the comments and the blank line above n, and the comment beside it. Call it before translating n.
func (t *Translator) Layout(n syntax.Node) target.Layout {
	at := n.At()
	layout := target.Layout{Line: at.Line, Above: t.commentsBefore(at.Line)}
	before := t.File.Text[:min(at.Start, len(t.File.Text))]
	if strings.TrimSpace(before[strings.LastIndex(before, "\n")+1:]) != "" {
		return layout
	}
	if t.line(at.Line-1) == "" {
		layout.Above = append(layout.Above, "")
	}
	if t.comment < len(t.File.Comments) && t.File.Comments[t.comment].Line == at.Line {
		if text := t.File.Comments[t.comment].Text; !magic().MatchString(text) {
			layout.Beside = "#" + text
		}
		t.comment++
	}
	return layout
}

// remark emits the comments above a line that have no statement below them.
func (t *Translator) remark(line int) {
	if above := t.commentsBefore(line); above != nil {
		t.Emit(&target.Remark{Layout: target.Layout{Above: above}})
	}
}

// Seek makes the comments below a line the next to be placed, for a dialect that translates out of order.
func (t *Translator) Seek(line int) {
	t.comment = sort.Search(len(t.File.Comments), func(i int) bool { return t.File.Comments[i].Line > line })
}

// skipComments passes over the comments inside n, which its source shows.
func (t *Translator) skipComments(n syntax.Node) { t.commentsBefore(n.At().EndLine) }

// lay puts the layout on the statements that were emitted from first on.
func (t *Translator) lay(layout target.Layout, first int) {
	if first == len(t.body.statements) {
		if layout.Beside != "" {
			layout.Above, layout.Beside = append(layout.Above, layout.Beside), ""
		}
		if strings.Join(layout.Above, "") != "" {
			t.Emit(&target.Remark{Layout: layout})
		}
		return
	}
	for _, s := range t.body.statements[first:] {
		if s.Notes().Line == 0 {
			s.Notes().Line = layout.Line
		}
	}
	notes := t.body.statements[first].Notes()
	if notes.Above = append(layout.Above, notes.Above...); layout.Beside != "" {
		notes.Beside = layout.Beside
	}
}
