package state

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"maps"
	"slices"
	"unicode/utf8"

	"go.etcd.io/bbolt"

	"agentd/converger/event"
)

// owedKey is a hash because a resource's key may be longer than bbolt allows.
type owedKey [sha256.Size]byte

func keyOf(o event.Owed) owedKey { return sha256.Sum256([]byte(o.Action + "\x00" + o.TargetKey)) }

type storedOwed struct {
	event.Owed
	Order uint64 `json:"order"`
	// RawKey is a TargetKey that is not UTF-8. Older builds wrote and read it only in this form.
	RawKey []byte `json:"raw_key,omitempty"`
}

// Owed returns the notifications that are not yet delivered, oldest first.
func (s *Store) Owed() ([]event.Owed, error) {
	var owed map[owedKey]*storedOwed
	err := s.use(reading, func(tx *bbolt.Tx) (err error) {
		owed, err = readOwed(tx)
		return err
	})
	if err != nil {
		return nil, err
	}
	return oldestFirst(owed), nil
}

func decodeOwed(key, stored []byte) (*storedOwed, error) {
	owed, err := decodeJSON[storedOwed](key, stored)
	if err == nil && owed.RawKey != nil {
		owed.TargetKey = string(owed.RawKey)
	}
	return owed, err
}

func readOwed(tx *bbolt.Tx) (map[owedKey]*storedOwed, error) {
	all := map[owedKey]*storedOwed{}
	return all, bucket(tx, owedBucket).ForEach(func(key, stored []byte) error {
		owed, err := decodeOwed(key, stored)
		if err == nil {
			all[keyOf(owed.Owed)] = owed
		}
		return err
	})
}

func oldestFirst(all map[owedKey]*storedOwed) []event.Owed {
	var list []event.Owed
	for _, owed := range slices.SortedFunc(maps.Values(all), func(a, b *storedOwed) int { return cmp.Compare(a.Order, b.Order) }) {
		list = append(list, owed.Owed)
	}
	return list
}

// planOwed works out what a batch does to each notification. Nil stands for removal.
func (s *Store) planOwed(settle, owe []event.Owed) map[owedKey]*storedOwed {
	plan := make(map[owedKey]*storedOwed, len(settle)+len(owe))
	for _, owed := range settle {
		plan[keyOf(owed)] = nil
	}
	for _, owed := range owe {
		key := keyOf(owed)
		earlier, planned := plan[key]
		if !planned {
			earlier = s.owed[key]
		}
		owed.Senders = slices.Clone(owed.Senders)
		next := &storedOwed{Owed: owed}
		if earlier != nil {
			next.Order = earlier.Order
		} else {
			s.lastOrder++
			next.Order = s.lastOrder
		}
		if !utf8.ValidString(owed.TargetKey) {
			next.RawKey = []byte(owed.TargetKey)
		}
		plan[key] = next
	}
	return plan
}

func (s *Store) mirrorOwed(plan map[owedKey]*storedOwed) {
	for key, owed := range plan {
		if owed == nil {
			delete(s.owed, key)
		} else {
			s.owed[key] = owed
			s.lastOrder = max(s.lastOrder, owed.Order)
		}
	}
}

func putOwed(tx *bbolt.Tx, plan map[owedKey]*storedOwed) error {
	b := bucket(tx, owedBucket)
	// bbolt splits pages only at commit, so inserting out of order takes quadratic time.
	for _, key := range slices.SortedFunc(maps.Keys(plan), func(a, b owedKey) int { return bytes.Compare(a[:], b[:]) }) {
		var err error
		if owed := plan[key]; owed == nil {
			err = b.Delete(key[:])
		} else {
			err = putJSON(b, key[:], owed)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
