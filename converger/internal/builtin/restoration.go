package builtin

import (
	"errors"
	"io/fs"

	"agentd/converger/event"
	"agentd/converger/internal/host"
	"agentd/converger/resource"
)

// Restoration is the planner behind a rollback or a prune. It is no type of its own.
type Restoration struct {
	Path string
	To   host.Image
	// Content is nil where a file keeps what it has.
	Content *host.Content
}

// Plan implements resource.Planner.
func (r *Restoration) Plan(ctx *resource.Context, _ string) ([]resource.Step, error) {
	h := ctx.Host
	entry, err := h.Inspect(r.Path)
	if err != nil {
		return nil, err
	}
	var steps []resource.Step
	if entry.Kind != host.Absent && entry.Kind != r.To.Kind && (r.To.Kind == host.Absent || r.To.Kind == host.Directory || entry.Kind == host.Directory) {
		steps, entry = planRemoval(h, entry, h.Remove), host.Entry{Path: entry.Path}
	}
	if r.To.Kind == host.Absent {
		return inWritableFolder(h, entry, steps), nil
	}
	if entry.Unreachable != nil && (r.To.Kind != host.Directory || !errors.Is(entry.Unreachable, fs.ErrNotExist)) {
		return nil, entry.Unreachable
	}
	more, err := r.planPresent(ctx, entry)
	return inWritableFolder(h, entry, append(steps, more...)), err
}

func (r *Restoration) planPresent(ctx *resource.Context, entry host.Entry) ([]resource.Step, error) {
	h, access := ctx.Host, r.To.Access()
	step := resource.Step{Changes: kindChanges(entry, r.To.Kind)}
	switch {
	case r.Content != nil:
		file := managedFile{content: r.Content}
		return file.planWrite(ctx, entry, false, host.Write{Access: access, SyncFirst: true})
	case r.To.Kind == host.Symlink && entry.Target != r.To.Target:
		step.Changes = append(step.Changes, event.Change{Property: "to", From: entry.Target, To: r.To.Target})
		step.Apply, step.Pretend = func() error { return h.Symlink(entry, r.To.Target, access) }, func() { h.PretendSymlink(entry, r.To.Target, access) }
	case entry.Kind == r.To.Kind:
		return planAccess(h, entry, access), nil
	case r.To.Kind == host.Directory:
		step.Apply, step.Pretend = func() error { return h.MakeDirectory(entry, access) }, func() { h.PretendDirectory(entry, access) }
	default:
		return nil, errors.New("the file is gone, and only its owner and mode were kept")
	}
	step.Changes = append(step.Changes, accessChanges(h, entry, r.To.Kind, access)...)
	return []resource.Step{step}, nil
}
