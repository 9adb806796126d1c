// Package explain finds why each resource changed, by comparing a run with what earlier runs asked for and read.
// docs/maintainers/causes.md describes the method.
//
// It works in two stages. As each action ends, classify compares what the resource asks for with what it asked for
// last time, which tells a new resource, a notification, drift and an edit apart. Once the run is over, a
// causeSearch traces each edit to its inputs: it compiles again with some inputs put back to their old values, and
// sees whether the resource then asks for something else.
package explain

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"
	"maps"
	"slices"

	"agentd/agent/internal/blame"
	"agentd/compiler"
	"agentd/converger"
	"agentd/converger/event"
	"agentd/converger/redact"
	"agentd/converger/resource"
	"agentd/state"
)

// Tracker follows one run. While nothing changes, it only hashes what it sees.
type Tracker struct {
	store   *state.Store
	secrets *redact.Redactor
	key     []byte
	warn    func(string)
	// commits finds the commits of causes. If it is nil, they have none.
	commits *blame.Finder

	// Run is the run's record. List identifies its repo, environment and run list, and is empty in a task run.
	Run  *event.RunFinished
	List string
	// Compilation is set once the recipes have compiled.
	Compilation *compiler.Compilation
	// Tasks marks a task run, whose inputs are no baseline for the next converge.
	Tasks bool
	// Bodies lists the tasks that ran, in order, by their places in the collection.
	Bodies []int

	actions []action
	digest  hash.Hash
	// reported holds the results that history keeps, by sequence number. The first stored of them have been handed
	// to history, and an entry among those is nil if its causes have moved to final.
	reported []*report
	stored   int
	final    []finalCauses
	line     []byte
	// children holds the changes inside each custom action that has not ended yet.
	children map[*converger.Observation][]*report
	memory   *memory
	// common holds the fingerprints of short values, such as modes and owners, which recur.
	common map[string]string
	// intended holds the wants of the last Intent, and intendedPrints their fingerprints.
	intended       []resource.Want
	intendedPrints map[string]string
	// takenBack holds the keys whose changes in this run a transaction has put back.
	takenBack map[string]bool
	// texts holds, by path, each text that a resource.Rewriter found or left there.
	texts map[string]*versions
	// suspects holds, by snapshot, the causes that an edit is stored with until it is explained.
	suspects map[string][]event.Cause
	// firstTexts holds, by path, the digest of each edited file before this run's first edit.
	firstTexts map[string]string
	writers    map[uint64]event.Writer
	// changedAt holds, by path, the places in actions of this run's latest and first change there.
	changedAt map[string][]int
}

// action is what the next run needs to know of one action.
type action struct {
	key, name, path  string
	outcome          event.Outcome
	wants            []resource.Want
	upstream         []resource.Upstream
	secret, notified bool
	// text is the digest of the whole text that an edit of part of a file left.
	text string
	// prints holds the fingerprints of wants, if they have been made. Records share it, so it is never changed.
	prints map[string]string
}

// report is a change or failure on its way into history.
type report struct {
	*converger.Observation
	action   action
	children []*report
	// place is that of the action among the run's.
	place int
	// direct holds the causes that are known without a replay. If the resource now asks for something else than it
	// did, edited is its earlier record, and found holds the causes of the edit.
	direct []event.Cause
	edited *record
	found  []event.Cause
	drift  *event.Cause
	// rewrite stands in for the texts of the Observation's Rewrite.
	rewrite *rewrite
	// former is the key under which the last run knew the resource, if it has been renamed since.
	former string
	// appeared means that no run has seen the resource before. sameWants means that it asks for what it last did.
	appeared, sameWants bool
	// mayHaveReturned means that another resource has had its path since, so it may have got its old name back.
	mayHaveReturned bool
	// followsKill means that a killed run has changed the resource since its last record.
	followsKill bool
	origins     origins
}

// New returns a Tracker. key seals what it stores.
func New(store *state.Store, secrets *redact.Redactor, key []byte, commits *blame.Finder, warn func(string)) *Tracker {
	return &Tracker{
		store: store, secrets: secrets, key: key, commits: commits, warn: warn, digest: sha256.New(),
		children: map[*converger.Observation][]*report{}, takenBack: map[string]bool{}, common: map[string]string{},
		texts: map[string]*versions{}, suspects: map[string][]event.Cause{},
		Run: new(event.RunFinished), firstTexts: map[string]string{}, writers: map[uint64]event.Writer{}, changedAt: map[string][]int{},
	}
}

