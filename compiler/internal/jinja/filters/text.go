package filters

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"agentd/compiler/internal/jinja/py"
	"agentd/converger/diag"
	"agentd/converger/value"
)

func addText(t py.Table) {
	t.Add("string", keepingMarkup(printed(py.Changing(func(text string) string { return text }))))
	t.Add("upper", keepingMarkup(printed(py.Changing(py.Upper))))
	t.Add("lower", keepingMarkup(printed(py.Changing(py.Lower))))
	t.Add("capitalize", keepingMarkup(printed(py.Changing(py.Capitalize))))
	t.Add("title", printed(py.Changing(title)))
	t.Add("trim chars??", keepingMarkup(printed(py.Strip)))
	t.Add("center width?", keepingMarkup(printed(func(text string, a *py.Args) (any, error) {
		return py.Center(text, a.Count("width", 80)), nil
	})))
	t.Add("replace old new count??", printed(func(text string, a *py.Args) (any, error) {
		return py.Replace(text, a.Str("old", ""), a.Str("new", ""), a.Int("count", -1))
	}))
	t.Add("split sep?? maxsplit?", onText(py.Split))
	t.Add("format * **", format)
	t.Add("indent width? first? blank?", keepingMarkup(onText(indent)))
	t.Add("truncate length? killwords? end? leeway??", keepingMarkup(onText(truncate)))
	t.Add("wordcount", printed(func(text string, _ *py.Args) (any, error) {
		count := int64(0)
		for range strings.FieldsFuncSeq(text, func(r rune) bool { return !isWordCharacter(r) }) {
			count++
		}
		return count, nil
	}))
	t.Add("wordwrap width? break_long_words? wrapstring?? break_on_hyphens?", onText(wordwrap))
	t.Add("comment style? decoration? newline? beginning? end? prefix? prefix_count? postfix? postfix_count?", onText(comment))
}

// keepingMarkup stops text that is already escaped from being escaped again after run.
func keepingMarkup(run py.Run) py.Run {
	return func(subject any, a *py.Args) (any, error) {
		result, err := run(subject, a)
		if _, escaped := subject.(py.Markup); escaped && err == nil {
			return py.Markup(result.(string)), nil
		}
		return result, err
	}
}

func isWordCharacter(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsNumber(r) }

func title(text string) string {
	inWord := func(r rune) bool { return !py.IsSpace(r) && !strings.ContainsRune("-({[<", r) }
	return py.MapRuns(text, inWord, func(word string) string {
		first := py.Head(word, 1)
		return py.Upper(first) + py.Lower(word[len(first):])
	})
}

func format(subject any, a *py.Args) (any, error) {
	text, err := a.Meter.Str(subject)
	if err != nil {
		return nil, err
	}
	if len(a.Keywords) == 0 {
		return a.Meter.Printf(py.Like(subject, text), py.NewTuple(a.Positional...))
	}
	if len(a.Positional) > 0 {
		return nil, errors.New("give the values either all with names or all without")
	}
	named, err := py.NewDict(a.KeywordEntries())
	if err != nil {
		return nil, err
	}
	return a.Meter.Printf(py.Like(subject, text), named)
}

func indent(text string, a *py.Args) (any, error) {
	margin, isText := py.Text(a.Value("width"))
	if !isText {
		margin = strings.Repeat(" ", a.Count("width", 4))
	}
	lines, err := py.SplitLines(text+"\n", false)
	if err = cmp.Or(err, py.CheckText(len(lines)*len(margin))); err != nil {
		return nil, err
	}
	first, blank := a.Bool("first", false), a.Bool("blank", false)
	for i, line := range lines {
		if i == 0 && first || i > 0 && (blank || line != "") {
			lines[i] = margin + line
		}
	}
	return py.Join(lines, "\n")
}

func truncate(text string, a *py.Args) (any, error) {
	length, end := a.Count("length", 255), a.Text("end", "...")
	room := length - utf8.RuneCountInString(end)
	if room < 0 {
		return nil, fmt.Errorf("a length of %d leaves no room for the end %q", length, end)
	}
	if utf8.RuneCountInString(text) <= length+a.Count("leeway", 5) {
		return text, nil
	}
	text = py.Head(text, room)
	if space := strings.LastIndexByte(text, ' '); space >= 0 && !a.Bool("killwords", false) {
		text = text[:space]
	}
	return text + end, nil
}

func comment(text string, a *py.Args) (any, error) {
	styles := map[string]struct{ beginning, decoration, end string }{
		"plain":  {decoration: "# "},
		"erlang": {decoration: "% "},
		"c":      {decoration: "// "},
		"cblock": {"/*", " * ", " */"},
		"xml":    {"<!--", " - ", "-->"},
	}
	name := a.Text("style", "plain")
	style, known := styles[name]
	if !known {
		return nil, fmt.Errorf("there is no style %q%s", name, diag.SuggestOrList(name, value.Keys(styles)))
	}
	newline, decoration := a.Text("newline", "\n"), a.Text("decoration", style.decoration)
	bare := strings.TrimRightFunc(decoration, py.IsSpace)
	body, err := py.Replace(text, newline, newline+decoration, -1)
	if err != nil {
		return nil, err
	}
	var lines []string
	if beginning := a.Text("beginning", style.beginning); beginning != "" {
		lines = append(lines, beginning)
	}
	if prefix := a.Text("prefix", bare); prefix != "" {
		if prefix == newline {
			prefix = ""
		}
		lines = append(lines, slices.Repeat([]string{prefix}, a.Count("prefix_count", 1))...)
	}
	lines = append(lines, strings.ReplaceAll(decoration+body, decoration+newline, bare+newline))
	lines = append(lines, slices.Repeat([]string{a.Text("postfix", bare)}, a.Count("postfix_count", 1))...)
	if end := a.Text("end", style.end); end != "" {
		lines = append(lines, end)
	}
	return py.Join(lines, newline)
}
