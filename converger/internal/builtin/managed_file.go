package builtin

import (
	"fmt"
	"slices"
	"time"

	"agentd/converger/event"
	"agentd/converger/internal/host"
	"agentd/converger/resource"
)

const (
	actionCreateIfMissing = "create_if_missing"
	actionTouch           = "touch"
)

var fileActions = []resource.Action{
	{Name: actionCreate, Description: "Create the file, or bring its content, owner, group and mode into line."},
	{Name: actionCreateIfMissing, Description: "Create the file if nothing is at its path. Whatever is there is left alone."},
	{Name: actionDelete, Description: "Delete the file. A symbolic link is deleted itself, not what it leads to."},
	{Name: actionTouch, Description: "As create, then set the file's access and modification times to now.", Imperative: true},
}

// managedFile is embedded by every type that writes a whole file. Such a type adds only where
// the content comes from.
type managedFile struct {
	Path nonEmpty `prop:"path,name,path" doc:"The file. Its folder must exist."`
	permissions
	ModeOnWrite  *resource.Mode `prop:"mode_on_write" doc:"Without mode, the permission bits that the file gets whenever its content is written. itamae's are \"0600\"."`
	Verify       verifiers      `prop:"verify" doc:"Checks of new content, made before it takes effect: a command in which %{path} stands for the temporary file, or a function that is given that path and returns a bool."`
	AtomicUpdate bool           `prop:"atomic_update" default:"true" doc:"Replace the file by renaming. With false it is written in place, which keeps its inode and hard links, but readers may see it half written."`
	FollowLink   *bool          `prop:"manage_symlink_source" doc:"If the path is a symbolic link, manage the file that it leads to. When not given, that is done with a warning."`
	ForceUnlink  bool           `prop:"force_unlink" default:"false" doc:"Replace whatever else is at the path, even a folder with all that it holds. For a link, set manage_symlink_source to false as well."`
	Backup       backupCount    `prop:"backup" doc:"Accepted for recipes that come from Chef. No backup copies are made, and asking for some gives a warning when content is replaced."`

	// content is nil when it is not managed. It is loaded once, for both Wants and Plan.
	content *host.Content
}

// contentSource is what an embedding type provides.
type contentSource interface {
	// load returns nil to leave the content alone. It must not touch ctx.Host.
	load(ctx *resource.Context) (*host.Content, error)
}

func (f *managedFile) loadOnce(ctx *resource.Context, source contentSource) (err error) {
	if f.content == nil {
		f.content, err = source.load(ctx)
	}
	return err
}

func (f *managedFile) wants(ctx *resource.Context, action string, source contentSource) ([]resource.Want, error) {
	switch action {
	case actionDelete:
		return wantKind(host.Absent), nil
	case actionCreateIfMissing:
		return wantKind(host.File), nil
	}
	if err := f.loadOnce(ctx, source); err != nil {
		return nil, err
	}
	wants := wantKind(host.File)
	if f.content != nil {
		wants = append(wants, wantContent(ctx, *f.content))
	}
	return f.appendWants(ctx.Host, wants), nil
}

func (f *managedFile) plan(ctx *resource.Context, action string, source contentSource) ([]resource.Step, error) {
	switch action {
	case actionDelete:
		return f.planDelete(ctx.Host)
	case actionCreateIfMissing:
		if exists, err := ctx.Host.Exists(string(f.Path)); exists || err != nil {
			return nil, err
		}
	}
	if err := f.loadOnce(ctx, source); err != nil {
		return nil, err
	}
	entry, matches, err := f.inspect(ctx)
	if err != nil {
		return nil, err
	}
	steps, err := f.planCreate(ctx, action, entry, matches)
	if action == actionTouch && entry.Kind == host.File && err == nil {
		steps = append(steps, touchStep(ctx.Host, entry))
	}
	return steps, err
}

func (f *managedFile) planDelete(h *host.Host) ([]resource.Step, error) {
	entry, err := h.Inspect(string(f.Path))
	if err != nil {
		return nil, err
	}
	if entry.Kind == host.Directory {
		return nil, wrongKind(entry, host.File, "delete it with directory")
	}
	return planRemoval(h, entry, h.Remove), nil
}

