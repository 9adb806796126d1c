package host

import (
	"cmp"
	"path/filepath"
	"strings"

	"agentd/converger/internal/system"

	"golang.org/x/sys/unix"
)

// overlay is the tree of the changes that a dry run would have made. Reads consult it before the System.
type overlay struct {
	root overlayNode
	// inodes numbers the planned entries.
	inodes uint64
	// key makes a path absolute and clean.
	key func(path string) string
	// met counts the looks that have come upon a planned entry.
	met    int
	doubts *doubts
}

type overlayNode struct {
	// planned is nil where the System's own entry applies.
	planned  *plannedEntry
	children map[string]*overlayNode
	// inside is the first change to anything further down.
	inside string
}

// plannedEntry is what would be at a path after the changes so far.
type plannedEntry struct {
	Entry
	content *Content
	// realPath is set if the content, or the folder's entries, are still those of a real one.
	realPath string
	// change names the resource that would make it so.
	change string
}

func (o *overlay) isEmpty() bool { return o.root.planned == nil && o.root.children == nil }

// find returns what is planned at a link-free path, or nil if the System's own entry applies.
func (o *overlay) find(path string) *plannedEntry {
	if o.isEmpty() {
		return nil
	}
	at, hidden := &o.root, false
	for name := range strings.SplitSeq(strings.TrimPrefix(o.key(path), "/"), "/") {
		if at != nil && name != "" {
			hidden = hidden || at.planned != nil && at.planned.realPath == ""
			at = at.children[name]
		}
	}
	switch {
	case at != nil && at.planned != nil:
		return at.planned
	case hidden:
		return &plannedEntry{Entry: Entry{Path: path}}
	}
	return nil
}

func (o *overlay) nodeAt(path string) *overlayNode {
	at := &o.root
	for _, name := range components(o.key(path)) {
		if at.children == nil {
			at.children = map[string]*overlayNode{}
		}
		if at.children[name] == nil {
			at.children[name] = &overlayNode{}
		}
		at.inside, at = cmp.Or(at.inside, o.doubts.change), at.children[name]
	}
	return at
}

// changeBelow names a change to anything in a folder, or returns "".
func (o *overlay) changeBelow(folder string) string {
	at := &o.root
	for _, name := range components(folder) {
		if at = at.children[name]; at == nil {
			return ""
		}
	}
	return at.inside
}

// sign marks an entry as the work of the change that is being pretended, which a real run may not make.
func (o *overlay) sign(planned *plannedEntry, isShallow bool) {
	if planned.change = o.doubts.change; o.doubts.isUnsure {
		o.doubts.add(planned.Path, Reach{Extent: Replaces, Shallow: isShallow})
	}
}

// put replaces whatever is at the entry's path, and all below it.
func (o *overlay) put(planned plannedEntry) {
	planned.Path = o.key(planned.Path)
	o.sign(&planned, false)
	*o.nodeAt(planned.Path) = overlayNode{planned: &planned}
}

// key makes a link-free path absolute and clean. If the working folder is gone, it leaves a relative path relative.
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
	made := h.newEntry(entry.Path, File, 0o666&^h.self.Umask, write.Access)
	made.Size = write.Content.Size
	h.overlay.put(plannedEntry{Entry: made, content: &write.Content})
}

// PretendDirectory is MakeDirectory in a dry run.
func (h *Host) PretendDirectory(entry Entry, access Access) {
	if entry.missingParents > 0 {
		h.PretendDirectory(entry.parent(), Access{})
	}
	h.overlay.put(plannedEntry{Entry: h.newEntry(entry.Path, Directory, 0o777&^h.self.Umask, access)})
}

// PretendSymlink is Symlink in a dry run.
func (h *Host) PretendSymlink(entry Entry, target string, access Access) {
	if entry.Kind == Symlink {
		access = access.Over(entry)
	}
	made := h.newEntry(entry.Path, Symlink, 0o777, access)
	made.Target = target
	h.overlay.put(plannedEntry{Entry: made})
}

// PretendHardLink is HardLink in a dry run.
func (h *Host) PretendHardLink(entry, source Entry) {
	link := h.plannedOrReal(source)
	link.Path = entry.Path
	link.Names++
	h.overlay.put(link)
}

// PretendAccess is SetAccess in a dry run.
func (h *Host) PretendAccess(entry Entry, access Access) {
	changed, whole := h.plannedOrReal(entry), access.Over(entry)
	changed.UID, changed.GID, changed.Mode = whole.UID.Value, whole.GID.Value, whole.Mode.or(entry.Mode)
	h.overlay.sign(&changed, true)
	h.overlay.nodeAt(entry.Path).planned = &changed
}

// PretendRemove is Remove or RemoveTree in a dry run.
func (h *Host) PretendRemove(entry Entry) {
	h.overlay.put(plannedEntry{Entry: Entry{Path: entry.Path}})
}

// plannedOrReal returns a copy of what is planned for an entry, or else wraps the real one.
func (h *Host) plannedOrReal(entry Entry) plannedEntry {
	if known := h.overlay.find(entry.Path); known != nil {
		return *known
	}
	entry.Path = h.key(entry.Path)
	return plannedEntry{Entry: entry, realPath: entry.Path}
}

// newEntry describes what the kernel would create at path, once access has been applied to it.
func (h *Host) newEntry(path string, kind Kind, mode uint32, access Access) Entry {
	gid := h.self.GID
	if folder, err := h.entryAt(filepath.Dir(path)); err == nil && folder.Mode&unix.S_ISGID != 0 {
		gid = folder.GID
		if kind == Directory {
			mode |= unix.S_ISGID
		}
	}
	h.overlay.inodes++
	return Entry{
		Path: path, Kind: kind, Mode: access.Mode.or(mode), UID: access.UID.or(h.self.UID), GID: access.GID.or(gid),
		Inode: system.Inode{Number: h.overlay.inodes}, Names: 1, Modified: h.System.Now(),
	}
}
