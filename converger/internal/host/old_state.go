package host

import (
	"errors"
	"fmt"
	"os"
)

// OldState is the means to take back one change that is in no transaction's hands, such as one that awaits a health
// check. Unlike a transaction's changes, these go back in any selection, and may outlast the run.
type OldState struct {
	// Name tells it from all others. If something was replaced or deleted, that has this name in the same folder.
	Name string `json:"name"`
	// Path is bytes, and so is stored in base64.
	Path   []byte `json:"path"`
	Before Image  `json:"before,omitzero"`
	// Adjusted means that only the owner, group or mode changed.
	Adjusted bool `json:"adjusted,omitempty"`
}

func (k OldState) record() undoRecord {
	e := undoRecord{Path: k.Path, Before: k.Before}
	if k.Before.Kind != Absent && !k.Adjusted {
		e.Kept = k.Name
	}
	return e
}

// MovesFolder reports whether the change took away a folder, with all that it held.
func (k OldState) MovesFolder() bool { return k.Before.Kind == Directory && !k.Adjusted }

// A Keeper chooses the changes whose way back the Host keeps, and remembers them.
type Keeper interface {
	// Wants is asked before each change. The argument has no Name yet.
	Wants(OldState) bool
	// Store comes before anything is set aside. It reports whether the way back must outlive a power cut.
	Store(OldState) (durable bool, err error)
	// Forget discards what is kept for a change that failed, or that a transaction takes back.
	Forget(name string) error
}

// offer returns nil unless the Keeper wants this change.
func (h *Host) offer(p place, before Entry, how intent) *OldState {
	if h.Keeper == nil {
		return nil
	}
	k := OldState{Path: []byte(h.key(p.path)), Before: before.Image(), Adjusted: how.adjusts}
	// A folder has only one name, so it cannot be set aside twice.
	if k.MovesFolder() && h.transaction.depth > 0 || !h.Keeper.Wants(k) {
		return nil
	}
	k.Name = keptName()
	return &k
}

// runKeeping runs work, after it has set aside what work will destroy.
func (h *Host) runKeeping(k *OldState, p place, before Entry, how intent, work func(place) error) error {
	if k == nil || before.Kind == Directory && how.onlyIfEmpty && !holdsOnlySetAside(p) {
		return work(p)
	}
	durable, err := h.Keeper.Store(*k)
	if err != nil {
		return err
	}
	if err = h.setAside(p, before, k.record().Kept, how); err == nil && durable {
		err = h.unsynced.wait()
	}
	if gone := before.Kind == Directory && how.removes; err == nil && !gone {
		err = work(p)
	}
	if err != nil {
		if failed := h.restore(p, k.record()); failed != nil {
			return errors.Join(err, failed)
		}
		return errors.Join(err, h.Keeper.Forget(k.Name))
	}
	return nil
}

// ErrOvertaken is wrapped by PutBack's error if something else has filled or removed a folder, which no later try would mend.
var ErrOvertaken = errors.New("something else has changed its folder")

// PutBack takes back a change, and waits for the disk. It can be repeated, and copes with a change that was only begun.
func (h *Host) PutBack(k OldState) error {
	err := h.atWritable("put back", string(k.Path), func(p place) error {
		err := h.restore(p, k.record())
		if err == nil {
			h.markAsNew(p, k.record())
		}
		return err
	})
	if isOvertaken(err) {
		return fmt.Errorf("%w (%w)", err, ErrOvertaken)
	}
	return errors.Join(err, h.unsynced.wait())
}

// markAsNew is for a file that has gone back: systemd and make, having seen the new file, would take an older one for no news.
func (h *Host) markAsNew(p place, e undoRecord) {
	if e.Before.Kind == File && e.Kept != "" {
		_ = p.folder.SetModifiedAt(p.name, h.System.Now()) // only its owner may set the time
	}
}

// Discard deletes what was set aside for a change.
func (h *Host) Discard(k OldState) error { return h.deleteOldFile(k.record()) }

// WasMade is false for a change that was cut short before it replaced its file, which thus has two names.
func (h *Host) WasMade(k OldState) bool {
	made := false
	err := h.at("look at", string(k.Path), func(p place) error {
		now, err := p.look()
		old, oldErr := p.sibling(k.Name).look()
		made = old.Kind == Absent || old.Inode != now.Inode
		return errors.Join(err, oldErr)
	})
	// What cannot be seen may have been changed.
	return made || err != nil
}

// deleteOldFile deletes what was set aside for one change.
func (h *Host) deleteOldFile(e undoRecord) error {
	if e.Kept == "" {
		return nil
	}
	err := h.atWritable("delete the kept copy of", string(e.Path), func(p place) error {
		if e.Before.Kind == Directory {
			return h.removeTree(p.sibling(e.Kept))
		}
		copied := p.sibling(e.Kept + copySuffix)
		copied.discard()
		// A kill may have cut the copying short.
		p.sibling(temporaryName(copied.name)).discard()
		return p.folder.UnlinkAt(e.Kept)
	})
	// It may have gone with its folder.
	if errors.Is(err, os.ErrNotExist) || errors.Is(err, errChangedMeanwhile) {
		return nil
	}
	return err
}
