package explain

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"agentd/compiler"
	"agentd/compiler/document"
	"agentd/converger/event"
	"agentd/converger/value"
)

// snapshot is a run's inputs, kept so that a later run can put them back.
type snapshot struct {
	// Attributes is JSON, in which withheldMark and a fingerprint stand for each withheld value.
	Attributes string `json:"attributes"`
	// Inputs is keyed by a fingerprint of the input's key, which may hold a secret.
	Inputs map[string]storedInput `json:"inputs"`
	// Searches is like Inputs, and holds the names that each search found. It is apart because earlier releases keep
	// whole results under the same keys in Inputs.
	Searches map[string]storedInput `json:"searches,omitempty"`
	// Ordered says that values and fingerprints have the order of maps' keys, which earlier releases did not keep.
	Ordered bool `json:"ordered"`

	// repeatsNow holds what this run got from the repeats of a call for which only the snapshot has a result of their own.
	repeatsNow map[string]any
}

// input finds an input by the fingerprint of its key.
func (s *snapshot) input(fingerprint string) (stored storedInput, found bool) {
	if stored, found = s.Searches[fingerprint]; !found {
		stored, found = s.Inputs[fingerprint]
	}
	return stored, found
}

type storedInput struct {
	Fingerprint string `json:"fingerprint"`
	// Value is JSON. It is empty if the input is withheld or absent.
	Value  string `json:"value,omitempty"`
	Absent bool   `json:"absent,omitempty"`
	// Masked is set for an item that is withheld. It is JSON, in which each withheld value is as in Attributes.
	Masked string `json:"masked,omitempty"`
	// At is where a default or an item was written, for when it is gone.
	At string `json:"at,omitempty"`
	// Calls is how often a call was made. Earlier releases did not count.
	Calls int `json:"calls,omitempty"`
}

const (
	withheldMark = "\x00withheld:"
	// largestValue bounds what is kept of one call's result; what the repo holds is kept whole.
	largestValue = 256 << 10
)

func (t *Tracker) fingerprint(v any) string {
	if text, ok := v.(string); ok {
		return t.secrets.Fingerprint(text)
	}
	return t.secrets.Fingerprint("\x00" + value.Show(v))
}

func (t *Tracker) snapshotID() string {
	if t.Compilation == nil {
		return ""
	}
	digest := sha256.New()
	_, _ = io.WriteString(digest, "ordered "+value.ShowInOrder(t.Compilation.Attributes()))
	inputs := t.Compilation.Inputs()
	for _, key := range value.Keys(inputs) {
		fmt.Fprintf(digest, "\x00%s\x00%s%t", key, t.exactFingerprint(inputs[key].Value), inputs[key].Absent)
		if repeats := len(inputs[key].Repeats); repeats > 0 {
			fmt.Fprint(digest, repeats)
		}
	}
	return t.secrets.Fingerprint(string(digest.Sum(nil)))
}

// withholds reports whether v must not be kept, or cannot be kept exactly.
func (t *Tracker) withholds(v any) bool {
	valid := true
	value.MapText(v, func(text string) string {
		t.secrets.Recall(text)
		valid = valid && utf8.ValidString(text)
		return text
	})
	return !valid || value.IsLate(v) || t.secrets.Holds(v)
}

// mask replaces each withheld attribute by its fingerprint.
func (t *Tracker) mask(v any) any {
	if fields, ok := v.(map[string]any); ok {
		masked := make(map[string]any, len(fields))
		for key, field := range fields {
			if t.withholds(key) {
				return withheldMark + t.exactFingerprint(v)
			}
			masked[key] = t.mask(field)
		}
		return value.WithOrderOf(masked, fields)
	}
	if t.withholds(v) {
		return withheldMark + t.exactFingerprint(v)
	}
	return v
}

