package agent

import (
	"math/rand/v2"
	"testing"

	"agentd/agent/internal/explain"
	"agentd/agent/internal/inventory"
	"agentd/converger"
	"agentd/converger/event"
	"agentd/converger/resource"
)

func TestJournalReadsAsWritten(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	name := func() string { return []string{"", "a", "b\xe9"}[random.IntN(3)] }
	rarely := func() bool { return random.IntN(6) == 0 }
	encode := func(line *journalLine) string {
		text, err := event.Marshal(line)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	j := newJournal(resource.LocalSystem(), t.TempDir(), func() *journalStart { return &journalStart{Run: 1} })
	j.isFree = true
	var want []string
	add := func(line *journalLine) {
		want = append(want, encode(line))
		j.add(line)
	}
	for range 500 {
		intent := new(explain.Intent)
		if err := event.Unmarshal([]byte(`{"record":{}}`), intent); err != nil {
			t.Fatal(err)
		}
		intent.Record.Key, intent.Record.Path = name(), name()
		add(&journalLine{Intent: intent, Declared: &inventory.Declared{Item: inventory.Item{Resource: name(), Key: name(), Path: name()}}})

		a := converger.Attempt{Key: name(), Whole: rarely(), Reversal: rarely()}
		a.Path, a.Before.Digest, a.After.Digest = name(), name(), name()
		done := &journalDeed{Whole: a.Whole != rarely(), Reversal: a.Reversal != rarely(), Cancels: rarely()}
		done.Key, done.Action, done.Irreversible, done.Effects = a.Key, name(), rarely(), []converger.Effect{a.Effect}
		effect := &done.Effects[0]
		effect.After.Mode, effect.After.UID, effect.After.GID = random.Uint32N(3), random.Uint32N(3), random.Uint32N(3)
		for _, field := range []*string{&done.Key, &effect.Path, &effect.Lost, &effect.After.Digest} {
			if rarely() {
				*field = name()
			}
		}
		if rarely() {
			done.Notifies = []converger.Sent{{}}
		}
		add(&journalLine{Attempt: &a})
		add(&journalLine{Done: done})
	}
	if err := j.close(false); err != nil {
		t.Fatal(err)
	}
	lines, _, err := j.read()
	if err != nil || len(lines) != 1+len(want) {
		t.Fatalf("read %d lines of %d: %v", len(lines), 1+len(want), err)
	}
	for i := range want {
		if got := encode(&lines[1+i]); got != want[i] {
			t.Fatalf("line %d is %s, not %s", i, got, want[i])
		}
	}
}
