package host

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// linkRule says which symbolic links resolve follows.
type linkRule int

const (
	keepLast linkRule = iota
	followLast
	followAnyones
	// keepAnyones is followAnyones for all links but the last.
	keepAnyones
)

// mostLinks is the kernel's own limit.
const mostLinks = 40

// The text of a link such as /proc/1/root names some other place than the link leads to.
var errMagicLink = errors.New("leads through a process's own view of the files; give the path that the agent sees")

// resolve finds what is at path, and raises a doubt if a real run may find something else.
func (h *Host) resolve(path string, rule linkRule) (Entry, error) {
	entry, err := h.walk(path, rule)
	if err == nil {
		h.noteEntry(entry)
	} else if !h.doubts.isEmpty() {
		h.noteEntry(Entry{Path: h.key(path)})
	}
	return entry, err
}

// walk does the kernel's path walk by hand, to judge each link and to see a dry run's overlay.
func (h *Host) walk(path string, rule linkRule) (Entry, error) {
	whole, err := h.absolute(path)
	if err != nil {
		return Entry{}, err
	}
	folder, rest, links := "/", components(whole), 0
	for len(rest) > 0 {
		entry, err := h.entryAt(filepath.Join(folder, rest[0]))
		rest = rest[1:]
		switch {
		case err != nil:
			return Entry{}, failure("look at", path, err)
		case entry.Kind == Symlink && (len(rest) > 0 || rule != keepLast && rule != keepAnyones):
			h.noteEntry(entry)
			if links++; links > mostLinks {
				return Entry{}, failure("look at", path, unix.ELOOP)
			}
			if err := h.mayFollow(entry, rule); err != nil {
				return Entry{}, err
			}
			if filepath.IsAbs(entry.Target) {
				folder = "/"
			}
			rest = append(components(entry.Target), rest...)
		case len(rest) == 0:
			return entry, nil
		case entry.Kind == Directory:
			folder = entry.Path
		default:
			return h.unreachableEntry(entry, rest), nil
		}
	}
	entry, err := h.entryAt(folder)
	return entry, failure("look at", path, err)
}

func (h *Host) mayFollow(link Entry, rule linkRule) error {
	if rule != followAnyones && rule != keepAnyones && !h.trusts(link.UID) {
		return fmt.Errorf("refusing to follow %s: the link belongs to %s, who could point it anywhere; "+
			"use the path that it leads to, or make root its owner", link.Path, h.Users.Name(link.UID))
	}
	if link.isMagic {
		return fmt.Errorf("%s %w", link.Path, errMagicLink)
	}
	return nil
}

func (h *Host) entryAt(path string) (Entry, error) {
	if planned := h.overlay.find(path); planned != nil {
		if h.overlay.met++; h.doubts.looker == byCommand {
			h.Doubt(planned.change)
		}
		return planned.Entry, nil
	}
	entry, err := h.lookAt(path)
	if errors.Is(err, unix.ENOENT) {
		return entry, nil
	}
	return entry, err
}

// unreachableEntry describes a path that cannot exist, because a part of it is missing or is no folder.
func (h *Host) unreachableEntry(obstacle Entry, rest []string) Entry {
	entry := Entry{Path: filepath.Join(obstacle.Path, filepath.Join(rest...))}
	switch {
	case obstacle.Kind != Absent:
		entry.Unreachable = fmt.Errorf("%s is a %s, not a folder; remove it or choose another path", obstacle.Path, obstacle.Kind)
	case slices.Contains(rest, ".."):
		entry.Unreachable = fmt.Errorf(`the folder %s does not exist; write the path without ".."`, obstacle.Path)
	case h.Assumes():
		// The folders are made when something is put in them.
		entry.missingParents = len(rest)
	default:
		entry.missingParents = len(rest)
		entry.Unreachable = Missing(fmt.Sprintf("the folder %s does not exist; declare it first, with directory(%q, {recursive: true})",
			obstacle.Path, filepath.Dir(entry.Path)))
	}
	return entry
}

// absolute does not clean the path, since ".." after a link is not the link's folder.
func (h *Host) absolute(path string) (string, error) {
	if path == "" {
		return "", errors.New("the path is empty; check the value that it is built from")
	}
	if filepath.IsAbs(path) {
		return path, nil
	}
	working, err := h.System.GetwdDirect()
	if err != nil {
		return "", failure("find the working folder for", path, err)
	}
	return strings.TrimSuffix(working, "/") + "/" + path, nil
}

func components(path string) []string {
	return slices.DeleteFunc(strings.Split(path, "/"), func(name string) bool { return name == "" || name == "." })
}
