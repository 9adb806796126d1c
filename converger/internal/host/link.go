package host

import (
	"errors"
	"fmt"

	"agentd/converger/internal/system"

	"golang.org/x/sys/unix"
)

// Symlink puts a symbolic link in the place of entry, which is no folder, in one step.
// A link that it replaces passes on its owner and group, and a link or file its SELinux label.
func (h *Host) Symlink(entry Entry, target string, access Access) error {
	if entry.Kind == Symlink {
		access = access.Over(entry)
	}
	create := func(p place) error { return p.folder.SymlinkAt(p.name, target) }
	return h.change(intent{makes: Symlink, target: target}, "create the link", entry.Path, func(p place) error {
		if entry.Kind == Absent && access == (Access{}) {
			return create(p)
		}
		return p.swapIn(create, func(temporary place) error {
			return h.adjust(temporary, Symlink, func(link system.File, _ Entry) error {
				if err := chown(link, access); err != nil {
					return err
				}
				if err := h.inheritLabel(link, entry); err != nil {
					return err
				}
				_, err := finish(link, access)
				return err
			})
		})
	})
}

// HardLink makes entry, which is no folder, another name of source, in one step.
func (h *Host) HardLink(entry, source Entry) error {
	// Undoing the link must not lose what was written through it meanwhile.
	content, _ := h.Read(source, 0)
	return h.change(intent{digest: content.Digest}, "create the link", entry.Path, func(p place) error {
		from, err := h.openPlace(source.Path)
		if err != nil {
			return err
		}
		defer from.close()
		create := func(p place) error { return from.folder.LinkAt(from.name, p.folder, p.name) }
		err = p.swapIn(create, func(temporary place) error {
			made, err := temporary.look()
			if err == nil && made.Inode != source.Inode {
				return errChangedMeanwhile
			}
			return err
		})
		if errors.Is(err, unix.EXDEV) {
			return fmt.Errorf("%s is on another file system; use a symbolic link", source.Path)
		}
		return err
	})
}

// swapIn creates something under a temporary name, prepares it, and renames it to p.
func (p place) swapIn(create, prepare func(place) error) error {
	temporary, err := p.temporary(create)
	if err != nil {
		return err
	}
	if err = prepare(temporary); err == nil {
		err = temporary.renameTo(p)
	}
	if err != nil {
		temporary.discard()
	}
	return err
}