// inspect finds the entry to manage, and whether its content is already known to be right.
func (f *managedFile) inspect(ctx *resource.Context) (entry host.Entry, matches bool, err error) {
	if f.content != nil {
		entry, matches, err = ctx.Host.InspectFile(string(f.Path), *f.content)
	} else {
		entry, err = ctx.Host.Inspect(string(f.Path))
	}
	if err == nil && entry.Kind == host.Symlink {
		entry, err = f.throughLink(ctx, entry)
	}
	switch {
	case err != nil:
		return entry, false, err
	case entry.Kind != host.File && entry.Kind != host.Absent && !f.ForceUnlink:
		return entry, false, wrongKind(entry, host.File, "set force_unlink: true to replace it")
	}
	return entry, matches || f.content == nil, entry.Unreachable
}

func (f *managedFile) throughLink(ctx *resource.Context, link host.Entry) (host.Entry, error) {
	const remedy = "to replace the link, set manage_symlink_source: false and force_unlink: true"
	if f.FollowLink != nil && !*f.FollowLink {
		return link, nil
	}
	entry, err := follow(ctx.Host, link, remedy)
	switch {
	case err != nil:
		return entry, err
	case entry.Kind != host.File:
		return entry, fmt.Errorf("%s is a link to the %s %s; %s", link.Path, entry.Kind, entry.Path, remedy)
	case f.FollowLink == nil:
		ctx.Log(event.Warn, fmt.Sprintf("%s is a link, so %s is managed instead; set manage_symlink_source: true if that is meant; %s",
			link.Path, entry.Path, remedy))
	}
	return entry, nil
}

func (f *managedFile) planCreate(ctx *resource.Context, action string, entry host.Entry, matches bool) ([]resource.Step, error) {
	access, err := f.access(ctx.Host)
	if err != nil {
		return nil, err
	}
	// No later run compares what create_if_missing wrote, so a crash must not leave it empty.
	write := host.Write{Access: access, InPlace: !f.AtomicUpdate, SyncFirst: action == actionCreateIfMissing}
	return f.planWrite(ctx, entry, matches, write)
}

// planWrite writes the file unless it has the right content already, in which case it only corrects its access.
func (f *managedFile) planWrite(ctx *resource.Context, entry host.Entry, matches bool, write host.Write) (_ []resource.Step, err error) {
	var old host.Content
	if entry.Kind == host.File {
		if !matches {
			if old, err = ctx.Host.Read(entry, largestDiffed); err != nil {
				return nil, err
			}
		}
		if matches || old.Digest == f.content.Digest {
			return planAccess(ctx.Host, entry, write.Access), nil
		}
	}
	return f.writeSteps(ctx, entry, old, write)
}

func (f *managedFile) writeSteps(ctx *resource.Context, entry host.Entry, old host.Content, write host.Write) ([]resource.Step, error) {
	if f.ModeOnWrite != nil && f.Mode == nil && f.content != nil {
		write.Access.Mode = host.To(uint32(*f.ModeOnWrite))
	}
	step := resource.Step{
		Changes: kindChanges(entry, host.File),
		Apply:   func() error { return ctx.Host.WriteFile(entry, write) },
		Pretend: func() { ctx.Host.PretendWrite(entry, write) },
	}
	if f.content == nil {
		write.Content = host.Text("")
	} else {
		change, texts, err := contentChange(old, *f.content)
		if err != nil {
			return nil, err
		}
		step.Changes, step.Text = append(step.Changes, change), texts
		write.Content, write.Verify = *f.content, f.Verify.check(ctx)
	}
	step.Changes = slices.Concat(step.Changes, accessChanges(ctx.Host, entry, host.File, write.Access))
	if f.Backup > 0 && entry.Kind == host.File {
		ctx.Log(event.Warn, "backup has no effect: no copy of the old "+entry.Path+" is made; remove the property")
	}
	return []resource.Step{step}, nil
}

func touchStep(h *host.Host, file host.Entry) resource.Step {
	show := func(t time.Time) string { return t.UTC().Format(time.RFC3339) }
	return resource.Step{
		Changes: []event.Change{{Property: "mtime", From: show(file.Modified), To: show(h.System.Now())}},
		Apply:   func() error { return h.Touch(file) },
		Pretend: func() {},
	}
}

// backupCount is a number of copies, or false for none.
type backupCount int64

func (*backupCount) Kind() string { return "int or false" }

func (b *backupCount) Set(v any) error {
	count, isCount := v.(int64)
	if !isCount && v != false {
		return resource.Mismatch("a number or false", v)
	}
	*b = backupCount(count)
	return nil
}
