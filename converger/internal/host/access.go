package host

import (
	"errors"
	"fmt"

	"agentd/converger/internal/system"

	"golang.org/x/sys/unix"
)

// Access is an owner, group and mode. What is not given is left alone.
type Access struct {
	UID, GID, Mode Setting
}

// Setting is a number that may not be given.
type Setting struct {
	Value uint32
	Given bool
}

// To is a Setting that is given.
func To(value uint32) Setting { return Setting{value, true} }

// Differs reports whether s is given and is not current.
func (s Setting) Differs(current uint32) bool { return s.Given && s.Value != current }

func (s Setting) or(fallback uint32) uint32 {
	if s.Given {
		return s.Value
	}
	return fallback
}

// forChown is -1 when not given.
func (s Setting) forChown() int {
	if s.Given {
		return int(s.Value)
	}
	return -1
}

// Over fills in what a leaves alone from an existing entry. A file whose owner or group changes
// loses setuid and setgid, as with chown, or else a user's own program could come to run as root.
func (a Access) Over(old Entry) Access {
	if old.Kind == File && a.changesOwner(old) {
		old.Mode &^= unix.S_ISUID | unix.S_ISGID
	}
	whole := Access{UID: To(a.UID.or(old.UID)), GID: To(a.GID.or(old.GID))}
	if old.Kind != Symlink {
		whole.Mode = To(a.Mode.or(old.Mode))
	}
	return whole
}

func (a Access) changesOwner(old Entry) bool { return a.UID.Differs(old.UID) || a.GID.Differs(old.GID) }

// SetAccess changes the owner, group and mode of a file, folder or link.
func (h *Host) SetAccess(entry Entry, access Access) error {
	return h.change(intent{adjusts: true}, "set the owner or mode of", entry.Path, func(p place) error {
		return h.setAccess(p, entry.Kind, access)
	})
}

func (h *Host) setAccess(p place, kind Kind, access Access) error {
	return h.adjust(p, kind, func(file system.File, old Entry) error {
		whole := access.Over(old)
		if err := chownSafely(file, old, whole); err != nil {
			return err
		}
		_, err := finish(file, whole)
		return err
	})
}

// Touch sets a file's access and modification times to now.
func (h *Host) Touch(entry Entry) error {
	return h.at("touch", entry.Path, func(p place) error {
		return h.adjust(p, File, func(file system.File, _ Entry) error { return file.Touch() })
	})
}

// adjust changes an inode. Links, and what an ordinary user may not read, are held by O_PATH,
// which cannot be synced: the sync of their folder stands in.
func (h *Host) adjust(p place, kind Kind, work func(system.File, Entry) error) error {
	if kind != Symlink {
		file, old, err := h.openExisting(p, kind, forReading)
		if err == nil {
			if kind == Directory {
				defer h.unsynced.hold(file)
			} else {
				defer h.unsynced.add(file)
			}
			return work(file, old)
		}
		if !errors.Is(err, unix.EACCES) {
			return err
		}
	}
	file, old, err := h.openExisting(p, kind, unix.O_PATH)
	if err != nil {
		return err
	}
	defer file.Close()
	return work(file, old)
}

// chownSafely changes the owner of something that has content. The mode is narrowed first, so that
// the new owner and group never hold rights that were meant for the old ones.
func chownSafely(file system.File, old Entry, whole Access) error {
	if shared := old.Mode & whole.Mode.Value; whole.Mode.Given && shared != old.Mode {
		if err := file.SetMode(shared); err != nil {
			return err
		}
	}
	if !whole.changesOwner(old) {
		return nil
	}
	err := chown(file, whole)
	if err != nil && whole.Mode.Given {
		_ = file.SetMode(old.Mode) // the failure to report is chown's
	}
	return err
}

func chown(file system.File, access Access) error {
	if !access.UID.Given && !access.GID.Given {
		return nil
	}
	err := file.SetOwner(access.UID.forChown(), access.GID.forChown())
	if errors.Is(err, unix.EPERM) {
		return fmt.Errorf("it must belong to another user or group: %w; run as root, on a file system that has owners", err)
	}
	return err
}

// finish sets the mode, which comes last because chown clears setuid. It looks again, because
// some file systems accept an owner or mode and keep their own.
func finish(file system.File, access Access) (Entry, error) {
	if access.Mode.Given {
		if err := file.SetMode(access.Mode.Value); err != nil {
			return Entry{}, err
		}
	}
	now, err := describe(file)
	if err == nil && (access.changesOwner(now) || access.Mode.Differs(now.Mode)) {
		err = fmt.Errorf("the system left it with owner %d, group %d and mode %04o; check the mount options, and that the agent may set these",
			now.UID, now.GID, now.Mode)
	}
	return now, err
}
