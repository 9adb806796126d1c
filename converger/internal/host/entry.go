package host

import (
	"errors"
	"path/filepath"
	"strings"
	"time"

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
	Inode  Inode
	// Names counts the hard links.
	Names uint64
	// Unreachable says why an absent entry has no folder to be created in. It wraps
	// fs.ErrNotExist if creating folders would help.
	Unreachable error

	missingParents int
	isMagic        bool
}

// Inode is equal for two names of one file.
type Inode struct {
	Device, Number uint64
}

// Inspect finds what is at path. It follows links that lead to it, if root or the agent's user
// owns them, but not a link that is the last component.
func (h *Host) Inspect(path string) (Entry, error) {
	if s := h.takeSight(path); s != nil {
		return s.entry, nil
	}
	if h.isDirect(path) {
		entry, err := lookAt(path)
		if err == nil || isAbsent(path, err) {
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

// isDirect reports whether path is worth handing to the kernel whole.
func (h *Host) isDirect(path string) bool {
	return path == filepath.Clean(path) && !strings.HasSuffix(path, ".") && !h.pretended.affects(path)
}

// isAbsent reports whether openDirect failed only for want of the last component.
func isAbsent(path string, err error) bool {
	if !errors.Is(err, unix.ENOENT) {
		return false
	}
	folder, err := openDirect(filepath.Dir(path), unix.O_PATH|unix.O_DIRECTORY)
	if err == nil {
		unix.Close(folder)
	}
	return err == nil
}

// lookAt reads a link's owner and text from one descriptor, so that they belong together.
func lookAt(path string) (Entry, error) {
	fd, err := openDirect(path, unix.O_PATH)
	if err != nil {
		return Entry{Path: path}, err
	}
	defer unix.Close(fd)
	entry, err := describe(fd, path)
	if err != nil || entry.Kind != Symlink {
		return entry, err
	}
	var text [unix.PathMax]byte
	length, err := unix.Readlinkat(fd, "", text[:])
	if err != nil {
		return entry, err
	}
	entry.Target = string(text[:length])
	// In /proc a link's size is not its length, which spares ordinary links the question.
	if entry.Size != int64(length) && (filepath.IsAbs(entry.Target) || strings.Contains(entry.Target, ":")) {
		var mount unix.Statfs_t
		err = unix.Fstatfs(fd, &mount)
		entry.isMagic = mount.Type == unix.PROC_SUPER_MAGIC
	}
	return entry, err
}

func describe(fd int, path string) (Entry, error) {
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return Entry{Path: path}, err
	}
	return entryOf(&stat, path), nil
}

//nolint:unconvert // the fields' widths vary by architecture
func entryOf(stat *unix.Stat_t, path string) Entry {
	return Entry{
		Path: path, Kind: kindOf(stat.Mode), Mode: stat.Mode & 0o7777, UID: stat.Uid, GID: stat.Gid,
		Size: stat.Size, Modified: time.Unix(stat.Mtim.Unix()),
		Inode: Inode{uint64(stat.Dev), stat.Ino}, Names: uint64(stat.Nlink),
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
