package pretend

import (
	"bytes"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"agentd/converger/internal/system"
)

// file is an open node. It implements system.File, together with folder.go.
type file struct {
	machine *Machine
	node    *node
	path    string
	flag    int
	offset  int64
	// unlisted is what ReadDir has yet to return. It is nil until the first call.
	unlisted []fs.DirEntry
}

// open needs the mutex. It follows no link.
func (m *Machine) open(folder *node, name, path string, flag int, mode uint32) (system.File, error) {
	n := folder.child(name)
	switch {
	case !folder.isFolder():
		return nil, unix.ENOTDIR
	case n == nil && flag&unix.O_CREAT == 0:
		return nil, unix.ENOENT
	case n == nil:
		n = m.newNode(folder, unix.S_IFREG|mode&^umask)
		if err := m.add(folder, name, n); err != nil {
			return nil, err
		}
	case flag&unix.O_TMPFILE == unix.O_TMPFILE && n.isFolder():
		n = m.newNode(n, unix.S_IFREG|mode&^umask)
	case flag&unix.O_EXCL != 0:
		return nil, unix.EEXIST
	case flag&unix.O_DIRECTORY != 0 && !n.isFolder():
		return nil, unix.ENOTDIR
	case flag&unix.O_PATH != 0:
	case n.is(unix.S_IFLNK):
		return nil, unix.ELOOP
	case n.isFolder() && flag&unix.O_ACCMODE != unix.O_RDONLY:
		return nil, unix.EISDIR
	case flag&unix.O_TRUNC != 0:
		n.data, n.Modified = nil, m.tick()
	}
	return &file{machine: m, node: n, path: path, flag: flag}, nil
}

func (f *file) lock() *sync.Mutex {
	f.machine.mutex.Lock()
	return &f.machine.mutex
}

func (f *file) Name() string { return f.path }

// There is no disk, so there is nothing to wait for and no end to the space.
func (*file) Close() error        { return nil }
func (*file) Sync() error         { return nil }
func (*file) StartSync()          {}
func (*file) Reserve(int64) error { return nil }

func (f *file) Info() (system.Info, error) {
	defer f.lock().Unlock()
	return f.node.info(), nil
}

func (f *file) Stat() (fs.FileInfo, error) {
	info, err := f.Info()
	return fileInfo{filepath.Base(f.path), info}, err
}

func (f *file) Read(buffer []byte) (int, error) {
	count, err := f.ReadAt(buffer, f.offset)
	if f.offset += int64(count); count > 0 {
		return count, nil
	}
	return 0, err
}

func (f *file) ReadAt(buffer []byte, at int64) (int, error) {
	defer f.lock().Unlock()
	switch {
	case f.flag&(unix.O_PATH|unix.O_WRONLY) != 0:
		return 0, pathError("read", f.path, unix.EBADF)
	case f.node.isFolder():
		return 0, pathError("read", f.path, unix.EISDIR)
	}
	return bytes.NewReader(f.node.data).ReadAt(buffer, at)
}

func (f *file) Write(data []byte) (int, error) {
	if f.flag&unix.O_APPEND != 0 {
		_, _ = f.Seek(0, io.SeekEnd) // the end is always a valid place
	}
	count, err := f.WriteAt(data, f.offset)
	f.offset += int64(count)
	return count, err
}

func (f *file) WriteAt(data []byte, at int64) (int, error) {
	defer f.lock().Unlock()
	if err := f.resize("write", max(int64(len(f.node.data)), at+int64(len(data)))); err != nil {
		return 0, err
	}
	return copy(f.node.data[at:], data), nil
}

func (f *file) Truncate(size int64) error {
	defer f.lock().Unlock()
	return f.resize("truncate", size)
}

// largestFile keeps a sparse file or a download from exhausting the real machine's memory.
const largestFile = 256 << 20

func (f *file) resize(op string, size int64) error {
	n := f.node
	switch {
	case f.flag&unix.O_ACCMODE == unix.O_RDONLY:
		return pathError(op, f.path, unix.EBADF)
	case size > largestFile:
		return pathError(op, f.path, unix.EFBIG)
	}
	n.data, n.Modified = append(n.data, make([]byte, max(0, size-int64(len(n.data))))...)[:size], f.machine.tick()
	return nil
}

func (f *file) Seek(offset int64, from int) (int64, error) {
	defer f.lock().Unlock()
	switch from {
	case io.SeekCurrent:
		offset += f.offset
	case io.SeekEnd:
		offset += int64(len(f.node.data))
	}
	if offset < 0 {
		return 0, pathError("seek", f.path, unix.EINVAL)
	}
	f.offset = offset
	return offset, nil
}

func (f *file) Target() (text string, isMagic bool, err error) {
	defer f.lock().Unlock()
	if !f.node.is(unix.S_IFLNK) {
		return "", false, unix.ENOENT
	}
	return string(f.node.data), false, nil
}

// SetOwner takes a file's privileges away, as Linux does, even for root.
func (f *file) SetOwner(uid, gid int) error {
	defer f.lock().Unlock()
	n := f.node
	if uid >= 0 {
		n.UID = uint32(uid)
	}
	if gid >= 0 {
		n.GID = uint32(gid)
	}
	if n.is(unix.S_IFREG) {
		if n.Mode &^= unix.S_ISUID; n.Mode&unix.S_IXGRP != 0 {
			n.Mode &^= unix.S_ISGID
		}
		delete(n.attributes, "security.capability")
	}
	return nil
}

func (f *file) SetMode(mode uint32) error {
	defer f.lock().Unlock()
	if f.node.is(unix.S_IFLNK) {
		return unix.ENOTSUP
	}
	f.node.Mode = f.node.Mode&unix.S_IFMT | mode&0o7777
	return nil
}

func (f *file) Touch() error {
	defer f.lock().Unlock()
	f.node.Modified = f.machine.tick()
	return nil
}

func (f *file) ListAttributes([]byte) ([]string, error) {
	defer f.lock().Unlock()
	return slices.Sorted(maps.Keys(f.node.attributes)), nil
}

func (f *file) ReadAttribute(name string, buffer []byte) ([]byte, error) {
	defer f.lock().Unlock()
	data, found := f.node.attributes[name]
	if !found {
		return nil, unix.ENODATA
	}
	return append(buffer[:0], data...), nil
}

func (f *file) SetAttribute(name string, data []byte) error {
	defer f.lock().Unlock()
	if f.node.attributes == nil {
		f.node.attributes = map[string][]byte{}
	}
	f.node.attributes[name] = slices.Clone(data)
	return nil
}

func (f *file) RemoveAttribute(name string) error {
	defer f.lock().Unlock()
	if _, found := f.node.attributes[name]; !found {
		return unix.ENODATA
	}
	delete(f.node.attributes, name)
	return nil
}
