package py

import (
	"html"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

// Like returns text as Markup if model is Markup, and else as a string.
func Like(model any, text string) any {
	if _, ok := model.(Markup); ok {
		return Markup(text)
	}
	return text
}

// EscapeHTML escapes text for HTML and XML.
func EscapeHTML(text string) (Markup, error) {
	if err := CheckEscaped(text, len("&lt;"), func(c byte) bool { return strings.IndexByte(`&<>"'`, c) >= 0 }); err != nil {
		return "", err
	}
	return Markup(html.EscapeString(text)), nil
}

// CheckEscaped refuses text if it would be too long once each special byte has become width bytes.
func CheckEscaped(text string, width int, special func(byte) bool) error {
	size := len(text)
	for i := range len(text) {
		if special(text[i]) {
			size += width - 1
		}
	}
	return CheckText(size)
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

// characters splits text, keeping bytes that are not UTF-8 as they are.
func characters(text string) []string { return strings.Split(text, "") }

// byteOffset returns where the character with the given index starts, or the length of text.
func byteOffset(text string, index int) int {
	for at := range text {
		if index--; index < 0 {
			return at
		}
	}
	return len(text)
}

// Head returns the first n characters of text.
func Head(text string, n int) string { return text[:byteOffset(text, n)] }

// Upper is str.upper.
func Upper(text string) string {
	if isASCII(text) {
		return strings.ToUpper(text)
	}
	return cases.Upper(language.Und).String(text)
}

// Lower is str.lower.
func Lower(text string) string {
	if isASCII(text) {
		return strings.ToLower(text)
	}
	return cases.Lower(language.Und).String(text)
}

// Capitalize is str.capitalize.
func Capitalize(text string) string {
	first := Head(text, 1)
	if isASCII(first) {
		return strings.ToUpper(first) + Lower(text[len(first):])
	}
	return cases.Title(language.Und).String(first) + Lower(text[len(first):])
}

func isCased(r rune) bool { return unicode.IsUpper(r) || unicode.IsLower(r) || unicode.IsTitle(r) }

// MapRuns passes each longest run of characters that are inside through change.
func MapRuns(text string, inside func(rune) bool, change func(string) string) string {
	var out strings.Builder
	for {
		start := strings.IndexFunc(text, inside)
		if start < 0 {
			return out.String() + text
		}
		rest := strings.TrimLeftFunc(text[start:], inside)
		out.WriteString(text[:start])
		out.WriteString(change(text[start : len(text)-len(rest)]))
		text = rest
	}
}

// IsLower is str.islower.
func IsLower(text string) bool { return strings.ContainsFunc(text, isCased) && text == Lower(text) }

// IsUpper is str.isupper.
func IsUpper(text string) bool { return strings.ContainsFunc(text, isCased) && text == Upper(text) }

// Replace is str.replace; a negative count means all.
func Replace(text, old, replacement string, count int) (string, error) {
	if found := strings.Count(text, old); count < 0 || count > found {
		count = found
	}
	if err := CheckText(len(text) + count*(len(replacement)-len(old))); err != nil {
		return "", err
	}
	return strings.Replace(text, old, replacement, count), nil
}

// Join is strings.Join, bounded.
func Join(parts []string, separator string) (string, error) {
	size := len(separator) * (len(parts) - 1)
	for _, part := range parts {
		size += len(part)
	}
	if err := CheckText(size); err != nil {
		return "", err
	}
	return strings.Join(parts, separator), nil
}

// SplitLines is str.splitlines.
func SplitLines(text string, keepEnds bool) ([]string, error) {
	var lines []string
	for text != "" {
		end := strings.IndexAny(text, "\n\r\v\f\x1c\x1d\x1e\u0085\u2028\u2029")
		if end < 0 {
			return append(lines, text), nil
		}
		next := end + byteOffset(text[end:], 1)
		if strings.HasPrefix(text[end:], "\r\n") {
			next++
		}
		if keepEnds {
			end = next
		}
		lines, text = append(lines, text[:end]), text[next:]
		if err := CheckItems(len(lines)); err != nil {
			return nil, err
		}
	}
	return lines, nil
}

// pad fills text to width. align is '<', '>' or '^' as in a format, or 'c' for str.center, which
// rounds the other way when width is odd.
func pad(text string, width int, fill string, align byte) string {
	missing := max(0, width-utf8.RuneCountInString(text))
	left := 0
	switch align {
	case '>':
		left = missing
	case '^':
		left = missing / 2
	case 'c':
		left = missing/2 + missing&width&1
	}
	return strings.Repeat(fill, left) + text + strings.Repeat(fill, missing-left)
}

// Center is str.center.
func Center(text string, width int) string { return pad(text, width, " ", 'c') }
