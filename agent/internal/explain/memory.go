package explain

import (
	"bytes"
	"fmt"
	"slices"

	"agentd/converger/event"
	"agentd/converger/resource"
	"agentd/converger/value"
	"agentd/state"
)

// The blobs in history. docs/maintainers/state.md describes them.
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
	// KeyID names the key of the fingerprints.
	KeyID string `json:"key_id,omitempty"`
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
	// Run is the run that stored the record, and List identifies its run list. Changed is the last run in which the
	// resource changed the host to what it asks for here.
	Run     uint64 `json:"run,omitempty"`
	List    string `json:"list,omitempty"`
	Changed uint64 `json:"changed,omitempty"`
	// Text is a fingerprint of the whole text that its edit of part of a file left.
	Text string `json:"text,omitempty"`
	// Others holds its records from other run lists and from killed runs, newest first.
	Others []*record `json:"others,omitempty"`
	// Killed marks a change by a killed run, and Unsure one that it may not have finished. Partial lists the
	// properties that it may then have left half set.
	Killed  bool     `json:"killed,omitempty"`
	Unsure  bool     `json:"unsure,omitempty"`
	Partial []string `json:"partial,omitempty"`
	// KeyLost means that its fingerprints were dropped, because they were made with another key.
	KeyLost bool `json:"key_lost,omitempty"`
}

// followed is a resource.Upstream as fingerprints.
type followed struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// memory is what each resource asked for when it last converged. It is read only when something changes.
//
// A run stores the memory as it ends. In case the run is killed before that, each result that it stores on the way
// carries a memo, which is that resource's new record. The run's journal says more, but a power cut can lose that.
type memory struct {
	records     map[string]*record
	secretPaths map[string]bool
	snapshots   map[string]*snapshot
	// latest names the snapshot of the last converge.
	latest string
	// isStale means that the stored memory lacks a killed run's changes, or a reversal.
	isStale bool
	// bySubject holds all records by what they manage, once drift has asked for them.
	bySubject map[string][]*record
}

func (t *Tracker) loadMemory() *memory {
	if t.memory != nil {
		return t.memory
	}
	m := &memory{records: map[string]*record{}, secretPaths: map[string]bool{}, snapshots: map[string]*snapshot{}}
	t.memory = m
	if err := t.load(m); err != nil {
		t.warn(fmt.Sprintf("cannot read what earlier runs converged, so changes will show as new: %v", err))
	}
	for _, r := range m.records {
		if r.Secret {
			m.secretPaths[r.Path] = true
		}
	}
	return m
}

func (t *Tracker) load(m *memory) error {
	blobs, err := t.store.Blobs(headBlob, resourcesBlob)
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
	later, err := t.store.RecordsAfter(last.Run)
	for _, stored := range later {
		if memo := new(record); stored.Result.Run != t.Run.Run && event.Unmarshal(stored.Memo, memo) == nil {
			m.adopt(memo, stored.Result.Run)
		}
	}
	if t.hasOtherKey(last) {
		m.latest, m.isStale = "", true
		for _, r := range m.records {
			r.loseKey()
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

// remember adds a converged action to r, and returns r.
func (t *Tracker) remember(r *record, a *action) *record {
	r.Path, r.Secret = a.path, r.Secret || a.secret
	if a.text != "" {
		r.Text = t.secrets.Fingerprint(a.text)
	}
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
		if a.prints == nil {
			a.prints = t.fingerprints(a.wants)
		}
		r.Actions[a.name] = a.prints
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
	next := head{Run: run, Digest: digest, Snapshot: snapshotID, KeyID: t.KeyID()}
	if t.Tasks {
		next.Snapshot = t.latestSnapshot(last)
	}
	if blobs[headBlob], err = event.Marshal(next); same || err != nil {
		return blobs, err
	}
	m := t.loadMemory()
	t.updateMemory(m, run, snapshotID)
	var named map[string]bool
	if blobs[resourcesBlob], named, err = m.encode(); err != nil {
		return nil, err
	}
	return blobs, t.saveSnapshots(blobs, snapshotID, named)
}

// latestSnapshot names the inputs of the last converge, unless they went with a lost key.
func (t *Tracker) latestSnapshot(stored head) string {
	if stored.KeyID == t.KeyID() {
		return stored.Snapshot
	}
	return t.loadMemory().latest
}

// encode returns the blob of the records, and the snapshots that they name.
func (m *memory) encode() (blob []byte, named map[string]bool, err error) {
	records, named := make([]*record, 0, len(m.records)), map[string]bool{}
	for _, key := range value.Keys(m.records) {
		r := m.records[key]
		records, named[r.Snapshot] = append(records, r), true
		for _, other := range r.Others {
			named[other.Snapshot] = true
		}
	}
	blob, err = encodeRecords(records)
	return blob, named, err
}

// encodeRecords returns a JSON list. It works in parts, since the encoder's buffer would grow to several times the
// list's size, just when the run uses the most memory.
func encodeRecords(records []*record) ([]byte, error) {
	const perPart = 64
	parts := [][]byte{[]byte("[")}
	for some := range slices.Chunk(records, perPart) {
		list, err := event.Marshal(some)
		if err != nil {
			return nil, err
		}
		if len(parts) > 1 {
			parts = append(parts, []byte(","))
		}
		parts = append(parts, list[1:len(list)-1])
	}
	return bytes.Join(append(parts, []byte("]")), nil), nil
}

// updateMemory replaces the records of the resources that this run converged.
func (t *Tracker) updateMemory(m *memory, run uint64, snapshotID string) {
	fresh, incomplete, rewritten := make(map[string]*record, len(t.actions)), map[string]bool{}, map[string]bool{}
	for i := range t.actions {
		a := &t.actions[i]
		if !a.converged() || t.takenBack[a.key] {
			incomplete[a.key] = true
			m.noteSkipped(a)
			continue
		}
		r := fresh[a.key]
		if r == nil {
			r = &record{Key: a.key, Snapshot: snapshotID, Run: run, List: t.List}
			fresh[a.key] = r
		}
		if a.outcome == event.Changed {
			r.Changed = run
		}
		t.remember(r, a)
		if len(m.records) > 0 && slices.ContainsFunc(a.wants, resource.Want.IsContent) {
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
		r.Run, r.List, r.Changed, r.Others, r.KeyLost = earlier.Run, earlier.List, earlier.Changed, earlier.Others, earlier.KeyLost
		return
	}
	r.succeed(earlier, incomplete)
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
