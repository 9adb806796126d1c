package ruby

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"agentd/compiler/internal/limit"
)

const spaces = " \t\n\v\f\r"

func onText(change func(string) string) function {
	return function{1, 1, func(c *call) any { return change(c.string(0)) }}
}

func onTexts(change func(string, string) string) function {
	return function{2, 2, func(c *call) any { return change(c.string(0), c.string(1)) }}
}

var stringFunctions = map[string]function{
	"upcase":   onText(upcase),
	"downcase": onText(downcase),
	"capitalize": onText(func(s string) string {
		_, first := utf8.DecodeRuneInString(s)
		return strings.Replace(strings.ToTitle(s[:first]), "ß", "Ss", 1) + downcase(s[first:])
	}),
	"strip":           onText(func(s string) string { return strings.Trim(s, spaces+"\x00") }),
	"lstrip":          onText(func(s string) string { return strings.TrimLeft(s, spaces+"\x00") }),
	"rstrip":          onText(func(s string) string { return strings.TrimRight(s, spaces+"\x00") }),
	"delete_prefix":   onTexts(strings.TrimPrefix),
	"delete_suffix":   onTexts(strings.TrimSuffix),
	"chomp":           {1, 2, chomp},
	"starts_with":     {1, many, func(c *call) any { return c.anyText(strings.HasPrefix) }},
	"ends_with":       {1, many, func(c *call) any { return c.anyText(strings.HasSuffix) }},
	"chars":           {1, 1, func(c *call) any { return c.pieces(c.string(0), "") }},
	"lines":           {1, 1, lines},
	"ljust":           {2, 3, func(c *call) any { return c.pad(0) }},
	"center":          {2, 3, func(c *call) any { return c.pad(1) }},
	"rjust":           {2, 3, func(c *call) any { return c.pad(2) }},
	"tr":              {3, 3, func(c *call) any { return c.translate(c.string(2)) }},
	"shellescape":     {1, 1, func(c *call) any { return shellEscape(c.show(c.args[0])) }},
	"visible":         {2, 3, visible},
	"auto_sources":    {1, 2, autoSources},
	"file_join":       {1, many, fileJoin},
	"basename":        {1, 2, basename},
	"dirname":         onText(dirname),
	"extname":         onText(extname),
	"strict_encode64": onText(func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }),
	"encode64": onText(func(s string) string {
		const bytesPerLine = 45
		var out strings.Builder
		for line := range slices.Chunk([]byte(s), bytesPerLine) {
			out.WriteString(base64.StdEncoding.EncodeToString(line) + "\n")
		}
		return out.String()
	}),
	"decode64": {1, 1, func(c *call) any {
		decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.Join(strings.Fields(c.string(0)), ""), "="))
		if err != nil {
			c.fail("the text is not Base64")
		}
		return string(decoded)
	}},
}

func upcase(s string) string   { return cases.Upper(language.Und).String(s) }
func downcase(s string) string { return strings.ToLower(strings.ReplaceAll(s, "İ", "i\u0307")) }

// write adds to a text within the limit of a string.
func (c *call) write(out *strings.Builder, s string) {
	Check(limit.Text(out.Len() + len(s)))
	c.text(len(s))
	out.WriteString(s)
}

func (c *call) pieces(s, separator string) []any {
	c.grow(strings.Count(s, separator))
	return listOf(strings.Split(s, separator))
}

func (c *call) anyText(holds func(string, string) bool) bool {
	return slices.ContainsFunc(c.args[1:], func(v any) bool { return holds(as[string](c, c.args[0]), as[string](c, v)) })
}

func chomp(c *call) any {
	s := c.string(0)
	switch ending := as[string](c, c.optional(1, "\n")); ending {
	case "\n":
		return strings.TrimSuffix(strings.TrimSuffix(s, "\n"), "\r")
	case "":
		for strings.HasSuffix(s, "\n") {
			s = strings.TrimSuffix(s[:len(s)-1], "\r")
		}
		return s
	default:
		return strings.TrimSuffix(s, ending)
	}
}

func lines(c *call) any {
	c.grow(strings.Count(c.string(0), "\n"))
	return listOf(slices.Collect(strings.Lines(c.string(0))))
}

// pad puts so many halves of the padding on the left.
func (c *call) pad(halves int) string {
	s, filler := c.string(0), []rune(as[string](c, c.optional(2, " ")))
	if len(filler) == 0 {
		c.fail("the padding is empty")
	}
	missing := min(max(c.int(1), 0), many) - utf8.RuneCountInString(s)
	if missing <= 0 {
		return s
	}
	c.text(missing)
	padding, left := slices.Repeat(filler, missing/len(filler)+1), missing*halves/2
	return string(padding[:left]) + s + string(padding[:missing-left])
}

// characterSet spells out a set such as "a-z_".
func (c *call) characterSet(set string) (all []rune) {
	given := []rune(set)
	for i := 0; i < len(given); i++ {
		if given[i] == '\\' && i+1 < len(given) && strings.ContainsRune(`-\^`, given[i+1]) {
			i++
		}
		from, to := given[i], given[i]
		if i+2 < len(given) && given[i+1] == '-' {
			if to, i = given[i+2], i+2; to < from {
				c.fail("the range %c-%c runs backwards", from, to)
			}
		}
		c.grow(len(all) + int(to-from))
		for r := from; r <= to; r++ {
			all = append(all, r)
		}
	}
	return all
}

// translate is tr, which deletes where it has no replacement.
func (c *call) translate(replacements string) string {
	set := c.string(1)
	negated := len(set) > 1 && set[0] == '^'
	if negated {
		set = set[1:]
	}
	positions, to := map[rune]int{}, c.characterSet(replacements)
	for i, r := range c.characterSet(set) {
		positions[r] = i
	}
	return strings.Map(func(r rune) rune {
		switch i, found := positions[r]; {
		case found == negated:
			return r
		case len(to) == 0:
			return -1
		case negated:
			return to[len(to)-1]
		default:
			return to[min(i, len(to)-1)]
		}
	}, c.string(0))
}

var shellSpecial = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[^A-Za-z0-9_\-.,:+/@\n]`) })

func shellEscape(s string) string {
	if s == "" {
		return "''"
	}
	return strings.ReplaceAll(shellSpecial().ReplaceAllString(s, `\$0`), "\n", "'\n'")
}
