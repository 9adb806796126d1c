package state

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"strconv"

	"go.etcd.io/bbolt"

	"agentd/converger/event"
)

// format rises only for a change that an older build would misread or spoil.
// docs/maintainers/state.md describes what this file defines.
const format = 1

const (
	metaBucket    = "meta"
	runsBucket    = "runs"
	resultsBucket = "results"
	indexBucket   = "index"
	owedBucket    = "owed"
	blobsBucket   = "blobs"

	formatKey = "format"
	blobKey   = "data"
)

var buckets = [...]string{metaBucket, runsBucket, resultsBucket, indexBucket, owedBucket, blobsBucket}

// damage is an error that the file's content is to blame for.
type damage string

func (d damage) Error() string { return string(d) }

func checksum(key, payload []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE(key), crc32.IEEETable, payload)
}

// seal appends a checksum to payload. It covers the key, so a value under a wrong key fails too.
func seal(key, payload []byte) []byte {
	return binary.BigEndian.AppendUint32(payload, checksum(key, payload))
}

func unseal(key, stored []byte) ([]byte, error) {
	end := len(stored) - crc32.Size
	// The checksum of nothing is zero, so zeroed bytes would pass without a key.
	if end < 0 || len(key) == 0 || binary.BigEndian.Uint32(stored[end:]) != checksum(key, stored[:end]) {
		return nil, damage("a stored value does not match its checksum")
	}
	return stored[:end], nil
}

func putJSON[T storedRun | storedOwed | compacted](bucket *bbolt.Bucket, key []byte, v *T) error {
	payload, err := event.Marshal(v)
	if err != nil {
		return err
	}
	return bucket.Put(key, seal(key, payload))
}

func decodeJSON[T storedRun | storedOwed | compacted](key, stored []byte) (*T, error) {
	payload, err := unseal(key, stored)
	if err != nil {
		return nil, err
	}
	v := new(T)
	if err := event.Unmarshal(payload, v); err != nil {
		return nil, damage("a stored value is not valid JSON")
	}
	return v, nil
}

func bucket(tx *bbolt.Tx, name string) *bbolt.Bucket { return tx.Bucket([]byte(name)) }

func initialise(tx *bbolt.Tx) error {
	for _, name := range buckets {
		if _, err := tx.CreateBucket([]byte(name)); err != nil {
			return err
		}
	}
	return bucket(tx, metaBucket).Put([]byte(formatKey), seal([]byte(formatKey), []byte(strconv.Itoa(format))))
}

func checkFormat(tx *bbolt.Tx) error {
	meta := bucket(tx, metaBucket)
	if meta == nil {
		return damage("it has no format version")
	}
	text, err := unseal([]byte(formatKey), meta.Get([]byte(formatKey)))
	if err != nil {
		return err
	}
	if string(text) != strconv.Itoa(format) {
		return fmt.Errorf("a newer agent wrote it in format %s, and this one knows format %d; "+
			"upgrade the agent, or name another folder with --state-dir", text, format)
	}
	for _, name := range buckets {
		if bucket(tx, name) == nil {
			return damage("its list of " + name + " is missing")
		}
	}
	return nil
}

func runKey(run uint64) []byte { return binary.BigEndian.AppendUint64(nil, run) }

// place is where a result stands in history.
type place struct{ run, seq uint64 }

const placeSize = 16

var endOfHistory = place{math.MaxUint64, math.MaxUint64}

func (p place) before(other place) bool {
	return p.run < other.run || p.run == other.run && p.seq < other.seq
}

func (p place) appendTo(b []byte) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(b, p.run), p.seq)
}

func (p place) key() []byte { return p.appendTo(make([]byte, 0, placeSize)) }

// placeIn reads the place that ends a checked key of the results or the index.
func placeIn(key []byte) place {
	key = key[len(key)-placeSize:]
	return place{binary.BigEndian.Uint64(key), binary.BigEndian.Uint64(key[8:])}
}

func encodeRecord(key []byte, r Record) ([]byte, error) {
	text, err := event.Marshal(r.Result)
	if err != nil {
		return nil, fmt.Errorf("the result of %s: %w", r.Result.Resource, err)
	}
	payload := make([]byte, 0, binary.MaxVarintLen32+len(text)+len(r.Memo)+crc32.Size)
	payload = append(binary.AppendUvarint(payload, uint64(len(text))), text...)
	return seal(key, append(payload, r.Memo...)), nil
}

func decodeRecord(key, stored []byte) (Record, error) {
	payload, err := unseal(key, stored)
	if err != nil {
		return Record{}, err
	}
	size, used := binary.Uvarint(payload)
	if used <= 0 || size > uint64(len(payload)-used) || len(key) != placeSize {
		return Record{}, damage("a stored result is malformed")
	}
	text, memo := payload[used:][:size], payload[used:][size:]
	at := placeIn(key)
	r := Record{Seq: int(at.seq), Result: new(event.Result), Memo: append([]byte(nil), memo...)}
	if err := event.Unmarshal(text, r.Result); err != nil {
		return Record{}, damage("a stored result is not valid JSON")
	}
	r.Result.Run = at.run
	return r, nil
}
