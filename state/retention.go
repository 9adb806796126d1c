package state

import (
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"go.etcd.io/bbolt"

	"agentd/converger/event"
)

// Limits bound a history. Zero means no bound.
type Limits struct {
	Age time.Duration
	// Size is in bytes.
	Size int64
}

const (
	// A compaction aims at this share of the size, so that the next one is far off.
	targetPercent = 50
	// entryOverhead is what bbolt adds to a key and its value.
	entryOverhead = 16
)

// selection is what a compaction keeps: the runs from first on, and some results of earlier ones.
type selection struct {
	first  uint64
	pinned map[place]bool
}

func (s *selection) keeps(at place) bool { return at.run >= s.first || s.pinned[at] }

// weighedRun is a run with the places of its results.
type weighedRun struct {
	number  uint64
	size    int64
	expired bool
	results []place
}

// selector spends a budget of bytes on what matters most.
type selector struct {
	selection
	*explainer
	spent int64
	// runs holds those not kept yet, oldest first.
	runs  []weighedRun
	sizes map[place]int64
	// notified marks the results that have a chain of senders.
	notified map[place]bool
	// latest is each resource's last change, newest first; vital is what must stay at any size.
	latest, vital []place
}

// choose returns what to keep, and about how many bytes that is.
func choose(ctx context.Context, tx *bbolt.Tx, c Compaction, now time.Time) (*selection, int64, error) {
	s := &selector{
		selection: selection{first: math.MaxUint64, pinned: map[place]bool{}},
		explainer: newExplainer(tx), sizes: map[place]int64{}, notified: map[place]bool{},
		spent: weigh(bucket(tx, blobsBucket)) + weigh(bucket(tx, owedBucket)),
	}
	if err := s.listRuns(c.Age, now); err != nil {
		return nil, 0, err
	}
	if err := s.listResults(ctx, c.MemosAfter); err != nil {
		return nil, 0, err
	}
	if err := s.listSenders(); err != nil {
		return nil, 0, err
	}
	budget := int64(math.MaxInt64)
	if c.Size > 0 {
		budget = c.Size / 100 * targetPercent
	}
	_, err := s.pin(s.vital, 0, math.MaxInt64)
	if err == nil && len(s.runs) > 0 {
		// The last run carries the counter.
		_, err = s.keepRun(math.MaxInt64)
	}
	if err == nil {
		// Without a share of their own, recent runs would lose out to resources that are long gone.
		err = s.keepRuns(s.spent + (budget-s.spent)/4)
	}
	for i := 0; i < len(s.latest) && err == nil; i++ {
		_, err = s.pin(s.latest[i:i+1], 0, budget)
	}
	if err == nil {
		err = s.keepRuns(budget)
	}
	return &s.selection, s.spent, err
}

func weigh(b *bbolt.Bucket) (size int64) {
	cursor := b.Cursor()
	for key, stored := cursor.First(); key != nil; key, stored = cursor.Next() {
		if size += int64(len(key) + len(stored) + entryOverhead); stored == nil {
			size += weigh(b.Bucket(key))
		}
	}
	return size
}

// listRuns lets a run expire only if all before it have, since the clock may have been wrong.
func (s *selector) listRuns(age time.Duration, now time.Time) error {
	expired := age > 0
	return bucket(s.tx, runsBucket).ForEach(func(key, stored []byte) error {
		run, err := decodeJSON[storedRun](key, stored)
		if err == nil {
			expired = expired && now.Sub(run.Time) > age
			s.runs = append(s.runs, weighedRun{number: run.Run, size: int64(len(key) + len(stored) + entryOverhead), expired: expired})
		}
		return err
	})
}

func (s *selector) listResults(ctx context.Context, memosAfter uint64) error {
	// One key stands for several files if its path is relative.
	type identity struct{ key, path string }
	latest, next := map[identity]place{}, 0
	err := bucket(s.tx, resultsBucket).ForEach(func(key, stored []byte) error {
		r, err := decodeRecord(key, stored)
		if err != nil {
			return err
		}
		at, size := r.place(), len(key)+len(stored)+entryOverhead
		for _, entry := range appendIndexKeys(nil, r.Result, at) {
			size += len(entry) + len(seal(entry, nil)) + entryOverhead
		}
		s.sizes[at] = int64(size)
		for next < len(s.runs) && s.runs[next].number < at.run {
			next++
		}
		if next < len(s.runs) && s.runs[next].number == at.run {
			s.runs[next].results = append(s.runs[next].results, at)
		}
		if isChange(r.Result) {
			latest[identity{r.Result.Key, r.Result.Path}] = at
		}
		if len(r.Memo) > 0 && at.run > memosAfter {
			s.vital = append(s.vital, at)
		}
		if slices.ContainsFunc(r.Result.Causes, func(c event.Cause) bool { return c.Kind == event.CauseNotification }) {
			s.notified[at] = true
		}
		return ctx.Err()
	})
	s.latest = slices.SortedFunc(maps.Values(latest), func(a, b place) int { return slices.Compare([]uint64{b.run, b.seq}, []uint64{a.run, a.seq}) })
	return err
}

func (s *selector) listSenders() error {
	all, err := readOwed(s.tx)
	if err != nil {
		return err
	}
	for _, owed := range all {
		for _, sender := range owed.Senders {
			byKey, err := s.changesOf(nameInRun{sender.Resource, sender.Run})
			if err != nil {
				return err
			}
			for _, r := range byKey[sender.Key] {
				s.vital = append(s.vital, r.place())
			}
		}
	}
	return nil
}

// pin keeps results with their chains of senders, all or none, if they and extra bytes fit the budget.
func (s *selector) pin(results []place, extra, budget int64) (fits bool, err error) {
	wanted := map[place]bool{}
	for _, at := range results {
		if s.pinned[at] {
			continue
		}
		if wanted[at] = true; !s.notified[at] {
			continue
		}
		r, err := recordAt(s.tx, at)
		if err == nil {
			_, err = s.explain(r)
		}
		if err != nil {
			return false, err
		}
		for sender := range s.onRoute {
			wanted[sender] = true
		}
	}
	for at := range wanted {
		if !s.pinned[at] {
			extra += s.sizes[at]
		}
	}
	if s.spent+extra > budget {
		return false, nil
	}
	for at := range wanted {
		s.pinned[at] = true
	}
	s.spent += extra
	return true, nil
}

// keepRun keeps the newest run that is not kept yet, if it fits.
func (s *selector) keepRun(budget int64) (fits bool, err error) {
	run := s.runs[len(s.runs)-1]
	if fits, err = s.pin(run.results, run.size, budget); fits {
		s.first, s.runs = run.number, s.runs[:len(s.runs)-1]
	}
	return fits, err
}

func (s *selector) keepRuns(budget int64) error {
	for len(s.runs) > 0 && !s.runs[len(s.runs)-1].expired {
		if fits, err := s.keepRun(budget); !fits {
			return err
		}
	}
	return nil
}
