package state

import (
	"bytes"
	"container/heap"
	"slices"
	"strings"

	"go.etcd.io/bbolt"

	"agentd/converger/event"
)

// An index key is a heading, which is a kind, a name and a zero byte, and then a place.
// Entries only nominate: whoever follows one checks the result that it leads to.
const (
	byPath     = 'p'
	byResource = 'r'

	longestIndexedName = 256
	// inexact ends a name that was cut short.
	inexact = "\x01"
)

func heading(kind byte, name string) []byte {
	name = asStored(name)
	if end := strings.IndexByte(name, 0); end >= 0 {
		name = name[:end] + inexact
	}
	if len(name) > longestIndexedName {
		name = name[:longestIndexedName] + inexact
	}
	return append(append(append(make([]byte, 0, len(name)+2+placeSize), kind), name...), 0)
}

// asStored replaces each byte that is not UTF-8, as encoding/json does.
func asStored(name string) string { return strings.Map(func(r rune) rune { return r }, name) }

func appendIndexKeys(keys [][]byte, r *event.Result, at place) [][]byte {
	if !isChange(r) {
		return keys
	}
	if r.Path != "" {
		keys = append(keys, at.appendTo(heading(byPath, r.Path)))
	}
	return append(keys, at.appendTo(heading(byResource, r.Resource)))
}

func putIndex(tx *bbolt.Tx, keys [][]byte) error {
	// bbolt splits pages only at commit, so inserting out of order takes quadratic time.
	slices.SortFunc(keys, bytes.Compare)
	index := bucket(tx, indexBucket)
	// Later runs insert all over the index; fuller pages would split into slivers.
	index.FillPercent = 0.7
	cursor := index.Cursor()
	for _, key := range keys {
		if found, _ := cursor.Seek(key); bytes.Equal(found, key) {
			continue
		}
		if err := index.Put(key, seal(key, nil)); err != nil {
			return err
		}
	}
	return nil
}

// headingsMatching visits each name in the index once, however many changes it has.
func headingsMatching(tx *bbolt.Tx, match func(string) bool) ([][]byte, error) {
	var headings [][]byte
	cursor := bucket(tx, indexBucket).Cursor()
	for key, stored := cursor.First(); key != nil; {
		if _, err := unseal(key, stored); err != nil {
			return nil, err
		}
		found := bytes.Clone(key[:len(key)-placeSize])
		if name := string(found[1 : len(found)-1]); strings.HasSuffix(name, inexact) || strings.Contains(name, "\ufffd") || match(name) {
			headings = append(headings, found)
		}
		next := endOfHistory.appendTo(slices.Clip(found))
		if key, stored = cursor.Seek(next); key != nil && bytes.Compare(key, next) < 0 {
			return nil, damage("its index is out of order")
		}
	}
	return headings, nil
}

// lastBefore finds the last place before limit among the keys that are heading and a place.
func lastBefore(cursor *bbolt.Cursor, heading []byte, limit place) (at place, found bool, err error) {
	stepBack := cursor.Prev
	if next, _ := cursor.Seek(limit.appendTo(slices.Clip(heading))); next == nil {
		stepBack = cursor.Last
	}
	key, stored := stepBack()
	if key == nil {
		return place{}, false, nil
	}
	if _, err := unseal(key, stored); err != nil || !bytes.HasPrefix(key, heading) {
		return place{}, false, err
	}
	if at = placeIn(key); !at.before(limit) {
		return place{}, false, damage("its keys are out of order")
	}
	return at, true, nil
}

// trail walks back through the places under several headings at once, reading no more than it must.
type trail struct {
	cursor *bbolt.Cursor
	heads  newestFirst
}

type head struct {
	heading []byte
	at      place
}

func newTrail(b *bbolt.Bucket, headings ...[]byte) *trail {
	t := &trail{cursor: b.Cursor()}
	for _, heading := range headings {
		t.heads = append(t.heads, head{heading, endOfHistory})
	}
	return t
}

// lastBefore must be given limits that never rise.
func (t *trail) lastBefore(limit place) (at place, found bool, err error) {
	for len(t.heads) > 0 {
		newest := &t.heads[0]
		if newest.at.before(limit) {
			return newest.at, true, nil
		}
		if newest.at, found, err = lastBefore(t.cursor, newest.heading, limit); err != nil {
			return place{}, false, err
		}
		if found {
			heap.Fix(&t.heads, 0)
		} else {
			heap.Pop(&t.heads)
		}
	}
	return place{}, false, nil
}

type newestFirst []head

func (h newestFirst) Len() int           { return len(h) }
func (h newestFirst) Less(i, j int) bool { return h[j].at.before(h[i].at) }
func (h newestFirst) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *newestFirst) Push(x any)        { *h = append(*h, x.(head)) }
func (h *newestFirst) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
