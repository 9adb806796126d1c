package explain

import (
	"slices"

	"agentd/converger"
	"agentd/converger/event"
)

// Intent is what an action is about to do, in fingerprints.
type Intent struct {
	Record *record `json:"record"`
	Action string  `json:"action"`
	// Reverses is set if it takes back the resource's earlier work.
	Reverses event.CauseKind `json:"reverses,omitempty"`
}

// Intent returns what the next run must know of an action if this run is killed. It is nil for a command, which
// leaves nothing that a later run compares.
func (t *Tracker) Intent(o *converger.Observation, changes []event.Change) *Intent {
	r := o.Result
	intent := &Intent{Record: &record{Key: r.Key}, Action: r.Action}
	if o.Reversal != nil {
		intent.Reverses = o.Reversal.Kind
		return intent
	}
	if o.Type.IsImperative(r.Action) {
		return nil
	}
	a := action{
		name: r.Action, path: t.secrets.Text(r.Path), wants: o.Wants, upstream: o.Upstream,
		secret: o.Secret || o.Sensitive, notified: len(o.Senders) > 0, text: textAfter(o, changes),
	}
	t.remember(intent.Record, &a)
	t.intended, t.intendedPrints = append(t.intended[:0], a.wants...), a.prints
	// A path gets its type, content and target in one step, and a new file its owner and mode as well.
	isNewFile := slices.ContainsFunc(changes, func(c event.Change) bool { return c.Property == "type" && c.To == string(converger.File) })
	for _, c := range changes {
		isAtomic := r.Path != "" && (isNewFile || a.text != "" && isPart(c.Property) || slices.Contains([]string{"type", "content", "to"}, c.Property))
		if _, stated := intent.Record.stated(c.Property); stated && !isAtomic {
			intent.Record.Partial = append(intent.Record.Partial, c.Property)
		}
	}
	return intent
}

// textAfter is the digest of the text that an edit of part of a file leaves.
func textAfter(o *converger.Observation, changes []event.Change) string {
	if i := slices.IndexFunc(changes, func(c event.Change) bool { return c.Property == "content" }); i >= 0 && o.Rewrite != nil {
		return changes[i].To
	}
	return ""
}

// Killed collects what the journal of a killed run says, in its order.
type Killed struct {
	Run         uint64
	KeyID, List string

	intents []*Intent
	latest  map[string]*Intent
}

// Intended notes an action that the run began.
func (k *Killed) Intended(intent *Intent) {
	if intent.Record == nil {
		return
	}
	if k.latest == nil {
		k.latest = map[string]*Intent{}
	}
	intent.Record.Unsure = true
	k.intents, k.latest[intent.Record.Key] = append(k.intents, intent), intent
}

// Attempted notes a change to a path that the run began.
func (k *Killed) Attempted(a converger.Attempt) {
	if intent := k.latest[a.Key]; intent != nil && a.InPlace {
		intent.Record.Partial = append(intent.Record.Partial, "content")
	}
}

// Did notes an action that ended.
func (k *Killed) Did(deed converger.Deed) {
	switch intent := k.latest[deed.Key]; {
	case intent == nil:
	case intent.Action == deed.Action:
		intent.Record.Unsure = false
	case deed.Reversal:
		// A health check has put it back.
		intent.Record.Unsure = true
	}
}

// Failed notes that a resource's last action may have done only a part of its work.
func (k *Killed) Failed(key string) {
	if intent := k.latest[key]; intent != nil {
		intent.Record.Unsure = true
	}
}

// TakeOver adds what a killed run did to the memory.
func (t *Tracker) TakeOver(k *Killed) {
	m := t.loadMemory()
	for _, intent := range k.intents {
		r := intent.Record
		switch {
		case intent.Reverses == event.CausePrune && !r.Unsure:
			delete(m.records, r.Key)
		case intent.Reverses == event.CauseRollback && m.records[r.Key] != nil:
			m.records[r.Key].newest().RolledBack = k.Run
		case intent.Reverses == "":
			r.List = k.List
			if m.adopt(r, k.Run); k.KeyID != t.KeyID() {
				m.records[r.Key].loseKey()
			}
		}
	}
	m.isStale = true
}

// BlobsAfter returns the blobs of the memory as it stands after TakeOver.
func (t *Tracker) BlobsAfter(killed uint64) (blobs map[string][]byte, err error) {
	m, blobs := t.loadMemory(), map[string][]byte{}
	if blobs[resourcesBlob], _, err = m.encode(); err == nil {
		blobs[headBlob], err = event.Marshal(head{Run: killed, Snapshot: m.latest, KeyID: t.KeyID()})
	}
	return blobs, err
}

// adopt takes in a change by a killed run. It stays beside the resource's record, and does not replace it, because
// the inputs of a killed run are not kept.
func (m *memory) adopt(change *record, run uint64) {
	r := m.records[change.Key]
	if r == nil {
		r = &record{Key: change.Key, Path: change.Path}
		m.records[r.Key] = r
	}
	if m.isStale = true; change.Secret {
		r.Secret, m.secretPaths[change.Path] = true, true
	}
	if len(change.Actions) == 0 {
		return
	}
	change.Run, change.Changed, change.Killed = run, run, true
	// Both history and the journal may tell of it.
	r.Others = slices.DeleteFunc(r.Others, func(o *record) bool { return o.Killed && o.Run == run && o.sharesAction(change) })
	r.Others = slices.Insert(r.Others, 0, change)
	r.Others = r.Others[:min(len(r.Others), mostOthers)]
}
