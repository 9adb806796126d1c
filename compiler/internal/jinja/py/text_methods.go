package py

import (
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
)

// TextRun is the body of a method or filter whose subject is a text.
type TextRun func(text string, a *Args) (any, error)

func newTextMethods() Table {
	t := Table{}
	add := func(signature string, method TextRun) {
		t.Add(signature, func(subject any, a *Args) (any, error) {
			if _, ok := subject.(Markup); ok {
				return nil, errEscapedText
			}
			text, _ := Text(subject)
			return method(text, a)
		})
	}
	add("upper", Changing(Upper))
	add("lower", Changing(Lower))
	add("capitalize", Changing(Capitalize))
	add("title", Changing(title))
	add("swapcase", Changing(swapCase))
	add("casefold", Changing(func(text string) string { return cases.Fold().String(text) }))
	add("strip chars??", Strip)
	add("lstrip chars??", stripping(strings.TrimLeftFunc))
	add("rstrip chars??", stripping(strings.TrimRightFunc))
	add("removeprefix prefix", func(text string, a *Args) (any, error) { return strings.TrimPrefix(text, a.Text("prefix", "")), nil })
	add("removesuffix suffix", func(text string, a *Args) (any, error) { return strings.TrimSuffix(text, a.Text("suffix", "")), nil })
	add("ljust width fillchar?", justifying('<'))
	add("rjust width fillchar?", justifying('>'))
	add("center width fillchar?", justifying('c'))
	add("zfill width", zeroFill)
	add("replace old new count?", func(text string, a *Args) (any, error) {
		return Replace(text, a.Text("old", ""), a.Text("new", ""), a.Int("count", -1))
	})
	add("split sep?? maxsplit?", Split)
	add("rsplit sep?? maxsplit?", splitFromRight)
	add("splitlines keepends?", func(text string, a *Args) (any, error) {
		lines, err := SplitLines(text, a.Bool("keepends", false))
		return Strings(lines), err
	})
	add("partition sep", partitioning(false))
	add("rpartition sep", partitioning(true))
	add("join items", joinMethod)
	add("format * **", braceFormat)
	add("startswith affix start?? end??", matchingAffix(strings.HasPrefix))
	add("endswith affix start?? end??", matchingAffix(strings.HasSuffix))
	add("find sub start?? end??", finding(strings.Index, false))
	add("rfind sub start?? end??", finding(strings.LastIndex, false))
	add("index sub start?? end??", finding(strings.Index, true))
	add("rindex sub start?? end??", finding(strings.LastIndex, true))
	add("count sub start?? end??", func(text string, a *Args) (any, error) {
		if part, _, ok := window(text, a); ok {
			return int64(strings.Count(part, a.Text("sub", ""))), nil
		}
		return int64(0), nil
	})
	add("isalpha", allAre(unicode.IsLetter))
	add("isdigit|isdecimal", allAre(unicode.IsDigit))
	add("isnumeric", allAre(unicode.IsNumber))
	add("isalnum", allAre(func(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }))
	add("isspace", allAre(IsSpace))
	add("isascii", Changing(isASCII))
	add("islower", Changing(IsLower))
	add("isupper", Changing(IsUpper))
	add("istitle", Changing(func(text string) bool { return strings.ContainsFunc(text, isCased) && text == title(text) }))
	return t
}

// Jinja2 would escape the arguments of such an operation, which is seldom what was meant.
var errEscapedText = errors.New("this text comes from escape, safe or tojson; apply that filter last")

// Changing makes a TextRun of a function that takes no further arguments.
func Changing[T any](change func(string) T) TextRun {
	return func(text string, _ *Args) (any, error) { return change(text), nil }
}

func allAre(class func(rune) bool) TextRun {
	return Changing(func(text string) bool { return text != "" && strings.TrimLeftFunc(text, class) == "" })
}

func title(text string) string { return MapRuns(text, isCased, Capitalize) }

func swapCase(text string) string {
	return MapRuns(text, isCased, func(word string) string {
		var out strings.Builder
		for _, r := range word {
			if unicode.IsUpper(r) {
				out.WriteString(Lower(string(r)))
			} else {
				out.WriteString(Upper(string(r)))
			}
		}
		return out.String()
	})
}

// Strip is str.strip, with the parameter chars.
func Strip(text string, a *Args) (any, error) { return stripping(strings.TrimFunc)(text, a) }

func stripping(trim func(string, func(rune) bool) string) TextRun {
	return func(text string, a *Args) (any, error) {
		if a.Value("chars") == nil {
			return trim(text, IsSpace), nil
		}
		chars := map[rune]bool{}
		for _, r := range a.Text("chars", "") {
			chars[r] = true
		}
		return trim(text, func(r rune) bool { return chars[r] }), nil
	}
}

