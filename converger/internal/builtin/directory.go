package builtin

import (
	"errors"
	"io/fs"

	"agentd/converger/internal/host"
	"agentd/converger/resource"
)

var directoryType = resource.Define[directory](resource.Type{
	Name:        "directory",
	Peek:        resource.PeekAtEntry,
	Description: "A folder. What it holds is left alone.",
	Example:     `directory("app/shared/logs", {mode: "0750", recursive: true})`,
	Actions: []resource.Action{
		{Name: actionCreate, Description: "Create the folder, or bring its owner, group and mode into line. A link to a folder counts as that folder."},
		{Name: actionDelete, Description: "Delete the folder, which must be empty unless recursive is set."},
	},
})

type directory struct {
	Path nonEmpty `prop:"path,name,path" doc:"The folder."`
	permissions
	Recursive bool `prop:"recursive" default:"false" doc:"Create missing parents too, or delete all that the folder holds. Owner, group and mode apply only to the folder itself."`
}

func (d *directory) Wants(ctx *resource.Context, action string) ([]resource.Want, error) {
	if action == actionDelete {
		return wantKind(host.Absent), nil
	}
	return d.appendWants(ctx.Host, wantKind(host.Directory)), nil
}

func (d *directory) Plan(ctx *resource.Context, action string) ([]resource.Step, error) {
	entry, err := ctx.Host.Inspect(string(d.Path))
	if err != nil {
		return nil, err
	}
	if action == actionDelete {
		return d.planDelete(ctx.Host, entry)
	}
	if entry, err = follow(ctx.Host, entry, "create that folder, or delete the link"); err != nil {
		return nil, err
	}
	access, err := d.access(ctx.Host)
	switch {
	case err != nil:
		return nil, err
	case entry.Kind == host.Directory:
		return planAccess(ctx.Host, entry, access), nil
	case entry.Kind != host.Absent:
		return nil, wrongKind(entry, host.Directory, "delete it first, or choose another path")
	}
	return d.planCreate(ctx.Host, entry, access)
}

func (d *directory) planCreate(h *host.Host, entry host.Entry, access host.Access) ([]resource.Step, error) {
	makesParents := d.Recursive && errors.Is(entry.Unreachable, fs.ErrNotExist)
	if entry.Unreachable != nil && !makesParents {
		return nil, entry.Unreachable
	}
	return []resource.Step{{
		Changes: append(kindChanges(entry, host.Directory), accessChanges(h, entry, host.Directory, access)...),
		Apply:   func() error { return h.MakeDirectory(entry, access) },
		Pretend: func() { h.PretendDirectory(entry, access) },
	}}, nil
}

func (d *directory) planDelete(h *host.Host, entry host.Entry) ([]resource.Step, error) {
	switch {
	case entry.Kind != host.Directory && entry.Kind != host.Absent:
		return nil, wrongKind(entry, host.Directory, "delete it with file")
	case d.Recursive:
		return planRemoval(h, entry, h.RemoveTree), nil
	}
	return planRemoval(h, entry, h.Remove), nil
}
