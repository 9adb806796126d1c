package host

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Author is the resource on whose behalf a transaction changes a path.
type Author struct {
	Resource string `json:"resource"`
	Key      string `json:"key"`
	At       string `json:"at"`
}

// Undone is a change that a transaction has taken back.
type Undone struct {
	Author
	Path string
}

// transaction keeps, for each change, the means to take it back. The old file stays beside the new
// one, so a secret never leaves its folder.
type transaction struct {
	journal *undoJournal
	author  func() Author
	depth   int
}

// Begin starts a transaction, or one inside another, and returns a mark for Abort. Only the
// outermost's arguments count.
func (h *Host) Begin(journalPath string, header Header, author func() Author) (mark int) {
	t := &h.transaction
	if t.depth++; t.depth == 1 {
		t.journal, t.author = &undoJournal{files: h.System, path: journalPath, Header: header}, author
	}
	return len(t.journal.records)
}

// Seal makes the outermost transaction's changes final. Commit follows it, or Abort if it fails.
func (h *Host) Seal() error {
	t := &h.transaction
	if t.depth > 1 || t.journal.file == nil {
		return nil
	}
	if err := h.unsynced.wait(); err != nil {
		return err
	}
	return t.journal.append(undoRecord{Committed: true})
}

// Commit ends a sealed transaction. The outermost deletes the old files.
func (h *Host) Commit() error {
	t := &h.transaction
	if t.depth--; t.depth > 0 || t.journal.file == nil {
		return nil
	}
	return h.deleteOldFiles(t.journal)
}

// Abort ends a transaction, and takes back its changes, last first.
func (h *Host) Abort(mark int) ([]Undone, error) {
	t := &h.transaction
	undone, err := h.rollBack(t.journal, mark)
	if t.depth--; t.depth == 0 && len(t.journal.records) == 0 {
		err = errors.Join(err, t.journal.remove())
	}
	return undone, err
}

// Recover finishes what a killed run left of a transaction. The header is nil unless it was taken back.
func (h *Host) Recover(journalPath string) (*Header, []Undone, error) {
	j, err := readJournal(h.System, journalPath)
	if j == nil || err != nil {
		return nil, nil, err
	}
	if slices.ContainsFunc(j.records, func(e undoRecord) bool { return e.Committed }) {
		return nil, nil, h.deleteOldFiles(j)
	}
	undone, err := h.rollBack(j, 0)
	if len(j.records) == 0 {
		err = errors.Join(err, j.remove())
	}
	return &j.Header, undone, err
}

// runUndoably runs work. In a transaction, it first writes the journal and sets aside what work will destroy.
func (t *transaction) runUndoably(h *Host, p place, before Entry, how intent, also *OldState, work func(place) error) error {
	if t.depth == 0 {
		return work(p)
	}
	e := undoRecord{Author: t.author(), Path: []byte(h.key(p.path)), Before: before.Image()}
	if before.Kind != Absent && !how.adjusts {
		e.Kept = keptName()
	}
	if also != nil {
		e.AlsoKept = also.Name
	}
	if before.Kind == Directory && how.onlyIfEmpty && !holdsOnlySetAside(p) {
		return work(p)
	}
	if err := t.journal.append(e); err != nil {
		return err
	}
	err := h.setAside(p, before, e.Kept, how)
	if err == nil && e.Kept != "" {
		err = h.unsynced.wait()
	}
	if gone := before.Kind == Directory && how.removes; err == nil && !gone {
		err = work(p)
	}
	if err != nil {
		// The failure may be ignored, and the transaction go on.
		_, failed := h.rollBack(t.journal, len(t.journal.records)-1)
		return errors.Join(err, failed)
	}
	return nil
}

// holdsOnlySetAside reports whether a folder would be empty without the old files that are set aside in it.
func holdsOnlySetAside(p place) bool {
	folder, err := p.open(unix.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return false
	}
	defer folder.Close()
	for {
		names, err := namesIn(folder, 64)
		if len(names) == 0 || err != nil || slices.ContainsFunc(names, func(name string) bool { return !IsSetAside(name) }) {
			return len(names) == 0
		}
	}
}

