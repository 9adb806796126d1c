// Package inventory knows what runs have managed and made. From that it finds what is no longer declared, what
// keeps changing, and which resources fight over a path.
//
// History holds a large catalog of all resources and paths, and a small head with a digest of the last run's keys.
// A run that has the same digest and changes no path reads only the head.
package inventory

import (
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"
	"reflect"
	"slices"
	"strings"
	"sync"

	"agentd/converger"
	"agentd/converger/event"
	"agentd/converger/resource"
	"agentd/state"
)

// The blobs in history. docs/maintainers/state.md describes them.
const (
	headBlob    = "inventory/head"
	catalogBlob = "inventory/stock"
)

// head is all that a run which changes nothing has to read.
type head struct {
	// Digest covers the run list and the keys of the last whole run.
	Digest     string         `json:"digest,omitempty"`
	Undeclared []Item         `json:"undeclared,omitempty"`
	Streaks    map[string]int `json:"streaks,omitempty"`
}

// Item is a resource that a run managed.
type Item struct {
	Resource string `json:"resource"`
	Key      string `json:"key,omitempty"`
	At       string `json:"declared_at"`
	Path     string `json:"path,omitempty"`
}

// Lists identifies a run list from run to run.
type Lists struct {
	// Anywhere covers the repo, environment and run list. Here adds the working folder, and is used for resources
	// with a relative path, which means the same only in that folder.
	Anywhere string `json:"anywhere"`
	Here     string `json:"here"`
}

// Inventory follows one run, and compares it with the stored catalog.
type Inventory struct {
	// KeyID, if set, names the key with which this run makes digests.
	KeyID string

	sys    resource.System
	store  *state.Store
	lists  Lists
	digest hash.Hash
	line   []byte

	seen   []convergedAction
	edited editLog
	// idle holds the path of each resource that is declared but was not planned. What a custom one
	// would have declared is not known.
	idle           map[string]string
	applied        []converger.Deed
	changed, whole bool

	head, storedHead head
	catalog          *catalog
	// afterKill takes the place of the stored catalog once a killed run's work has been added to that.
	afterKill *catalog
	// declaresAll means that the catalog has no resources but those of this run.
	declaresAll bool
	// encoded, if set, waits for the catalog's blob.
	encoded func() ([]byte, error)
}

// convergedAction is an action that converged.
type convergedAction struct {
	Item
	wants []resource.Want
	// parent is the custom action that declared it, if any.
	parent *converger.Observation
	// describesState is false for commands and custom resources. mayFlap is set for a change that should not be
	// needed again in the next run.
	describesState, mayFlap bool
	rewrote, relative       bool
	guarded                 bool
}

// New begins a run's inventory. Two runs are compared only if they have the same list.
func New(sys resource.System, store *state.Store, list ...string) *Inventory {
	folder, _ := sys.Getwd()
	inv := &Inventory{sys: sys, store: store, lists: Lists{listID(list), listID(append(list, folder))}, digest: sha256.New(), idle: map[string]string{}}
	_, _ = io.WriteString(inv.digest, inv.lists.Anywhere)
	return inv
}

// StartOver forgets what has been declared so far, but not what has been made.
func (inv *Inventory) StartOver(list ...string) {
	applied, afterKill, keyID := inv.applied, inv.afterKill, inv.KeyID
	*inv = *New(inv.sys, inv.store, list...)
	inv.applied, inv.afterKill, inv.KeyID = applied, afterKill, keyID
}

// Lists identifies the run list.
func (inv *Inventory) Lists() Lists { return inv.lists }

func listID(parts []string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:6])
}

func (inv *Inventory) isThisList(id string) bool {
	return id == inv.lists.Anywhere || id == inv.lists.Here
}

// Observe notes one action.
func (inv *Inventory) Observe(o *converger.Observation) {
	r := o.Result
	if o.Reversal != nil {
		return
	}
	if r.Outcome != event.UpToDate && r.Outcome != event.Changed {
		inv.Idle(r.Key, r.Path)
		return
	}
	if isNotified(o) {
		return
	}
	seen := convergedAction{Item: Item{r.Resource, r.Key, r.DeclaredAt, r.Path}, wants: o.Wants, parent: o.Parent, relative: o.Relative, guarded: o.Guard != nil}
	seen.describesState = describesState(o)
	if r.Outcome == event.Changed {
		inv.changed = true
		seen.mayFlap = seen.describesState || o.Type.Body == nil && !o.Type.Replayed && o.Guard != nil && stopsOnceDone(o.Guard.Name)
		seen.rewrote = slices.ContainsFunc(r.Changes, func(c event.Change) bool { return c.Property == "content" })
	}
	if seen.describesState {
		inv.edited.add(o, len(inv.seen))
	}
	inv.seen = append(inv.seen, seen)
	inv.line = append(append(append(append(inv.line[:0], r.Key...), 0), r.Path...), 0)
	inv.digest.Write(inv.line)
}

