package converger

import (
	"slices"
	"strings"

	"agentd/converger/diag"
	"agentd/converger/event"
	"agentd/converger/internal/builtin"
	"agentd/converger/internal/host"
	"agentd/converger/resource"
)

// The actions by which a resource's earlier work is taken back.
const (
	Rollback = "rollback"
	Prune    = "prune"
)

// Reversal takes one path back to an earlier state, in the name of the resource that changed it.
type Reversal struct {
	Author
	// Action is Rollback or Prune.
	Action string
	Cause  event.Cause
	Path   string
	To     Image
	// Content is nil where a file keeps what it has.
	Content  *string
	Notifies []Sent
	// Kept takes the place of Content that is too large for memory. Secret hides what changes.
	Kept   *host.Content
	Secret bool
	// account is set, in place of Path, if it takes back a change to a user or a group.
	account resource.Planner
}

// Reverse applies reversals in order, and then delivers their notifications to the resources of
// collection, of which it converges none. Those that it has no target for stay owed.
func (e *Engine) Reverse(collection *resource.Collection, reversals []Reversal) error {
	e.root.Collection, e.root.complete = collection, true
	for _, d := range collection.Items {
		e.root.subscribe(d)
	}
	e.onlyReverses = true
	return e.reverse(reversals)
}

// Prune applies reversals after Converge, and notifies those of their targets that are still declared.
// One inside a custom resource stays owed until the next run.
func (e *Engine) Prune(reversals []Reversal) error {
	isGone := func(s Sent) bool {
		return e.root.resolve(s.address(), s.Action) == nil && !e.declared.mayHold(s.address())
	}
	for i := range reversals {
		reversals[i].Notifies = slices.DeleteFunc(slices.Clone(reversals[i].Notifies), isGone)
	}
	// What has been reloaded already did not see these changes.
	e.root.queue, e.root.attempted = nil, map[notificationKey]bool{}
	return e.reverse(reversals)
}

func (e *Engine) reverse(reversals []Reversal) (err error) {
	for i := range reversals {
		r := &reversals[i]
		typeName, name, _ := strings.Cut(strings.TrimSuffix(r.Resource, "]"), "[")
		kind := resource.Custom(resource.Type{Name: typeName, Actions: []resource.Action{{Name: r.Action}}}, nil)
		d, failure := kind.Declare(name, nil, diag.Pos{File: r.At}, nil)
		if failure == nil {
			e.summary.Total++
			failure = e.act(&item{Declaration: d, scope: e.root, key: r.Key, reversal: r}, r.Action, nil)
		}
		// One path's trouble is no reason to leave the others as they are.
		err = join(err, failure)
	}
	err = join(err, e.deliverReversed())
	return join(err, e.resume())
}

// interruption is a before notification that changed its target, as by stopping a service.
type interruption struct {
	target *item
	action string
}

// resume runs the other declared actions of each interrupted resource. In a converge, a stopped service is started
// again at its own place in the collection, but a rollback or a prune never gets there.
func (e *Engine) resume() (err error) {
	for _, i := range e.interrupted {
		for _, action := range i.target.Actions {
			if !slices.Contains(e.interrupted, interruption{i.target, action}) {
				err = join(err, e.act(i.target, action, nil))
			}
		}
	}
	e.interrupted = nil
	return err
}

func (r *Reversal) resolved() resource.Resolved {
	if r.account != nil {
		return resource.Resolved{Planner: r.account}
	}
	content := r.Kept
	if content == nil && r.Content != nil {
		content = new(host.Text(*r.Content))
	}
	return resource.Resolved{Path: r.Path, Planner: &builtin.Restoration{Path: r.Path, To: r.To, Content: content}}
}

// links delays what was immediate, so that every file is back before anything reads one.
func (r *Reversal) links(root *scope) (links []link) {
	for _, sent := range distinct(slices.Clone(r.Notifies)) {
		l := link{Notification: resource.Notification{Action: sent.Action, Other: sent.Target, Timing: resource.Delayed}, stored: sent.address()}
		if sent.Before {
			if l.Timing = resource.Before; root.engine.resolveStored(l.stored, l.Action) == nil {
				continue
			}
		}
		links = append(links, l)
	}
	return links
}

// senders lists what a rollback changes in the eyes of a subscriber: the resource and its owners. The
// run that it takes back may have failed before it declared them all.
func (r *Reversal) senders(run uint64) (senders []event.Sender) {
	if r.Action != Rollback {
		return nil
	}
	for _, key := range append(Owners(r.Key), r.Key) {
		senders = append(senders, event.Sender{Resource: r.Resource, Key: key, At: r.At, Run: run})
	}
	return senders
}

// declaredKeys holds the keys of all that a run declared. The value is true for a custom resource
// whose action ran. A nil one notes nothing.
type declaredKeys map[string]bool

func (keys declaredKeys) add(it *item) {
	if keys == nil || it.scope.owner == nil && it.Type.Body == nil {
		return
	}
	for _, key := range it.targetKeys() {
		for _, spelling := range []string{key, FormerKey(key)} {
			if _, known := keys[spelling]; !known {
				keys[spelling] = false
			}
		}
	}
}

func (keys declaredKeys) enter(it *item) {
	if keys != nil {
		keys[it.key], keys[FormerKey(it.key)] = true, true
	}
}

// mayHold reports whether a target was declared, or is inside a custom resource that did not act.
func (keys declaredKeys) mayHold(a address) bool {
	owner := a.home().owner
	if _, declared := keys[a.key]; declared || owner == "" {
		return owner != ""
	}
	for _, key := range append([]string{owner}, Owners(owner)...) {
		if acted, declared := keys[key]; declared {
			return !acted
		}
	}
	return false
}
