package host

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"strings"
	"unsafe"
)

// Content is the bytes of a file, in memory or streamed.
type Content struct {
	// Digest is "sha256:" and hex digits.
	Digest string
	Size   int64

	text string
	open func() (io.ReadCloser, error)
}

// Text is content held in memory. It may be any bytes.
func Text(text string) Content {
	sum := sha256.Sum256(unsafe.Slice(unsafe.StringData(text), len(text)))
	return Content{Digest: digestOf(sum[:]), Size: int64(len(text)), text: text}
}

// Stream is content that is read when needed. Writing it fails unless it matches the digest.
func Stream(digest string, size int64, open func() (io.ReadCloser, error)) Content {
	return Content{Digest: digest, Size: size, open: open}
}

// InMemory returns the content if Text made it, and otherwise "".
func (c Content) InMemory() string { return c.text }

// Open reads the content from its start.
func (c Content) Open() (io.ReadCloser, error) {
	if c.open != nil {
		return c.open()
	}
	return io.NopCloser(strings.NewReader(c.text)), nil
}

// Load returns the whole content, if it is in memory already or no longer than limit.
func (c Content) Load(limit int64) (text string, loaded bool, err error) {
	if c.open == nil || c.Size > limit {
		return c.text, c.open == nil, nil
	}
	var whole strings.Builder
	whole.Grow(int(c.Size))
	err = c.writeTo(&whole, make([]byte, min(c.Size+1, 32<<10)))
	return whole.String(), err == nil, err
}

func (c Content) writeTo(w io.Writer, buffer []byte) error {
	if c.open == nil {
		_, err := io.WriteString(w, c.text)
		return err
	}
	source, err := c.open()
	if err != nil {
		return err
	}
	defer source.Close()
	digest, _, err := Hash(io.TeeReader(io.LimitReader(source, c.Size+1), w), buffer)
	if err == nil && digest != c.Digest {
		return errors.New("the content changed while it was being read; run again")
	}
	return err
}

// Hash reads r to its end, and returns its digest in the form of Content's. buffer may be nil.
func Hash(r io.Reader, buffer []byte) (digest string, size int64, err error) {
	sum := sha256.New()
	// The wrapper hides WriteTo, which would bring a buffer of its own.
	size, err = io.CopyBuffer(sum, struct{ io.Reader }{r}, buffer)
	return digestOf(sum.Sum(nil)), size, err
}

func digestOf(sum []byte) string {
	const prefix = "sha256:"
	var text [len(prefix) + 2*sha256.Size]byte
	hex.Encode(text[copy(text[:], prefix):], sum)
	return string(text[:])
}
