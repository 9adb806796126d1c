package host

import (
	"io"
)

// largestCopied bounds what is read into memory of a file that is about to be overwritten in place.
const largestCopied = 256 << 20

// keep holds a file's content, which is too large for a backup, for as long as this process lives. A file that is
// replaced or deleted only loses its name, so holding it open costs no memory and copies nothing. It returns nil if
// the content cannot be held.
func (h *Host) keep(file Entry, how intent) *Content {
	if how.inPlace {
		content, err := h.Read(file, largestCopied)
		if err != nil || content.open != nil {
			return nil
		}
		return &content
	}
	open, err := h.openFile(file.Path)
	if err != nil {
		return nil
	}
	digest, size, err := Hash(open, h.scratch())
	at, canReread := open.(io.ReaderAt)
	if err != nil || !canReread {
		open.Close()
		return nil
	}
	return new(Stream(digest, size, func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(at, 0, size)), nil }))
}