func (t *Tracker) takeSnapshot() (*snapshot, error) {
	attributes, err := document.ToOrderedJSON(t.mask(t.Compilation.Attributes()))
	s := &snapshot{Attributes: attributes, Inputs: map[string]storedInput{}, Searches: map[string]storedInput{}, Ordered: true}
	for key, input := range t.Compilation.Inputs() {
		into := s.Inputs
		if input.Expanded != nil {
			into = s.Searches
		}
		into[t.secrets.Fingerprint(key)] = t.keep(input)
	}
	return s, err
}

// keep gives what a snapshot holds of an input.
func (t *Tracker) keep(input *compiler.Input) storedInput {
	stored := storedInput{Fingerprint: t.exactFingerprint(input.Value), Absent: input.Absent}
	// A value that JSON cannot hold is withheld too.
	if !input.Absent && !t.withholds(input.Value) {
		stored.Value = exactJSON(input.Value)
	} else if hasKeys(input) && !isDefault(input) {
		stored.Masked = exactJSON(t.mask(input.Value))
	}
	if hasKeys(input) {
		stored.At = input.At.String()
	}
	if input.Kind == event.CauseData && input.Locate == nil {
		if stored.Calls = 1 + len(input.Repeats); len(stored.Value) > largestValue {
			stored.Value = ""
		}
	}
	return stored
}

// exactJSON is "" for a value that JSON cannot hold.
func exactJSON(v any) string {
	text, err := document.ToOrderedJSON(v)
	if err != nil {
		return ""
	}
	return text
}

// fields is the map that the input was, given its value, with any withheld values masked.
func (s storedInput) fields(was compiler.Maybe) (fields map[string]any, isMap bool) {
	if s.Masked != "" {
		was, _ = storedInput{Value: s.Masked}.value()
	}
	fields, isMap = was.Value.(map[string]any)
	return fields, isMap
}

// value is the input as it was. known is false if it is withheld.
func (s storedInput) value() (was compiler.Maybe, known bool) {
	if s.Absent || s.Value == "" {
		return compiler.Maybe{}, s.Absent
	}
	n, err := document.ParseJSON("snapshot", []byte(s.Value))
	if err != nil {
		return compiler.Maybe{}, false
	}
	return compiler.Maybe{Value: n.Plain(), Present: true}, true
}

// sealer encrypts snapshots, so that a copy of the history without the key gives away no input.
func (t *Tracker) sealer() (cipher.AEAD, error) {
	key, err := hkdf.Key(sha256.New, t.key, nil, "snapshot", 32)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// saveSnapshots adds this run's snapshot to blobs, and removes those that no record names.
func (t *Tracker) saveSnapshots(blobs map[string][]byte, id string, named map[string]bool) error {
	names, err := t.store.BlobNames(snapshotPrefix)
	if err != nil {
		return err
	}
	for _, name := range names {
		if !named[strings.TrimPrefix(name, snapshotPrefix)] {
			blobs[name] = nil
		}
	}
	if id == "" || !named[id] || slices.Contains(names, snapshotPrefix+id) {
		return nil
	}
	s, err := t.takeSnapshot()
	if err != nil {
		return err
	}
	plain, err := json.Marshal(s)
	if err != nil {
		return err
	}
	sealer, err := t.sealer()
	if err == nil {
		blobs[snapshotPrefix+id] = sealer.Seal(nil, nil, plain, nil)
	}
	return err
}

// loadSnapshot returns nil if it is gone or cannot be opened, which leaves causes uncertain.
func (t *Tracker) loadSnapshot(id string) *snapshot {
	m := t.loadMemory()
	s, tried := m.snapshots[id]
	if tried {
		return s
	}
	m.snapshots[id] = nil
	blobs, err := t.store.Blobs(snapshotPrefix + id)
	sealer, keyErr := t.sealer()
	if err != nil || keyErr != nil {
		return nil
	}
	plain, err := sealer.Open(nil, nil, blobs[snapshotPrefix+id], nil)
	if err == nil && json.Unmarshal(plain, &s) == nil {
		m.snapshots[id] = s
	}
	return m.snapshots[id]
}
