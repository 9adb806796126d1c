package state

import (
	"slices"

	"go.etcd.io/bbolt"

	"agentd/converger/event"
)

// Explained is a result in which each notification cause holds the notifier's own causes.
type Explained struct {
	*event.Result
	// Notifiers runs parallel to Causes. It is nil where a cause is no notification, or history
	// lacks the notifier.
	Notifiers []*Explained
	// By is who asked for the run, if a person did. Only Changes sets it.
	By *event.Operator
}

// A notifier that is reached by several routes is spelled out again only this often, since the
// number of routes can be exponential.
const mostRepeatedNotifiers = 200

type explainer struct {
	tx *bbolt.Tx
	// changes holds, for each resource name looked up in a run, its changes by key, newest first.
	changes map[nameInRun]map[string][]Record

	// These are about the result in hand. A place is true in onRoute while it is being explained.
	onRoute map[place]bool
	repeats int
}

type nameInRun struct {
	name string
	run  uint64
}

func newExplainer(tx *bbolt.Tx) *explainer {
	return &explainer{tx: tx, changes: map[nameInRun]map[string][]Record{}}
}

func (r Record) place() place { return place{r.Result.Run, uint64(r.Seq)} }

func (e *explainer) explain(r Record) (*Explained, error) {
	e.onRoute, e.repeats = map[place]bool{}, 0
	return e.follow(r)
}

func (e *explainer) follow(r Record) (*Explained, error) {
	e.onRoute[r.place()] = true
	defer func() { e.onRoute[r.place()] = false }()
	result := *r.Result
	result.Causes = slices.Clone(result.Causes)
	explained := &Explained{Result: &result, Notifiers: make([]*Explained, len(result.Causes))}
	for i := range result.Causes {
		cause := &result.Causes[i]
		if cause.Kind != event.CauseNotification {
			continue
		}
		notifier, found, err := e.notifier(cause, r.place())
		if err != nil {
			return nil, err
		}
		if !found || !e.mayEnter(notifier.place()) {
			continue
		}
		if explained.Notifiers[i], err = e.follow(notifier); err != nil {
			return nil, err
		}
		cause.Causes = explained.Notifiers[i].Causes
		if cause.At == "" {
			cause.At = notifier.Result.DeclaredAt
		}
	}
	return explained, nil
}

func (e *explainer) mayEnter(at place) bool {
	cycle, repeated := e.onRoute[at]
	if repeated {
		e.repeats++
	}
	return !cycle && (!repeated || e.repeats <= mostRepeatedNotifiers)
}

// notifier picks the sender's last change before the notified one. Failing that it was a
// "before" notification, which comes from the first change after.
func (e *explainer) notifier(cause *event.Cause, notified place) (r Record, found bool, err error) {
	byKey, err := e.changesOf(nameInRun{cause.Name, cause.Run})
	for _, r = range byKey[cause.Key] {
		if found = true; r.place().before(notified) {
			break
		}
	}
	return r, found, err
}

func (e *explainer) changesOf(wanted nameInRun) (map[string][]Record, error) {
	if byKey, known := e.changes[wanted]; known {
		return byKey, nil
	}
	if wanted.name == "" || wanted.run == 0 {
		return nil, nil
	}
	records, err := Query{Resource: wanted.name, Run: wanted.run}.search(e.tx)
	if err != nil {
		return nil, err
	}
	byKey := map[string][]Record{}
	for _, r := range records {
		byKey[r.Result.Key] = append(byKey[r.Result.Key], r)
	}
	e.changes[wanted] = byKey
	return byKey, nil
}
