package converger

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"agentd/converger/event"
	"agentd/converger/internal/builtin"
	"agentd/converger/internal/host"
)

// wayBack is all that follows from one failed check.
type wayBack struct {
	check *handling
	// sender is who tells of it.
	sender event.Sender
	// changes go back, last first. undone holds those who made them.
	changes []*keptChange
	undone  map[origin]bool
	// again lists the other actions that have seen the files, in the order in which they did.
	again []*handling
}

func (e *Engine) planWayBack(check *handling) *wayBack {
	j := &e.health.healthJournal
	w := &wayBack{check: check, changes: j.withLater(j.changesOf(j.causes(check.Senders))), undone: map[origin]bool{}}
	w.sender = event.Sender{Resource: check.By.Resource, Key: wayBackKey, At: check.By.At, Run: e.Run}
	for _, c := range w.changes {
		for _, o := range c.origins() {
			w.undone[o] = true
		}
	}
	for _, h := range j.handled {
		isSame := func(other *handling) bool { return other.Target == h.Target }
		// One whose own files go back would only write them again.
		if isSame(check) || w.undone[origin{h.By.Key, h.Run}] && h.By.Key != check.By.Key || IsInside(check.By.Key, h.By.Key) {
			continue
		}
		if slices.ContainsFunc(slices.Collect(maps.Keys(j.causes(h.Senders))), func(o origin) bool { return w.undone[o] }) {
			w.again = append(slices.DeleteFunc(w.again, isSame), h)
		}
	}
	return w
}

// oweWayBack stores the notifications that must follow the way back, so that no kill can lose them.
func (e *Engine) oweWayBack(w *wayBack) {
	for _, h := range append(slices.Clone(w.again), w.check) {
		// On a full disk the files must go back all the same, and this run delivers from memory.
		_, _, _ = e.owe(h.Target.address(), h.Target.Action, w.sender)
	}
	_ = e.Ledger.Flush()
}

