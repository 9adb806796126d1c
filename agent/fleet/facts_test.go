package fleet

import (
	"strings"
	"testing"
	"time"
)

func TestFactsAreSentOnlyWhenTheServerLacksThem(t *testing.T) {
	t.Parallel()
	f := configuredFleet(t)
	as, operator := f.as, f.operator
	h := &host{name: "web1", dir: t.TempDir()}
	report := func(facts string, messages int) {
		t.Helper()
		check(t, NoteFacts(h.dir, time.Now().String(), func() (string, error) { return facts, nil }))
		check(t, h.deliver(t.Context(), as(h.name), Patience))
		got, err := operator.Facts(t.Context(), []*Node{{Name: h.name}})
		check(t, err)
		if stored := storedMessages(t, operator); string(got[h.name]) != facts || stored != messages {
			t.Fatalf("the server has %d messages, not %d, and the facts %.40s", stored, messages, got[h.name])
		}
	}
	small, large := `{"os":"linux"}`, `{"os":"`+strings.Repeat("x", largestPart)+`"}`
	report(small, 1)
	report(small, 1)
	report(large, 3)
	report(small, 4)

	sent, err := sentFactsNote.Read(h.dir)
	check(t, err)
	sent.Sent = time.Now().Add(-factsRenewal - time.Hour)
	check(t, sentFactsNote.Write(h.dir, sent))
	report(small, 5)

	f = configuredFleet(t)
	as, operator = f.as, f.operator
	report(small, 1)
}

func TestFactsAreGatheredOnlyWhenTheirOutlineChanges(t *testing.T) {
	dir, gathered := t.TempDir(), ""
	for _, outline := range []string{"a", "a", "b", "b", "a"} {
		check(t, NoteFacts(dir, outline, func() (string, error) { gathered += outline; return "{}", nil }))
	}
	if gathered != "aba" {
		t.Errorf("they were gathered for the outlines %q", gathered)
	}
}
