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
		e.prefetcher.next = startPrefetch(e.host, nil, nil, 0)
		synctest.Wait()
		e.prefetcher.next.done = make(chan struct{})
		start := time.Now()
		for i := range prefetchBatchSize {
			e.prefetch(make([]*resource.Declaration, prefetchBatchSize), i)
		}
		if waited := time.Since(start); waited != prefetchLifetime {
			t.Errorf("waited %s in all, want %s", waited, prefetchLifetime)
		}
	})
}
