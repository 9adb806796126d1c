package syntax

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

type tokenKind int

const (
	endOfTag tokenKind = iota
	plainText
	tagName
	// nameToken is a variable or a keyword. The parser tells them apart by where they stand.
	nameToken
	// stringToken has its quotes, and its escapes are not yet read.
	stringToken
	integerToken
	floatToken
	operatorToken
)

// token is a piece of the source, as it is written.
type token struct {
	kind tokenKind
	text string
	at   At
}

const (
	// printTag is the name under which the parser gets {{ }}, so that it is a tag like the others.
	printTag = "{{"
	// blanks may stand between the tokens of a tag.
	blanks = " \t\n\f\v"
)

// token emits the next name, literal or operator inside a tag.
func (l *lexer) token(tag delimiters) error {
	first, _ := utf8.DecodeRuneInString(l.rest)
	switch {
	case first == '"' || first == '\'':
		return l.quoted()
	case unicode.IsDigit(first):
		return l.number()
	case isNamePart(first):
		l.emit(nameToken, nameLength(l.rest))
	case len(l.rest) > 1 && slices.Contains([]string{"//", "**", "==", "!=", "<=", ">="}, l.rest[:2]):
		l.emit(operatorToken, 2)
	case strings.ContainsRune(",|+-~:.%/<>*=", first):
		l.emit(operatorToken, 1)
	case strings.ContainsRune("([{", first):
		l.brackets = append(l.brackets, ")]}"[strings.IndexRune("([{", first)])
		l.emit(operatorToken, 1)
	case l.atClosingBracket():
		l.brackets = l.brackets[:len(l.brackets)-1]
		l.emit(operatorToken, 1)
	case strings.ContainsRune(")]}", first):
		return l.template.Errorf(l.here(), "%q closes nothing here; check the brackets, and end the tag with %s", first, tag.close)
	case first == '!' || first == '&':
		return l.template.Errorf(l.here(), `unexpected %q; the logical operators are "and", "or" and "not"`, first)
	default:
		return l.template.Errorf(l.here(), "unexpected %q inside a tag; if this is meant as text, put it between {%% raw %%} and {%% endraw %%}", first)
	}
	return nil
}

func (l *lexer) atClosingBracket() bool {
	return len(l.brackets) > 0 && l.rest[0] == l.brackets[len(l.brackets)-1]
}

func (l *lexer) quoted() error {
	for i := 1; i < len(l.rest); i++ {
		switch l.rest[i] {
		case '\\':
			i++
		case l.rest[0]:
			l.emit(stringToken, i+1)
			return nil
		}
	}
	return l.template.Errorf(l.here(), "this string is never closed; add %c", l.rest[0])
}

// numberPattern matches Python's numbers. Its groups are the decimal digits before the point, and
// the fraction and exponent that make a float of them.
var numberPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(strings.ReplaceAll(
		`^(?:0[bB][01](?:_?[01])*|0[oO][0-7](?:_?[0-7])*|0[xX][[:xdigit:]](?:_?[[:xdigit:]])*|(DIGITS)((?:\.DIGITS)?(?:[eE][-+]?DIGITS)?))`,
		"DIGITS", `\p{Nd}(?:_?\p{Nd})*`))
})

func (l *lexer) number() error {
	match := numberPattern().FindStringSubmatch(l.rest)
	length, isDecimal, isFloat := len(match[0]), match[1] != "", match[2] != ""
	after := l.rest[length:]
	// A dot is part of the number, if a faulty one, unless an attribute may follow it.
	afterDot, hasDot := strings.CutPrefix(after, ".")
	hasDot = hasDot && (afterDot == "" || startsWithAny(afterDot, blanks+"0123456789,|:)]}+-*/%<>=!"))
	switch {
	case startsWithAny(after, "_"), match[0] == "0" && startsWithAny(after, "bBoOxX"), isFloat && hasDot:
		return l.template.Errorf(l.here(), "this is not a valid number; quote it if it is meant as text")
	case isFloat:
		l.emit(floatToken, length)
	case isDecimal && hasDot:
		l.emit(floatToken, length+len("."))
	case nameLength(after) > 0:
		// The parser refuses a name such as 10px as a whole, which is clearer than an error at "px".
		l.emit(nameToken, nameLength(l.rest))
	default:
		l.emit(integerToken, length)
	}
	return nil
}

func isNamePart(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

// nameLength counts the bytes of the name that text starts with.
func nameLength(text string) int { return len(text) - len(strings.TrimLeftFunc(text, isNamePart)) }

func startsWithAny(text, ascii string) bool {
	return text != "" && strings.IndexByte(ascii, text[0]) >= 0
}