// setAside preserves what is at p under another name in the same folder.
func (h *Host) setAside(p place, before Entry, name string, how intent) error {
	if name == "" {
		return nil
	}
	kept := p.sibling(name)
	var err error
	switch {
	case before.Kind == Directory:
		h.unsynced.releaseFolders()
		err = p.renameTo(kept)
	case !how.inPlace && p.folder.LinkAt(p.name, kept.folder, kept.name) == nil:
		h.ownLinks = append(h.ownLinks, before.Inode)
	default:
		// A file that is written in place, or mounted there, needs a copy.
		err = h.copyFile(before, kept.sibling(name+copySuffix), before.Image().Access(), false)
	}
	if err != nil {
		return fmt.Errorf("cannot keep the old %s: %w", before.Kind, err)
	}
	h.unsynced.addFolder(p)
	return nil
}

const copySuffix = "copy~"

func (h *Host) copyFile(source Entry, target place, access Access, inPlace bool) error {
	content, err := h.Read(source, 0)
	if err != nil {
		return err
	}
	w := writer{Write: Write{Content: content, Access: access, InPlace: inPlace, SyncFirst: true}, host: h, target: target}
	return w.write(File)
}

// rollBack undoes the changes after mark. It shortens the journal after each one, so that a crash on
// the way makes the next run repeat only that one.
func (h *Host) rollBack(j *undoJournal, mark int) (undone []Undone, err error) {
	var leftovers error
	for len(j.records) > mark {
		e := j.records[len(j.records)-1]
		if e.AlsoKept != "" && h.Keeper != nil {
			leftovers = errors.Join(leftovers, h.Keeper.Forget(e.AlsoKept))
		}
		err := h.atWritable("put back", string(e.Path), func(p place) error {
			err := h.restore(p, e)
			// Other files keep their time, but systemd judges by it whether the unit that it has loaded is stale.
			if err == nil && strings.Contains(string(e.Path), "/systemd/") {
				h.markAsNew(p, e)
			}
			return err
		})
		switch {
		case isOvertaken(err):
			leftovers = errors.Join(leftovers, err)
		case err != nil:
			return undone, errors.Join(leftovers, err)
		default:
			undone = append(undone, Undone{e.Author, string(e.Path)})
		}
		if err := errors.Join(h.unsynced.wait(), j.dropLast()); err != nil {
			return undone, err
		}
	}
	return undone, leftovers
}

// isOvertaken reports whether something else has filled or removed the folder, which no later try would mend.
func isOvertaken(err error) bool {
	return errors.Is(err, unix.ENOTEMPTY) || errors.Is(err, unix.ENOENT) || errors.Is(err, errChangedMeanwhile)
}

// restore undoes one change. It can be repeated, and copes with a change that was only begun.
func (h *Host) restore(p place, e undoRecord) error {
	now, err := p.look()
	switch {
	case err != nil:
		return err
	case e.Before.Kind == Absent:
		p.sibling(temporaryName(p.name)).discard()
		return h.clear(p, now)
	case e.Kept == "":
		return h.setAccess(p, e.Before.Kind, e.Before.Access())
	}
	copied := p.sibling(e.Kept + copySuffix)
	// A kill may have cut the copying short.
	p.sibling(temporaryName(copied.name)).discard()
	if source, err := copied.look(); err != nil || source.Kind == File {
		if err == nil {
			err = h.copyFile(source, p, e.Before.Access(), true)
		}
		if err == nil {
			copied.discard()
		}
		return err
	}
	kept := p.sibling(e.Kept)
	old, err := kept.look()
	if err != nil || old.Kind == Absent {
		// The change had not begun, or is taken back already.
		return err
	}
	if (old.Kind == Directory) != (now.Kind == Directory) {
		err = h.clear(p, now)
	}
	if err == nil {
		err = kept.renameTo(p)
	}
	if err == nil {
		// Renaming a file over another name of itself does nothing.
		kept.discard()
		p.sibling(temporaryName(p.name)).discard()
	}
	return err
}

func (h *Host) clear(p place, now Entry) error {
	switch now.Kind {
	case Absent:
		return nil
	case Directory:
		h.unsynced.releaseFolders()
		return p.folder.RmdirAt(p.name)
	}
	return p.folder.UnlinkAt(p.name)
}

// deleteOldFiles ends a transaction that succeeded, by deleting what it set aside and then its journal.
func (h *Host) deleteOldFiles(j *undoJournal) (err error) {
	for _, e := range slices.Backward(j.records) {
		err = errors.Join(err, h.deleteOldFile(e))
	}
	return errors.Join(err, h.unsynced.wait(), j.remove())
}
