package syntax

import (
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/nikolalohinski/gonja/v2/config"
	"github.com/nikolalohinski/gonja/v2/tokens"

	"agentd/compiler/internal/jinja/py"
)

const (
	// printTag stands for {{ }}, which gonja's parser hands to us only if it looks like a tag.
	printTag = "{{"
	// endOfTag closes each tag's arguments. Unlike gonja's own marker, it has a position.
	endOfTag = tokens.Semicolon
)

// mask hides what gonja's lexer gets wrong, escapes in strings and line breaks in tags. It keeps
// every offset, so that the real text of a token can be cut from the source.
func mask(source string) string {
	masked := []byte(source)
	for i := 0; i < len(masked); i++ {
		switch masked[i] {
		case '\n', '\f', '\v':
			masked[i] = ' '
		case '\\':
			if i+1 < len(masked) && strings.IndexByte(`\'"`, masked[i+1]) >= 0 {
				masked[i+1] = '_'
			}
		}
	}
	return string(masked)
}

// lexer rewrites gonja's tokens: it applies whitespace control, drops comments and raw tags, and
// refuses the characters that gonja skips.
type lexer struct {
	template *Template
	stream   *tokens.Stream
	out      []*tokens.Token
	// done is the offset up to which the source is accounted for.
	done int
	// plain holds the text outside tags, comments and raw blocks.
	plain []span
}

func lex(t *Template, settings *config.Config) ([]*tokens.Token, error) {
	l := &lexer{template: t, stream: tokens.LexAll(mask(t.source), settings)}
	err := l.run()
	// ERB that happens to hold {{ or {# is better told that it is ERB.
	hasJinja := err == nil && (len(l.plain) != 1 || l.plain[0] != span{0, len(t.source)})
	return l.out, cmp.Or(t.refuseERB(l.plain, hasJinja), err)
}

