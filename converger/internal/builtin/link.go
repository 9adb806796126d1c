package builtin

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"agentd/converger/event"
	"agentd/converger/internal/host"
	"agentd/converger/internal/system"
	"agentd/converger/resource"
)

var linkType = resource.Define[link](resource.Type{
	Name:        "link",
	Peek:        resource.PeekAtEntry,
	Description: "A symbolic or hard link. It is replaced in one step, so its path is never missing.",
	Example:     `link("current", {to: "releases/42"})`,
	Actions: []resource.Action{
		{Name: actionCreate, Description: "Create the link, in place of any link or file that is there."},
		{Name: actionDelete, Description: "Delete the link. Anything else at its path is an error."},
	},
})

type link struct {
	Path  nonEmpty `prop:"target_file,name,path" doc:"The link itself."`
	To    nonEmpty `prop:"to" doc:"What it leads to. A symbolic link holds this text as it is, so a relative one starts from the link's folder. A final slash is dropped if it leads to a file."`
	Type  string   `prop:"link_type" default:"symbolic" oneof:"symbolic|hard" doc:"The kind of link. A hard one takes no owner or group."`
	Force bool     `prop:"force" default:"true" doc:"Replace a file or another link that is at the path. With false that is an error, as in itamae."`
	ownership
}

// mayReplace is asked once it is known that entry is not the wanted link.
func (l *link) mayReplace(entry host.Entry) error {
	if l.Force || entry.Kind == host.Absent {
		return nil
	}
	return fmt.Errorf("%s exists, and is no link to %s; delete it first, or set force: true", entry.Path, l.To)
}

func (l *link) isHard() bool { return l.Type == "hard" }

func (l *link) Validate() error {
	switch {
	case l.isHard() && l.ownership != ownership{}:
		return errors.New("a hard link shares the owner and group of its file; set them there, with file")
	case l.isHard() && l.To == "":
		return errors.New(`a hard link needs the property "to"`)
	}
	return nil
}

func (l *link) Wants(ctx *resource.Context, action string) ([]resource.Want, error) {
	if action == actionDelete {
		return wantKind(host.Absent), nil
	}
	kind := host.Symlink
	if l.isHard() {
		kind = host.File
	}
	wants := append(wantKind(kind), resource.Want{Property: "to", Value: host.CleanPath(string(l.To))})
	return permissions{ownership: l.ownership}.appendWants(ctx.Host, wants), nil
}

func (l *link) Plan(ctx *resource.Context, action string) ([]resource.Step, error) {
	entry, err := ctx.Host.Inspect(string(l.Path))
	switch {
	case err != nil:
		return nil, err
	case action == actionDelete:
		return l.planDelete(ctx.Host, entry)
	case l.To == "":
		return nil, errors.New(`creating a link needs the property "to"`)
	case entry.Unreachable != nil:
		return nil, entry.Unreachable
	case entry.Kind == host.Directory:
		return nil, wrongKind(entry, host.Symlink, "delete it first, with directory")
	case l.isHard():
		return l.planHard(ctx.Host, entry)
	}
	access, err := permissions{ownership: l.ownership}.access(ctx.Host)
	switch {
	case err != nil:
		return nil, err
	case host.CleanPath(entry.Target) == host.CleanPath(string(l.To)) && !isBrokenBySlash(ctx.Host, entry, entry.Target):
		return planAccess(ctx.Host, entry, access), nil
	case isBrokenBySlash(ctx.Host, entry, string(l.To)):
		l.To = nonEmpty(host.TrimPath(string(l.To)))
	}
	if err := l.mayReplace(entry); err != nil {
		return nil, err
	}
	return l.planSymbolic(ctx.Host, entry, access), nil
}

// isBrokenBySlash reports whether a link's text ends in a slash and names something that is no
// folder. The kernel would not follow that link.
func isBrokenBySlash(h *host.Host, link host.Entry, text string) bool {
	if text == host.TrimPath(text) {
		return false
	}
	if !filepath.IsAbs(text) {
		text = filepath.Dir(link.Path) + "/" + text
	}
	found, err := h.Inspect(text)
	if err == nil {
		found, err = h.Follow(found)
	}
	return err == nil && found.Kind != host.Directory && found.Kind != host.Absent
}

func (l *link) planSymbolic(h *host.Host, entry host.Entry, access host.Access) []resource.Step {
	to := event.Change{Property: "to", From: host.CleanPath(entry.Target), To: host.CleanPath(string(l.To))}
	if to.From == to.To {
		to.From = entry.Target
	}
	return []resource.Step{{
		Changes: slices.Concat(kindChanges(entry, host.Symlink), []event.Change{to}, accessChanges(h, entry, host.Symlink, access)),
		Apply:   func() error { return h.Symlink(entry, string(l.To), access) },
		Pretend: func() { h.PretendSymlink(entry, string(l.To), access) },
	}}
}

func (l *link) planHard(h *host.Host, entry host.Entry) ([]resource.Step, error) {
	h.Assume(system.AssumedFile, string(l.To))
	source, err := h.Inspect(string(l.To))
	switch {
	case err != nil:
		return nil, err
	case source.Kind == host.Absent:
		return nil, host.Missing(fmt.Sprintf("%s does not exist, and a hard link needs a file to lead to; declare it first", l.To))
	case source.Kind != host.File:
		return nil, wrongKind(source, host.File, "use a symbolic link")
	case entry.Inode == source.Inode:
		return nil, nil
	}
	if err := l.mayReplace(entry); err != nil {
		return nil, err
	}
	change := event.Change{Property: "to", From: entry.Target, To: host.CleanPath(string(l.To))}
	if entry.Kind == host.File && entry.Names > 1 {
		// Its other name is not known, and may be the one that the last run asked for.
		number := func(e host.Entry) string { return strconv.FormatUint(e.Inode.Number, 10) }
		change = event.Change{Property: "inode", From: number(entry), To: number(source)}
	}
	return []resource.Step{{
		Changes: append(kindChanges(entry, host.File), change),
		Apply:   func() error { return h.HardLink(entry, source) },
		Pretend: func() { h.PretendHardLink(entry, source) },
	}}, nil
}

func (l *link) planDelete(h *host.Host, entry host.Entry) ([]resource.Step, error) {
	const remedy = "to delete it all the same, use file or directory"
	switch {
	case entry.Kind == host.Absent:
		return nil, nil
	case !l.isHard() && entry.Kind != host.Symlink:
		return nil, wrongKind(entry, host.Symlink, remedy)
	case l.isHard():
		source, err := h.Inspect(string(l.To))
		if err != nil {
			return nil, err
		}
		if source.Inode != entry.Inode || entry.Names < 2 {
			return nil, fmt.Errorf("%s is not a hard link to %s; %s", entry.Path, l.To, remedy)
		}
	}
	return planRemoval(h, entry, h.Remove), nil
}
