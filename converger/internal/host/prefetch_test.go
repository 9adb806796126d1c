package host

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"agentd/converger/internal/system"
)

// A template may take long to render, after its file was prefetched.
func TestWhatWasPrefetchedExpires(t *testing.T) {
	for wait, want := range map[time.Duration]Kind{0: Directory, time.Second: Absent} {
		synctest.Test(t, func(t *testing.T) {
			path, err := filepath.EvalSymlinks(t.TempDir())
			if err != nil {
				t.Fatal(err)
			}
			h, paths := New(system.Local()), []Prefetched{{Path: path, Expires: time.Now().Add(time.Second)}}
			h.Prefetch(paths)
			h.UsePrefetched(&paths[0])
			if err := os.Remove(path); err != nil {
				t.Fatal(err)
			}
			time.Sleep(wait)
			if entry, err := h.Inspect(path); err != nil || entry.Kind != want {
				t.Errorf("after %s: found %q, want %q; error %v", wait, entry.Kind, want, err)
			}
		})
	}
}
