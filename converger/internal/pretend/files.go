package pretend

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"agentd/converger/internal/system"
)

// This file implements system.Files, whose methods work on paths.

func pathError(op, path string, err error) error {
	if err == nil {
		return nil
	}
	return &fs.PathError{Op: op, Path: path, Err: err}
}

// locked runs work on what is at path, and words its error as package os does.
func locked[T any](m *Machine, op, path string, rule linkRule, work func(location) (T, error)) (result T, err error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	at, err := m.find(path, rule)
	if err == nil {
		result, err = work(at)
	}
	return result, pathError(op, path, err)
}

// OpenFile implements system.Files.
func (m *Machine) OpenFile(path string, flag int, mode fs.FileMode) (system.File, error) {
	rule := followAll
	if flag&(unix.O_NOFOLLOW|unix.O_EXCL) != 0 {
		rule = keepLast
	}
	file, err := m.openPath(path, rule, flag, uint32(mode.Perm()))
	return file, pathError("open", path, err)
}

// OpenDirect implements system.Files.
func (m *Machine) OpenDirect(path string, flag int) (system.File, error) {
	return m.openPath(path, refuseAll, flag, 0)
}

func (m *Machine) openPath(path string, rule linkRule, flag int, mode uint32) (system.File, error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	at, err := m.walk(path, rule)
	if err != nil {
		return nil, err
	}
	return m.open(at.folder, at.name, path, flag, mode)
}

// Getwd implements system.Files.
func (m *Machine) Getwd() (string, error) { return m.working, nil }

// GetwdDirect implements system.Files.
func (m *Machine) GetwdDirect() (string, error) { return m.working, nil }

// Chdir sets the folder to which paths are relative.
func (m *Machine) Chdir(path string) error {
	_, err := locked(m, "chdir", path, followAll, func(at location) (*node, error) {
		if !at.node.isFolder() {
			return nil, unix.ENOTDIR
		}
		m.working = at.path
		return at.node, nil
	})
	return err
}

// Stat implements system.Files.
func (m *Machine) Stat(path string) (fs.FileInfo, error) { return m.stat("stat", path, followAll) }

// Lstat implements system.Files.
func (m *Machine) Lstat(path string) (fs.FileInfo, error) { return m.stat("lstat", path, keepLast) }

func (m *Machine) stat(op, path string, rule linkRule) (fs.FileInfo, error) {
	return locked(m, op, path, rule, func(at location) (fs.FileInfo, error) { return fileInfo{filepath.Base(path), at.node.info()}, nil })
}

// ReadFile implements system.Files.
func (m *Machine) ReadFile(path string) ([]byte, error) {
	return locked(m, "open", path, followAll, func(at location) ([]byte, error) {
		if at.node.isFolder() {
			return nil, unix.EISDIR
		}
		return slices.Clone(at.node.data), nil
	})
}

// ReadDir implements system.Files.
func (m *Machine) ReadDir(path string) ([]fs.DirEntry, error) {
	return locked(m, "open", path, followAll, func(at location) ([]fs.DirEntry, error) { return at.node.list() })
}

// Readlink implements system.Files.
func (m *Machine) Readlink(path string) (string, error) {
	return locked(m, "readlink", path, keepLast, func(at location) (string, error) {
		if !at.node.is(unix.S_IFLNK) {
			return "", unix.EINVAL
		}
		return string(at.node.data), nil
	})
}

// EvalSymlinks implements system.Files. Its result is always absolute.
func (m *Machine) EvalSymlinks(path string) (string, error) {
	return locked(m, "lstat", path, followAll, func(at location) (string, error) { return at.path, nil })
}

// create gives a new node the name path.
func (m *Machine) create(op, path string, mode uint32, data []byte, replaces bool) error {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	at, err := m.walk(path, keepLast)
	if err != nil {
		return pathError(op, path, err)
	}
	if replaces && at.node != nil && !at.node.isFolder() {
		m.drop(at.folder, at.name)
	}
	made := m.newNode(at.folder, mode)
	made.data = slices.Clone(data)
	return pathError(op, path, m.add(at.folder, at.name, made))
}

// MkdirAll implements system.Files.
func (m *Machine) MkdirAll(path string, mode fs.FileMode) error {
	found, err := m.Stat(path)
	switch {
	case err == nil && found.IsDir():
		return nil
	case err == nil:
		return pathError("mkdir", path, unix.ENOTDIR)
	case path != "":
		if err := m.MkdirAll(filepath.Dir(filepath.Clean(path)), mode); err != nil {
			return err
		}
	}
	return m.create("mkdir", path, unix.S_IFDIR|uint32(mode.Perm())&^umask, nil, false)
}

// MkdirTemp implements system.Files.
func (m *Machine) MkdirTemp(pattern string) (string, error) {
	for n := 1; ; n++ {
		start, end, _ := strings.Cut(pattern, "*")
		path := "/tmp/" + start + strconv.Itoa(n) + end
		if err := m.create("mkdir", path, unix.S_IFDIR|0o700, nil, false); !errors.Is(err, fs.ErrExist) {
			return path, err
		}
	}
}

// ReplaceFile implements system.Files.
func (m *Machine) ReplaceFile(path string, data []byte, mode fs.FileMode) error {
	return m.create("open", path, unix.S_IFREG|uint32(mode.Perm())&^umask, data, true)
}

// Symlink is os.Symlink, for programs and for whoever sets the machine up.
func (m *Machine) Symlink(target, path string) error {
	return m.create("symlink", path, unix.S_IFLNK|0o777, []byte(target), false)
}

// Remove implements system.Files.
func (m *Machine) Remove(path string) error { return m.remove(path, false) }

// RemoveAll implements system.Files.
func (m *Machine) RemoveAll(path string) error {
	if err := m.remove(path, true); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (m *Machine) remove(path string, withContent bool) error {
	_, err := locked(m, "remove", path, keepLast, func(at location) (*node, error) {
		switch {
		case at.folder.children[at.name] == nil:
			return nil, unix.EINVAL
		case len(at.node.children) > 0 && !withContent:
			return nil, unix.ENOTEMPTY
		}
		m.drop(at.folder, at.name)
		at.node.empty()
		return at.node, nil
	})
	return err
}

// empty takes away the names below a folder, so that a file with another hard link counts one less.
func (n *node) empty() {
	for _, child := range n.children {
		child.Names--
		child.empty()
	}
	clear(n.children)
}
