package builtin

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"agentd/converger/internal/host"
)

func TestDiffs(t *testing.T) {
	huge := strings.Repeat("line\n", largestDiffed/5+1)
	for _, c := range []struct{ about, before, after, want string }{
		{"edit", "a\nb\n", "a\nc\n", "@@ -1,2 +1,2 @@\n a\n-b\n+c\n"},
		{"new", "", "a\nb\n", "@@ -0,0 +1,2 @@\n+a\n+b\n"},
		{"new and empty", "", "", ""},
		{"new without a newline", "", "a", "@@ -0,0 +1 @@\n+a\n\\ No newline at end of file\n"},
		{"final newline", "a\n", "a", "@@ -1 +1 @@\n-a\n+a\n\\ No newline at end of file\n"},
		{"was binary", "\x00", "a\n", ""},
		{"becomes binary", "a\n", "\xff", ""},
		{"huge", huge, "a\n", ""},
	} {
		change, texts, err := contentChange(host.Text(c.before), host.Text(c.after))
		if err != nil || change.Diff != c.want || !slices.Equal(texts, []string{c.before, c.after}) {
			t.Errorf("%s: got %q, %v; want %q and both texts", c.about, change.Diff, err, c.want)
		}
	}
}

func TestALongDiffIsCutBetweenLines(t *testing.T) {
	var before, after strings.Builder
	for i := range 60_000 {
		fmt.Fprintf(&before, "old %d end\n", i)
		fmt.Fprintf(&after, "new %d end\n", i)
	}
	got, err := Diff(before.String(), after.String())
	must(t, err)
	kept, note, _ := strings.Cut(got, "\\ ")
	if len(kept) > longestDiff || !strings.HasSuffix(kept, " end\n") || !strings.HasSuffix(note, "more lines left out\n") {
		t.Errorf("got %d bytes, ending in %q", len(got), got[len(got)-80:])
	}
}
