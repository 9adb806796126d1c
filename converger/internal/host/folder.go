package host

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"agentd/converger/internal/system"

	"golang.org/x/sys/unix"
)

// MakeDirectory creates an absent folder. Missing parents are created too, with default access.
func (h *Host) MakeDirectory(entry Entry, access Access) error {
	if entry.missingParents > 0 {
		if err := h.MakeDirectory(entry.parent(), Access{}); err != nil {
			return err
		}
	}
	return h.change(intent{makes: Directory}, "create the folder", entry.Path, func(p place) error {
		mode := uint32(0o777)
		if access.Mode.Given {
			mode = 0o700
		}
		if err := p.folder.MkdirAt(p.name, mode); err != nil {
			return err
		}
		err := h.adjust(p, Directory, func(folder system.File, _ Entry) error {
			if err := chown(folder, access); err != nil {
				return err
			}
			_, err := finish(folder, access)
			return err
		})
		if err != nil {
			h.unsynced.releaseFolders()
			_ = p.folder.RmdirAt(p.name) // the first failure is the one to report
		}
		return err
	})
}

func (e Entry) parent() Entry {
	return Entry{Path: filepath.Dir(e.Path), missingParents: e.missingParents - 1}
}

// Remove deletes a name: a link itself, and a folder only if it is empty.
func (h *Host) Remove(entry Entry) error {
	return h.change(intent{removes: true, onlyIfEmpty: true}, "delete", entry.Path, func(p place) error {
		if entry.Kind != Directory {
			return p.folder.UnlinkAt(p.name)
		}
		h.unsynced.releaseFolders()
		err := p.folder.RmdirAt(p.name)
		if errors.Is(err, unix.ENOTEMPTY) {
			return fmt.Errorf("%w; set recursive: true to delete what it holds", err)
		}
		return err
	})
}

// RemoveTree deletes a folder and all that it holds. It follows no link and enters no mount.
func (h *Host) RemoveTree(entry Entry) error {
	return h.change(intent{removes: true}, "delete", entry.Path, h.removeTree)
}

func (h *Host) removeTree(p place) error {
	h.unsynced.releaseFolders()
	return h.removeFolder(p)
}

// removeFolder tries rmdir before it descends, because rmdir tells a mount point, "/" included,
// from a folder that is merely full.
func (h *Host) removeFolder(p place) error {
	err := p.folder.RmdirAt(p.name)
	if errors.Is(err, unix.ENOTEMPTY) {
		if err := h.empty(p); err != nil {
			return err
		}
		err = p.folder.RmdirAt(p.name)
	}
	return p.removalError(err)
}

// empty deletes what a folder holds, also if its owner has made it read-only, as Go's module cache is.
func (h *Host) empty(p place) error {
	held, err := p.open(unix.O_PATH|unix.O_DIRECTORY, 0)
	if err != nil {
		return p.removalError(err)
	}
	defer held.Close()
	return h.whileWritable(held, func() error { return h.removeEntries(place{held, ".", p.path}) })
}

func (h *Host) removeEntries(p place) error {
	folder, err := p.open(unix.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return p.removalError(err)
	}
	defer folder.Close()
	for {
		names, err := namesIn(folder, 1024)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return p.removalError(err)
		}
		for _, name := range names {
			child := place{folder, name, p.path + "/" + name}
			if err = child.folder.UnlinkAt(name); errors.Is(err, unix.EISDIR) {
				err = h.removeFolder(child)
			} else {
				err = child.removalError(err)
			}
			if err != nil {
				return err
			}
		}
	}
}

func (p place) removalError(err error) error {
	switch {
	case err == nil || errors.Is(err, unix.ENOENT):
		return nil
	case errors.Is(err, unix.EBUSY):
		return fmt.Errorf("%s is a mount point; unmount it first", p.path)
	}
	return fmt.Errorf("at %s: %w", p.path, err)
}
