package host

import (
	"errors"
	"path/filepath"
	"strings"
	"time"

	"agentd/converger/internal/system"

	"golang.org/x/sys/unix"
)

// Kind is what stands at a path, in the words that changes use.
type Kind string

// The kinds.
const (
	Absent    Kind = ""
	File      Kind = "file"
	Directory Kind = "directory"
	Symlink   Kind = "link"
	Pipe      Kind = "named pipe"
	Socket    Kind = "socket"
	Device    Kind = "device"
)

// Entry is what was found at a path.
type Entry struct {
	// Path leads there through no symbolic link. A link that appears on it later is refused.
	Path           string
	Kind           Kind
	Mode, UID, GID uint32
	Size           int64
	Modified       time.Time
	// Target is the text of a symbolic link.
	Target string
	Inode  system.Inode
	// Names counts the hard links.
	Names uint64
	// Unreachable says why an absent entry has no folder to be created in. It wraps
	// fs.ErrNotExist if creating folders would help.
	Unreachable error

	missingParents int
	isMagic        bool
}

// LacksFolder reports whether the entry is absent because a folder that leads to it is.
func (e Entry) LacksFolder() bool { return e.missingParents > 0 }

// Inspect finds what is at path. It follows links that lead to it, if root or the agent's user
// owns them, but not a link that is the last component.
func (h *Host) Inspect(path string) (Entry, error) {
	if s := h.takePrefetched(path); s != nil {
		return s.entry, nil
	}
	if h.isDirect(path) {
		entry, err := h.lookAt(path)
		if err == nil || h.isAbsent(path, err) {
			return entry, nil
		}
	}
	return h.resolve(path, keepLast)
}

// Follow returns what entry leads to: itself, unless it is a symbolic link.
func (h *Host) Follow(entry Entry) (Entry, error) {
	if entry.Kind != Symlink {
		return entry, nil
	}
	return h.resolve(entry.Path, followLast)
}

// isDirect reports whether path can be tried with one OpenDirect, which is much quicker than resolve.
func (h *Host) isDirect(path string) bool {
	return path == filepath.Clean(path) && !strings.HasSuffix(path, ".") && h.overlay.find(path) == nil && h.doubts.isEmpty()
}

// isAbsent reports whether OpenDirect failed only for want of the last component.
func (h *Host) isAbsent(path string, err error) bool {
	if !errors.Is(err, unix.ENOENT) {
		return false
	}
	parent, justUsed := filepath.Dir(path), h.justUsed
	if h.justUsed = ""; parent == justUsed {
		// Should it have gone since, a change there fails when it opens the folder.
		return true
	}
	folder, err := h.System.OpenDirect(parent, unix.O_PATH|unix.O_DIRECTORY)
	if err == nil {
		folder.Close()
	}
	return err == nil
}

// lookAt reads a link's owner and text from one descriptor, so that they belong together.
func (h *Host) lookAt(path string) (Entry, error) {
	file, err := h.System.OpenDirect(path, unix.O_PATH)
	if err != nil {
		return Entry{Path: path}, err
	}
	defer file.Close()
	entry, err := describe(file)
	if err == nil && entry.Kind == Symlink {
		entry.Target, entry.isMagic, err = file.Target()
	}
	return entry, err
}

func describe(file system.File) (Entry, error) {
	info, err := file.Info()
	if err != nil {
		return Entry{Path: file.Name()}, err
	}
	return entryOf(info, file.Name()), nil
}

func entryOf(info system.Info, path string) Entry {
	return Entry{
		Path: path, Kind: kindOf(info.Mode), Mode: info.Mode & 0o7777, UID: info.UID, GID: info.GID,
		Size: info.Size, Modified: info.Modified, Inode: info.Inode, Names: info.Names,
	}
}

func kindOf(mode uint32) Kind {
	switch mode & unix.S_IFMT {
	case unix.S_IFREG:
		return File
	case unix.S_IFDIR:
		return Directory
	case unix.S_IFLNK:
		return Symlink
	case unix.S_IFIFO:
		return Pipe
	case unix.S_IFSOCK:
		return Socket
	}
	return Device
}
