package builtin

import (
	"path"
	"path/filepath"

	"agentd/converger/internal/host"
	"agentd/converger/resource"
)

// folderTree finds what is below a folder that a type fills. It follows no link there.
type folderTree struct {
	host *host.Host
	root host.Entry
	// folders holds the names that were found to be folders.
	folders map[string]bool
}

func newFolderTree(h *host.Host, root host.Entry) *folderTree {
	return &folderTree{h, root, map[string]bool{".": root.Kind == host.Directory}}
}

// find must be given each folder before what it holds. All is absent below anything but a folder,
// since that is about to be replaced by an empty one.
func (t *folderTree) find(name string) (host.Entry, error) {
	whole := filepath.Join(t.root.Path, name)
	if !t.folders[path.Dir(name)] {
		return host.Entry{Path: whole}, nil
	}
	entry, err := t.host.Inspect(whole)
	if entry.Kind == host.Directory {
		t.folders[name] = true
	}
	return entry, err
}

// findFolder is for a folder that may be reached through a link, and need not exist.
func findFolder(h *host.Host, name nonEmpty) (host.Entry, error) {
	entry, err := inspectAndFollow(h, string(name), "create that folder, or delete the link")
	if err == nil && entry.Kind != host.Directory && entry.Kind != host.Absent {
		err = wrongKind(entry, host.Directory, "delete it first, or choose another path")
	}
	return entry, err
}

// removeAny deletes whatever is at a path by now, with all that it holds.
func removeAny(h *host.Host, name string) error {
	entry, err := h.Inspect(name)
	switch {
	case err != nil || entry.Kind == host.Absent:
		return err
	case entry.Kind == host.Directory:
		return h.RemoveTree(entry)
	}
	return h.Remove(entry)
}

// inWritableFolder lets steps change entry although its folder is read-only, as root could.
func inWritableFolder(h *host.Host, entry host.Entry, steps []resource.Step) []resource.Step {
	for i, step := range steps {
		steps[i].Apply = func() error { return h.InWritableFolder(entry.Path, step.Apply) }
	}
	return steps
}
