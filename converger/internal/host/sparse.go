package host

import (
	"bytes"
	"io"
	"slices"

	"agentd/converger/internal/system"
)

// holeWriter fills a new file, and leaves a hole for each block of zeros.
type holeWriter struct{ file system.File }

var zeroBlock [4096]byte

func (w holeWriter) Write(data []byte) (written int, err error) {
	for block := range slices.Chunk(data, len(zeroBlock)) {
		if bytes.Equal(block, zeroBlock[:len(block)]) {
			_, err = w.file.Seek(int64(len(block)), io.SeekCurrent)
		} else {
			_, err = w.file.Write(block)
		}
		if err != nil {
			return written, err
		}
		written += len(block)
	}
	return written, nil
}

func (c Content) writeSparseTo(file system.File, buffer []byte) error {
	// The size is set first, since a hole at the end is never written.
	if err := file.Truncate(c.Size); err != nil {
		return err
	}
	return c.writeTo(holeWriter{file}, buffer)
}
