package data

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"agentd/cmd/internal/importer/target"
)

const indentation = "  "

// YAML prints a map with its comments and blank lines. An item without a Value is only comments.
// A call of unported becomes the tag !unported, so that the file fails to load at that line.
func YAML(m *target.Map) string {
	var out strings.Builder
	writeItems(&out, m.Items, true, "")
	return out.String()
}

func writeItems(out *strings.Builder, items []*target.Item, keyed bool, indent string) {
	for i, item := range items {
		for j, line := range item.Above {
			if line != "" {
				out.WriteString(indent + comment(line) + "\n")
			} else if i > 0 || j > 0 {
				out.WriteString("\n")
			}
		}
		if item.Value == nil {
			continue
		}
		lead := "-"
		if keyed {
			lead = text(item.Key, false) + ":"
		}
		writeValue(out, indent+lead, item, indent+indentation)
	}
}

// comment drops the characters that YAML forbids, or takes for the end of a line.
func comment(line string) string {
	return strings.Map(func(r rune) rune {
		if !strconv.IsPrint(r) {
			return ' '
		}
		return r
	}, line)
}

func writeValue(out *strings.Builder, lead string, item *target.Item, indent string) {
	beside := ""
	if item.Beside != "" {
		beside = " " + comment(item.Beside)
	}
	if short, ok := oneLine(item.Value, false); ok {
		out.WriteString(lead + " " + short + beside + "\n")
		return
	}
	switch v := item.Value.(type) {
	case *target.List:
		out.WriteString(lead + beside + "\n")
		writeItems(out, v.Items, false, indent)
	case *target.Map:
		var inner strings.Builder
		writeItems(&inner, v.Items, true, indent)
		if strings.HasSuffix(lead, "-") && beside == "" && len(v.Items[0].Above) == 0 {
			out.WriteString(lead + " " + strings.TrimPrefix(inner.String(), indent))
		} else {
			out.WriteString(lead + beside + "\n" + inner.String())
		}
	case *target.Call:
		reason, _ := target.TextOf(v.Args[0])
		ruby, _ := target.TextOf(v.Args[1])
		fmt.Fprintf(out, "%s !unported %q # %s\n", lead, ruby, reason)
	default:
		lines, _ := target.TextOf(v)
		out.WriteString(lead + " |" + beside + "\n")
		for line := range strings.Lines(lines) {
			if line != "\n" {
				out.WriteString(indent)
			}
			out.WriteString(line)
		}
	}
}

// blockPattern matches whole lines that a literal block gives back unchanged.
var blockPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\A[!-~][ -~\n]*\n[ -~]*[!-~]\n\z`) })

// oneLine spells a scalar, an empty map, or a list that the source has on one line.
func oneLine(e target.Expr, inBrackets bool) (string, bool) {
	switch e := e.(type) {
	case *target.Literal:
		switch v := e.Value.(type) {
		case nil:
			return "null", true
		case string:
			return text(v, inBrackets), inBrackets || !blockPattern().MatchString(v)
		case float64:
			return float(v), true
		}
		return fmt.Sprint(e.Value), true
	case *target.Map:
		return "{}", len(e.Items) == 0
	case *target.List:
		var parts []string
		for _, item := range e.Items {
			part, ok := oneLine(item.Value, true)
			if !ok || e.Tall || item.Beside != "" || len(item.Above) > 0 {
				return "", false
			}
			parts = append(parts, part)
		}
		return "[" + strings.Join(parts, ", ") + "]", true
	}
	return "", false
}

// float adds a tag where our YAML would read the digits as text or as an integer.
func float(v float64) string {
	if size := math.Abs(v); v != math.Trunc(v) && size >= 1e-4 && size < 1e6 {
		return strconv.FormatFloat(v, 'f', -1, 64)
	}
	digits := strconv.FormatFloat(v, 'g', -1, 64)
	if !strings.ContainsAny(digits, ".e") {
		digits += ".0"
	}
	return "!!float " + digits
}

var (
	plainPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\A[A-Za-z_/]([\w./@+=()\[\],-]|:+[\w/]| [\w(/])*\z`)
	})
	reservedPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\A(?i:null|true|false|yes|no|on|off|y|n)\z`) })
)

// text quotes whatever any YAML reader could take for something else.
func text(s string, inBrackets bool) string {
	if plainPattern().MatchString(s) && !reservedPattern().MatchString(s) && (!inBrackets || !strings.ContainsAny(s, "[],:")) {
		return s
	}
	return strconv.Quote(s)
}
