package filters

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"agentd/compiler/internal/jinja/py"
	"agentd/converger/value"
)

func (w *yamlWriter) scalar(v any, at spot, isKey bool) error {
	text, isText := py.Text(v)
	if !isText {
		text, err := yamlConstant(v)
		w.word(text)
		return cmp.Or(err, py.CheckText(len(w.out)))
	}
	if !utf8.ValidString(text) {
		return errNotText
	}
	margin, width := max(at.margin, 0)+w.step, w.width
	if isKey {
		width = math.MaxInt
	}
	switch {
	case strings.ContainsFunc(text, needsEscape) || strings.Contains(text, " \n") || strings.Contains(text, "\n "):
		w.doubleQuoted([]rune(text), margin, width)
	case isPlain(text, at.inFlow):
		w.word("")
		w.folded([]rune(text), margin, width)
	default:
		w.word("'")
		w.folded([]rune(strings.ReplaceAll(text, "'", "''")), margin, width)
		w.write("'")
	}
	return py.CheckText(len(w.out))
}

func yamlConstant(v any) (string, error) {
	switch v := v.(type) {
	case nil, bool, int64:
		return jsonScalar(v)
	case float64:
		text := py.FloatText(v)
		if strings.Contains(text, ".") {
			return text, nil
		}
		return strings.NewReplacer("e", ".0e", "inf", ".inf", "nan", ".nan").Replace(text), nil
	}
	return "", py.Mismatch("a value that YAML can hold", v)
}

func needsEscape(r rune) bool {
	return r < ' ' && r != '\n' || '~' < r && r < 0xa0 || r == 0x2028 || r == 0x2029 || r == 0xfeff || r > 0xfffd
}

// isPlain reports whether text reads back as the same string without quotes.
func isPlain(text string, inFlow bool) bool {
	if implicitType(text) != "" || strings.ContainsAny(text[:1], " #,[]{}&*!|>'\"%@`") || strings.HasSuffix(text, " ") {
		return false
	}
	padded := text + " "
	for _, start := range []string{"---", "...", "- ", "? "} {
		if strings.HasPrefix(padded, start) {
			return false
		}
	}
	if strings.Contains(padded, ": ") || strings.Contains(text, " #") || strings.Contains(text, "\n") {
		return false
	}
	return !inFlow || !strings.ContainsAny(text, ",?[]{}:")
}

func mayFold(text []rune, i int) bool {
	return text[i] == ' ' && 0 < i && i < len(text)-1 && text[i-1] != ' '
}

// folded writes plain or single-quoted text, where one line break reads as a space.
func (w *yamlWriter) folded(text []rune, margin, width int) {
	for i, r := range text {
		if len(w.out) > value.MaxText {
			return
		}
		switch {
		case w.column > width && mayFold(text, i) && text[i+1] != ' ':
			w.newLine(margin)
		case r == '\n':
			if w.column > 0 {
				w.write("\n")
			}
			if w.write("\n"); i == len(text)-1 || text[i+1] != '\n' {
				w.padTo(margin)
			}
		default:
			w.write(string(r))
		}
	}
}

func (w *yamlWriter) doubleQuoted(text []rune, margin, width int) {
	named := []rune("\x00\a\b\t\n\v\f\r\x1b\"\\\u0085\u2028\u2029")
	w.word(`"`)
	for i, r := range text {
		if len(w.out) > value.MaxText {
			return
		}
		switch name := slices.Index(named, r); {
		case name >= 0:
			w.write(`\` + string(`0abtnvfre"\NLP`[name]))
		case w.column > width && mayFold(text, i):
			if w.newLine(margin); text[i+1] == ' ' {
				w.write(`\`)
			}
		case !needsEscape(r):
			w.write(string(r))
		case r <= 0xff:
			w.write(fmt.Sprintf(`\x%02X`, r))
		case r <= 0xffff:
			w.write(fmt.Sprintf(`\u%04X`, r))
		default:
			w.write(fmt.Sprintf(`\U%08X`, r))
		}
	}
	w.write(`"`)
}
