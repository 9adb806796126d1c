// Package inventory knows what runs have managed and made. From that it finds what is no longer
// declared, what keeps changing, and which resources fight over a path.
package inventory

import (
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"
	"reflect"
	"slices"
	"strings"

	"agentd/converger"
	"agentd/converger/event"
	"agentd/converger/resource"
	"agentd/state"
)

// The blobs in history. docs/history.md describes them.
const (
	headBlob  = "inventory/head"
	stockBlob = "inventory/stock"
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

// Survey follows one run.
type Survey struct {
	sys   resource.System
	store *state.Store
	// list identifies the repo, environment and run list; listHere, those and the working folder,
	// from which alone a relative path means the same.
	list, listHere string
	digest         hash.Hash
	line           []byte

	seen   []sighting
	edited editLog
	// idle holds the path of each resource that is declared but was not planned. What a custom one
	// would have declared is not known.
	idle           map[string]string
	deeds          []converger.Deed
	changed, whole bool

	head, storedHead head
	stock            *stock
}

// sighting is an action that converged.
type sighting struct {
	Item
	wants []resource.Want
	// parent is the custom action that declared it, if any.
	parent *converger.Observation
	// lasting is for what describes a state, in every run; mayFlap, for what should come to rest.
	lasting, mayFlap  bool
	rewrote, relative bool
	guarded           bool
}

// New takes the parts of what makes two runs comparable.
func New(sys resource.System, store *state.Store, list ...string) *Survey {
	folder, _ := sys.Getwd()
	s := &Survey{sys: sys, store: store, list: listID(list), listHere: listID(append(list, folder)), digest: sha256.New(), idle: map[string]string{}}
	_, _ = io.WriteString(s.digest, s.list)
	return s
}

// StartOver forgets what has been declared so far, but not what has been made.
func (s *Survey) StartOver(list ...string) {
	deeds := s.deeds
	*s = *New(s.sys, s.store, list...)
	s.deeds = deeds
}

func listID(parts []string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:6])
}

func (s *Survey) isThisList(id string) bool { return id == s.list || id == s.listHere }

// Observe notes one action.
func (s *Survey) Observe(o *converger.Observation) {
	r := o.Result
	if o.Reversal != nil {
		return
	}
	if r.Outcome != event.UpToDate && r.Outcome != event.Changed {
		s.Idle(r.Key, r.Path)
		return
	}
	for around := o; around != nil; around = around.Parent {
		if len(around.Senders) > 0 {
			return
		}
	}
	seen := sighting{Item: Item{r.Resource, r.Key, r.DeclaredAt, r.Path}, wants: o.Wants, parent: o.Parent, relative: o.Relative, guarded: o.Guard != nil}
	seen.lasting = o.Type.Body == nil && !o.Type.IsImperative(r.Action)
	if r.Outcome == event.Changed {
		s.changed = true
		seen.mayFlap = seen.lasting || o.Type.Body == nil && !o.Type.Replayed && o.Guard != nil && expectsRest(o.Guard.Name)
		seen.rewrote = slices.ContainsFunc(r.Changes, func(c event.Change) bool { return c.Property == "content" })
	}
	if seen.lasting {
		s.edited.add(o, len(s.seen))
	}
	s.seen = append(s.seen, seen)
	s.line = append(append(append(append(s.line[:0], r.Key...), 0), r.Path...), 0)
	s.digest.Write(s.line)
}

// Idle notes a resource that is declared, but was not planned.
func (s *Survey) Idle(key, path string) {
	if _, noted := s.idle[key]; !noted {
		_, _ = io.WriteString(s.digest, key+"\x01")
	}
	if path != "" || s.idle[key] == "" {
		s.idle[key] = path
	}
}

// Did notes what an action did to the host.
func (s *Survey) Did(deed converger.Deed) {
	if slices.ContainsFunc(deed.Effects, func(e converger.Effect) bool { return e.Old != "" }) {
		deed.Effects = slices.Clone(deed.Effects)
		for i := range deed.Effects {
			deed.Effects[i].Old = ""
		}
	}
	s.deeds = append(s.deeds, deed)
}

// Review brings the inventory up to date. whole means that the run converged its whole run list.
func (s *Survey) Review(whole bool) (undeclared []Item, err error) {
	if err := load(s.store, headBlob, &s.head, &s.storedHead); err != nil {
		return nil, err
	}
	if s.whole = whole; !whole && len(s.seen)+len(s.deeds) == 0 {
		return nil, nil
	}
	digest := hex.EncodeToString(s.digest.Sum(nil)[:12])
	if !whole || digest != s.head.Digest || s.touchedPaths() || slices.ContainsFunc(s.head.Undeclared, s.isGone) {
		if err := s.takeStock(); err != nil {
			return nil, err
		}
		if s.head.Digest = ""; whole {
			s.head.Digest, s.head.Undeclared = digest, s.findUndeclared()
		}
	}
	if !whole {
		return nil, nil
	}
	return s.head.Undeclared, nil
}

func (s *Survey) touchedPaths() bool {
	return slices.ContainsFunc(s.deeds, func(d converger.Deed) bool { return len(d.Effects) > 0 })
}

// Blobs returns those that may have changed. They must be stored together,
// as the head vouches for the stock.
func (s *Survey) Blobs() (blobs map[string][]byte, err error) {
	blobs = map[string][]byte{}
	if s.stock != nil {
		s.absorb()
		blobs[stockBlob], err = event.Marshal(s.stock)
	}
	if err == nil && !reflect.DeepEqual(s.head, s.storedHead) {
		blobs[headBlob], err = event.Marshal(s.head)
	}
	return blobs, err
}

// load decodes a blob, if there is one, into each target.
func load[T head | stock](store *state.Store, name string, targets ...*T) error {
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
