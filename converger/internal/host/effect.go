package host

import (
	"io/fs"
	"path/filepath"
	"slices"

	"agentd/converger/internal/system"
)

// These bound the old content that one run holds for undoing.
const (
	LargestKept = 4 << 20
	mostKept    = 32 << 20
	mostInTree  = 2000
)

// Image is what stands at a path, as far as undoing a change needs to know.
type Image struct {
	Kind   Kind   `json:"kind,omitempty"`
	Mode   uint32 `json:"mode,omitempty"`
	UID    uint32 `json:"uid,omitempty"`
	GID    uint32 `json:"gid,omitempty"`
	Target string `json:"target,omitempty"`
	// Digest is empty where a file's content was not looked at.
	Digest string `json:"digest,omitempty"`
}

// Image describes the entry, without its content.
func (e Entry) Image() Image {
	return Image{Kind: e.Kind, Mode: e.Mode, UID: e.UID, GID: e.GID, Target: e.Target}
}

// Access gives an entry the image's owner, group and mode.
func (i Image) Access() Access {
	return Access{}.Over(Entry{Kind: i.Kind, Mode: i.Mode, UID: i.UID, GID: i.GID})
}

// Effect is one change to one path.
type Effect struct {
	Path   string `json:"path"`
	Before Image  `json:"before,omitzero"`
	After  Image  `json:"after,omitzero"`
	// Adjusted means that only the owner, group or mode changed.
	Adjusted bool `json:"adjusted,omitempty"`
	// Old is the content that was replaced or deleted. Lost says why something of Before is not kept.
	Old  string `json:"-"`
	Lost string `json:"lost,omitempty"`
	// Kept and Secret are for a run that its own process may take back. Kept is content that is too large for Old.
	Kept   *Content `json:"-"`
	Secret bool     `json:"-"`
}

// intent says what a change is about to do to whatever is at its path. The zero value replaces it.
type intent struct {
	adjusts, inPlace, removes, onlyIfEmpty bool
	// digest is that of the new content, if it is known.
	digest string
	// makes is set for a new folder or link, and target for a link.
	makes  Kind
	target string
	// seen, if set, is shared with the work.
	seen *sightings
}

// sightings lets a change and its record look at the path once for both.
type sightings struct {
	// wasAbsent is set before the work. The work sets made if it has the status of what it put there.
	wasAbsent bool
	made      Entry
}

// TakeEffects returns the changes to paths since it was last called.
func (h *Host) TakeEffects() (effects []Effect) {
	effects, h.effects = h.effects, nil
	return effects
}

// recordChange runs work, and records what it did to p as effects.
func (h *Host) recordChange(p place, how intent, work func(place) error) error {
	before, err := h.lookWithTarget(p)
	if err != nil {
		return err
	}
	if how.seen != nil {
		how.seen.wasAbsent = before.Kind == Absent
	}
	effects := []Effect{h.backUp(before, how)}
	h.announce(effects[0], how)
	if before.Kind == Directory && !how.adjusts && !how.onlyIfEmpty {
		effects = h.backUpTree(before)
	}
	// Any command that runs during a change to a file is that file's verify command.
	defer func(commands int) { h.verifyCommands += h.commands - commands }(h.commands)
	kept := h.offer(p, before, how)
	err = h.transaction.runUndoably(h, p, before, how, kept, func(p place) error { return h.runKeeping(kept, p, before, how, work) })
	if h.ownLinks = nil; err != nil {
		return err
	}
	after, err := h.lookAfter(p, how)
	own := &effects[len(effects)-1]
	own.After = after.Image()
	own.After.Digest = how.digest
	if h.effects == nil {
		h.effects = effects
	} else {
		h.effects = append(h.effects, effects...)
	}
	return err
}

// lookAfter returns what a change has left at p.
func (h *Host) lookAfter(p place, how intent) (Entry, error) {
	switch {
	case how.seen != nil && how.seen.made.Kind != Absent:
		return how.seen.made, nil
	case how.makes == Symlink:
		entry, err := p.look()
		if entry.Kind == Symlink {
			entry.Target = how.target
		}
		return entry, err
	}
	return h.lookWithTarget(p)
}

// lookWithTarget also reads the text of a link.
func (h *Host) lookWithTarget(p place) (Entry, error) {
	entry, err := p.look()
	if err == nil && entry.Kind == Symlink {
		return h.lookAt(p.path)
	}
	return entry, err
}

// backUp starts the effect for an entry that is about to change, with its old content if that can be held.
func (h *Host) backUp(entry Entry, how intent) Effect {
	effect := Effect{Path: h.key(entry.Path), Before: entry.Image(), Adjusted: how.adjusts}
	switch {
	case how.adjusts || entry.Kind == Absent || entry.Kind == Directory || entry.Kind == Symlink:
	case entry.Kind != File:
		effect.Lost = "it was a " + string(entry.Kind)
	case entry.Size > LargestKept:
		effect.Lost = "it was over 4 MiB"
	case h.backedUp+entry.Size > mostKept:
		effect.Lost = "the run had backed up 32 MiB already"
	default:
		content, err := h.Read(entry, LargestKept)
		if err != nil || content.open != nil {
			effect.Lost = "it could not be read"
			break
		}
		effect.Old, effect.Before.Digest = content.text, content.Digest
		h.backedUp += content.Size
	}
	if h.KeepsAll && entry.Kind == File && effect.Lost != "" {
		effect.Kept = h.keep(entry, how)
	}
	return effect
}

// backUpTree is backUp for a folder and all that it holds, with the folder last. It leaves out
// the old files that are set aside there.
func (h *Host) backUpTree(folder Entry) (effects []Effect) {
	err := fs.WalkDir(system.DirFS(h.System, folder.Path), ".", func(path string, found fs.DirEntry, err error) error {
		switch {
		case err != nil || len(effects) == mostInTree:
			return errChangedMeanwhile
		case IsSetAside(found.Name()) && found.IsDir():
			return fs.SkipDir
		case IsSetAside(found.Name()):
			return nil
		}
		entry, err := h.lookAt(filepath.Join(folder.Path, path))
		effects = append(effects, h.backUp(entry, intent{}))
		return err
	})
	if err != nil {
		return []Effect{{Path: h.key(folder.Path), Before: folder.Image(), Lost: "it held over 2,000 entries, or some that could not be read"}}
	}
	slices.Reverse(effects)
	return effects
}

// Look returns the image of what is at an absolute path. It reads a file only if withDigest is set.
func (h *Host) Look(path string, withDigest bool) (Image, error) {
	entry, err := h.Inspect(path)
	image := entry.Image()
	if err == nil && entry.Kind == File && withDigest {
		var content Content
		content, err = h.Read(entry, 0)
		image.Digest = content.Digest
	}
	return image, err
}
