package converger

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"

	"agentd/converger/redact"
)

// Stored keys were escaped by this pattern, so they must be split by it.
func TestBoundariesFollowTheStoredGrammar(t *testing.T) {
	grammar := regexp.MustCompile(`(?:\]|~[0-9a-f]{24})(?:#[0-9]+)?( > )(?:[^\s\[\]]+\[|` + regexp.QuoteMeta(redact.Mask) + `)`)
	pieces := []string{"] > ", "file[", "file[", " > ", " > ", "]", "[", "#", "2", "#2", " ", "\n", "\xff", `\`, "~0123456789abcdef01234567", redact.Mask}
	random, found := rand.New(rand.NewPCG(1, 0)), 0
	for range 20_000 {
		key := ""
		for range random.IntN(12) {
			key += pieces[random.IntN(len(pieces))]
		}
		var want []int
		for _, match := range grammar.FindAllStringSubmatchIndex(key, -1) {
			want = append(want, match[2])
		}
		if found += len(want); !slices.Equal(boundaries(key), want) {
			t.Fatalf("%q has boundaries at %v, want %v", key, boundaries(key), want)
		}
		for at := range len(key) {
			if IsInside(key, key[:at]) != slices.Contains(want, at) {
				t.Fatalf("IsInside is wrong for %q and %q", key, key[:at])
			}
		}
	}
	if found < 1000 {
		t.Errorf("only %d boundaries were tried", found)
	}
}
