package host

import (
	"maps"
	"slices"
	"time"

	"agentd/converger/internal/system"

	"golang.org/x/sys/unix"
)

// List returns the sorted names in a folder, allowing for what a dry run has pretended.
// Anything but a folder holds none.
func (h *Host) List(folder Entry) (names []string, err error) {
	if folder.Kind != Directory {
		return nil, nil
	}
	if planned := h.overlay.find(folder.Path); planned == nil || planned.realPath != "" {
		if names, err = h.readNames(folder.Path); err != nil {
			return nil, failure("list", folder.Path, err)
		}
		names = slices.DeleteFunc(names, IsSetAside)
	}
	at := &h.overlay.root
	for _, name := range components(h.key(folder.Path)) {
		if at != nil {
			at = at.children[name]
		}
	}
	if at != nil {
		names = slices.DeleteFunc(slices.AppendSeq(names, maps.Keys(at.children)), func(name string) bool {
			child := at.children[name]
			return child != nil && child.planned != nil && child.planned.Kind == Absent
		})
	}
	slices.Sort(names)
	names = slices.Compact(names)
	h.noteNames(folder, names)
	return names, nil
}

func (h *Host) readNames(path string) ([]string, error) {
	p, err := h.openPlace(path)
	if err != nil {
		return nil, err
	}
	defer p.close()
	folder, err := p.open(unix.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	return namesIn(folder, 0)
}

// namesIn reads the next names in a folder, as many as most, or all for zero.
func namesIn(folder system.File, most int) ([]string, error) {
	entries, err := folder.ReadDir(most)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}

// SetModified sets the modification time of what is at entry's path, and follows no link.
func (h *Host) SetModified(entry Entry, modified time.Time) error {
	return h.at("set the time of", entry.Path, func(p place) error { return p.folder.SetModifiedAt(p.name, modified) })
}
