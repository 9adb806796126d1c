package value

import (
	"runtime"
	"slices"
	"testing"
)

func TestAnOrderEndsWithItsMap(t *testing.T) {
	backwards := []string{"b", "a"}
	kept := WithOrder(map[string]any{"a": nil, "b": nil}, backwards)
	const rounds, perRound = 8, 5000
	for range rounds {
		for range perRound {
			// Some of these take the address of an ordered map that was collected.
			m := map[string]any{"a": nil, "b": nil}
			if keys := OrderedKeys(m); keys[0] != "a" {
				t.Fatalf("a new map has the order %v", keys)
			}
			WithOrder(m, backwards)
		}
		runtime.GC()
	}
	if size := len(orders.byAddress); size > 3*perRound {
		t.Errorf("%d orders are kept", size)
	}
	changed := Clone(kept)
	changed["0"] = nil
	if keys := OrderedKeys(changed); !slices.Equal(keys, []string{"b", "a", "0"}) {
		t.Errorf("a copy with a new key has the order %v", keys)
	}
}
