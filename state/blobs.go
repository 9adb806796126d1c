package state

import (
	"bytes"
	"maps"
	"slices"

	"go.etcd.io/bbolt"
)

// Blobs returns those of the named blobs that exist.
func (s *Store) Blobs(names ...string) (map[string][]byte, error) {
	found := map[string][]byte{}
	err := s.use(reading, func(tx *bbolt.Tx) error {
		clear(found)
		for _, name := range names {
			own := bucket(tx, blobsBucket).Bucket([]byte(name))
			if own == nil {
				continue
			}
			data, err := unseal([]byte(name), own.Get([]byte(blobKey)))
			if err != nil {
				return err
			}
			found[name] = bytes.Clone(data)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return found, nil
}

// BlobNames returns the names that begin with prefix, in order.
func (s *Store) BlobNames(prefix string) ([]string, error) {
	var names []string
	err := s.use(reading, func(tx *bbolt.Tx) error {
		names = nil
		start, cursor := []byte(prefix), bucket(tx, blobsBucket).Cursor()
		for name, _ := cursor.Seek(start); name != nil && bytes.HasPrefix(name, start); name, _ = cursor.Next() {
			names = append(names, string(name))
		}
		return nil
	})
	return names, err
}

// putBlobs gives each blob a bucket. In a shared one, changing a blob would rewrite its neighbours.
func putBlobs(tx *bbolt.Tx, blobs map[string][]byte) error {
	all := bucket(tx, blobsBucket)
	for _, name := range slices.Sorted(maps.Keys(blobs)) {
		if err := putBlob(all, []byte(name), blobs[name]); err != nil {
			return err
		}
	}
	return nil
}

func putBlob(all *bbolt.Bucket, name, data []byte) error {
	if data == nil {
		if all.Bucket(name) == nil {
			return nil
		}
		return all.DeleteBucket(name)
	}
	own, err := all.CreateBucketIfNotExists(name)
	if err != nil {
		return err
	}
	return own.Put([]byte(blobKey), seal(name, slices.Clip(data)))
}
