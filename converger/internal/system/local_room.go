package system

import (
	"os"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"
)

// A run that has manyDescriptors has files that wait to be synced, and may soon have hundreds.
const manyDescriptors, descriptorTableSize = 24, 512

// growDescriptorTable makes room for them in one step, in the background. The kernel's table starts with 64 places,
// and each doubling holds up an open for about 10 ms, until every core has left the old table.
var growDescriptorTable = sync.OnceFunc(func() {
	go func() {
		// A failure only loses the head start.
		if fd, err := unix.FcntlInt(0, unix.F_DUPFD_CLOEXEC, descriptorTableSize-1); err == nil {
			unix.Close(fd)
		}
	}()
})

// AllowWaiting lets count goroutines wait for the disk without holding up the others, unless the user has set
// GOMAXPROCS. That limit also counts a goroutine that has only just begun to wait, and by default it is the number of cores.
func AllowWaiting(count int) {
	const working = 4
	if runtime.GOMAXPROCS(0) < count+working && os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(count + working)
	}
}
