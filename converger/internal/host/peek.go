package host

import (
	"errors"
	"io"
	"path/filepath"
	"time"
)

// largestPeeked bounds the content that a Sight holds.
const largestPeeked = 16 << 10

// Sight is what was at a path a moment before its resource's turn.
type Sight struct {
	Path string
	// Read asks for a file's content too.
	Read bool
	// Expires is when it becomes too old to stand for a look.
	Expires time.Time

	entry   Entry
	content []byte
}

// Peek fills in sights, and leaves alone those that need a closer look. It may run on any goroutine.
func (h *Host) Peek(sights []Sight) {
	buffer := make([]byte, largestPeeked+1)
	for i := range sights {
		switch s := &sights[i]; {
		case !filepath.IsAbs(s.Path) || s.Path != filepath.Clean(s.Path):
		case s.Read:
			h.peekContent(s, buffer)
		default:
			if entry, err := h.lookAt(s.Path); err == nil {
				s.entry = entry
			}
		}
	}
}

func (h *Host) peekContent(s *Sight, buffer []byte) {
	file, err := h.System.OpenDirect(s.Path, forReading)
	if err != nil {
		return
	}
	defer file.Close()
	entry, err := describe(file)
	if err != nil || entry.Kind != File || entry.Size > largestPeeked {
		return
	}
	if count, err := file.Read(buffer); (err == nil || errors.Is(err, io.EOF)) && int64(count) == entry.Size {
		s.entry, s.content = entry, append([]byte{}, buffer[:count]...)
	}
}

// Offer lets Inspect or InspectFile answer from a sight, which may be nil, until the next Offer or
// any command. The caller must know that the agent has changed nothing since it was taken.
func (h *Host) Offer(s *Sight) { h.sight = s }

// Started counts all commands, also those given to Ask: a recipe may have written one of them.
func (h *Host) Started() int { return h.started }

// takeSight returns the sight on offer if it is good for path. It serves once, so a retry looks again.
func (h *Host) takeSight(path string) *Sight {
	s := h.sight
	if s == nil || s.Path != path {
		return nil
	}
	if h.sight = nil; s.entry.Kind == Absent || time.Until(s.Expires) <= 0 || !h.isDirect(path) {
		return nil
	}
	return s
}
