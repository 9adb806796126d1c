package pretend

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

var debianVersionPart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(\D*)0*(\d*)`) })

// compareDebianVersions orders [epoch:]upstream[-revision] as deb-version(7) says.
func compareDebianVersions(a, b string) int {
	split := func(version string) []string {
		epoch, revision := "", ""
		if before, after, found := strings.Cut(version, ":"); found {
			epoch, version = before, after
		}
		if i := strings.LastIndex(version, "-"); i >= 0 {
			version, revision = version[:i], version[i+1:]
		}
		return []string{epoch, version, revision}
	}
	return slices.CompareFunc(split(a), split(b), compareDebianParts)
}

// compareDebianParts takes turns between a run of other characters and a number.
func compareDebianParts(a, b string) int {
	for a != "" || b != "" {
		x, y := debianVersionPart().FindStringSubmatch(a), debianVersionPart().FindStringSubmatch(b)
		if order := cmp.Or(slices.Compare(debianRanks(x[1]), debianRanks(y[1])), cmp.Compare(len(x[2]), len(y[2])), cmp.Compare(x[2], y[2])); order != 0 {
			return order
		}
		a, b = a[len(x[0]):], b[len(y[0]):]
	}
	return 0
}

// debianRanks puts a tilde first, then the end of the text, then letters, and then all other characters.
func debianRanks(text string) (ranks []rune) {
	for _, r := range text {
		if r == '~' {
			r = -1
		} else if !unicode.IsLetter(r) {
			r += 256
		}
		ranks = append(ranks, r)
	}
	return append(ranks, 0)
}
