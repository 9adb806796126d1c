package state

import (
	"bytes"
	"fmt"

	"go.etcd.io/bbolt"
)

// crash is a panic in the work of a transaction. bbolt trusts its pages, so damage can cause one,
// but so can a bug of ours, which is no reason to set a sound history aside.
type crash struct {
	reason string
	stack  []byte
}

func (c *crash) Error() string {
	return fmt.Sprintf("the agent crashed, although the file is sound. That is a bug in the agent; please report it: %s\n\n%s", c.reason, c.stack)
}

func garbled(reason string) damage { return damage("its pages are cut short or garbled: " + reason) }

// blame reads the whole file to find out whether damage or a bug caused the crash. It returns the
// damage, or else the crash itself.
func (c *crash) blame(path string) error {
	err := transact(path, salvaging, func(tx *bbolt.Tx) error {
		return tx.ForEach(func(name []byte, b *bbolt.Bucket) error {
			return b.ForEach(func(key, stored []byte) error {
				if string(name) == blobsBucket {
					stored = b.Bucket(key).Get([]byte(blobKey))
				}
				// A walk reads only leaf pages. A search also reads the keys of the branch pages above them.
				if found, _ := b.Cursor().Seek(key); !bytes.Equal(found, key) {
					return garbled("a search misses one of its keys")
				}
				if !fits(string(name), key) {
					return garbled("one list holds the keys of another")
				}
				_, err := unseal(key, stored)
				return err
			})
		})
	})
	if err != nil {
		return err
	}
	return c
}

// fits says whether a key has the size that its bucket's keys have. A garbled page number can
// lead to another bucket's page, whose checksums are all in order.
func fits(bucketName string, key []byte) bool {
	switch bucketName {
	case runsBucket:
		return len(key) == len(runKey(0))
	case resultsBucket:
		return len(key) == placeSize
	case indexBucket:
		return len(key) >= len(heading(byPath, ""))+placeSize
	}
	return true
}
