// Package hint says what Chef's, itamae's and Ruby's names are called here. Each function gives the end of
// an error message, which starts with a semicolon, or "" for a name that it does not know.
package hint

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Import ends the message about a Ruby file.
const Import = "agent import translates a Chef or itamae repo"

// row has the advice for some names, with blanks between them. NAME in the advice stands for the one that was met.
type row struct{ names, advice string }

func find(rows []row, name string) string {
	for _, r := range rows {
		if slices.Contains(strings.Fields(r.names), name) {
			return "; " + strings.ReplaceAll(r.advice, "NAME", name)
		}
	}
	return ""
}

// Name is for an unknown variable, function or resource type.
func Name(name string) string { return find(names, name) }

// NodeKey is for a key that node lacks.
func NodeKey(key string) string { return find(nodeKeys, key) }

// Method is for a key that is read from a string, number, list or map which has none of that name.
func Method(name string) string {
	return strings.Replace(find(methods, name), "; ", "; for Ruby's "+name+", write ", 1)
}

var rubySyntax = sync.OnceValue(func() map[*regexp.Regexp]string {
	return map[*regexp.Regexp]string{
		regexp.MustCompile(`^[^"'/#\x60]*\b(?:unless|elsif)\s`):          "write if !(…) { … } for Ruby's unless, and } else if for elsif",
		regexp.MustCompile(`^[^#/]\S*.*\sdo(?:\s*\|[\w, ]*\|)?\s*$`):     `Ruby's do … end is written as file("name", {mode: "0644"}), or for item in list { … }`,
		regexp.MustCompile(`^[^"'/#\x60]*\b[a-z_]+\?(?:\(["':]|\s*\{)`):  "no name ends in ?, so write platform(…), exists(…), contains(…), has_key(…) or is_null(…)",
		regexp.MustCompile(`^[^"'/#\x60]*%w[\[({]`):                      `write Ruby's %w[a b] as ["a", "b"]`,
		regexp.MustCompile(`^[^/#\x60]*(?::\w+|\w")\s*=>\s`):             "a map is written as {key: value}",
		regexp.MustCompile(`(?:[(,]|\w:\s|node\[)\s*:[a-z_]+\s*[,)\]}]`): `there are no symbols, so write :name as "name"`,
	}
})

// Syntax is for a line that does not parse.
func Syntax(line string) string {
	const longestLine = 400
	var found []string
	for pattern, advice := range rubySyntax() {
		if len(line) <= longestLine && pattern.MatchString(line) {
			found = append(found, "; "+advice)
		}
	}
	slices.Sort(found)
	return strings.Join(found, "")
}
