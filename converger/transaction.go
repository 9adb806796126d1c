package converger

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"agentd/converger/command"
	"agentd/converger/diag"
	"agentd/converger/event"
	"agentd/converger/internal/builtin"
	"agentd/converger/internal/host"
	"agentd/converger/internal/system"
	"agentd/converger/resource"
	"agentd/converger/value"
)

const transactionFile = "transaction"

// transaction is what the engine must take back, beside files, if an atomic action fails.
type transaction struct {
	owner      *execution
	outer      *transaction
	deliveries []*delivery
	changes    []*pendingChange
	// applied holds what its actions did, which is reported only once it commits.
	applied []Deed
	// provisional holds what it has delivered of changes that were made outside it.
	provisional []event.Owed
	// loaders have had another program load a file of the transaction.
	loaders []builtin.Loader
}

func (it *item) author() host.Author {
	return host.Author{Resource: it.scope.engine.Secrets.Text(it.ID()), Key: it.key, At: it.At.String()}
}

// runAtomically is runBody for a transaction. Delayed notifications inside it wait for verify.
func (e *Engine) runAtomically(s *scope, values []resource.Given) error {
	ex := s.owner
	tx := &transaction{owner: ex, outer: e.transaction}
	e.transaction = tx
	mark := e.host.Begin(filepath.Join(e.StateDir, transactionFile), host.Header{Author: ex.author(), Run: e.Run},
		func() host.Author { return e.current().author() })
	var untouched []*execution
	for around := ex; around != nil && !around.applied; around = around.scope.owner {
		untouched = append(untouched, around)
	}

	err := s.declareAll(values)
	if err == nil && ex.applied && !e.DryRun {
		err = e.verify(values)
	}
	if err == nil {
		err = e.deliverDelayed(s)
	}
	if err == nil {
		err = e.host.Seal()
	}
	if e.transaction = tx.outer; err == nil {
		return e.commit(tx)
	}

	e.withdrawAll(tx.deliveries, tx.changes)
	e.endProvisional(tx, true)
	undone, failed := e.host.Abort(mark)
	e.reportUndone(undone, ex.author(), slices.Concat(ex.result.Within, []string{ex.author().Resource}))
	e.loadAgain(tx)
	for _, around := range untouched {
		around.applied, around.result.Changes = false, nil
	}
	if failed != nil {
		ex.notOwnFailure = true
		return errors.Join(err, fmt.Errorf("not all of its files could be put back: %w", failed))
	}
	return err
}

// noteLoader is told of each attempt of an action.
func (e *Engine) noteLoader(ex *execution) {
	if loader, ok := ex.planner.(builtin.Loader); ok && e.transaction != nil && !e.DryRun && ex.applied {
		e.transaction.loaders = append(e.transaction.loaders, loader)
	}
}

// loadAgain keeps systemd from holding a unit whose file has gone back, with which it would restart the service.
func (e *Engine) loadAgain(tx *transaction) {
	for _, loader := range tx.loaders {
		if err := loader.LoadAgain(e.context); err != nil {
			e.log(event.Warn, fmt.Sprintf("systemd may still hold a unit that %s has put back: %v; run `systemctl daemon-reload`", tx.owner.ID(), err), tx.owner.At)
			return
		}
	}
}

func (e *Engine) commit(tx *transaction) error {
	if tx.outer != nil {
		tx.outer.deliveries = append(tx.outer.deliveries, tx.deliveries...)
		tx.outer.changes = append(tx.outer.changes, tx.changes...)
		tx.outer.provisional = append(tx.outer.provisional, tx.provisional...)
		tx.outer.loaders = append(tx.outer.loaders, tx.loaders...)
	} else {
		e.endProvisional(tx, false)
	}
	for _, deed := range tx.applied {
		e.reportOrHold(deed)
	}
	return e.host.Commit()
}

// delivered releases the senders whose handler has run. Inside a transaction, the handler saw files that may yet
// be put back. So if a sender is outside the transaction, the delivery counts only once the transaction commits.
func (e *Engine) delivered(d *owedNotification, senders []event.Sender) {
	if tx := e.transaction; tx != nil {
		o := d.Owed
		if o.Senders = e.sendersOutside(tx, senders); len(o.Senders) > 0 {
			tx.provisional = append(tx.provisional, o)
			e.owed.provisional[d.key()] = append(e.owed.provisional[d.key()], o.Senders...)
		}
	}
	e.release(d, senders...)
}

func (e *Engine) sendersOutside(tx *transaction, senders []event.Sender) []event.Sender {
	return slices.DeleteFunc(slices.Clone(senders), func(s event.Sender) bool { return s.Run == e.Run && IsInside(s.Key, tx.owner.key) })
}

