package explain

import (
	"math/rand/v2"
	"testing"

	"agentd/compiler"
	"agentd/converger/diag"
	"agentd/converger/event"
	"agentd/converger/redact"
	"agentd/converger/value"
)

func randomItem(random *rand.Rand, depth int) map[string]any {
	fields, keys := map[string]any{}, []string{}
	for _, i := range random.Perm(4)[:random.IntN(5)] {
		key := "abcd"[i : i+1]
		if fields[key], keys = int64(random.IntN(2)), append(keys, key); depth > 0 && random.IntN(2) == 0 {
			fields[key] = randomItem(random, depth-1)
		}
	}
	return value.WithOrder(fields, keys)
}

func TestEachPartAltersAnItemAndAllOfThemRestoreIt(t *testing.T) {
	random, tracker := rand.New(rand.NewPCG(1, 2)), &Tracker{secrets: redact.New(nil)}
	item := func(v any) *compiler.Input {
		return &compiler.Input{Kind: event.CauseData, Value: v, Locate: func([]string, int) diag.Pos { return diag.Pos{} }}
	}
	for range 500 {
		then, now := randomItem(random, 2), randomItem(random, 2)
		was, is := value.ShowInOrder(then), value.ShowInOrder(now)
		d := &differ{Tracker: tracker, ordered: true}
		d.input("item", item(now), tracker.keep(item(then)))
		var all []partValue
		for _, c := range d.changes {
			all = append(all, partValue{c.part, c.was})
			if value.ShowInOrder(withParts(now, all[len(all)-1:])) == is {
				t.Fatalf("from %s to %s, putting back %q does nothing", was, is, c.part.path)
			}
		}
		restored := is
		if len(all) > 0 {
			restored = value.ShowInOrder(withParts(now, all))
		}
		if restored != was || value.ShowInOrder(now) != is {
			t.Fatalf("from %s to %s, all parts give %s", was, is, restored)
		}
	}
}
