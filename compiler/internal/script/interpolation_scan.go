package script

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"unicode"
	"unicode/utf8"

	"github.com/d5/tengo/v2/parser"
	"github.com/d5/tengo/v2/token"
)

// This file finds the parts of a literal that f is given. Tengo's scanner cannot, since the code between #{ and }
// may hold quotes of its own.

// maxInterpolationDepth bounds how often a text is scanned, which is once for each f around it.
const maxInterpolationDepth = 16

// span is a part of a text, by its offsets.
type span struct{ start, end int }

// hole is the code between #{ and }. It is escaped if its quotes are written \".
type hole struct {
	span
	escaped bool
}

// scanError is a mistake at an offset.
type scanError struct {
	offset int
	error
}

// scanLiteral takes the offset of a literal's opening quote, and returns the offset after its closing one.
func scanLiteral(text []byte, start, depth int) (holes []hole, end int, _ *scanError) {
	if depth == maxInterpolationDepth {
		return nil, 0, &scanError{start, fmt.Errorf("calls of f nest more than %d deep; name some of the parts", maxInterpolationDepth)}
	}
	quote := text[start]
	for i := start + 1; i < len(text) && (quote == '`' || text[i] != '\n'); i++ {
		switch {
		case text[i] == quote:
			return holes, i + 1, nil
		case text[i] == '\\' && quote == '"':
			i++
		case bytes.HasPrefix(text[i:], []byte("#{")):
			h, err := scanHole(text, i+len("#{"), quote, depth)
			if err != nil {
				return nil, 0, err
			}
			holes, i = append(holes, h), h.end
		}
	}
	return nil, 0, &scanError{start, errors.New("this string is not closed; look for a #{ without its }")}
}

// endsInCallOfF reports whether a string that follows code is the literal of an f.
func endsInCallOfF(code []byte) bool {
	before, found := bytes.CutSuffix(bytes.TrimSpace(code), []byte(interpolate+"("))
	last, _ := utf8.DecodeLastRune(before)
	return found && last != '.' && last != '_' && !unicode.IsLetter(last) && !unicode.IsDigit(last)
}

// scanHole finds the } that ends the code at start, in a literal with the given quote.
func scanHole(text []byte, start int, quote byte, depth int) (hole, *scanError) {
	h, braces, code := hole{span: span{start: start}}, 0, start
	for i := start; i < len(text) && (quote == '`' || text[i] != '\n'); i++ {
		switch c := text[i]; {
		case c == '}' && braces == 0:
			h.end = i
			return h, nil
		case c == '}':
			braces--
		case c == '{':
			braces++
		case c == '\\' && quote == '"' && bytes.HasPrefix(text[i:], []byte(`\"`)):
			h.escaped = true
			i = skipEscapedString(text, i) - 1
			code = i + 1
		case c == '"' || c == '`' || c == '\'':
			end := skipString(text, i)
			if c != '\'' && endsInCallOfF(text[code:i]) {
				var err *scanError
				if _, end, err = scanLiteral(text, i, depth+1); err != nil {
					return h, err
				}
			}
			i, code = end-1, end
		}
	}
	return h, &scanError{start - len("#{"), errors.New(`this #{ is not closed; end it with }, or write #{"#{"} for the two characters themselves`)}
}

// skipString returns the offset after the string or character at start, or else the end of its line.
func skipString(text []byte, start int) int {
	quote := text[start]
	for i := start + 1; i < len(text); i++ {
		switch {
		case text[i] == quote:
			return i + 1
		case quote == '`':
		case text[i] == '\n':
			return i
		case text[i] == '\\':
			i++
		}
	}
	return len(text)
}

// skipEscapedString is skipString for one that is written \"…\", and whose own escapes are doubled.
func skipEscapedString(text []byte, start int) int {
	afterBackslash := false
	for i := start + len(`\"`); i < len(text); i++ {
		if text[i] == '\n' {
			return i
		}
		if text[i] == '\\' && i+1 < len(text) {
			i++
		}
		if text[i] == '"' && !afterBackslash {
			return i + 1
		}
		afterBackslash = text[i] == '\\' && !afterBackslash
	}
	return len(text)
}

// unescapeHole takes one level of escapes off code, in place. Spaces keep all that is outside strings at its offset.
func unescapeHole(code []byte) bool {
	for i := 0; i < len(code); i++ {
		switch code[i] {
		case '"', '`', '\'':
			i = skipString(code, i) - 1
		case '\\':
			end := skipEscapedString(code, i)
			plain, err := strconv.Unquote(`"` + string(code[i:end]) + `"`)
			if err != nil || len(plain) >= end-i {
				return false
			}
			copy(code[i:end], bytes.Repeat([]byte(" "), end-i))
			copy(code[i+1:end], plain)
			i = end - 1
		}
	}
	return true
}

// maskInterpolations blanks, in a copy of text, each literal of a call of f that Tengo's scanner would misread.
// It returns the offsets of those literals.
func maskInterpolations(text []byte) (masked []byte, starts []int) {
	// Each literal that is not closed may be scanned to the end of the text.
	const mostFailures = 16
	masked = bytes.Clone(text)
	for from, failures := 0, 0; failures < mostFailures; {
		start, plain, found := nextLiteralOfF(text, from)
		if !found {
			break
		}
		from = skipString(text, start)
		_, end, failure := scanLiteral(text, start, 0)
		if failure != nil {
			failures++
			continue
		}
		if _, err := strconv.Unquote(plain); err == nil && end == from {
			continue
		}
		for i := start + 1; i < end-1; i++ {
			if masked[i] != '\n' {
				masked[i] = ' '
			}
		}
		starts, from = append(starts, start), end
	}
	return masked, starts
}

// nextLiteralOfF finds the first string that follows f(, from an offset on, and gives it as Tengo's scanner reads it.
func nextLiteralOfF(text []byte, from int) (start int, plain string, found bool) {
	source := parser.NewFileSet().AddFile("", -1, len(text)-from)
	scanner := parser.NewScanner(source, text[from:], nil, parser.DontInsertSemis)
	var latest [3]string
	for {
		kind, word, pos := scanner.Scan()
		switch {
		case kind == token.EOF:
			return 0, "", false
		case kind == token.String && latest[0] != "." && slices.Equal(latest[1:], []string{interpolate, "("}):
			return from + source.Offset(pos), word, true
		case word == "":
			word = kind.String()
		}
		latest = [3]string{latest[1], latest[2], word}
	}
}
