package cli

import (
	"os"
	"runtime"
	"runtime/debug"
)

// paceHeap puts off the first garbage collection until the heap has 64 MB, so that most runs have
// none. From then on Go's default holds. docs/performance.md gives the peaks that result.
func paceHeap() {
	if os.Getenv("GOGC")+os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	// Go first collects at this percentage of 4 MB. The cleanup runs after that collection.
	debug.SetGCPercent(1600)
	runtime.AddCleanup(new([64]byte), func(percent int) { debug.SetGCPercent(percent) }, 100)
}
