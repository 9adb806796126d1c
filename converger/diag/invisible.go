package diag

import (
	"fmt"
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"
)

// largestBlamed bounds the texts that BlameInvisible parses again.
const largestBlamed = 4 << 20

// isInvisible reports whether r is shown as a space or as nothing, though no file format takes it
// for white space. Word processors and web pages put such characters into pasted text.
func isInvisible(r rune) bool {
	return r > unicode.MaxASCII && unicode.In(r, unicode.Zs, unicode.Cf)
}

func invisibleError(r rune) error {
	switch {
	case r == '\u00a0' || r == '\u2007' || r == '\u202f':
		return fmt.Errorf("%U is a no-break space, which only looks like a space; type an ordinary space, or delete it", r)
	case unicode.Is(unicode.Zs, r):
		return fmt.Errorf("%U is not an ordinary space; type an ordinary space, or delete it", r)
	}
	return fmt.Errorf("%U is an invisible character; delete it", r)
}

// Visible returns text as a reader sees it: look-alikes of a space become spaces, and characters
// of no width are left out. The error names the first of either, and is nil if there is none.
func Visible(text string) (seen string, first error) {
	if !strings.ContainsFunc(text, isInvisible) {
		return text, nil
	}
	seen = strings.Map(func(r rune) rune {
		if !isInvisible(r) {
			return r
		}
		if first == nil {
			first = invisibleError(r)
		}
		if unicode.Is(unicode.Zs, r) {
			return ' '
		}
		return -1
	}, text)
	return seen, first
}

// CheckKey refuses a key that an invisible character makes different from what it looks like.
// Other scripts and emoji have proper uses for these characters, so a key that is not otherwise
// ASCII may hold them after its start.
func CheckKey(key string) error {
	seen, err := Visible(key)
	first, _ := utf8.DecodeRuneInString(key)
	last, _ := utf8.DecodeLastRuneInString(key)
	if unicode.Is(unicode.Zs, first) || first == '\ufeff' || last == '\u00a0' || utf8.RuneCountInString(seen) == len(seen) {
		return err
	}
	return nil
}

// CheckPlainYAML refuses an unquoted YAML value that would have been a key, a list item or a
// comment if its invisible character were a space.
func CheckPlainYAML(text string) error {
	at := strings.IndexFunc(text, isInvisible)
	if at < 0 {
		return nil
	}
	before, after := text[:at], strings.TrimLeftFunc(text[at:], isInvisible)
	isKey := strings.HasSuffix(before, ":") && !strings.Contains(before, " ")
	if isKey || before == "-" || strings.HasPrefix(after, "#") || before == "" && strings.HasPrefix(after, "- ") {
		_, err := Visible(text)
		return err
	}
	return nil
}

// BlameInvisible is for a text that could not be parsed. If it parses without its invisible
// characters, the result names the first one that is in the way. Otherwise it is nil.
func BlameInvisible(file, text string, parses func(text string) bool) *Error {
	if len(text) > largestBlamed {
		return nil
	}
	var offsets []int
	for at, r := range text {
		if isInvisible(r) {
			offsets = append(offsets, at)
		}
	}
	failsIfMendedFrom := func(i int) bool {
		rest, _ := Visible(text[offsets[i]:])
		return !parses(text[:offsets[i]] + rest)
	}
	if len(offsets) == 0 || failsIfMendedFrom(0) {
		return nil
	}
	// Those in comments and quotes do no harm, so the first in the text need not be the cause.
	at := offsets[sort.Search(len(offsets)-1, func(i int) bool { return failsIfMendedFrom(i + 1) })]
	r, _ := utf8.DecodeRuneInString(text[at:])
	before := text[:at]
	return &Error{Pos: Pos{file, 1 + strings.Count(before, "\n"), at - strings.LastIndexByte(before, '\n')}, Err: invisibleError(r)}
}
