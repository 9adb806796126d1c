package fleet

import (
	"fmt"
	"sync"
	"testing"
)

// Statuses that are replaced while they are read upset the server's count of pending messages.
func TestNodesWhileStatusesAreReplaced(t *testing.T) {
	const size = 40
	_, operator := newFleet(t, "")
	report := func(first, count int) {
		for i := first; i < first+count; i++ {
			subject := nodeSubject(fmt.Sprint("web", i%size), statusLeaf)
			if _, err := operator.JetStream.Publish(t.Context(), subject, []byte(`{"health": "healthy"}`)); err != nil {
				t.Error(err)
			}
		}
	}
	report(0, size)
	for round := range 8 {
		var reporters sync.WaitGroup
		for i := range 3 {
			reporters.Go(func() { report(round*7+i*13, 12) })
		}
		nodes, err := operator.Nodes(t.Context())
		reporters.Wait()
		if err != nil || len(nodes) != size {
			t.Fatalf("got %d nodes and the error %v, want %d nodes", len(nodes), err, size)
		}
	}
}
