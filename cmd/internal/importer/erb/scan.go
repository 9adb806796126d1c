package erb

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// The calls that stand for a template's parts in its Ruby.
const (
	textCall    = "_erb_text"
	noteCall    = "_erb_note"
	printCall   = "_erb_print"
	escapedCall = "_erb_escaped"
	debugCall   = "_erb_debug"
)

// program is a template as Ruby, with each piece of code at its own line.
type program struct {
	ruby strings.Builder
	// texts holds what textCall and noteCall refer to by number.
	texts []string
	// pending is text that has no call yet, and pendingLines the line breaks that it had in the source.
	pending      strings.Builder
	pendingLines int
	// held has the comments between a case and its first when, where Ruby takes no statement.
	held      []string
	awaitWhen bool
}

var opensCase = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\bcase\b[^\n;]*\s*\z`) })

func (p *program) text(text string) {
	p.pending.WriteString(text)
	p.pendingLines += strings.Count(text, "\n")
}

func (p *program) call(name, text string) {
	fmt.Fprintf(&p.ruby, "%s(%d);", name, len(p.texts))
	p.texts = append(p.texts, text)
}

func (p *program) lines(count int) { p.ruby.WriteString(strings.Repeat("\n", count)) }

func (p *program) flush() {
	if p.pending.Len() > 0 {
		p.call(textCall, p.pending.String())
		p.lines(p.pendingLines)
		p.pending.Reset()
		p.pendingLines = 0
	}
}

func (p *program) code(code string) {
	p.flush()
	if p.ruby.WriteString(code); !strings.HasSuffix(code, "\n") {
		p.ruby.WriteString(";")
	}
	p.awaitWhen = opensCase().MatchString(code)
}

func (p *program) print(call, code string) {
	p.flush()
	fmt.Fprintf(&p.ruby, "%s((%s));", call, code)
}

func (p *program) note(comment string) {
	p.flush()
	if p.held = append(p.held, comment); !p.awaitWhen {
		p.release()
	}
	p.lines(strings.Count(comment, "\n"))
}

func (p *program) release() {
	for _, comment := range p.held {
		p.call(noteCall, comment)
	}
	p.held = nil
}

var (
	erubisTag = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)<%(=+|-|#|%)?(.*?)([-=])?%>([ \t]*\r?\n)?`) })
	// Erubis puts text into Ruby's source as it is, where CRLF is read as LF.
	asRubyReads = strings.NewReplacer("\r\n", "\n")
)

// scanErubis drops the line of a statement or comment that stands alone on it, and the line break after <%= … -%>.
func (p *program) scanErubis(source string) {
	end, lineStart := 0, true
	for _, at := range erubisTag().FindAllStringSubmatchIndex(source, -1) {
		group := func(i int) string { return source[max(0, at[2*i]):max(0, at[2*i+1])] }
		text, sign, code, tail, after := source[end:at[0]], group(1), group(2), group(3), asRubyReads.Replace(group(4))
		before := strings.TrimRight(text, " \t")
		alone := after != "" && (strings.HasSuffix(before, "\n") || before == "" && lineStart)
		end, lineStart = at[1], after != ""
		prints := strings.HasPrefix(sign, "=")
		if alone = alone && !prints && sign != "%"; alone {
			text = before
		}
		switch p.text(asRubyReads.Replace(text)); {
		case sign == "=":
			p.print(printCall, code)
		case sign == "==":
			p.print(escapedCall, code)
		case prints:
			p.print(debugCall, code)
		case sign == "#":
			p.note(code)
		case sign == "%":
			p.text(asRubyReads.Replace("<%" + code + tail + "%>"))
		case alone:
			p.code(code + "\n")
			continue
		default:
			p.code(code)
		}
		if alone || prints && tail != "" {
			p.lines(strings.Count(after, "\n"))
		} else {
			p.text(after)
		}
	}
	p.text(asRubyReads.Replace(source[end:]))
}

var (
	// As in ERB's own scanner, ^ also matches just after the last tag.
	erbOpening = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^[ \t]*<%-|<%[-%=#]?`) })
	erbClosing = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`-%>(?:\r?\n)?|%%>|%>`) })
)

// scanERB drops the indentation before <%- and the line break after -%>, and nothing else.
func (p *program) scanERB(rest string) {
	for at := erbOpening().FindStringIndex(rest); at != nil; at = erbOpening().FindStringIndex(rest) {
		opening := rest[at[0]:at[1]]
		p.text(rest[:at[0]])
		if rest = rest[at[1]:]; opening == "<%%" {
			p.text("<%")
			continue
		}
		var code strings.Builder
		closing := "%%>"
		for closing == "%%>" {
			if at = erbClosing().FindStringIndex(rest); at == nil {
				// ERB prints the content of a tag that is never closed.
				p.text(code.String() + rest)
				return
			}
			code.WriteString(rest[:at[0]])
			if closing, rest = rest[at[0]:at[1]], rest[at[1]:]; closing == "%%>" {
				code.WriteString("%>")
			}
		}
		switch opening {
		case "<%=":
			p.print(printCall, code.String())
		case "<%#":
			p.note(code.String())
		default:
			p.code(code.String())
		}
		p.lines(strings.Count(closing, "\n"))
	}
	p.text(rest)
}

var generated = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s);?(_erb_text|_erb_note)\((\d+)\);?\n*|;?(_erb_print|_erb_escaped|_erb_debug)\(\((.*?)\)\)(?:;|\z)`)
})

// restore turns a part of the Ruby back into ERB, for a person to read.
func (p *program) restore(ruby string) string {
	erb := generated().ReplaceAllStringFunc(ruby, func(call string) string {
		parts := generated().FindStringSubmatch(call)
		if number, err := strconv.Atoi(parts[2]); err == nil && number < len(p.texts) && parts[1] == textCall {
			return "%>" + p.texts[number] + "<%"
		} else if err == nil && number < len(p.texts) {
			return "%><%#" + p.texts[number] + "%><%"
		}
		return "%><%=" + map[string]string{escapedCall: "=", debugCall: "=="}[parts[3]] + parts[4] + "%><%"
	})
	if erb == ruby {
		return ruby
	}
	return strings.NewReplacer("<%%>", "", "<% %>", "", "<%  %>", "").Replace("<% " + erb + " %>")
}
