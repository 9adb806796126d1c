package host

import (
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// largestPrefetched bounds the content that is read ahead for one file.
const largestPrefetched = 16 << 10

// oldestAccess is the age at which Linux renews an access time by default.
const oldestAccess = 24 * time.Hour

// Prefetched is what was at a path a moment before its resource's turn.
type Prefetched struct {
	Path string
	// WithContent asks for a file's content too.
	WithContent bool
	// Expires is when it becomes too old to be used in place of a fresh read.
	Expires time.Time

	entry   Entry
	content []byte
}

// Reset empties p for another path, and keeps its buffer.
func (p *Prefetched) Reset() { *p = Prefetched{content: p.content[:0]} }

// Prefetch reads each of the paths. It skips any that is not a plain case, such as a large file or
// a path through a link, which Inspect then reads as usual. It may run on any goroutine.
func (h *Host) Prefetch(paths []Prefetched) {
	for i := range paths {
		switch p := &paths[i]; {
		case !filepath.IsAbs(p.Path) || p.Path != filepath.Clean(p.Path) || strings.HasSuffix(p.Path, "."):
		case p.WithContent:
			h.prefetchContent(p)
		default:
			if entry, err := h.lookAt(p.Path); err == nil {
				p.entry = entry
			}
		}
	}
}

func (h *Host) prefetchContent(p *Prefetched) {
	// To set the access time of a file that has just been written costs as much as to read it. Only root may
	// spare itself that for any file.
	flags := forReading
	if h.self.UID == 0 {
		flags |= unix.O_NOATIME
	}
	file, err := h.System.OpenDirect(p.Path, flags)
	if err != nil {
		return
	}
	defer file.Close()
	info, err := file.Info()
	entry := entryOf(info, p.Path)
	// An old access time is left to the usual read to renew, since cleaners such as systemd-tmpfiles go by it.
	isOld := !info.Accessed.IsZero() && p.Expires.Sub(info.Accessed) > oldestAccess
	if err != nil || entry.Kind != File || entry.Size > largestPrefetched || isOld {
		return
	}
	// The extra byte shows whether the file has grown.
	buffer := slices.Grow(p.content[:0], int(entry.Size)+1)[:entry.Size+1]
	if count, err := file.Read(buffer); (err == nil || errors.Is(err, io.EOF)) && int64(count) == entry.Size {
		p.entry, p.content = entry, buffer[:count]
	}
}

// UsePrefetched lets Inspect or InspectFile answer from p, which may be nil, until it is called again or
// a command runs. The caller must know that the agent has changed nothing since p was read.
func (h *Host) UsePrefetched(p *Prefetched) { h.prefetched = p }

// takePrefetched returns what was prefetched for path, if it is still good. It does so only once, so a retry reads again.
func (h *Host) takePrefetched(path string) *Prefetched {
	p := h.prefetched
	if p == nil || p.Path != path {
		return nil
	}
	if h.prefetched = nil; p.entry.Kind == Absent || !h.System.Now().Before(p.Expires) || h.overlay.find(path) != nil || !h.doubts.isEmpty() {
		return nil
	}
	return p
}
