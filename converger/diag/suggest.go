package diag

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

const mostChoicesListed = 12

// Suggest returns `; did you mean "x"?` for the known name nearest to a mistyped one, or "".
func Suggest(typed string, known []string) string {
	// Comparing takes time in the square of the length, and nobody types such a name.
	const longestName = 256
	if len(typed) > longestName {
		return ""
	}
	best, bestDistance := "", max(2, len(typed)/3)+1
	for _, name := range slices.Sorted(slices.Values(known)) {
		if len(name) > len(typed)+bestDistance || len(typed) > len(name)+bestDistance {
			continue
		}
		distance := levenshtein.ComputeDistance(strings.ToLower(typed), strings.ToLower(name))
		if distance < bestDistance && distance < max(len(typed), len(name)) {
			best, bestDistance = name, distance
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}

// SuggestOrList is Suggest, but lists the known names when none is near and they are few.
func SuggestOrList(typed string, known []string) string {
	if hint := Suggest(typed, known); hint != "" || len(known) == 0 || len(known) > mostChoicesListed {
		return hint
	}
	return "; choose from " + strings.Join(slices.Sorted(slices.Values(known)), ", ")
}
