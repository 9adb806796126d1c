package state

import (
	"cmp"
	"slices"

	"go.etcd.io/bbolt"

	"agentd/converger/event"
)

// Record is one stored result.
type Record struct {
	// Seq orders the results of a run. It is not negative, and may have gaps.
	Seq    int
	Result *event.Result
	// Memo is the caller's own note about the result, which history stores and never reads.
	Memo []byte
}

// RecordsAfter returns the records of all runs later than run, oldest first.
func (s *Store) RecordsAfter(run uint64) ([]Record, error) {
	var records []Record
	err := s.use(reading, func(tx *bbolt.Tx) error {
		records = nil
		return eachRecord(tx, run+1, endOfHistory.run, func(r Record) error {
			records = append(records, r)
			return nil
		})
	})
	if err != nil {
		return nil, err
	}
	return records, nil
}

func eachRecord(tx *bbolt.Tx, firstRun, lastRun uint64, visit func(Record) error) error {
	cursor := bucket(tx, resultsBucket).Cursor()
	for key, stored := cursor.Seek(runKey(firstRun)); key != nil; key, stored = cursor.Next() {
		r, err := decodeRecord(key, stored)
		if err != nil || r.Result.Run > lastRun {
			return err
		}
		if err := visit(r); err != nil {
			return err
		}
	}
	return nil
}

func recordAt(tx *bbolt.Tx, at place) (Record, error) {
	key := at.key()
	stored := bucket(tx, resultsBucket).Get(key)
	if stored == nil {
		return Record{}, damage("its index names a result that is not there")
	}
	return decodeRecord(key, stored)
}

func putRecords(tx *bbolt.Tx, run uint64, records []Record) error {
	records = slices.Clone(records)
	slices.SortStableFunc(records, func(a, b Record) int { return cmp.Compare(a.Seq, b.Seq) })
	results := bucket(tx, resultsBucket)
	results.FillPercent = 1
	var entries [][]byte
	for _, r := range records {
		at := place{run, uint64(r.Seq)}
		key := at.key()
		stored, err := encodeRecord(key, r)
		if err != nil {
			return err
		}
		if err := results.Put(key, stored); err != nil {
			return err
		}
		entries = appendIndexKeys(entries, r.Result, at)
	}
	return putIndex(tx, entries)
}

// isChange includes a resource that mended something and then failed.
func isChange(r *event.Result) bool { return r.Outcome == event.Changed || len(r.Changes) > 0 }
