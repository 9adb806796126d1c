package jinja

import (
	"bytes"
	"encoding/base64"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"
)

// writer lays out tags and text so that trim_blocks drops only the line breaks that it adds itself.
type writer struct {
	out   []byte
	depth int
	// open means that out ends in a tag in the middle of a line, which would swallow a line break.
	open bool
}

func (w *writer) atLineStart() bool { return len(w.out) == 0 || bytes.HasSuffix(w.out, []byte("\n")) }

func (w *writer) write(source string) {
	if source == "" {
		return
	}
	if end := len(w.out) - len("%}"); w.open && source[0] == '\n' {
		w.out = append(w.out[:end], "+"+string(w.out[end:])...)
	}
	w.out, w.open = append(w.out, source...), false
}

// delimited writes a block tag or a comment. One that starts a line gets the line to itself.
func (w *writer) delimited(opener, content, closer string) {
	if w.atLineStart() {
		// Indentation before the tag would be printed.
		w.write(opener + strings.Repeat("  ", w.depth) + " " + content + " " + closer + "\n")
		return
	}
	w.write(opener + " " + content + " " + closer)
	w.open = true
}

func (w *writer) tag(content string) { w.delimited("{%", content, "%}") }
func (w *writer) print(code string)  { w.write("{{ " + code + " }}") }

func (w *writer) comment(text string) {
	text = strings.NewReplacer("#}", "# }", "\r", "").Replace(strings.ToValidUTF8(strings.TrimPrefix(text, "#"), "\ufffd"))
	if text = strings.TrimSpace(text); text != "" {
		w.delimited("{#", text, "#}")
	}
}

var (
	// special matches what would be taken for a tag or for ERB, and what is dropped when a template is read.
	special = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\{*(?:<%|[\r\x{feff}\x00]+)|\{+[%#]|\{+\z|\{\{+`) })
	notRaw  = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[\r\x{feff}\x00]|endraw|\{\z`) })
)

func (w *writer) text(text string) {
	const mostQuoted = 2
	for _, run := range splitInvalid(text) {
		switch {
		case !utf8.ValidString(run):
			w.print(quote(run))
		case len(special().FindAllStringIndex(run, mostQuoted+1)) > mostQuoted && !notRaw().MatchString(run):
			w.write("{% raw %}" + run)
			w.write("{% endraw %}")
			if w.open = !strings.HasSuffix(run, "\n"); !w.open {
				w.write("\n")
			}
		default:
			w.write(special().ReplaceAllStringFunc(run, func(found string) string { return "{{ " + quote(found) + " }}" }))
		}
	}
}

// splitInvalid cuts text into runs that are UTF-8 and runs that are not.
func splitInvalid(text string) (runs []string) {
	start, invalid := 0, false
	for i, r := range text {
		if now := r == utf8.RuneError && !strings.HasPrefix(text[i:], "\ufffd"); now != invalid {
			runs, start, invalid = append(runs, text[start:i]), i, now
		}
	}
	return append(runs, text[start:])
}

// bytesOf spells text that is not UTF-8, which no string literal can hold.
func bytesOf(text string) string {
	return `ruby.decode64("` + base64.StdEncoding.EncodeToString([]byte(text)) + `")`
}
