package pretend

import (
	"io"
	"io/fs"
	"maps"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"agentd/converger/internal/system"
)

// This file implements system.Folder, with the errors that Linux gives, since package host acts on them.

func (n *node) list() ([]fs.DirEntry, error) {
	if !n.isFolder() {
		return nil, unix.ENOTDIR
	}
	entries := make([]fs.DirEntry, 0, len(n.children))
	for _, name := range slices.Sorted(maps.Keys(n.children)) {
		entries = append(entries, fs.FileInfoToDirEntry(fileInfo{name, n.children[name].info()}))
	}
	return entries, nil
}

func (f *file) ReadDir(most int) (entries []fs.DirEntry, err error) {
	defer f.lock().Unlock()
	if f.unlisted == nil {
		if f.unlisted, err = f.node.list(); err != nil {
			return nil, pathError("readdirent", f.path, err)
		}
	}
	count := len(f.unlisted)
	if most > 0 && count == 0 {
		return nil, io.EOF
	} else if most > 0 {
		count = min(count, most)
	}
	entries, f.unlisted = f.unlisted[:count], f.unlisted[count:]
	return entries, nil
}

// existing needs the mutex.
func (f *file) existing(name string) (*node, error) {
	if !f.node.isFolder() {
		return nil, unix.ENOTDIR
	} else if n := f.node.child(name); n != nil {
		return n, nil
	}
	return nil, unix.ENOENT
}

func (f *file) OpenAt(name, path string, flag int, mode uint32) (system.File, error) {
	defer f.lock().Unlock()
	return f.machine.open(f.node, name, path, flag, mode)
}

func (f *file) InfoAt(name string) (system.Info, error) {
	defer f.lock().Unlock()
	n, err := f.existing(name)
	if err != nil {
		return system.Info{}, err
	}
	return n.info(), nil
}

func (f *file) MkdirAt(name string, mode uint32) error {
	defer f.lock().Unlock()
	return f.machine.add(f.node, name, f.machine.newNode(f.node, unix.S_IFDIR|mode&^umask))
}

func (f *file) SymlinkAt(name, target string) error {
	defer f.lock().Unlock()
	if target == "" {
		return unix.ENOENT
	}
	link := f.machine.newNode(f.node, unix.S_IFLNK|0o777)
	link.data = []byte(target)
	return f.machine.add(f.node, name, link)
}

func (f *file) LinkAt(name string, to system.File, newName string) error {
	defer f.lock().Unlock()
	n, err := f.existing(name)
	folder := to.(*file).node
	switch {
	case err != nil:
		return err
	case n.isFolder() && folder.isFolder() && folder.child(newName) == nil:
		return unix.EPERM
	}
	return f.machine.add(folder, newName, n)
}

func (f *file) RenameAt(name string, to system.File, newName string) error {
	defer f.lock().Unlock()
	n, err := f.existing(name)
	if err != nil {
		return err
	}
	folder := to.(*file).node
	switch old := folder.child(newName); {
	case n.holds(folder):
		return unix.EINVAL
	case old == n:
		return nil
	case old == nil:
	case old.isFolder() && old.holds(f.node):
		return unix.ENOTEMPTY
	case old.isFolder() && !n.isFolder():
		return unix.EISDIR
	case n.isFolder() && !old.isFolder():
		return unix.ENOTDIR
	case len(old.children) > 0:
		return unix.ENOTEMPTY
	default:
		f.machine.drop(folder, newName)
	}
	if err := f.machine.add(folder, newName, n); err != nil {
		return err
	}
	f.machine.drop(f.node, name)
	return nil
}

// holds reports whether folder is n or lies below it.
func (n *node) holds(folder *node) bool {
	return folder == n || folder.parent != nil && n.holds(folder.parent)
}

func (f *file) UnlinkAt(name string) error {
	defer f.lock().Unlock()
	n, err := f.existing(name)
	if err != nil {
		return err
	} else if n.isFolder() {
		return unix.EISDIR
	}
	f.machine.drop(f.node, name)
	return nil
}

func (f *file) RmdirAt(name string) error {
	defer f.lock().Unlock()
	n, err := f.existing(name)
	switch {
	case err != nil:
		return err
	case !n.isFolder():
		return unix.ENOTDIR
	case n == f.machine.root:
		return unix.EBUSY
	case n == f.node:
		return unix.EINVAL
	case len(n.children) > 0:
		return unix.ENOTEMPTY
	}
	f.machine.drop(f.node, name)
	return nil
}

func (f *file) SetModifiedAt(name string, modified time.Time) error {
	defer f.lock().Unlock()
	n, err := f.existing(name)
	if err == nil {
		n.Modified = modified
	}
	return err
}
