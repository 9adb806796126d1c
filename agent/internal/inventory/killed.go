package inventory

import (
	"slices"
	"time"

	"agentd/agent/internal/paths"
	"agentd/converger"
)

// creationTime is how long after announcing a path the agent is taken to have created it. What is younger than
// that is someone else's, even if it looks the same.
const creationTime = 2 * time.Second

// Declared is a resource that is about to change something.
type Declared struct {
	Item
	Relative bool `json:"relative,omitempty"`
}

// Declares returns what the catalog needs of an action that is about to change something, or nil if it would not
// list the resource.
func Declares(o *converger.Observation, redact func(string) string) *Declared {
	r := o.Result
	if o.Reversal != nil || !describesState(o) || isNotified(o) {
		return nil
	}
	return &Declared{Item{redact(r.Resource), r.Key, r.DeclaredAt, redact(r.Path)}, o.Relative}
}

// Killed collects what the journal of a killed run says, in its order.
type Killed struct {
	Lists Lists
	KeyID string
	// LastWrote is when the run last wrote to its journal.
	LastWrote time.Time

	declared []Declared
	deeds    []converger.Deed
	// attempts holds the changes of which the journal does not say how they ended.
	attempts []converger.Attempt
}

// Declared notes a resource.
func (k *Killed) Declared(d Declared) { k.declared = append(k.declared, d) }

// Attempted notes a change that the run began.
func (k *Killed) Attempted(a converger.Attempt) { k.attempts = append(k.attempts, a) }

// Did notes an action that ended.
func (k *Killed) Did(deed converger.Deed) {
	changed := make(map[string]bool, len(deed.Effects))
	for _, effect := range deed.Effects {
		changed[effect.Path] = true
	}
	k.attempts = slices.DeleteFunc(k.attempts, func(a converger.Attempt) bool { return changed[a.Path] })
	k.deeds = append(k.deeds, deed)
}

// Failed notes that a resource changed no more than its deed says.
func (k *Killed) Failed(key string) {
	k.attempts = slices.DeleteFunc(k.attempts, func(a converger.Attempt) bool { return a.Key == key })
}

// Host is the part of the engine that taking over from a killed run needs.
type Host interface {
	paths.Looker
	DiscardTemporary(path string)
}

// TakeOver adds a killed run's work to the catalog, and returns the blobs that store it.
func (inv *Inventory) TakeOver(k *Killed, host Host) (map[string][]byte, error) {
	for _, a := range k.attempts {
		host.DiscardTemporary(a.Path)
	}
	if k.Lists == (Lists{}) {
		return map[string][]byte{}, nil
	}
	then := &Inventory{sys: inv.sys, store: inv.store, lists: k.Lists, KeyID: k.KeyID}
	if err := load(inv.store, headBlob, &then.head, &then.storedHead); err != nil {
		return nil, err
	}
	for _, deed := range slices.Concat(k.deeds, inv.madeAfterAll(k, host)) {
		then.Did(deed)
	}
	acted := map[string]bool{}
	for _, deed := range then.applied {
		acted[deed.Key] = true
	}
	for _, d := range k.declared {
		if acted[d.Key] {
			then.seen = append(then.seen, convergedAction{Item: d.Item, describesState: true, relative: d.Relative})
		}
	}
	if err := then.loadCatalog(); err != nil {
		return nil, err
	}
	// The next whole run must look through the catalog, even if it declares what the last one did.
	then.head.Digest = ""
	inv.afterKill = then.catalog
	return then.Blobs()
}

// madeAfterAll returns a deed for each attempt that the host shows to have succeeded. A path that is as one attempt
// meant to leave it shows that the earlier attempts on it succeeded too.
func (inv *Inventory) madeAfterAll(k *Killed, host Host) (deeds []converger.Deed) {
	found := map[string]converger.Image{}
	for _, a := range slices.Backward(k.attempts) {
		now, isKnown := found[a.Path]
		if !isKnown {
			if now, isKnown = inv.outcome(a, k.LastWrote, host); !isKnown {
				continue
			}
			found[a.Path] = now
		}
		a.After.Mode, a.After.UID, a.After.GID = now.Mode, now.UID, now.GID
		deeds = append(deeds, converger.Deed{
			Author: converger.Author{Key: a.Key}, Action: "unknown", Effects: []converger.Effect{a.Effect}, Whole: a.Whole, Reversal: a.Reversal,
		})
	}
	slices.Reverse(deeds)
	return deeds
}

// outcome returns what is at the attempt's path, and whether the attempt put it there.
func (inv *Inventory) outcome(a converger.Attempt, lastWrote time.Time, host Host) (converger.Image, bool) {
	now, err := host.Look(a.Path, a.After)
	if err != nil || now.Kind != a.After.Kind || now.Target != a.After.Target || now.Digest != a.After.Digest {
		return now, false
	}
	if a.Before.Kind != converger.Absent {
		return now, true
	}
	info, err := inv.sys.Lstat(a.Path)
	return now, err == nil && !info.ModTime().After(lastWrote.Add(creationTime))
}
