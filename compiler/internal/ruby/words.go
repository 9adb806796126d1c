package ruby

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// These cut a string up, or write it for a shell or a URL.
var wordFunctions = map[string]function{
	"bytesize": {1, 1, func(c *call) any { return len(c.string(0)) }},
	"byteslice": {2, 3, func(c *call) any {
		if start, end, _, ok := c.bounds(len(c.string(0))); ok {
			return c.string(0)[start:end]
		}
		return nil
	}},
	"chop": onText(func(s string) string {
		if rest, ok := strings.CutSuffix(s, "\r\n"); ok {
			return rest
		}
		_, last := utf8.DecodeLastRuneInString(s)
		return s[:len(s)-last]
	}),
	"casecmp": {2, 2, func(c *call) any {
		other, ok := c.args[1].(string)
		return pick(ok, cmp.Compare(lowerASCII(c.string(0)), lowerASCII(other)), nil)
	}},
	"squeeze": {1, 2, func(c *call) any {
		kept := c.string(0)
		if !c.has(1) {
			return string(slices.Compact([]rune(kept)))
		}
		spared := map[rune]bool{}
		for _, r := range c.translate("") {
			spared[r] = true
		}
		return string(slices.CompactFunc([]rune(kept), func(a, b rune) bool { return a == b && !spared[a] }))
	}},
	"rpartition": {2, 2, func(c *call) any { return c.around(strings.LastIndex, 2) }},
	"shelljoin": {1, 1, func(c *call) any {
		words := as[List](c, c.args[0])
		return c.joined(words.Len(), " ", func(i int) string { return shellEscape(c.show(words.At(i))) })
	}},
	"shellsplit": {1, 1, shellSplit},
	"encode_www_form_component": {1, 1, func(c *call) any {
		var out strings.Builder
		for _, b := range []byte(c.show(c.args[0])) {
			switch {
			case b == ' ':
				c.write(&out, "+")
			case strings.IndexByte("*-._0123456789", b) >= 0 || b|0x20 >= 'a' && b|0x20 <= 'z':
				c.write(&out, string(b))
			default:
				c.write(&out, fmt.Sprintf("%%%02X", b))
			}
		}
		return out.String()
	}},
}

func lowerASCII(s string) string {
	return strings.Map(func(r rune) rune {
		if r >= 'A' && r <= 'Z' {
			return r - 'A' + 'a'
		}
		return r
	}, s)
}

// around gives the text before a separator, the separator and the text after it. Without one, all goes into the part whole.
func (c *call) around(find func(s, separator string) int, whole int) []any {
	s, separator := c.string(0), c.string(1)
	if i := find(s, separator); i >= 0 {
		return []any{s[:i], separator, s[i+len(separator):]}
	}
	parts := []any{"", "", ""}
	parts[whole] = s
	return parts
}

var (
	shellPiece = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:[ \t-\r]+|[^ \t-\r\\'"]+|'[^']*'|"(?:[^"\\]|\\.)*"|\\.?)`)
	})
	// Between double quotes, a backslash escapes only these.
	quotedEscape = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("\\\\([$`\"\\\\\n])") })
)

func shellSplit(c *call) any {
	words, inWord := []any{}, false
	var word strings.Builder
	for rest := c.string(0); rest != ""; {
		piece := shellPiece().FindString(rest)
		if c.step(2); piece == "" {
			c.fail("a quote is not closed")
		}
		rest = rest[len(piece):]
		switch {
		case strings.Contains(spaces, piece[:1]):
			if inWord {
				words = append(words, word.String())
			}
			word.Reset()
			inWord = false
			continue
		case piece[0] == '\'':
			piece = piece[1 : len(piece)-1]
		case piece[0] == '"':
			piece = quotedEscape().ReplaceAllString(piece[1:len(piece)-1], "$1")
		case piece[0] == '\\' && len(piece) > 1:
			piece = piece[1:]
		}
		word.WriteString(piece)
		inWord = true
	}
	if inWord {
		words = append(words, word.String())
	}
	return words
}