// endProvisional settles a transaction's provisional deliveries or, if it failed, owes them again.
// They are on disk already, so no failure to store can lose one.
func (e *Engine) endProvisional(tx *transaction, failed bool) {
	for _, o := range tx.provisional {
		key := notificationKey{o.TargetKey, o.Action}
		delete(e.owed.provisional, key)
		if failed {
			for _, sender := range e.sendersOutside(tx, o.Senders) {
				_, _, _ = e.owe(addressOf(o), o.Action, sender)
			}
		}
		if o.Senders = nil; e.owed.byKey[key] != nil {
			o = e.owed.byKey[key].Owed
		}
		_ = e.persist(o)
	}
}

func (e *Engine) verify(values []resource.Given) error {
	for _, given := range values {
		if given.Property.Name != "verify" {
			continue
		}
		for _, v := range value.List(given.Value) {
			line, _ := value.String(v)
			result, err := e.host.Run(e.ctx, command.Command{Line: line, Purpose: command.Check})
			if err != nil {
				return err
			} else if result.Status != 0 {
				reason := fmt.Sprintf("verify refused the changes, so the files are as they were: `%s` exited with status %d", line, result.Status)
				return &command.Error{Reason: reason, Output: result.Output()}
			}
		}
	}
	return nil
}

// checkConfined refuses a notification that would act outside a transaction before it has succeeded.
func (e *Engine) checkConfined(from *item, l link) error {
	target := l.targetFrom(from)
	if l.Timing == resource.Delayed || target == nil {
		return nil
	}
	for s := from.scope; s != target.scope && s.owner != nil; s = s.parent() {
		if s.owner.Type.Atomic {
			return diag.Errorf(l.At, "only a delayed notification may leave %s, since no other could be withdrawn; remove %q", s.owner.ID(), l.Timing)
		}
	}
	return nil
}

// HalfDone reports whether Recover has files to put back.
func HalfDone(stateDir string) bool {
	j := healthJournal{files: system.Local()}
	return halfDone(j.files, stateDir) || j.read(filepath.Join(stateDir, healthFile)) == nil && len(j.checking) > 0
}

func halfDone(files system.Files, stateDir string) bool {
	_, err := files.Lstat(filepath.Join(stateDir, transactionFile))
	return err == nil
}

// Recover puts back the transaction or health check, if any, in which an earlier run was killed. It comes before
// compiling, since recipes may look at its files.
func (e *Engine) Recover() error {
	if err := e.readHealth(); err != nil {
		return err
	}
	// Whoever saw the files of a transaction that was killed in a check must hear of their way back.
	for _, check := range e.health.checking {
		e.oweWayBack(e.planWayBack(check))
	}
	if err := e.recoverTransaction(); err != nil {
		return err
	}
	return e.recoverHealth()
}

func (e *Engine) recoverTransaction() error {
	path := filepath.Join(e.StateDir, transactionFile)
	if e.DryRun {
		if halfDone(e.System, e.StateDir) {
			e.log(event.Warn, "an earlier run was killed in a transaction, which a real run would first put back", diag.Pos{})
		}
		return nil
	}
	header, undone, err := e.host.Recover(path)
	if header != nil {
		e.log(event.Warn, fmt.Sprintf("run %d was killed in %s, whose files now go back", header.Run, header.Resource), diag.Pos{})
		e.reportUndone(undone, header.Author, nil)
		putBack := func(s event.Sender) bool {
			return s.Run == header.Run && (s.Key == header.Key || IsInside(s.Key, header.Key))
		}
		for _, d := range e.owed.byKey {
			e.release(d, slices.DeleteFunc(slices.Clone(d.Senders), func(s event.Sender) bool { return !putBack(s) })...)
		}
		e.changes.forget(func(c *pendingChange) bool { return putBack(c.Sender) })
		err = errors.Join(err, e.Ledger.Flush())
	}
	if err != nil {
		return fmt.Errorf("cannot finish the transaction that an earlier run left: %w; mend that and run again, or delete %s to leave the files as they are", err, path)
	}
	return nil
}

// reportUndone gives history a result for each path that a transaction put back.
func (e *Engine) reportUndone(undone []host.Undone, by host.Author, within []string) {
	seen := map[host.Undone]bool{}
	for _, u := range undone {
		if seen[u] {
			continue
		}
		seen[u] = true
		changes := []event.Change{{Property: "put back", To: e.Secrets.Text(u.Path)}}
		result := event.Result{Run: e.Run, Time: e.now(), Resource: u.Resource, Key: u.Key, Action: Rollback, DeclaredAt: u.At}
		result.Within, result.Path, result.Outcome, result.Changes = within, changes[0].To, event.Changed, changes
		e.Ledger.Observe(&Observation{
			Result: &result, Type: &resource.Type{}, Found: changes,
			Reversal: &event.Cause{Kind: event.CauseRollback, Name: by.Resource, At: by.At},
		})
		e.Sink(&result)
	}
}
