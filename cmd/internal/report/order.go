package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

var digitRun = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\d+`) })

// inNaturalOrder puts web2 before web10.
func inNaturalOrder(names []string) []string {
	return byName(names, func(name string) string { return name })
}

// byName sorts items as inNaturalOrder would sort their names.
func byName[T any](items []T, name func(T) string) []T {
	padded := make(map[string]string, len(items))
	for _, item := range items {
		padded[name(item)] = digitRun().ReplaceAllStringFunc(name(item), func(digits string) string { return fmt.Sprintf("%020s", digits) })
	}
	return slices.SortedStableFunc(slices.Values(items), func(a, b T) int { return strings.Compare(padded[name(a)], padded[name(b)]) })
}
