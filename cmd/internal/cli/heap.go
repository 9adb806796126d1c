package cli

import (
	"os"
	"runtime/debug"
)

// paceHeap lets the heap grow further between collections than Go's default does. A run is short,
// so memory is cheaper to it than time. docs/performance.md gives the peak that results.
func paceHeap() {
	if os.Getenv("GOGC")+os.Getenv("GOMEMLIMIT") == "" {
		debug.SetGCPercent(150)
	}
}
