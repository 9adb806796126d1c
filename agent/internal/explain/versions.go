package explain

import (
	"cmp"
	"maps"
	"slices"

	"agentd/converger/event"
	"agentd/converger/resource"
)

// A resource can have several records: that of the last run which ended, those of other run lists that ask for
// something else under the same key, and those of killed runs. This file chooses among them.

// mostOthers bounds a record's Others.
const mostOthers = 8

// versions lists a resource's records, newest first.
func (r *record) versions() []*record {
	all := append([]*record{r}, r.Others...)
	slices.SortStableFunc(all, func(a, b *record) int { return cmp.Compare(b.Run, a.Run) })
	return all
}

func (r *record) newest() *record { return r.versions()[0] }

func (r *record) sharesAction(other *record) bool {
	for name := range r.Actions {
		if _, shared := other.Actions[name]; shared {
			return true
		}
	}
	return false
}

// isWithin reports whether other asks for all that r does.
func (r *record) isWithin(other *record) bool {
	for name, wants := range r.Actions {
		if theirs, shared := other.Actions[name]; !shared || !maps.Equal(wants, theirs) {
			return false
		}
	}
	return len(r.Actions) > 0
}

// stated returns the fingerprint of what the record leaves a property as.
func (r *record) stated(property string) (string, bool) {
	if said, follows := r.Upstream[property]; follows {
		return said.Value, true
	}
	for _, wants := range r.Actions {
		if value, managed := wants[property]; managed {
			return value, true
		}
	}
	return r.Text, property == "content" && r.Text != ""
}

// lastRecord returns the record to compare an action with, or nil.
func (t *Tracker) lastRecord(r *report) *record {
	stored := t.loadMemory().records[r.action.key]
	if stored == nil || len(stored.Others) == 0 {
		return stored
	}
	versions, last := stored.versions(), stored
	if i := slices.IndexFunc(versions, func(v *record) bool { return !v.Killed && v.List == t.List }); i >= 0 {
		last = versions[i]
	}
	// A change that was begun and left no trace does not count.
	i := slices.IndexFunc(versions, func(v *record) bool { return len(v.Actions[r.action.name]) > 0 && (!v.Unsure || t.wasFound(v, r)) })
	if i < 0 || versions[i] == last {
		return last
	}
	newest := versions[i]
	asksTheSame := maps.Equal(newest.Actions[r.action.name], t.fingerprints(r.action.wants)) && !slices.Contains(r.action.wants, resource.Unstated)
	if len(last.Actions) == 0 || asksTheSame && !newest.Unsure {
		return newest
	}
	r.followsKill = newest.Killed && newest.Run > last.Run
	return last
}

// wasFound reports whether the action found something as the record would have left it.
func (t *Tracker) wasFound(v *record, r *report) bool {
	return slices.ContainsFunc(r.Found, func(c event.Change) bool {
		left, stated := v.stated(c.Property)
		return stated && left == t.secrets.Fingerprint(c.From)
	})
}

// succeed makes r the record after earlier. It keeps who last wrote what r asks for, and what other run lists ask
// for. If the run is incomplete, it also keeps a killed run's actions that this run did not get to.
func (r *record) succeed(earlier *record, incomplete bool) {
	lists := map[string]bool{r.List: true, "": true}
	for _, v := range earlier.versions() {
		agrees := v.isWithin(r)
		if agrees && r.Changed == 0 {
			r.Changed, r.Text = v.Changed, v.Text
		}
		ofOtherList := !v.Killed && !lists[v.List] && len(v.Actions) > 0 && (!agrees || v != earlier)
		if ofOtherList || v.Killed && incomplete && !v.sharesAction(r) {
			kept := *v
			kept.Others, lists[v.List] = nil, true
			r.Others = append(r.Others, &kept)
		}
	}
	r.Others = r.Others[:min(len(r.Others), mostOthers)]
}

// KeyID tells the host's key from any other, and gives away nothing of it.
func (t *Tracker) KeyID() string { return t.secrets.Fingerprint("the key") }

// loseKey drops the fingerprints that were made with another key.
func (r *record) loseKey() {
	lost := r.KeyLost || len(r.Actions)+len(r.Others) > 0
	*r = record{Key: r.Key, Path: r.Path, Secret: r.Secret, Skipped: r.Skipped, KeyLost: lost}
}

// hasOtherKey reports whether the stored memory was made with another key.
func (t *Tracker) hasOtherKey(last head) bool {
	if last.KeyID != "" || last.Snapshot == "" {
		return last.KeyID != "" && last.KeyID != t.KeyID()
	}
	// Earlier releases did not name their key, but no other opens their snapshot.
	names, err := t.store.BlobNames(snapshotPrefix + last.Snapshot)
	return err == nil && len(names) > 0 && t.loadSnapshot(last.Snapshot) == nil
}
