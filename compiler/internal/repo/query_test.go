package repo

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func only(fields map[string][]string) fieldSource {
	return func(_, _ *pattern) map[string][]string { return fields }
}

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
			if q, err := parseQuery(quoted); err != nil || !q.matches(only(map[string][]string{"a": {query}})) {
				t.Errorf("%q does not find its own text: %v", quoted, err)
			}
		}
		q, err := parseQuery(query)
		if err != nil || strings.TrimSpace(query) == "" {
			return
		}
		for outer, want := range map[string]bool{"NOT (" + query + ")": !q.matches(only(fields)), "(" + query + ") AND *:*": q.matches(only(fields))} {
			if again, err := parseQuery(outer); err != nil && !strings.Contains(err.Error(), "deep") {
				t.Errorf("%q parses, but %q does not: %v", query, outer, err)
			} else if err == nil && again.matches(only(fields)) != want {
				t.Errorf("%q gives %t", outer, !want)
			}
		}
	})
}
