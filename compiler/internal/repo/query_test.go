package repo

import (
	"strings"
	"testing"
	"unicode/utf8"
)

// FuzzQuery checks that no query panics, that one which parses keeps its meaning inside others, and
// that any text can be searched for in quotes.
func FuzzQuery(f *testing.F) {
	for _, seed := range []string{
		"*:*", "role:web AND NOT name:web?", `tags:"eu west" || (a:b && !c:d)`, "name:(db OR web*)", `run_list:role\[web\]`,
		"recipes:b::users NOT app_*:4*3", "port:[1 TO 9]", `a:"b`, "((a:b)", `a:b\`, "é:\xff",
	} {
		f.Add(seed)
	}
	fields := map[string][]string{"name": {"web1"}, "role": {"web", "base"}, "a": {"b", ""}, "app_port": {"443"}}
	f.Fuzz(func(t *testing.T, query string) {
		if utf8.ValidString(query) {
			quoted := `a:"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(query) + `"`
			if matches, err := parseQuery(quoted); err != nil || !matches(record{fields: map[string][]string{"a": {query}}}.ownFields) {
				t.Errorf("%q does not find its own text: %v", quoted, err)
			}
		}
		matches, err := parseQuery(query)
		if err != nil || strings.TrimSpace(query) == "" {
			return
		}
		for outer, want := range map[string]bool{"NOT (" + query + ")": !matches(record{fields: fields}.ownFields), "(" + query + ") AND *:*": matches(record{fields: fields}.ownFields)} {
			if again, err := parseQuery(outer); err != nil && !strings.Contains(err.Error(), "deep") {
				t.Errorf("%q parses, but %q does not: %v", query, outer, err)
			} else if err == nil && again(record{fields: fields}.ownFields) != want {
				t.Errorf("%q gives %t", outer, !want)
			}
		}
	})
}
