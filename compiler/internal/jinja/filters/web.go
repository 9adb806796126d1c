package filters

import (
	"cmp"
	"fmt"
	"html"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"agentd/compiler/internal/jinja/py"
)

func addWeb(t py.Table) {
	t.Add("escape|e", func(subject any, a *py.Args) (any, error) { return escape(a, subject) })
	t.Add("forceescape", printed(func(text string, _ *py.Args) (any, error) { return py.EscapeHTML(text) }))
	t.Add("safe", printed(func(text string, _ *py.Args) (any, error) { return py.Markup(text), nil }))
	t.Add("striptags", printed(py.Changing(stripTags)))
	t.Add("urlencode", urlencode)
	t.Add("xmlattr autospace?", xmlAttributes)
}

func escape(a *py.Args, v any) (py.Markup, error) {
	if escaped, ok := v.(py.Markup); ok {
		return escaped, nil
	}
	text, err := a.Meter.Str(v)
	if err != nil {
		return "", err
	}
	return py.EscapeHTML(text)
}

func queryEscape(a *py.Args, v any) (string, error) {
	text, err := a.Meter.Str(v)
	encoded := func(c byte) bool {
		return c >= utf8.RuneSelf || !isWordCharacter(rune(c)) && strings.IndexByte(" ./~-", c) < 0
	}
	if err = cmp.Or(err, py.CheckEscaped(text, len("%00"), encoded)); err != nil {
		return "", err
	}
	return url.QueryEscape(text), nil
}

func urlencode(subject any, a *py.Args) (any, error) {
	if !py.IsMap(subject) && !py.IsList(subject) {
		text, err := queryEscape(a, subject)
		return strings.ReplaceAll(strings.ReplaceAll(text, "+", "%20"), "%2F", "/"), err
	}
	entries, err := py.EntriesFrom(subject)
	parts, size := make([]string, len(entries)), 0
	for i := 0; i < len(entries) && err == nil; i++ {
		key, keyErr := queryEscape(a, entries[i].Key)
		text, textErr := queryEscape(a, entries[i].Value)
		parts[i] = key + "=" + text
		size += len(parts[i])
		err = cmp.Or(keyErr, textErr, py.CheckText(size))
	}
	return strings.Join(parts, "&"), err
}

func xmlAttributes(subject any, a *py.Args) (any, error) {
	entries, err := py.Entries(subject)
	if err != nil {
		return nil, err
	}
	var out strings.Builder
	for _, entry := range entries {
		if entry.Value == nil || py.IsUndefined(entry.Value) {
			continue
		}
		key, keyErr := escape(a, entry.Key)
		text, textErr := escape(a, entry.Value)
		if err := cmp.Or(keyErr, textErr, py.CheckText(out.Len())); err != nil {
			return nil, err
		}
		if strings.ContainsAny(string(key), " \t\n\f\r/=") {
			return nil, fmt.Errorf("%q cannot be the name of an attribute", key)
		}
		fmt.Fprintf(&out, ` %s="%s"`, key, text)
	}
	if a.Bool("autospace", true) {
		return out.String(), nil
	}
	return strings.TrimPrefix(out.String(), " "), nil
}

var (
	htmlComment = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)<!--.*?-->`) })
	htmlTag     = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?s)<.*?>`) })
)

func stripTags(text string) string {
	text = htmlTag().ReplaceAllString(htmlComment().ReplaceAllString(text, ""), "")
	return html.UnescapeString(strings.Join(strings.FieldsFunc(text, py.IsSpace), " "))
}
