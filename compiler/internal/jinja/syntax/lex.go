package syntax

import (
	"cmp"
	"slices"
	"strings"

	"agentd/compiler/internal/jinja/py"
)

// lexer splits a template into a flat list of tokens. A tag becomes its name, the tokens inside it,
// and an endOfTag. The lexer also applies whitespace control and drops comments and raw tags, so the
// parser sees none of those.
type lexer struct {
	Settings
	template *Template
	// rest is the part of the source that is still to be read.
	rest   string
	tokens []token
	// brackets holds the closing bracket for each one that is open, innermost last.
	brackets []byte
	// plain holds the text outside tags, comments and raw blocks.
	plain []span
	// kinds holds the kinds of tag, the longest opening first.
	kinds []delimiters
}

// lex reads the source from the offset start.
func lex(t *Template, start int) ([]token, error) {
	l := &lexer{Settings: t.Settings, template: t, rest: t.source[start:]}
	l.kinds = []delimiters{l.comment, l.print, l.block}
	slices.SortStableFunc(l.kinds, func(a, b delimiters) int { return len(b.open) - len(a.open) })
	err := l.run()
	// ERB that happens to hold {{ or {# is better told that it is ERB.
	hasJinja := err == nil && (len(l.plain) != 1 || l.plain[0] != span{0, len(t.source)})
	return l.tokens, cmp.Or(t.refuseERB(l.plain, hasJinja), err)
}

func (l *lexer) run() (err error) {
	for l.rest != "" && err == nil {
		length, kind := l.nextTag()
		start := int(l.here())
		l.plain = append(l.plain, span{start, start + length})
		l.text(length, kind.open)
		switch kind {
		case l.comment:
			err = l.skipComment()
		case l.print, l.block:
			err = l.tag(kind)
		}
	}
	return err
}

// nextTag finds the next tag or comment. If there is none, offset is the end of the text.
func (l *lexer) nextTag() (offset int, kind delimiters) {
	for offset := range len(l.rest) {
		for _, kind := range l.kinds {
			if l.rest[offset] == kind.open[0] && strings.HasPrefix(l.rest[offset:], kind.open) {
				return offset, kind
			}
		}
	}
	return len(l.rest), delimiters{}
}

func (l *lexer) here() At { return At(len(l.template.source) - len(l.rest)) }

// emit makes a token of the next length bytes.
func (l *lexer) emit(kind tokenKind, length int) {
	text := l.rest[:length]
	if l.newline != "\n" {
		text = strings.ReplaceAll(text, "\n", l.newline)
	}
	l.tokens = append(l.tokens, token{kind, text, l.here()})
	l.rest = l.rest[length:]
}

// text emits the length bytes that come before the delimiter opener.
func (l *lexer) text(length int, opener string) {
	text, rest := l.rest[:length], l.rest[length:]
	if strings.HasPrefix(rest, opener+"-") {
		text = strings.TrimRightFunc(text, py.IsSpace)
	} else if l.lstripBlocks && opener != "" && opener != l.print.open && !strings.HasPrefix(rest, opener+"+") {
		line := strings.LastIndexByte(text, '\n') + 1
		startsLine := line > 0 || l.here() == 0 || l.template.source[l.here()-1] == '\n'
		if startsLine && strings.TrimLeftFunc(text[line:], py.IsSpace) == "" {
			text = text[:line]
		}
	}
	if text != "" {
		l.emit(plainText, len(text))
	}
	l.rest = rest
}

// enter steps over an opening delimiter and its sign for whitespace control.
func (l *lexer) enter(kind delimiters) {
	l.rest = l.rest[len(kind.open):]
	if startsWithAny(l.rest, "+-") {
		l.rest = l.rest[1:]
	}
}

// leave steps over a closing delimiter, as it is written, and the whitespace that it swallows.
func (l *lexer) leave(closer string, trimNewline bool) {
	l.rest = l.rest[len(closer):]
	switch {
	case closer[0] == '-':
		l.rest = strings.TrimLeftFunc(l.rest, py.IsSpace)
	case closer[0] != '+' && trimNewline:
		l.rest = strings.TrimPrefix(l.rest, "\n")
	}
}