func (l *lexer) run() error {
	for !l.stream.EOF() {
		if l.stream.IsError() {
			return l.template.Errorf(At(l.stream.Current().Pos), "this raw block is never closed; add {%% endraw %%}")
		}
		var err error
		switch token := l.stream.Next(); token.Type {
		case tokens.Data:
			l.plain = append(l.plain, span{l.done, token.Pos + len(token.Val)})
			l.text(token)
		case tokens.CommentBegin:
			err = l.comment(token)
		default:
			err = l.tag(token)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *lexer) emit(kind tokens.Type, text string, at int) {
	l.out = append(l.out, &tokens.Token{Type: kind, Val: text, Pos: at})
}

func (l *lexer) text(token *tokens.Token) {
	text := l.template.source[l.done : token.Pos+len(token.Val)]
	if next := l.stream.Current(); !l.stream.End() && strings.HasSuffix(next.Val, "-") {
		text = strings.TrimRightFunc(text, py.IsSpace)
	}
	if text != "" {
		l.emit(tokens.Data, text, l.done)
	}
}

// leave steps over a closing delimiter and the whitespace that it swallows.
func (l *lexer) leave(end *tokens.Token, trimNewline bool) {
	rest := l.template.source[end.Pos+len(end.Val):]
	switch {
	case end.Val[0] == '-':
		rest = strings.TrimLeftFunc(rest, py.IsSpace)
	case end.Val[0] != '+' && trimNewline:
		rest = strings.TrimPrefix(rest, "\n")
	}
	l.done = len(l.template.source) - len(rest)
}

func (l *lexer) comment(begin *tokens.Token) error {
	for !l.stream.End() {
		if token := l.stream.Next(); token.Type == tokens.CommentEnd {
			l.leave(token, true)
			return nil
		}
	}
	return l.template.Errorf(At(begin.Pos), "this comment is never closed; add #}, or write {{ '{#' }} to print these characters")
}

func (l *lexer) tag(begin *tokens.Token) error {
	start, closer := len(l.out), "%}"
	l.done = begin.Pos + len(begin.Val)
	l.emit(tokens.BlockBegin, "", begin.Pos)
	name := &tokens.Token{Type: tokens.Name, Val: printTag, Pos: begin.Pos}
	if begin.Type == tokens.BlockBegin {
		name = l.stream.Next()
		l.done = name.Pos + len(name.Val)
	} else {
		closer = "}}"
	}
	// gonja keeps the first name; the second tells the tag's parser what and where it is.
	l.out = append(l.out, name, name)
	end, err := l.arguments(begin, closer)
	if err != nil {
		return err
	}
	l.leave(end, closer == "%}" && name.Val != "raw")
	switch bare := len(l.out) == start+3; {
	case name.Val == "comment":
		return l.template.Errorf(At(name.Pos), `there is no tag "comment"; write {# ... #}`)
	case name.Val == "raw" && bare:
		l.out = l.out[:start]
		return l.raw(begin)
	}
	l.emit(endOfTag, closer, end.Pos)
	l.emit(tokens.BlockEnd, "", end.Pos)
	return nil
}

func (l *lexer) raw(begin *tokens.Token) error {
	if l.stream.Current().Type == tokens.Data {
		l.text(l.stream.Next())
	}
	for _, want := range []string{"{%", "endraw", "%}"} {
		if l.stream.End() || strings.Trim(l.stream.Current().Val, "+-") != want {
			return l.template.Errorf(At(begin.Pos), "this raw block is never closed; add {%% endraw %%}")
		}
		if token := l.stream.Next(); token.Type == tokens.BlockEnd {
			l.leave(token, true)
		}
	}
	return nil
}

// arguments emits the tokens inside a tag and returns its closing delimiter.
func (l *lexer) arguments(begin *tokens.Token, closer string) (*tokens.Token, error) {
	for {
		rest := strings.TrimLeft(l.template.source[l.done:], " \t\n\f\v")
		at := len(l.template.source) - len(rest)
		first, _ := utf8.DecodeRuneInString(rest)
		switch {
		case rest == "":
			return nil, l.template.Errorf(At(begin.Pos), "this tag is never closed; add %s", closer)
		case l.stream.End() || l.stream.Current().Pos != at || !startsToken(first):
			return nil, l.unreadable(At(at), first, closer)
		}
		token := l.stream.Next()
		l.done = at + len(token.Val)
		switch token.Type {
		case tokens.BlockEnd, tokens.VariableEnd:
			if !strings.HasSuffix(token.Val, closer) {
				return nil, l.template.Errorf(At(at), "expected %s, not %s", closer, token.Val)
			}
			return token, nil
		case tokens.String:
			l.done += len(`""`)
			token.Val = l.template.source[at+1 : l.done-1]
		case tokens.In, tokens.Is, tokens.And, tokens.Or, tokens.Not:
			// gonja knows a keyword only when a space follows, so all are matched as names.
			token.Type = tokens.Name
		case tokens.Addition:
			if begin.Val == "{{" && at == begin.Pos+len("{{") {
				continue // {{+ is whitespace control
			}
		}
		l.out = append(l.out, token)
	}
}

func startsToken(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(`_"',|+-~:.%/<>*!=(){}[]`, r)
}

func (l *lexer) unreadable(at At, first rune, closer string) error {
	switch {
	case first == '"' || first == '\'':
		return l.template.Errorf(at, "this string is never closed; add %c", first)
	case unicode.IsDigit(first):
		return l.template.Errorf(at, "this is not a valid number; quote it if it is meant as text")
	case strings.ContainsRune(")]}", first):
		return l.template.Errorf(at, "%q closes nothing here; check the brackets, and end the tag with %s", first, closer)
	case first == '!' || first == '&':
		return l.template.Errorf(at, `unexpected %q; the logical operators are "and", "or" and "not"`, first)
	}
	return l.template.Errorf(at, "unexpected %q inside a tag; if this is meant as text, put it between {%% raw %%} and {%% endraw %%}", first)
}