func justifying(align byte) TextRun {
	return func(text string, a *Args) (any, error) {
		fill := a.Text("fillchar", " ")
		if utf8.RuneCountInString(fill) != 1 {
			return nil, errors.New("fillchar must be one character")
		}
		return pad(text, a.Count("width", 0), fill, align), nil
	}
}

func zeroFill(text string, a *Args) (any, error) {
	sign := ""
	if strings.HasPrefix(text, "-") || strings.HasPrefix(text, "+") {
		sign, text = text[:1], text[1:]
	}
	return sign + pad(text, a.Count("width", 0)-len(sign), "0", '>'), nil
}

var errEmptySeparator = errors.New("the separator cannot be empty; use | list to get the characters")

// Split is str.split, with the parameters sep and maxsplit.
func Split(text string, a *Args) (any, error) {
	parts, err := split(text, a, func(text string) string { return text })
	return Strings(parts), err
}

func splitFromRight(text string, a *Args) (any, error) {
	parts, err := split(text, a, Reverse)
	slices.Reverse(parts)
	return Strings(parts), err
}

// Reverse returns the characters of text in reverse order.
func Reverse(text string) string {
	reversed := make([]byte, 0, len(text))
	for text != "" {
		_, size := utf8.DecodeLastRuneInString(text)
		reversed, text = append(reversed, text[len(text)-size:]...), text[:len(text)-size]
	}
	return string(reversed)
}

// split works from the left on orient(text), and orients each part back.
func split(text string, a *Args, orient func(string) string) ([]string, error) {
	separator, limit := orient(a.Text("sep", "")), a.Int("maxsplit", -1)
	atSpace := a.Value("sep") == nil
	if !atSpace && separator == "" {
		return nil, errEmptySeparator
	}
	var parts []string
	for text = orient(text); len(parts) <= MaxItems; {
		var end int
		if atSpace {
			if text = strings.TrimLeftFunc(text, IsSpace); text == "" {
				break
			}
			end = strings.IndexFunc(text, IsSpace)
		} else {
			end = strings.Index(text, separator)
		}
		if end < 0 || len(parts) == limit {
			return append(parts, orient(text)), nil
		}
		parts, text = append(parts, orient(text[:end])), text[end+len(separator):]
	}
	return parts, CheckItems(len(parts))
}

func partitioning(fromRight bool) TextRun {
	return func(text string, a *Args) (any, error) {
		separator := a.Text("sep", "")
		at := strings.Index(text, separator)
		switch {
		case separator == "":
			return nil, errEmptySeparator
		case at < 0 && fromRight:
			return NewTuple("", "", text), nil
		case at < 0:
			return NewTuple(text, "", ""), nil
		case fromRight:
			at = strings.LastIndex(text, separator)
		}
		return NewTuple(text[:at], separator, text[at+len(separator):]), nil
	}
}

func joinMethod(separator string, a *Args) (any, error) {
	items, err := Items(a.Value("items"))
	if err != nil {
		return nil, err
	}
	parts := make([]string, len(items))
	for i, item := range items {
		var ok bool
		if parts[i], ok = Text(item); !ok {
			return nil, Mismatch("strings (the filter join takes anything)", item)
		}
	}
	return Join(parts, separator)
}

// window returns the part of text between the arguments start and end, and its index.
func window(text string, a *Args) (part string, start int, ok bool) {
	length := utf8.RuneCountInString(text)
	start, end := a.Int("start", 0), min(a.Int("end", length), length)
	if start < 0 {
		start = max(0, start+length)
	}
	if end < 0 {
		end = max(0, end+length)
	}
	if start > end {
		return "", 0, false
	}
	return text[byteOffset(text, start):byteOffset(text, end)], start, true
}

func matchingAffix(has func(text, affix string) bool) TextRun {
	return func(text string, a *Args) (any, error) {
		affixes := []any{a.Value("affix")}
		if tuple, ok := affixes[0].(*List); ok && tuple.Shape == Tuple {
			affixes = tuple.Items
		}
		part, _, inside := window(text, a)
		for _, v := range affixes {
			affix, ok := Text(v)
			if !ok {
				return nil, Mismatch("a string or a tuple of strings", v)
			}
			if err := a.Meter.compared(len(affix)); err != nil {
				return nil, err
			}
			if inside && has(part, affix) {
				return true, nil
			}
		}
		return false, nil
	}
}

func finding(index func(text, sub string) int, required bool) TextRun {
	return func(text string, a *Args) (any, error) {
		part, start, inside := window(text, a)
		if at := index(part, a.Text("sub", "")); inside && at >= 0 {
			return int64(start + utf8.RuneCountInString(part[:at])), nil
		}
		if required {
			return nil, errors.New("the string does not hold that text; test with \"in\" first")
		}
		return int64(-1), nil
	}
}
