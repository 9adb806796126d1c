package host

import (
	"errors"
	"fmt"

	"agentd/converger/internal/system"

	"golang.org/x/sys/unix"
)

// Write describes a file's new content.
type Write struct {
	Content Content
	Access  Access
	// Verify, if set, is given the absolute path of the finished temporary file, and may veto it.
	Verify func(path string) error
	// InPlace keeps an existing file's inode, and gives up atomicity.
	InPlace bool
	// SyncFirst puts a new file on disk before it gets its name, as a replacement always is.
	// It is for content that no later run would check.
	SyncFirst bool
	// Sparse leaves holes where the content has blocks of zeros. It does not apply in place.
	Sparse bool
}

// writer is one Write under way.
type writer struct {
	Write
	host   *Host
	target place
	old    Entry
	kept   attributes
	seen   sightings
	// staged is the finished temporary file.
	staged Entry
}

// WriteFile puts a file in the place of entry, whatever kind of thing that is.
func (h *Host) WriteFile(entry Entry, write Write) error {
	w := &writer{Write: write, host: h}
	how := intent{inPlace: write.InPlace && entry.Kind == File, digest: write.Content.Digest, seen: &w.seen}
	return h.change(how, "write", entry.Path, func(p place) error {
		w.target = p
		return w.write(entry.Kind)
	})
}

func (w *writer) write(expected Kind) error {
	if err := w.inherit(expected); err != nil {
		return err
	}
	if w.InPlace && w.old.Kind == File {
		return w.verifyAndOverwrite()
	}
	return w.replace()
}

// inherit learns what must survive from the file that is there now.
func (w *writer) inherit(expected Kind) (err error) {
	if w.seen.wasAbsent {
		return nil
	}
	if w.old, err = w.target.look(); err != nil {
		return err
	}
	if w.old.Kind != File {
		if w.old.Kind != Absent && w.old.Kind != expected {
			return errChangedMeanwhile
		}
		return nil
	}
	file, old, err := w.host.openExisting(w.target, File, forReading)
	if err != nil {
		return err
	}
	defer file.Close()
	w.old, w.Access = old, w.Access.Over(old)
	w.kept, err = readAttributes(file, w.host.scratch())
	if w.Access.changesOwner(old) {
		delete(w.kept, capabilityAttribute)
	}
	return err
}

func (w *writer) replace() error {
	temporary, err := w.stage()
	if errors.Is(err, unix.EROFS) && w.old.Kind == File && w.Verify == nil {
		// The file may be mounted into a folder that is read-only.
		return w.overwrite()
	} else if err != nil {
		return err
	}
	if w.old.Kind == Directory {
		err = w.host.removeTree(w.target)
	}
	if err == nil {
		err = temporary.renameTo(w.target)
	}
	if err == nil {
		// A verify command may have changed the file's mode.
		if w.Verify == nil {
			w.seen.made = w.staged
		}
		return nil
	}
	temporary.discard()
	if errors.Is(err, unix.EBUSY) && w.old.Kind == File {
		// A mount point cannot be renamed over.
		return w.overwrite()
	}
	return err
}

// stage makes the finished, verified file under a temporary name, or leaves nothing.
func (w *writer) stage() (place, error) {
	temporary, file, err := w.create()
	if errors.Is(err, unix.EACCES) && w.old.Kind == File && w.Verify == nil {
		return temporary, fmt.Errorf("no temporary file can be made beside it: %w; make its folder writable, or set atomic_update: false", err)
	} else if err != nil {
		return temporary, err
	}
	w.staged, err = w.fill(file)
	switch {
	case err != nil:
		file.Close()
	case w.old.Kind != Absent || w.SyncFirst || w.Verify != nil:
		err = syncAndClose(file)
	default:
		w.host.unsynced.add(file)
		if w.staged.Mode&0o111 != 0 {
			// Nobody can run a program while it is open for writing.
			w.host.unsynced.start()
		}
	}
	if err == nil {
		err = w.verify(temporary)
	}
	if err != nil {
		temporary.discard()
		return temporary, err
	}
	// A second agent may have taken the name for its own unfinished file.
	if now, err := temporary.look(); err != nil || now.Inode != w.staged.Inode {
		return temporary, errChangedMeanwhile
	}
	return temporary, nil
}

