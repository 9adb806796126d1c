package structured

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"agentd/converger/diag"
	"agentd/converger/markup"
	"agentd/converger/value"
)

// meaning spells a value so that only the same value, of the same type, is spelled alike.
func meaning(v any) string {
	switch v := v.(type) {
	case *markup.Element:
		return v.Meaning()
	case value.Section:
		if v.Records == nil {
			return meaning(v.Fields)
		}
		return meaning(mapped(v.Records, func(record value.Section) any { return record }))
	case value.Spelled:
		if _, isText := v.Value.(string); isText {
			return "`" + v.Text + "`"
		}
		return meaning(v.Value)
	case []any:
		return "[" + strings.Join(mapped(v, meaning), ",") + "]"
	case map[string]any:
		var parts []string
		for _, key := range value.Keys(v) {
			if s, isSection := v[key].(value.Section); !isSection || s.Fields != nil {
				parts = append(parts, strconv.Quote(key)+":"+meaning(v[key]))
			}
		}
		return "{" + strings.Join(parts, ",") + "}"
	}
	return scalar(v, strconv.Quote)
}

func same(a, b any) bool { return meaning(a) == meaning(b) }

// mapped lists what change makes of each item.
func mapped[T, U any](items []T, change func(T) U) []U {
	results := make([]U, len(items))
	for i, item := range items {
		results[i] = change(item)
	}
	return results
}

// scalar spells what is no list or map, in a way that JSON, YAML and TOML share.
func scalar(v any, quote func(string) string) string {
	switch v := v.(type) {
	case nil:
		return "null"
	case string:
		return quote(v)
	case value.Spelled:
		return v.Text
	}
	text, _ := value.Scalar(v)
	if _, isFloat := v.(float64); isFloat && !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}

// quoted uses only the escapes that JSON, YAML and TOML share.
func quoted(text string) string {
	var b strings.Builder
	for _, r := range text {
		switch i := strings.IndexRune("\"\\\n\r\t", r); {
		case i >= 0:
			b.WriteString(`\` + `"\nrt`[i:i+1])
		case r <= 0xffff && !unicode.IsPrint(r):
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteRune(r)
		}
	}
	return `"` + b.String() + `"`
}

// number reads a number and keeps its spelling. One that scripts cannot hold, or that has a leading
// zero and so may be meant as octal, is text to them.
func number(text string) any {
	var v any = text
	digits := strings.TrimLeft(text, "+-")
	if len(digits) > 1 && digits[0] == '0' && unicode.IsDigit(rune(digits[1])) {
		return value.Spelled{Value: text, Text: text}
	}
	if n, err := strconv.ParseInt(text, 0, 64); err == nil {
		v = n
	} else if f, err := strconv.ParseFloat(text, 64); err == nil && strings.ContainsAny(text, ".eE") && !math.IsInf(f, 0) {
		v = f
	}
	if scalar(v, quoted) == text {
		return v
	}
	return value.Spelled{Value: v, Text: text}
}

// storable returns v as the format will read it back, or says what the format cannot hold.
func storable(format string, v any, path []string) (_ any, err error) {
	refuse := func(what string) (any, error) { return nil, fmt.Errorf("%s %s", pathName(path), what) }
	switch v := v.(type) {
	case value.Word:
		return refuse("cannot be written: " + v.Ambiguous().Error())
	case value.Func:
		return refuse("is a function; call it")
	case value.Section:
		records := slices.Clone(recordsOf(v))
		for i, record := range records {
			fields, err := storable(format, record.Fields, path)
			if err != nil {
				return nil, err
			}
			records[i].Fields, _ = fields.(map[string]any)
		}
		return joinRecords(path[0], records), nil
	case []any:
		items := make([]any, len(v))
		for i := 0; i < len(v) && err == nil; i++ {
			items[i], err = storable(format, v[i], append(path, strconv.Itoa(i)))
		}
		if format == "ini" && len(items) == 1 {
			return items[0], err
		}
		return items, err
	case map[string]any:
		fields := make(map[string]any, len(v))
		for _, key := range value.Keys(v) {
			if fields[key], err = storable(format, v[key], append(path, key)); err != nil {
				return nil, err
			}
		}
		return fields, nil
	}
	text, isScalar := value.Scalar(v)
	switch {
	case format == "ini" && isScalar:
		return text, nil
	case format == "toml" && v == nil:
		return refuse("is null, which TOML lacks; remove a key with delete(map, key)")
	case !utf8.ValidString(text):
		return refuse("is not UTF-8 text; encode it, as with base64")
	}
	return v, nil
}

func pathName(path []string) string { return strings.Join(append([]string{"doc"}, path...), ".") }

// fieldsOf is nil unless v is a map or an INI section.
func fieldsOf(v any) map[string]any {
	if s, isSection := v.(value.Section); isSection {
		return s.Fields
	}
	fields, _ := v.(map[string]any)
	return fields
}

func firstDifference(a, b any) []string {
	left, right := fieldsOf(a), fieldsOf(b)
	if left == nil || right == nil {
		return nil
	}
	for _, key := range slices.Concat(value.Keys(left), value.Keys(right)) {
		if !same(left[key], right[key]) {
			return append([]string{key}, firstDifference(left[key], right[key])...)
		}
	}
	return nil
}

// joinWords replaces each no-break space between two words of a key that is already in a file.
// French spells names that way, so it is an error only once checkTwins finds that a block meant that key.
func joinWords(key string) string {
	words := strings.Split(strings.ReplaceAll(key, "\u00a0", " "), " ")
	for _, word := range words {
		if !isWord(word) || word[0] == '-' {
			return key
		}
	}
	return strings.Join(words, " ")
}

// checkTwins refuses a new key that looks the same as one that stays.
func checkTwins(old, v any, path []string) error {
	oldItems, _ := old.([]any)
	if items, isList := v.([]any); isList && len(oldItems) > 0 {
		for i, from := range align(oldItems, items) {
			if from < 0 {
				continue
			}
			if err := checkTwins(oldItems[from], items[i], append(path, strconv.Itoa(i))); err != nil {
				return err
			}
		}
	}
	before, fields := fieldsOf(old), fieldsOf(v)
	for _, key := range value.Keys(before) {
		item, stays := fields[key]
		if !stays {
			continue
		}
		if seen, invisible := diag.Visible(key); invisible != nil {
			seen = strings.TrimSpace(seen)
			_, was := before[seen]
			if _, is := fields[seen]; is && !was {
				return fmt.Errorf("%s would stand beside the key %+q, in which %w", pathName(append(path, seen)), key, invisible)
			}
		}
		if err := checkTwins(before[key], item, append(path, key)); err != nil {
			return err
		}
	}
	return nil
}