// Observe notes one action.
func (t *Tracker) Observe(o *converger.Observation) {
	if o.Reversal != nil {
		t.observeReversal(o)
		return
	}
	r := o.Result
	delete(t.takenBack, r.Key)
	a := action{
		key: r.Key, name: r.Action, path: r.Path, outcome: r.Outcome, wants: o.Wants, upstream: o.Upstream,
		secret: o.Secret || o.Sensitive, notified: len(o.Senders) > 0, text: textAfter(o, o.Found),
	}
	t.actions = append(t.actions, a)
	// Only the report gets them, since keeping them all to the end would raise a large run's peak of memory.
	if r.Outcome == event.Changed && slices.Equal(a.wants, t.intended) {
		a.prints = t.intendedPrints
	}
	if !a.notified || a.secret {
		t.line = a.appendTo(t.line[:0])
		t.digest.Write(t.line)
	}
	children := t.children[o]
	delete(t.children, o)
	if r.Outcome == event.UpToDate || r.Outcome == event.Skipped {
		return
	}
	entry := &report{Observation: o, action: a, children: children, place: len(t.actions) - 1}
	if len(r.Changes) > 0 {
		t.classify(entry)
		t.noteChange()
		if o.Parent != nil {
			t.children[o.Parent] = append(t.children[o.Parent], entry)
		}
	}
	t.takeTexts(entry)
	t.reported = append(t.reported, entry)
}

func (a *action) converged() bool { return a.outcome == event.UpToDate || a.outcome == event.Changed }

func (a *action) appendTo(line []byte) []byte {
	outcome := a.outcome
	if a.converged() {
		outcome = ""
	}
	for _, part := range []string{a.key, a.name, a.path, string(outcome)} {
		line = append(append(line, part...), 0)
	}
	for _, want := range a.wants {
		line = append(append(append(append(line, want.Property...), 0), want.Value...), 0)
	}
	for _, u := range a.upstream {
		line = append(line, u.Name+"\x00"+u.Property+"\x00"+u.Value+"\x00"...)
	}
	if a.secret {
		line = append(line, 1)
	}
	return line
}

// Expect makes room for so many more actions.
func (t *Tracker) Expect(actions int) { t.actions = slices.Grow(t.actions, actions) }

// HeldSecret reports whether an earlier run put a secret at path.
func (t *Tracker) HeldSecret(path string) bool {
	// Older builds stored U+FFFD for each byte that is not UTF-8.
	return t.loadMemory().secretPaths[path] || t.loadMemory().secretPaths[string([]rune(path))]
}

// Pending returns the results that history does not have yet. The run may not live to explain
// them, so an edit carries as its causes whatever might have caused it, marked as uncertain.
// The function that it returns encodes their memos, and may be called on any goroutine.
func (t *Tracker) Pending() func() []state.Record {
	// A list that is not full may have grown, since the run has read more.
	maps.DeleteFunc(t.suspects, func(_ string, causes []event.Cause) bool { return len(causes) < mostCauses })
	for _, r := range t.reported[t.stored:] {
		if r.edited == nil {
			continue
		}
		id := r.edited.Snapshot
		if _, known := t.suspects[id]; !known {
			t.suspects[id] = uncertainCauses(t.changesSince(t.loadSnapshot(id)))
		}
		r.found = orUnknown(t.suspects[id], r)
	}
	records, memos := make([]state.Record, 0, t.Unstored()), make([]*record, t.Unstored())
	for seq, known := t.stored, (answers{}); seq < len(t.reported); seq++ {
		if a := &t.reported[seq].action; a.converged() {
			memos[len(records)] = t.remember(&record{Key: a.key}, a)
		}
		records = append(records, t.record(seq, known))
	}
	return func() []state.Record {
		for i, memo := range memos {
			if memo != nil {
				records[i].Memo, _ = event.Marshal(memo)
			}
		}
		return records
	}
}

func (t *Tracker) record(seq int, known answers) state.Record {
	r := t.reported[seq]
	result := *r.Result
	result.Causes = known.of(r)
	return state.Record{Seq: seq, Result: &result}
}

// NewShadow prepares one replay of the run. It is converger.Engine.Shadow.
type NewShadow func(ctx context.Context, ran map[string][]string) *converger.Shadow

// Finish explains the run's edits, and returns all that is left to store. Only Changes may follow it.
func (t *Tracker) Finish(ctx context.Context, run uint64, newShadow NewShadow) (state.Batch, error) {
	t.searchCauses(ctx, newShadow)
	var batch state.Batch
	known := answers{}
	for seq, r := range t.keptReports {
		if seq >= t.stored || r.wasEdited() {
			// It needs no memo, because this same batch brings the stored memory up to date.
			batch.Results = append(batch.Results, t.record(seq, known))
		}
	}
	if len(t.actions)+len(t.reported) == 0 {
		return batch, nil
	}
	id := t.snapshotID()
	_, _ = io.WriteString(t.digest, id)
	var err error
	batch.Blobs, err = t.save(run, t.secrets.Fingerprint(hex.EncodeToString(t.digest.Sum(nil))), id)
	return batch, err
}

func (r *report) wasEdited() bool {
	return r.edited != nil || r.former != "" || len(r.found) > 0 || slices.ContainsFunc(r.children, (*report).wasEdited)
}

// fingerprints hashes each want with the host's key, since any of them may be secret.
func (t *Tracker) fingerprints(wants []resource.Want) map[string]string {
	const longestCommon = 16
	hashed := make(map[string]string, len(wants))
	for _, want := range wants {
		fingerprint, known := t.common[want.Value]
		if !known {
			if fingerprint = t.secrets.Fingerprint(want.Value); len(want.Value) <= longestCommon {
				t.common[want.Value] = fingerprint
			}
		}
		hashed[want.Property] = fingerprint
	}
	return hashed
}
