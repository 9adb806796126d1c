package host

import (
	"path/filepath"
	"strings"

	"agentd/converger/internal/system"

	"golang.org/x/sys/unix"
)

// overlay is the tree of what a dry run has pretended.
type overlay struct {
	root   branch
	inodes uint64
	// key makes a path absolute and clean.
	key func(path string) string
}

type branch struct {
	// ghost is nil where the real entry stands.
	ghost    *ghost
	children map[string]*branch
}

// ghost is a pretended entry.
type ghost struct {
	Entry
	content *Content
	// realPath is set if the content, or the folder's entries, are still those of a real one.
	realPath string
}

func (o *overlay) isEmpty() bool { return o.root.ghost == nil && o.root.children == nil }

// find returns what is pretended at a link-free path, or nil if the real entry stands.
func (o *overlay) find(path string) *ghost {
	if o.isEmpty() {
		return nil
	}
	at, hidden := &o.root, false
	for name := range strings.SplitSeq(strings.TrimPrefix(o.key(path), "/"), "/") {
		if at != nil && name != "" {
			hidden = hidden || at.ghost != nil && at.ghost.realPath == ""
			at = at.children[name]
		}
	}
	switch {
	case at != nil && at.ghost != nil:
		return at.ghost
	case hidden:
		return &ghost{Entry: Entry{Path: path}}
	}
	return nil
}

// affects reports whether the real machine is the wrong one to ask about path.
func (o *overlay) affects(path string) bool { return o.find(path) != nil }

func (o *overlay) branchAt(path string) *branch {
	at := &o.root
	for _, name := range components(o.key(path)) {
		if at.children == nil {
			at.children = map[string]*branch{}
		}
		if at.children[name] == nil {
			at.children[name] = &branch{}
		}
		at = at.children[name]
	}
	return at
}

// put replaces whatever is at the ghost's path, and all below it.
func (o *overlay) put(g ghost) {
	g.Path = o.key(g.Path)
	*o.branchAt(g.Path) = branch{ghost: &g}
}

// key is a link-free path made absolute. Without a working folder, relative paths keep to themselves.
func (h *Host) key(path string) string {
	if whole, err := h.absolute(path); err == nil {
		path = whole
	}
	return filepath.Clean(path)
}

// PretendWrite is WriteFile in a dry run.
func (h *Host) PretendWrite(entry Entry, write Write) {
	if entry.Kind == File {
		write.Access = write.Access.Over(entry)
	}
	made := h.invent(entry.Path, File, 0o666&^h.self.Umask, write.Access)
	made.Size = write.Content.Size
	h.pretended.put(ghost{Entry: made, content: &write.Content})
}

// PretendDirectory is MakeDirectory in a dry run.
func (h *Host) PretendDirectory(entry Entry, access Access) {
	if entry.missingParents > 0 {
		h.PretendDirectory(entry.parent(), Access{})
	}
	h.pretended.put(ghost{Entry: h.invent(entry.Path, Directory, 0o777&^h.self.Umask, access)})
}

// PretendSymlink is Symlink in a dry run.
func (h *Host) PretendSymlink(entry Entry, target string, access Access) {
	if entry.Kind == Symlink {
		access = access.Over(entry)
	}
	made := h.invent(entry.Path, Symlink, 0o777, access)
	made.Target = target
	h.pretended.put(ghost{Entry: made})
}

// PretendHardLink is HardLink in a dry run.
func (h *Host) PretendHardLink(entry, source Entry) {
	twin := h.ghostOf(source)
	twin.Path = entry.Path
	twin.Names++
	h.pretended.put(twin)
}

// PretendAccess is SetAccess in a dry run.
func (h *Host) PretendAccess(entry Entry, access Access) {
	changed, whole := h.ghostOf(entry), access.Over(entry)
	changed.UID, changed.GID, changed.Mode = whole.UID.Value, whole.GID.Value, whole.Mode.or(entry.Mode)
	h.pretended.branchAt(entry.Path).ghost = &changed
}

// PretendRemove is Remove or RemoveTree in a dry run.
func (h *Host) PretendRemove(entry Entry) { h.pretended.put(ghost{Entry: Entry{Path: entry.Path}}) }

func (h *Host) ghostOf(entry Entry) ghost {
	if known := h.pretended.find(entry.Path); known != nil {
		return *known
	}
	entry.Path = h.key(entry.Path)
	return ghost{Entry: entry, realPath: entry.Path}
}

// invent is the entry that the kernel would make, and access then adjust.
func (h *Host) invent(path string, kind Kind, mode uint32, access Access) Entry {
	gid := h.self.GID
	if folder, err := h.entryAt(filepath.Dir(path)); err == nil && folder.Mode&unix.S_ISGID != 0 {
		gid = folder.GID
		if kind == Directory {
			mode |= unix.S_ISGID
		}
	}
	h.pretended.inodes++
	return Entry{
		Path: path, Kind: kind, Mode: access.Mode.or(mode), UID: access.UID.or(h.self.UID), GID: access.GID.or(gid),
		Inode: system.Inode{Number: h.pretended.inodes}, Names: 1, Modified: h.System.Now(),
	}
}
