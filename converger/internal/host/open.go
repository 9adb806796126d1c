package host

import (
	"errors"
	"fmt"
	"path/filepath"

	"agentd/converger/internal/system"

	"golang.org/x/sys/unix"
)

// forReading neither waits for a pipe's writer nor adopts a terminal.
const forReading = unix.O_RDONLY | unix.O_NONBLOCK | unix.O_NOCTTY

var errChangedMeanwhile = errors.New("something else changed it meanwhile; run again")

// place is a name in an open folder. Every change goes through one, so that swapping a folder
// for a link meanwhile redirects nothing.
type place struct {
	folder     system.File
	name, path string
}

func (h *Host) openPlace(path string) (place, error) {
	h.justUsed = ""
	folder, err := h.System.OpenDirect(filepath.Dir(path), unix.O_PATH|unix.O_DIRECTORY)
	if errors.Is(err, unix.ELOOP) || errors.Is(err, unix.ENOTDIR) {
		err = errChangedMeanwhile
	}
	return place{folder, filepath.Base(path), path}, err
}

func (p place) close() { p.folder.Close() }

// sibling shares p's descriptor.
func (p place) sibling(name string) place {
	return place{p.folder, name, filepath.Join(filepath.Dir(p.path), name)}
}

func (p place) look() (Entry, error) {
	info, err := p.folder.InfoAt(p.name)
	if errors.Is(err, unix.ENOENT) {
		return Entry{Path: p.path}, nil
	}
	return entryOf(info, p.path), err
}

func (p place) open(flags int, mode uint32) (system.File, error) {
	return p.folder.OpenAt(p.name, p.path, flags, mode)
}

// change runs work, which does to path what how says, so that it can be undone.
func (h *Host) change(how intent, verb, path string, work func(place) error) error {
	err := h.at(verb, path, func(p place) error { return h.recordChange(p, how, work) })
	if err == nil && how.makes == Directory {
		h.justUsed = path
	} else if err == nil {
		h.justUsed = filepath.Dir(path)
	}
	return err
}

// at runs work at path, and sees to it that the folder reaches the disk.
func (h *Host) at(verb, path string, work func(place) error) error {
	p, err := h.openPlace(path)
	if errors.Is(err, unix.ENOENT) && h.Assume(system.AssumedFolder, filepath.Dir(path)) {
		p, err = h.openPlace(path)
	}
	if err != nil {
		return failure(verb, path, err)
	}
	defer p.close()
	if p.name == filepath.Base(h.Users.file) || p.name == filepath.Base(h.Groups.file) {
		defer h.forgetAccounts()
	}
	err = work(p)
	h.unsynced.addFolder(p)
	return failure(verb, path, err)
}

// openExisting opens what is at p, provided that it is of this kind and no planted hard link.
func (h *Host) openExisting(p place, kind Kind, flags int) (system.File, Entry, error) {
	file, err := p.open(flags, 0)
	if errors.Is(err, unix.ELOOP) {
		err = errChangedMeanwhile
	}
	if err != nil {
		return nil, Entry{}, err
	}
	info, err := file.Info()
	switch {
	case err != nil:
	case kindOf(info.Mode) != kind:
		err = errChangedMeanwhile
	case kind != Directory:
		err = h.refusePlanted(p, info)
	}
	if err != nil {
		file.Close()
		return nil, Entry{}, err
	}
	return file, entryOf(info, p.path), nil
}

// refusePlanted refuses a file that another user could have linked here from elsewhere.
func (h *Host) refusePlanted(p place, opened system.Info) error {
	folder, err := p.folder.Info()
	if err != nil {
		return err
	}
	if folder.Mode&0o022 == 0 && (h.trusts(folder.UID) || folder.UID == opened.UID) {
		return nil
	}
	names := uint64(1)
	for _, linked := range h.ownLinks {
		if opened.Inode == linked {
			names++
		}
	}
	if opened.Names > names {
		return fmt.Errorf("it has %d hard links and other users can write to its folder, so it may be someone else's file; "+
			"remove this name or the others", opened.Names)
	}
	// A planted name that was removed after the open also leaves a count of one.
	named, err := p.folder.InfoAt(p.name)
	if err != nil {
		return err
	}
	if named.Inode != opened.Inode || named.Names > names {
		return errChangedMeanwhile
	}
	return nil
}