// putBack restores the files, and ends the check.
func (e *Engine) putBack(w *wayBack, within []string) (paths []string, err error) {
	e.oweWayBack(w)
	var undone []host.Undone
	defer func() { e.reportUndone(undone, w.check.By, within) }()
	for _, c := range slices.Backward(w.changes) {
		path := string(c.Path)
		found, _ := e.Look(path, Image{Digest: "wanted"}) // only a later rollback would miss it
		failed := e.host.PutBack(c.OldState)
		if err = errors.Join(err, failed); errors.Is(failed, host.ErrOvertaken) {
			_ = keeper{e}.Forget(c.Name)
			continue
		} else if failed != nil {
			// The check stays open, so the next run tries again.
			return paths, err
		}
		_ = e.health.write(healthLine{Gone: c.Name}) // putting back can be repeated
		undone = append(undone, host.Undone{Author: c.By, Path: path})
		e.reportPutBack(c, found)
		if !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	e.withdrawUndone(w)
	_ = e.Ledger.Flush()
	_ = e.health.write(healthLine{Checked: true})
	slices.Reverse(paths)
	return paths, err
}

// reportPutBack keeps the run's backups and inventory true.
func (e *Engine) reportPutBack(c *keptChange, found Image) {
	effect := Effect{Path: string(c.Path), Before: found, Lost: "a health check refused what was there"}
	if effect.After, _ = e.Look(effect.Path, Image{Digest: "wanted"}); e.Did == nil {
		return
	}
	if targets := found.Target + effect.After.Target; !e.Secrets.Contains(effect.Path+targets) && !e.Secrets.Holds(targets) {
		e.reportOrHold(Deed{Author: c.By, Action: Rollback, Effects: []Effect{effect}, Reversal: true, Cancels: c.Run == e.Run})
	}
}

// withdrawUndone takes back the notifications of changes that went back, if their targets cannot have seen them.
func (e *Engine) withdrawUndone(w *wayBack) {
	whole := map[origin]bool{}
	for _, c := range w.changes {
		if o := (origin{c.By.Key, c.Run}); c.Run == e.Run && !e.health.beyondFiles[o] {
			whole[o] = true
		}
	}
	isWhole := func(s event.Sender) bool { return whole[origin{s.Key, s.Run}] }
	for _, d := range e.owed.byKey {
		if d.key() == (notificationKey{w.check.Target.TargetKey, w.check.Target.Action}) {
			e.release(d, slices.DeleteFunc(slices.Clone(w.check.Senders), isWayBack)...)
		} else if target := e.findTarget(addressOf(d.Owed), d.Action); target != nil && !target.changed && len(d.Senders) < mostSenders {
			e.release(d, slices.DeleteFunc(slices.Clone(d.Senders), func(s event.Sender) bool { return !isWhole(s) })...)
		}
	}
	e.changes.forget(func(c *pendingChange) bool { return isWhole(c.Sender) })
}

// findTarget looks in the scopes that are open. It returns nil between actions.
func (e *Engine) findTarget(a address, action string) *item {
	for s := e.current().scope; s != nil; s = s.parent() {
		if target := s.resolve(a, action); target != nil {
			return target
		}
	}
	return nil
}

// goBack puts back the files that led to a failed action or check, and has all who saw them act again.
func (e *Engine) goBack(ex *execution, failure error) error {
	j := &e.health.healthJournal
	causes, w := j.causes(ex.check.Senders), e.planWayBack(ex.check.handling)
	left := e.cannotGoBack(causes, w.undone)
	_ = j.write(healthLine{Held: e.newHold(ex, failure, j.changesOf(causes))}) // at worst the next run tries again
	defer e.beginWayBack()()
	paths, err := e.putBack(w, slices.Concat(ex.result.Within, []string{ex.author().Resource}))
	var said []string
	if len(paths) > 0 {
		said = append(said, "put back "+someOf(paths))
	}
	if err != nil {
		ex.notOwnFailure = true
		said = append(said, "not all files could be put back: "+err.Error())
	}
	if left != "" {
		said = append(said, left)
	}
	for _, h := range w.again {
		if err := e.handleAgain(h, w.sender); err != nil {
			said = append(said, h.By.Resource+" "+err.Error())
		}
	}
	if err = e.revive(ex); err == nil {
		if d := e.owed.byKey[ex.check.owed.key()]; d != nil {
			e.release(d, append(slices.Clone(ex.check.Senders), w.sender)...)
		}
		err = e.askHealth(ex)
	}
	// What it notifies has no change to hear of.
	e.withdrawAll(ex.deliveries, ex.logged)
	if err != nil {
		said = append(said, "health did NOT come back: "+ex.reason(err))
	} else {
		said = append(said, "health came back")
	}
	return amend(ex, failure, strings.Join(said, "; "))
}

// beginWayBack lets resources act although a signal or the run's deadline has come. It returns how to end that.
func (e *Engine) beginWayBack() (end func()) {
	const longestOvertime = 2 * time.Minute
	run := e.ctx
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(run))
	forget := context.AfterFunc(run, func() {
		time.AfterFunc(longestOvertime, func() { cancel(context.Cause(run)) })
	})
	e.ctx, e.context.Context, e.health.goingBack = ctx, ctx, true
	return func() {
		forget()
		cancel(nil)
		e.ctx, e.context.Context, e.health.goingBack = run, run, false
	}
}

// handleAgain repeats an action that saw files which have gone back. It sends no notification, since all that
// followed from it the first time is repeated too.
func (e *Engine) handleAgain(h *handling, sender event.Sender) error {
	d, target := e.owed.byKey[notificationKey{h.Target.TargetKey, h.Target.Action}], h.target
	if target == nil {
		target = e.findTarget(h.Target.address(), h.Target.Action)
	}
	if d == nil || target == nil {
		return errors.New("will hear of it in the next run")
	}
	ex := e.begin(target, d.Action, []event.Sender{sender})
	ex.prepared = true
	if builtin.AsksHealth(target.Declaration, d.Action) {
		ex.check = &checkedAction{handling: &handling{By: h.By}, owed: d, revives: true}
	}
	if e.execute(ex) != nil {
		return errors.New("failed on the old files")
	}
	e.release(d, sender)
	return nil
}

// cannotGoBack names the causes of a notification that did more than change kept files, or returns "".
func (e *Engine) cannotGoBack(causes map[origin]event.Sender, undone map[origin]bool) string {
	var names []string
	for o, sender := range causes {
		passedOn := slices.ContainsFunc(e.health.handled, func(h *handling) bool { return origin{h.By.Key, h.Run} == o })
		if !isWayBack(sender) && (e.health.beyondFiles[o] || !undone[o] && !passedOn) {
			names = append(names, sender.Resource)
		}
	}
	if slices.Sort(names); len(names) == 0 {
		return ""
	}
	return "cannot undo " + someOf(slices.Compact(names))
}

func someOf(names []string) string {
	const mostNamed = 10
	if len(names) > mostNamed {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:mostNamed], ", "), len(names)-mostNamed)
	}
	return strings.Join(names, ", ")
}
