package system

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"agentd/converger/redact"
)

// capture collects one output stream of a command.
type capture interface {
	io.Closer
	// sink is what the command writes to.
	sink() *os.File
	// tend is called while the command runs. An error ends the command.
	tend() error
	// text is called once, after the command has exited.
	text() (string, error)
}

// How much of a long stream is kept.
const (
	keptStart = 8 << 10
	keptEnd   = 24 << 10
	// margin is read beyond each of them, to see whether a secret lies across the cut. No secret is longer.
	margin = 1 << 20
)

// endsCapture keeps the start and end of a stream. It is a file and not a pipe, so that no
// writer ever blocks or meets SIGPIPE, even if the agent is killed.
type endsCapture struct {
	*os.File
	secrets *redact.Redactor
}

func newEndsCapture(secrets *redact.Redactor) (capture, error) {
	file, err := memoryFile("output")
	if err != nil {
		return nil, err
	}
	// Without O_APPEND, processes that write at once overwrite each other.
	if _, err := unix.FcntlInt(file.Fd(), unix.F_SETFL, unix.O_APPEND); err != nil {
		file.Close()
		return nil, err
	}
	return endsCapture{file, secrets}, nil
}

func memoryFile(purpose string) (*os.File, error) {
	fd, err := unix.MemfdCreate("agentd-"+purpose, unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), purpose), nil
}

func (c endsCapture) sink() *os.File { return c.File }

// tend gives the memory of the middle back.
func (c endsCapture) tend() error {
	info, err := c.Stat()
	if err != nil || info.Size() <= keptStart+keptEnd+2*margin {
		return err
	}
	return unix.Fallocate(fdOf(c.File), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, keptStart+margin, info.Size()-keptStart-keptEnd-2*margin)
}

func (c endsCapture) text() (string, error) {
	info, err := c.Stat()
	if err != nil {
		return "", err
	}
	if info.Size() <= keptStart+keptEnd {
		return c.section(0, info.Size())
	}
	start, startErr := c.section(0, min(info.Size(), keptStart+margin))
	endSize := min(info.Size(), keptEnd+margin)
	end, endErr := c.section(info.Size()-endSize, endSize)
	if err := cmp.Or(startErr, endErr); err != nil {
		return "", err
	}
	start, end = firstPart(start, keptStart, c.secrets), lastPart(end, keptEnd, c.secrets)
	return fmt.Sprintf("%s\n[%d bytes left out]\n%s", start, info.Size()-int64(len(start)+len(end)), end), nil
}

func (c endsCapture) section(offset, length int64) (string, error) {
	data := make([]byte, length)
	count, err := c.ReadAt(data, offset)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return string(data[:count]), err
}

const blanks = " \t\r"

// firstPart returns at most size bytes of text. It cuts between lines, or failing that between
// words, and never through a secret.
func firstPart(text string, size int, secrets *redact.Redactor) string {
	cut := min(size, len(text))
	if at := strings.LastIndexByte(text[:cut], '\n'); at >= 0 {
		cut = at
	} else if at := strings.LastIndexAny(text[:cut], blanks); at >= 0 {
		cut = at
	}
	cut, _ = secrets.Around(text, cut)
	return text[:cut]
}

// lastPart is firstPart for the end of text.
func lastPart(text string, size int, secrets *redact.Redactor) string {
	cut := max(0, len(text)-size)
	if at := strings.IndexByte(strings.TrimRight(text[cut:], "\n"), '\n'); at >= 0 {
		cut += at + 1
	} else if at := strings.IndexAny(text[cut:], blanks); at >= 0 {
		cut += at + 1
	}
	_, cut = secrets.Around(text, cut)
	return text[cut:]
}
