package state

import (
	"slices"
	"time"

	"go.etcd.io/bbolt"

	"agentd/converger/event"
)

// Query selects changes. A zero field selects everything.
type Query struct {
	// A change is selected if it has this Resource ("type[name]") or this Path, or if Match
	// accepts either. Match costs a pass over every name in history.
	Resource, Path string
	Match          func(name string) bool

	Run   uint64
	Since time.Time
	Cause event.CauseKind
	// LastRun keeps to the newest run that has a selected change.
	LastRun bool
	Limit   int
}

// Changes returns the changes that q selects, newest first.
func (s *Store) Changes(q Query) ([]*Explained, error) {
	var changes []*Explained
	err := s.use(reading, func(tx *bbolt.Tx) error {
		changes = nil
		records, err := q.search(tx)
		explainer := newExplainer(tx)
		var by *event.Operator
		for i := 0; i < len(records) && err == nil; i++ {
			var change *Explained
			if run := records[i].Result.Run; i == 0 || run != records[i-1].Result.Run {
				by = operatorOf(tx, run)
			}
			if change, err = explainer.explain(records[i]); err == nil {
				change.By, changes = by, append(changes, change)
			}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return changes, nil
}

// operatorOf is nil also for a run whose record is damaged, since its changes can still be explained.
func operatorOf(tx *bbolt.Tx, number uint64) *event.Operator {
	key := runKey(number)
	if run, err := decodeJSON[storedRun](key, bucket(tx, runsBucket).Get(key)); err == nil {
		return run.By
	}
	return nil
}

func (q Query) search(tx *bbolt.Tx) ([]Record, error) {
	candidates, err := q.candidates(tx)
	if err != nil {
		return nil, err
	}
	var records []Record
	limit, oldestRun := endOfHistory, q.Run
	if q.Run != 0 {
		limit.run = q.Run
	}
	for q.Limit == 0 || len(records) < q.Limit {
		at, found, err := candidates.lastBefore(limit)
		if err != nil || !found || at.run < oldestRun {
			return records, err
		}
		// An old run is skipped and does not end the search: the clock may have been wrong.
		if at.run != limit.run && q.endedTooEarly(tx, at.run) {
			limit = place{run: at.run}
			continue
		}
		r, err := recordAt(tx, at)
		if err != nil {
			return nil, err
		}
		if limit = at; q.Selects(r.Result) {
			records = append(records, r)
			if q.LastRun {
				oldestRun = at.run
			}
		}
	}
	return records, nil
}

func (q Query) hasTarget() bool { return q.Resource != "" || q.Path != "" || q.Match != nil }

func (q Query) candidates(tx *bbolt.Tx) (*trail, error) {
	if !q.hasTarget() {
		return newTrail(bucket(tx, resultsBucket), nil), nil
	}
	headings := [][]byte{heading(byResource, q.Resource), heading(byPath, q.Path)}
	if q.Match != nil {
		matching, err := headingsMatching(tx, q.Match)
		if err != nil {
			return nil, err
		}
		headings = append(headings, matching...)
	}
	return newTrail(bucket(tx, indexBucket), headings...), nil
}

// endedTooEarly is a short cut, so it says no when in doubt.
func (q Query) endedTooEarly(tx *bbolt.Tx, number uint64) bool {
	if q.Since.IsZero() {
		return false
	}
	key := runKey(number)
	run, err := decodeJSON[storedRun](key, bucket(tx, runsBucket).Get(key))
	return err == nil && run.Status != event.Running &&
		run.Time.Add(time.Duration(run.Seconds*float64(time.Second))+time.Second).Before(q.Since)
}

// Selects applies all but Run, LastRun and Limit to one result.
func (q Query) Selects(r *event.Result) bool {
	if !isChange(r) || r.Time.Before(q.Since) {
		return false
	}
	if q.Cause != "" && !slices.ContainsFunc(r.Causes, func(c event.Cause) bool { return c.Kind == q.Cause }) {
		return false
	}
	// Fleet reports, JSON output and older histories have U+FFFD for each byte that is not UTF-8.
	names := func(wanted, name string) bool {
		return name != "" && (name == wanted || name == asStored(wanted) || asStored(name) == wanted || q.Match != nil && q.Match(name))
	}
	return !q.hasTarget() || names(q.Resource, r.Resource) || names(q.Path, r.Path)
}