func (l *lexer) skipComment() error {
	opened := l.here()
	l.enter(l.comment)
	content, _, closed := strings.Cut(l.rest, l.comment.close)
	if !closed {
		return l.template.Errorf(opened, "this comment is never closed; add %s, or write %s '%s' %s to print these characters",
			l.comment.close, l.print.open, l.comment.open, l.print.close)
	}
	start, end := len(content), len(content)+len(l.comment.close)
	if strings.HasSuffix(content, "-") || strings.HasSuffix(content, "+") {
		start--
	}
	l.rest = l.rest[start:]
	l.leave(l.rest[:end-start], l.trimBlocks)
	return nil
}

func (l *lexer) tag(kind delimiters) error {
	opened, first := l.here(), len(l.tokens)
	if l.enter(kind); kind == l.print {
		l.tokens = append(l.tokens, token{tagName, printTag, opened})
	} else {
		l.rest = strings.TrimLeft(l.rest, blanks)
		l.emit(tagName, nameLength(l.rest))
	}
	closer, err := l.arguments(opened, kind)
	if err != nil {
		return err
	}
	name, bare := l.tokens[first], len(l.tokens) == first+1
	l.tokens = append(l.tokens, token{endOfTag, kind.close, l.here()})
	l.leave(closer, kind == l.block && l.trimBlocks && name.text != "raw")
	switch {
	case name.text == "comment":
		return l.template.Errorf(name.at, `there is no tag "comment"; write %s ... %s`, l.comment.open, l.comment.close)
	case name.text == "raw" && bare:
		l.tokens = l.tokens[:first]
		return l.raw(opened)
	case name.text == "raw":
		// The tag stays in the list, and the parser refuses its arguments.
		return l.raw(l.here())
	}
	return nil
}

// raw emits the content of a raw block as text, and steps over the tag that ends it.
func (l *lexer) raw(opened At) error {
	if found := l.endRaw().FindStringIndex(l.rest); found != nil {
		l.text(found[0], l.block.open)
		l.rest = strings.TrimLeft(l.rest[found[1]-found[0]:], blanks)
		if closer := l.closer(l.block); strings.HasSuffix(closer, l.block.close) {
			l.leave(closer, l.trimBlocks)
			return nil
		}
	}
	return l.template.Errorf(opened, "this raw block is never closed; add %s endraw %s", l.block.open, l.block.close)
}

// arguments emits the tokens inside a tag. It stops before the closing delimiter and returns that.
func (l *lexer) arguments(opened At, kind delimiters) (closer string, err error) {
	for err == nil {
		l.rest = strings.TrimLeft(l.rest, blanks)
		if l.template.Settings.ansible {
			// Jinja2 also skips a no-break space and the like.
			l.rest = strings.TrimLeftFunc(l.rest, py.IsSpace)
		}
		switch closer = l.closer(kind); {
		case l.rest == "":
			err = l.template.Errorf(opened, "this tag is never closed; add %s", kind.close)
		case closer == "":
			err = l.token(kind)
		case !strings.HasSuffix(closer, kind.close):
			err = l.template.Errorf(l.here(), "expected %s, not %s", kind.close, closer)
		default:
			return closer, nil
		}
	}
	return "", err
}

// closer returns the closing delimiter that comes next, with its sign, or "" if there is none.
// After a sign it also finds the delimiter of the other kind of tag, so that the error can name it.
func (l *lexer) closer(kind delimiters) string {
	// In {{ {'a': {}} }}, the first }} closes two dicts and not the tag.
	if strings.HasPrefix(l.rest, kind.close) && !l.atClosingBracket() {
		return kind.close
	}
	if !startsWithAny(l.rest, "+-") {
		return ""
	}
	for _, closer := range []string{"-" + l.block.close, "+" + l.block.close, "-" + l.print.close} {
		if strings.HasPrefix(l.rest, closer) {
			return l.rest[:len(closer)]
		}
	}
	return ""
}