// create opens a temporary file that nobody can open who could not open the finished one.
func (w *writer) create() (temporary place, file system.File, err error) {
	mode := uint32(0o600)
	if !w.Access.Mode.Given {
		// The kernel knows best what the umask or a default ACL makes of this.
		mode = 0o666
	} else if w.startsWithItsMode() {
		mode = w.Access.Mode.Value
	}
	temporary, err = w.target.temporary(func(p place) (err error) {
		file, err = p.open(unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, mode)
		return err
	})
	if err != nil || w.Access.Mode.Given || !w.Access.GID.Given {
		return temporary, file, err
	}
	// That mode is meant for another group, so this file serves only to learn it.
	probe, err := describe(file)
	file.Close()
	temporary.discard()
	if err != nil {
		return temporary, nil, err
	}
	w.Access.Mode = To(probe.Mode)
	return w.create()
}

// startsWithItsMode reports whether the temporary file can have its mode from the start: its owner, group and ACL
// will not change, nothing can veto its content, and nobody else may write to it or run it.
func (w *writer) startsWithItsMode() bool {
	a := w.Access
	return w.old.Kind == Absent && w.Verify == nil && !a.UID.Given && !a.GID.Given && a.Mode.Given && a.Mode.Value&^0o644 == 0
}

func (w *writer) fill(file system.File) (_ Entry, err error) {
	if w.Sparse {
		err = w.Content.writeSparseTo(file, w.host.scratch())
	} else {
		err = w.Content.writeTo(file, w.host.scratch())
	}
	if err == nil {
		err = chown(file, w.Access)
	}
	// Writing and chown both clear capabilities, so attributes come after them.
	if err == nil && w.old.Kind == File {
		err = w.kept.copyTo(file)
	} else if err == nil && w.old.Kind == Symlink {
		err = w.host.inheritLabel(file, w.old)
	}
	if err != nil {
		return Entry{}, err
	}
	if w.startsWithItsMode() {
		// The umask or a default ACL may have narrowed it.
		if now, err := describe(file); err != nil || !w.Access.Mode.Differs(now.Mode) {
			return now, err
		}
	}
	return finish(file, w.Access)
}

func (w *writer) verify(temporary place) error {
	if w.Verify == nil {
		return nil
	}
	path, err := w.host.absolute(temporary.path)
	if err != nil {
		return err
	}
	return w.Verify(path)
}

func (w *writer) verifyAndOverwrite() error {
	if w.Verify != nil {
		temporary, err := w.stage()
		if err != nil {
			return err
		}
		temporary.discard()
	}
	return w.overwrite()
}

func (w *writer) overwrite() error {
	file, old, err := w.host.openExisting(w.target, File, unix.O_WRONLY|unix.O_NONBLOCK|unix.O_NOCTTY)
	if err != nil {
		return err
	}
	if err := w.refill(file, old); err != nil {
		file.Close()
		return err
	}
	return syncAndClose(file)
}

func (w *writer) refill(file system.File, old Entry) error {
	// Reserving the space lets a full disk fail before the first byte is lost. Not every file
	// system can, and any other trouble shows again in the write.
	err := file.Reserve(w.Content.Size)
	if errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) {
		return err
	}
	if err := chownSafely(file, old, w.Access); err != nil {
		return err
	}
	err = w.Content.writeTo(file, w.host.scratch())
	if err == nil && old.Size > w.Content.Size {
		err = file.Truncate(w.Content.Size)
	}
	if err != nil {
		return fmt.Errorf("it was being written in place and may be damaged: %w", err)
	}
	if capability := w.kept[capabilityAttribute]; capability != nil {
		if err := setAttribute(file, capabilityAttribute, capability); err != nil {
			return err
		}
	}
	if now, err := describe(file); err != nil || !w.Access.changesOwner(now) && !w.Access.Mode.Differs(now.Mode) {
		// Only its owner may chmod a file, even to the mode that it has.
		return err
	}
	_, err = finish(file, w.Access)
	return err
}
