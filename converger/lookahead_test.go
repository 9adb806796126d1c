package converger

import (
	"testing"
	"testing/synctest"
	"time"

	"agentd/converger/resource"
)

// A wait without end would fail as a deadlock.
func TestAPathThatHangsDoesNotHoldUpEarlierResources(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := New(t.Context(), Options{Ledger: &memoryLedger{}})
		e.ahead.next = newGlance(e.host, nil, 0)
		synctest.Wait()
		e.ahead.next.done = make(chan struct{})
		start := time.Now()
		for i := range stretch {
			e.lookAhead(make([]*resource.Declaration, stretch), i)
		}
		if waited := time.Since(start); waited != freshFor {
			t.Errorf("waited %s in all, want %s", waited, freshFor)
		}
	})
}