func isNotified(o *converger.Observation) bool {
	return o != nil && (len(o.Senders) > 0 || isNotified(o.Parent))
}

func describesState(o *converger.Observation) bool {
	return o.Type.Body == nil && !o.Type.IsImperative(o.Result.Action)
}

// Expect makes room for so many more actions.
func (inv *Inventory) Expect(actions int) { inv.seen = slices.Grow(inv.seen, actions) }

// Idle notes a resource that is declared, but was not planned.
func (inv *Inventory) Idle(key, path string) {
	if _, noted := inv.idle[key]; !noted {
		_, _ = io.WriteString(inv.digest, key+"\x01")
	}
	if path != "" || inv.idle[key] == "" {
		inv.idle[key] = path
	}
}

// Did notes what an action did to the host.
func (inv *Inventory) Did(deed converger.Deed) {
	const manyDeeds = 64
	if deed.Cancels && inv.cancel(deed.Key, deed.Effects[0].Path) {
		return
	}
	if slices.ContainsFunc(deed.Effects, func(e converger.Effect) bool { return e.Old != "" }) {
		deed.Effects = slices.Clone(deed.Effects)
		for i := range deed.Effects {
			deed.Effects[i].Old = ""
		}
	}
	if len(inv.applied) == manyDeeds {
		// Most of the expected actions may change something, and growing step by step costs more.
		inv.applied = slices.Grow(inv.applied, cap(inv.seen)-len(inv.seen))
	}
	inv.applied = append(inv.applied, deed)
}

// cancel forgets the last change that a resource made to a path, and reports whether there was one.
func (inv *Inventory) cancel(key, path string) bool {
	for i, deed := range slices.Backward(inv.applied) {
		for j, effect := range slices.Backward(deed.Effects) {
			if deed.Key == key && effect.Path == path {
				inv.applied[i].Effects = slices.Concat(deed.Effects[:j], deed.Effects[j+1:])
				return true
			}
		}
	}
	return false
}

// Review brings the inventory up to date. whole means that the run converged its whole run list.
func (inv *Inventory) Review(whole bool) (undeclared []Item, err error) {
	if err := load(inv.store, headBlob, &inv.head, &inv.storedHead); err != nil {
		return nil, err
	}
	if inv.whole = whole; !whole && len(inv.seen)+len(inv.applied) == 0 {
		return nil, nil
	}
	digest := hex.EncodeToString(inv.digest.Sum(nil)[:12])
	if !whole || digest != inv.head.Digest || inv.afterKill != nil || inv.touchedPaths() || slices.ContainsFunc(inv.head.Undeclared, inv.isGone) {
		if err := inv.loadCatalog(); err != nil {
			return nil, err
		}
		if inv.head.Digest = ""; whole {
			inv.head.Digest, inv.head.Undeclared = digest, inv.findUndeclared()
		}
	}
	if !whole {
		return nil, nil
	}
	return inv.head.Undeclared, nil
}

func (inv *Inventory) touchedPaths() bool {
	return slices.ContainsFunc(inv.applied, func(d converger.Deed) bool { return len(d.Effects) > 0 })
}

// StartBlobs encodes the catalog in the background. Until Blobs, nothing may review, prune or forget.
// A large catalog is left to Blobs, because encoding it beside the run's other blobs would raise the peak of memory.
func (inv *Inventory) StartBlobs() {
	const mostResources = 4000
	if inv.catalog != nil && len(inv.catalog.Resources) <= mostResources {
		inv.catalogApplied()
		encode := sync.OnceValues(func() ([]byte, error) { return event.Marshal(inv.catalog) })
		inv.encoded = encode
		go encode() //nolint:errcheck // Blobs gets the same result
	}
}

// Blobs returns the blobs that may have changed. They must be stored together, since a later run trusts the
// catalog without reading it if the head's digest matches.
func (inv *Inventory) Blobs() (blobs map[string][]byte, err error) {
	blobs = map[string][]byte{}
	if inv.encoded != nil {
		blobs[catalogBlob], err = inv.encoded()
	}
	if inv.catalog != nil && (inv.encoded == nil || len(inv.applied) > 0) {
		inv.catalogApplied()
		blobs[catalogBlob], err = event.Marshal(inv.catalog)
	}
	inv.encoded = nil
	if err == nil && !reflect.DeepEqual(inv.head, inv.storedHead) {
		blobs[headBlob], err = event.Marshal(inv.head)
	}
	return blobs, err
}

// load decodes a blob, if there is one, into each target.
func load[T head | catalog](store *state.Store, name string, targets ...*T) error {
	blobs, err := store.Blobs(name)
	for i := 0; i < len(targets) && err == nil && blobs[name] != nil; i++ {
		err = event.Unmarshal(blobs[name], targets[i])
	}
	return err
}

// Undeclared lists what the last whole run found to be no longer declared.
func Undeclared(store *state.Store) ([]Item, error) {
	var h head
	err := load(store, headBlob, &h)
	return h.Undeclared, err
}
