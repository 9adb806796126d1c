package ruby

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/dlclark/regexp2"
)

const (
	longestPattern = 64 << 10
	matchTimeout   = 5 * time.Second
	cachedPatterns = 1000
)

// pattern is a Regexp.
type pattern struct {
	source, flags string
	compiled      *regexp2.Regexp
}

func (*pattern) Class() string { return "Regexp" }

// embedded is the form that a regexp takes inside another.
func (p *pattern) embedded() string {
	var on, off string
	for _, flag := range "mix" {
		if strings.ContainsRune(p.flags, flag) {
			on += string(flag)
		} else {
			off += string(flag)
		}
	}
	return "(?" + strings.TrimSuffix(on+"-"+off, "-") + ":" + p.source + ")"
}

var patterns = struct {
	sync.Mutex
	bySource map[[2]string]*pattern
}{bySource: map[[2]string]*pattern{}}

func (c *call) compile(source, flags string) *pattern {
	if len(source) > longestPattern {
		c.fail("the regular expression is longer than 64 KiB")
	}
	c.step(len(source))
	patterns.Lock()
	defer patterns.Unlock()
	if p := patterns.bySource[[2]string{source, flags}]; p != nil {
		return p
	}
	// In Ruby, ^ and $ always stand for the ends of lines, and "m" lets a dot match a newline.
	options := regexp2.RegexOptions(regexp2.Multiline)
	for _, flag := range flags {
		options |= map[rune]regexp2.RegexOptions{'i': regexp2.IgnoreCase, 'm': regexp2.Singleline, 'x': regexp2.IgnorePatternWhitespace}[flag]
	}
	if namedGroup().MatchString(source) {
		options |= regexp2.ExplicitCapture
	}
	p := &pattern{source: source, flags: flags}
	rewritten, err := rewrite(source)
	if err == nil {
		p.compiled, err = regexp2.Compile(rewritten, options)
	}
	if err != nil {
		c.fail("cannot use /%s/: %v", source, err)
	}
	p.compiled.MatchTimeout = matchTimeout
	if len(patterns.bySource) >= cachedPatterns {
		clear(patterns.bySource)
	}
	patterns.bySource[[2]string{source, flags}] = p
	return p
}

var (
	namedGroup = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(^|[^\\])\(\?[<']\w`) })
	// token is one piece of a pattern that may need rewriting.
	token = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?s)^(?:\\[pP]\{\w+\}|\\.|\[:\^?\w+:\]|\[\^?\]?|\(\?[mix-]+[:)]|\{,\d+\}|-\[|&&|.)`)
	})

	// Ruby's \d, \w, \s and \h are ASCII, whereas its POSIX classes take in all of Unicode.
	classes = map[string]string{
		`\d`: `0-9`, `\w`: `a-zA-Z0-9_`, `\s`: `\x20\t-\r`, `\h`: `0-9a-fA-F`,
		`\D`: "\\x00-/:-\U0010ffff", `\W`: "\\x00-/:-@\\[-\\^`{-\U0010ffff", `\S`: "\\x00-\\x08\\x0e-\\x1f!-\U0010ffff", `\H`: "\\x00-/:-@G-`g-\U0010ffff",
		"[:alpha:]": `\p{L}`, "[:digit:]": `\p{Nd}`, "[:alnum:]": `\p{L}\p{Nd}`, "[:upper:]": `\p{Lu}`, "[:lower:]": `\p{Ll}`,
		"[:space:]": `\s`, "[:blank:]": `\t\p{Zs}`, "[:xdigit:]": `0-9a-fA-F`, "[:word:]": `\w`, "[:cntrl:]": `\p{Cc}`,
		"[:punct:]": "\\p{P}$+<=>\\^`|~",
	}
	outsideClass = map[string]string{"^": `(?:\A|(?<=\n)(?!\z))`, `\R`: `(?>\r\n|[\n-\r\x85\u2028\u2029])`}
)

// rewrite turns Ruby's syntax into regexp2's, and refuses what that would read in another way.
func rewrite(source string) (string, error) {
	var out strings.Builder
	inClass := false
	for source != "" {
		piece := token().FindString(source)
		source = source[len(piece):]
		members, isClass := classes[piece]
		switch {
		case isClass && inClass:
			if piece = members; strings.HasPrefix(source, "-") {
				piece, source = piece+`\x2d`, source[1:]
			}
		case isClass && piece[0] == '\\':
			piece = "[" + members + "]"
		case inClass && (piece[0] == '[' || piece == "-[" || piece == "&&"), strings.HasPrefix(piece, "[:"):
			return "", errors.New("a class inside a class is not supported; list the characters in one")
		case len(piece) == 2 && piece[0] == '\\':
			piece = rewriteEscape(piece, inClass)
		case inClass:
			inClass = piece != "]"
		case piece[0] == '[':
			inClass = true
		default:
			piece = rewriteOutside(piece)
		}
		out.WriteString(piece)
	}
	return out.String(), nil
}

func rewriteEscape(piece string, inClass bool) string {
	switch {
	case piece == `\R` && !inClass:
		return outsideClass[piece]
	case piece == `\_` || piece == `\-` || piece == `\<` || piece == `\'`:
		return fmt.Sprintf(`\x%02x`, piece[1])
	}
	return piece
}

func rewriteOutside(piece string) string {
	switch {
	case piece == "^":
		return outsideClass[piece]
	case strings.HasPrefix(piece, "(?"):
		return strings.ReplaceAll(piece, "m", "s")
	case strings.HasPrefix(piece, "{,"):
		return "{0" + piece[1:]
	}
	return piece
}

func escapePattern(s string) string {
	var out strings.Builder
	for _, r := range s {
		switch {
		case strings.ContainsRune("\n\t\r\f\v", r):
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		case strings.ContainsRune(`[]{}()|-*.\?+^$# `, r):
			out.WriteString(`\` + string(r))
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}
