package explain

import (
	"fmt"
	"maps"
	"slices"

	"agentd/converger/event"
	"agentd/converger/resource"
	"agentd/converger/value"
	"agentd/state"
)

// The blobs in history. docs/history.md describes them.
const (
	headBlob       = "memory/head"
	resourcesBlob  = "memory/resources"
	snapshotPrefix = "snapshot/"
)

// head lets a run that matches the last one see that it has nothing to store.
type head struct {
	Run    uint64 `json:"run"`
	Digest string `json:"digest"`
	// Snapshot names the inputs of the last converge.
	Snapshot string `json:"snapshot,omitempty"`
}

// record is what a resource asked for when it last converged.
type record struct {
	Key  string `json:"key"`
	Path string `json:"path,omitempty"`
	// Actions holds, for each declared action, a fingerprint of each want.
	Actions map[string]map[string]string `json:"actions,omitempty"`
	// Upstream holds what upstream last said, by property.
	Upstream map[string]followed `json:"upstream,omitempty"`
	// Snapshot names the inputs of that run.
	Snapshot string `json:"snapshot,omitempty"`
	Secret   bool   `json:"secret,omitempty"`
	Skipped  bool   `json:"skipped,omitempty"`
	// RolledBack is the run that has since taken its work back.
	RolledBack uint64 `json:"rolled_back,omitempty"`
}

// followed is a resource.Upstream as fingerprints.
type followed struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// memory is what each resource asked for when it last converged. It is read only when something changes.
//
// A run stores the memory as it ends. In case the run is killed before that, each result that it stores on the way
// carries a memo, which is that resource's new record.
type memory struct {
	records     map[string]*record
	secretPaths map[string]bool
	snapshots   map[string]*snapshot
	// latest names the snapshot of the last converge.
	latest string
	// isStale means that the stored memory lacks a killed run's changes, or a reversal.
	isStale bool
	// ofTasks holds the records of tasks' resources by path, once drift has asked for them.
	ofTasks map[string][]*record
}

func (t *Tracker) loadMemory() *memory {
	if t.memory != nil {
		return t.memory
	}
	m := &memory{records: map[string]*record{}, secretPaths: map[string]bool{}, snapshots: map[string]*snapshot{}}
	if err := m.load(t.store); err != nil {
		t.warn(fmt.Sprintf("cannot read what earlier runs converged, so changes will show as new: %v", err))
	}
	for _, r := range m.records {
		if r.Secret {
			m.secretPaths[r.Path] = true
		}
	}
	t.memory = m
	return m
}

func (m *memory) load(store *state.Store) error {
	blobs, err := store.Blobs(headBlob, resourcesBlob)
	if err != nil {
		return err
	}
	var last head
	var records []*record
	if len(blobs) == 2 {
		if err := event.Unmarshal(blobs[headBlob], &last); err != nil {
			return err
		}
		if err := event.Unmarshal(blobs[resourcesBlob], &records); err != nil {
			return err
		}
	}
	m.latest = last.Snapshot
	for _, r := range records {
		m.records[r.Key] = r
	}
	later, err := store.RecordsAfter(last.Run)
	for _, stored := range later {
		if memo := new(record); event.Unmarshal(stored.Memo, memo) == nil {
			m.adopt(memo)
		}
	}
	return err
}

// Covered returns the last run that the stored memory covers. The results of later runs, which were
// killed, must be kept, because the next run needs them to explain its changes.
func Covered(store *state.Store) (uint64, error) {
	blobs, err := store.Blobs(headBlob)
	if err != nil || blobs[headBlob] == nil {
		return 0, err
	}
	var last head
	err = event.Unmarshal(blobs[headBlob], &last)
	return last.Run, err
}

// adopt takes in a change by a run that was killed before it could store its memory.
func (m *memory) adopt(memo *record) {
	if earlier := m.records[memo.Key]; earlier != nil {
		memo.Snapshot, memo.Secret = earlier.Snapshot, memo.Secret || earlier.Secret
		actions := map[string]map[string]string{}
		maps.Copy(actions, earlier.Actions)
		maps.Copy(actions, memo.Actions)
		memo.Actions = actions
	}
	m.records[memo.Key], m.isStale = memo, true
}

