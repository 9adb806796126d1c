package pretend

import (
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"agentd/converger/internal/system"
)

// node is an inode: a file, folder or symbolic link. The functions in this file need the machine's mutex.
type node struct {
	system.Info
	// data is a file's content, or a link's text.
	data       []byte
	attributes map[string][]byte
	// parent and children are a folder's.
	parent   *node
	children map[string]*node
}

func (n *node) is(kind uint32) bool { return n.Mode&unix.S_IFMT == kind }
func (n *node) isFolder() bool      { return n.is(unix.S_IFDIR) }

func (n *node) info() system.Info {
	info := n.Info
	info.Size = int64(len(n.data))
	return info
}

// child returns nil for a name that is not there.
func (n *node) child(name string) *node {
	switch {
	case name == "" || name == "." || name == "/" || name == ".." && n.parent == nil:
		return n
	case name == "..":
		return n.parent
	}
	return n.children[name]
}

// newNode makes what belongs in folder, whose setgid bit passes on its group.
func (m *Machine) newNode(folder *node, mode uint32) *node {
	m.inodes++
	n := &node{Info: system.Info{Mode: mode, Modified: m.tick(), Inode: system.Inode{Device: 1, Number: m.inodes}}}
	if n.isFolder() {
		n.children = map[string]*node{}
	}
	if folder == nil {
		n.Names = 1
	} else if folder.Mode&unix.S_ISGID != 0 {
		if n.GID = folder.GID; n.isFolder() {
			n.Mode |= unix.S_ISGID
		}
	}
	return n
}

// add gives n a name in folder.
func (m *Machine) add(folder *node, name string, n *node) error {
	switch {
	case !folder.isFolder():
		return unix.ENOTDIR
	case folder.Names == 0:
		return unix.ENOENT
	case folder.child(name) != nil:
		return unix.EEXIST
	case len(name) > unix.NAME_MAX:
		return unix.ENAMETOOLONG
	case strings.Contains(name, "\x00"):
		return unix.EINVAL
	}
	folder.children[name], folder.Modified = n, m.tick()
	if n.Names++; n.isFolder() {
		n.parent = folder
	}
	return nil
}

func (m *Machine) drop(folder *node, name string) {
	folder.children[name].Names--
	folder.Modified = m.tick()
	delete(folder.children, name)
}

// linkRule says what a walk does at a symbolic link.
type linkRule int

const (
	followAll linkRule = iota
	keepLast
	// refuseAll fails at a link on the way, and keeps one at the end.
	refuseAll
)

// mostLinks is Linux's limit.
const mostLinks = 40

// location is where a path leads. node is nil if only its last name is missing.
type location struct {
	folder, node *node
	// name is the last part of path, which holds no link.
	name, path string
}

// walk resolves a path as the kernel does.
func (m *Machine) walk(path string, rule linkRule) (location, error) {
	if path == "" {
		return location{}, unix.ENOENT
	} else if strings.Contains(path, "\x00") {
		return location{}, unix.EINVAL
	}
	if !filepath.IsAbs(path) {
		path = strings.TrimSuffix(m.working, "/") + "/" + path
	}
	if at, isPlain := m.walkPlain(path); isPlain {
		return at, nil
	}
	top := location{folder: m.root, node: m.root, name: ".", path: "/"}
	at, rest := top, strings.Split(path, "/")
	for links := 0; len(rest) > 0; {
		name, from := rest[0], at
		switch rest = rest[1:]; {
		case at.node == nil && name == "":
			continue
		case at.node == nil:
			return at, unix.ENOENT
		case !at.node.isFolder():
			return at, unix.ENOTDIR
		case name == "":
			continue
		}
		at = location{folder: from.node, node: from.node.child(name), name: name, path: filepath.Join(from.path, name)}
		if at.node == nil || !at.node.is(unix.S_IFLNK) || len(rest) == 0 && rule != followAll {
			continue
		}
		if links++; rule == refuseAll || links > mostLinks {
			return at, unix.ELOOP
		}
		target := string(at.node.data)
		if at, rest = from, append(strings.Split(target, "/"), rest...); filepath.IsAbs(target) {
			at = top
		}
	}
	return at, nil
}

// walkPlain is walk for most paths: those that are absolute and clean, lead through folders only, and end in no link.
// It allocates nothing.
func (m *Machine) walkPlain(path string) (at location, isPlain bool) {
	at = location{node: m.root, path: path}
	for name := range strings.SplitSeq(path[1:], "/") {
		if name == "" || name == "." || name == ".." || at.node == nil || !at.node.isFolder() {
			return at, false
		}
		at.folder, at.node, at.name = at.node, at.node.children[name], name
	}
	return at, at.node == nil || !at.node.is(unix.S_IFLNK)
}

// find is walk for something that must exist.
func (m *Machine) find(path string, rule linkRule) (location, error) {
	at, err := m.walk(path, rule)
	if err == nil && at.node == nil {
		err = unix.ENOENT
	}
	return at, err
}

// fileInfo is an fs.FileInfo whose Sys is a system.Info.
type fileInfo struct {
	name string
	info system.Info
}

func (f fileInfo) Name() string       { return f.name }
func (f fileInfo) Size() int64        { return f.info.Size }
func (f fileInfo) ModTime() time.Time { return f.info.Modified }
func (f fileInfo) IsDir() bool        { return f.Mode().IsDir() }
func (f fileInfo) Sys() any           { return f.info }

func (f fileInfo) Mode() fs.FileMode {
	mode := fs.FileMode(f.info.Mode & 0o777)
	for bit, flag := range map[uint32]fs.FileMode{unix.S_ISUID: fs.ModeSetuid, unix.S_ISGID: fs.ModeSetgid, unix.S_ISVTX: fs.ModeSticky} {
		if f.info.Mode&bit != 0 {
			mode |= flag
		}
	}
	switch f.info.Mode & unix.S_IFMT {
	case unix.S_IFDIR:
		mode |= fs.ModeDir
	case unix.S_IFLNK:
		mode |= fs.ModeSymlink
	}
	return mode
}
