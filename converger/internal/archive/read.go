// Package archive reads tar and zip files as streams, and refuses those that would reach outside
// the folder that they are unpacked in.
package archive

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/bzip2"
	"compress/gzip"
	"errors"
	"io"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"agentd/converger/internal/host"
)

// Member is one thing in an archive.
type Member struct {
	// Index counts from 0, in the archive's order.
	Index int
	Path  string
	Kind  host.Kind
	// Target is the text of a symbolic link or, for a file, the member that it is a hard link to.
	Target   string
	Mode     uint32
	Modified time.Time
	// Sparse is set for a file that had holes.
	Sparse bool
	// Digest and Size are a file's, and are set by Scan.
	Digest string
	Size   int64
}

// Visitor is given a member with its path as the archive spells it, and its content.
type Visitor func(m Member, content io.Reader) error

// Walk visits each member. The format is told from the content.
func Walk(source host.Content, visit Visitor) error {
	file, err := source.Open()
	if err != nil {
		return err
	}
	defer file.Close()
	buffered := bufio.NewReaderSize(file, 64<<10)
	start, peekErr := buffered.Peek(512) // after some bytes, a failure shows again in the next read
	begins := func(magic string) bool { return bytes.HasPrefix(start, []byte(magic)) }
	var plain io.Reader = buffered
	switch {
	case len(start) == 0 && errors.Is(peekErr, io.EOF):
		return errors.New("it is empty")
	case len(start) == 0:
		return peekErr
	case len(start) == 512 && string(start[257:262]) == "ustar":
	case begins("PK\x03\x04"), begins("PK\x05\x06"), begins("PK\x07\x08"), begins("PK00PK"):
		return walkZip(source, file, visit)
	case begins("\x1f\x8b"):
		plain, err = gzip.NewReader(buffered)
	case begins("BZh"):
		plain = bzip2.NewReader(buffered)
	case begins("\xfd7zXZ\x00"):
		plain, err = xz.NewReader(buffered)
	case begins("\x28\xb5\x2f\xfd"), begins("\x50\x2a\x4d\x18"):
		decoder, err := zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return err
		}
		defer decoder.Close()
		plain = decoder
	}
	if err != nil {
		return err
	}
	return walkTar(plain, visit)
}

// Content is that of a scanned file. Each reading goes through the archive up to it.
func Content(source host.Content, wanted Member) host.Content {
	return host.Stream(wanted.Digest, wanted.Size, func() (io.ReadCloser, error) {
		reader, writer := io.Pipe()
		go func() {
			writer.CloseWithError(Walk(source, func(m Member, content io.Reader) error {
				if m.Index != wanted.Index {
					return nil
				}
				_, err := io.Copy(writer, content)
				return cmp.Or(err, io.EOF)
			}))
		}()
		return reader, nil
	})
}
