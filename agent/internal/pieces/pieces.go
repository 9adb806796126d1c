// Package pieces encodes large JSON one element at a time. json.Marshal needs all of a value at
// once, and up to four times the size of its text.
package pieces

import (
	"bytes"
	"cmp"
	"slices"

	"agentd/converger/event"
)

// List holds the elements of an array, or the members of an object.
type List struct {
	parts [][]byte
	// more means that the next element needs a comma.
	more bool
	err  error
}

// Add appends an element.
func (l *List) Add(v any) { l.put(l.comma(), l.encode(v)) }

// AddMember appends a member.
func (l *List) AddMember(name string, v any) {
	l.put(l.comma(), l.encode(name), []byte(":"), l.encode(v))
}

// Open begins a member that is an object. It holds what is added until Close.
func (l *List) Open(name string) {
	l.put(l.comma(), l.encode(name), []byte(":{"))
	l.more = false
}

// Close ends what Open began.
func (l *List) Close() { l.put([]byte("}")) }

// Join returns the whole text between two brackets.
func (l *List) Join(open, end string) ([]byte, error) {
	parts := append(append([][]byte{[]byte(open)}, l.parts...), []byte(end))
	l.parts = nil
	// Unlike bytes.Join, this leaves the spare capacity in which history puts a checksum.
	return slices.Concat(parts...), l.err
}

func (l *List) put(texts ...[]byte) { l.parts, l.more = append(l.parts, bytes.Join(texts, nil)), true }

func (l *List) comma() []byte {
	if l.more {
		return []byte(",")
	}
	return nil
}

func (l *List) encode(v any) []byte {
	text, err := event.Marshal(v)
	l.err = cmp.Or(l.err, err)
	return text
}