// remember adds a converged action to r, and returns r.
func (t *Tracker) remember(r *record, a *action) *record {
	r.Path, r.Secret = a.path, r.Secret || a.secret
	for _, u := range a.upstream {
		if r.Upstream == nil {
			r.Upstream = map[string]followed{}
		}
		r.Upstream[u.Property] = followed{t.secrets.Fingerprint(u.Name), t.secrets.Fingerprint(u.Value)}
	}
	if !a.notified {
		if r.Actions == nil {
			r.Actions = map[string]map[string]string{}
		}
		r.Actions[a.name] = t.fingerprints(a.wants)
	}
	return r
}

// save returns the blobs that bring the stored memory up to date.
func (t *Tracker) save(run uint64, digest, snapshotID string) (map[string][]byte, error) {
	stored, err := t.store.Blobs(headBlob)
	if err != nil {
		return nil, err
	}
	var last head
	same := event.Unmarshal(stored[headBlob], &last) == nil && last.Digest == digest && (t.memory == nil || !t.memory.isStale)
	if same && len(t.reported) == 0 {
		return nil, nil
	}
	blobs := map[string][]byte{}
	next := head{Run: run, Digest: digest, Snapshot: snapshotID}
	if t.Tasks {
		next.Snapshot = last.Snapshot
	}
	if blobs[headBlob], err = event.Marshal(next); same || err != nil {
		return blobs, err
	}
	m := t.loadMemory()
	t.updateMemory(m, snapshotID)
	records, named := make([]*record, 0, len(m.records)), map[string]bool{}
	for _, key := range value.Keys(m.records) {
		r := m.records[key]
		records, named[r.Snapshot] = append(records, r), true
	}
	if blobs[resourcesBlob], err = event.Marshal(records); err != nil {
		return nil, err
	}
	return blobs, t.saveSnapshots(blobs, snapshotID, named)
}

// updateMemory replaces the records of the resources that this run converged.
func (t *Tracker) updateMemory(m *memory, snapshotID string) {
	fresh, incomplete, rewritten := map[string]*record{}, map[string]bool{}, map[string]bool{}
	for i := range t.actions {
		a := &t.actions[i]
		if !a.converged() || t.takenBack[a.key] {
			incomplete[a.key] = true
			m.noteSkipped(a)
			continue
		}
		if fresh[a.key] == nil {
			fresh[a.key] = &record{Key: a.key, Snapshot: snapshotID}
		}
		t.remember(fresh[a.key], a)
		if slices.ContainsFunc(a.wants, resource.Want.IsContent) {
			rewritten[a.path] = true
		}
	}
	for _, r := range m.records {
		// A path stays secret until its content is replaced.
		r.Secret = r.Secret && !rewritten[r.Path]
	}
	for key, r := range fresh {
		if earlier := m.records[key]; earlier != nil {
			r.inherit(earlier, incomplete[key])
		}
		if r.Actions != nil || r.Secret {
			m.records[key] = r
		}
	}
}

// inherit keeps what this run did not learn anew: everything if the resource only ran when notified,
// and, if the run is incomplete, the actions that did not converge.
func (r *record) inherit(earlier *record, incomplete bool) {
	r.Secret = r.Secret || earlier.Secret
	if r.Actions == nil {
		r.Actions, r.Snapshot, r.Skipped = earlier.Actions, earlier.Snapshot, earlier.Skipped
	}
	for name, wants := range earlier.Actions {
		if _, done := r.Actions[name]; !done && incomplete {
			r.Actions[name] = wants
		}
	}
}

func (m *memory) noteSkipped(a *action) {
	if a.outcome != event.Skipped || a.notified {
		return
	}
	if m.records[a.key] == nil {
		m.records[a.key] = &record{Key: a.key}
	}
	m.records[a.key].Skipped = true
}
