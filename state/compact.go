package state

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"time"

	"go.etcd.io/bbolt"
	"golang.org/x/sys/unix"
)

const compactedKey = "compacted"

// compacted is what the last compaction achieved. If that was little, the next must not follow at once.
type compacted struct {
	Limit int64 `json:"limit"`
	Size  int64 `json:"size"`
}

// extent is what Begin learns in passing, so that Outgrown needs no transaction.
type extent struct {
	oldest time.Time
	last   compacted
}

func readExtent(tx *bbolt.Tx) (e extent, err error) {
	key, stored := bucket(tx, runsBucket).Cursor().First()
	oldest, err := decodeJSON[storedRun](key, stored)
	if err != nil {
		return e, err
	}
	e.oldest = oldest.Time
	if stored := bucket(tx, metaBucket).Get([]byte(compactedKey)); stored != nil {
		last, err := decodeJSON[compacted]([]byte(compactedKey), stored)
		if err != nil {
			return e, err
		}
		e.last = *last
	}
	return e, nil
}

// Outgrown reports whether the run that has begun should Compact. It costs one stat.
func (s *Store) Outgrown(limits Limits) bool {
	if s.run == nil {
		return false
	}
	// Without the slack, every run would find one more run to drop.
	if limits.Age > 0 && s.run.Time.Sub(s.extent.oldest)-limits.Age > limits.Age/8 {
		return true
	}
	most := limits.Size
	if s.extent.last.Limit == most {
		most = max(most, s.extent.last.Size*3/2)
	}
	info, err := os.Stat(s.path)
	return limits.Size > 0 && err == nil && info.Size() > most
}

// Compaction says what Compact may drop.
type Compaction struct {
	Limits
	// MemosAfter is the last run that the stored memory covers. Results of later runs that have a Memo are kept.
	MemosAfter uint64
	// Dropping is told the first run that stays, before the others go.
	Dropping func(firstKept uint64) error
}

// Compact replaces the history with a copy that is within the limits, as far as what must stay
// allows. It is for the run that has begun. Readers go on meanwhile; on failure nothing is replaced.
func (s *Store) Compact(ctx context.Context, c Compaction) error {
	if s.run == nil {
		return errors.New("cannot compact the history outside a run")
	}
	var failure error
	err := s.use(reading, func(tx *bbolt.Tx) error {
		failure = s.draftCompacted(ctx, tx, c)
		if reason, damaged := errors.AsType[damage](failure); damaged {
			return reason
		}
		return nil
	})
	if err == nil && failure == nil {
		failure = publish(s.path)
	}
	if err = errors.Join(err, failure); err != nil {
		_ = os.Remove(s.path + draftSuffix) // the next draft tries again
		return fmt.Errorf("cannot compact the history %s: %w", s.path, err)
	}
	return nil
}

func (s *Store) draftCompacted(ctx context.Context, from *bbolt.Tx, c Compaction) error {
	kept, size, err := choose(ctx, from, c, s.run.Time)
	if err != nil {
		return err
	}
	if err := c.Dropping(kept.first); err != nil {
		return err
	}
	// Trying anyway would take the last free bytes from other programs, in every run.
	var disk unix.Statfs_t
	if err := errors.Join(removeIfThere(s.path+draftSuffix), unix.Statfs(s.dir, &disk)); err != nil {
		return err
	} else if disk.Blocks > 0 && disk.Bavail*uint64(disk.Bsize) < uint64(size) {
		return fmt.Errorf("its copy needs about %d KiB; free that much on its disk, or lower --history-size", size>>10)
	}
	db, err := openDraft(s.path)
	if err != nil {
		return err
	}
	to := &copier{db: db}
	defer to.close()
	err = from.ForEach(func(name []byte, b *bbolt.Bucket) error {
		return to.copy(ctx, b, [][]byte{name}, kept.filter(string(name)))
	})
	if err == nil {
		err = to.commit()
	}
	if err != nil {
		return err
	}
	return db.Update(func(tx *bbolt.Tx) error {
		return putJSON(bucket(tx, metaBucket), []byte(compactedKey), &compacted{Limit: c.Size, Size: tx.Size()})
	})
}

// filter says which entries of a bucket stay. All of one that only a later build knows does.
func (s *selection) filter(name string) func(key, stored []byte) (bool, error) {
	return func(key, stored []byte) (bool, error) {
		switch name {
		case runsBucket:
			return binary.BigEndian.Uint64(key) >= s.first, nil
		case resultsBucket:
			return s.keeps(placeIn(key)), nil
		case indexBucket:
			_, err := unseal(key, stored)
			return err == nil && (len(key) < placeSize || s.keeps(placeIn(key))), err
		}
		return true, nil
	}
}

// copier fills a draft in small transactions, since bbolt holds all of one in memory.
type copier struct {
	db      *bbolt.DB
	tx      *bbolt.Tx
	pending int
}

const copiedAtOnce = 1 << 20

func (c *copier) copy(ctx context.Context, from *bbolt.Bucket, path [][]byte, keep func(key, stored []byte) (bool, error)) error {
	if _, err := c.bucket(path); err != nil {
		return err
	}
	return from.ForEach(func(key, stored []byte) error {
		if stored == nil {
			return c.copy(ctx, from.Bucket(key), append(path[:len(path):len(path)], key), keep)
		}
		if kept, err := keep(key, stored); !kept {
			return err
		}
		to, err := c.bucket(path)
		if err == nil {
			err = to.Put(key, stored)
		}
		if c.pending += len(key) + len(stored); err != nil || c.pending < copiedAtOnce {
			return err
		}
		return errors.Join(c.commit(), ctx.Err())
	})
}

func (c *copier) bucket(path [][]byte) (b *bbolt.Bucket, err error) {
	if c.tx == nil {
		if c.tx, err = c.db.Begin(true); err != nil {
			return nil, err
		}
	}
	b, err = c.tx.CreateBucketIfNotExists(path[0])
	for i := 1; i < len(path) && err == nil; i++ {
		b, err = b.CreateBucketIfNotExists(path[i])
	}
	if err == nil {
		b.FillPercent = 1
	}
	return b, err
}

func (c *copier) commit() error {
	tx := c.tx
	if c.tx, c.pending = nil, 0; tx == nil {
		return nil
	}
	return tx.Commit()
}

// close can ignore errors: publish syncs the draft, and reports them.
func (c *copier) close() {
	if c.tx != nil {
		_ = c.tx.Rollback()
	}
	_ = c.db.Close()
}
