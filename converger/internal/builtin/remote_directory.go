package builtin

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agentd/converger/internal/host"
	"agentd/converger/resource"
)

var remoteDirectoryType = resource.Define[remoteDirectory](resource.Type{
	Name:        "remote_directory",
	Description: "A copy of a folder in a cookbook's files/ folder, with all that it holds.",
	Example:     `remote_directory("www", {source: "site", purge: true})`,
	Actions: []resource.Action{
		{Name: actionCreate, Description: "Copy what is missing or differs."},
		{Name: actionCreateIfMissing, Description: "Copy only the files that are missing."},
		{Name: actionDelete, Description: "Delete the folder, and with recursive all that it holds."},
	},
})

type remoteDirectory struct {
	Path     nonEmpty `prop:"path,name,path" doc:"The folder. Owner, group and mode apply to it and to the folders that are copied."`
	Source   nonEmpty `prop:"source,trim" doc:"The folder to copy. The default is the path's last component."`
	Cookbook nonEmpty `prop:"cookbook" doc:"The cookbook that holds it, if not the declaring one."`
	permissions
	FilesOwner  account       `prop:"files_owner" doc:"The user who owns the files."`
	FilesGroup  account       `prop:"files_group" doc:"The group that owns the files."`
	FilesMode   resource.Mode `prop:"files_mode" default:"0644" doc:"The files' permission bits."`
	FilesBackup backupCount   `prop:"files_backup" doc:"As backup is for file."`
	Overwrite   bool          `prop:"overwrite" default:"true" doc:"With false, files that exist are left alone."`
	Purge       bool          `prop:"purge" default:"false" doc:"Delete everything in the folder that is not in the source, even what other resources manage. No link is followed."`
	Recursive   bool          `prop:"recursive" default:"true" doc:"Create missing parents too, or delete all that the folder holds."`

	items []copiedItem
}

// copiedItem is a file, or a folder if it has no content.
type copiedItem struct {
	name    string
	content *host.Content
}

func (r *remoteDirectory) itself() *directory {
	return &directory{Path: r.Path, permissions: r.permissions, Recursive: r.Recursive}
}

func (r *remoteDirectory) filePermissions() permissions {
	return permissions{ownership{r.FilesOwner, r.FilesGroup}, &r.FilesMode}
}

func (r *remoteDirectory) keepsFiles(action string) bool {
	return !r.Overwrite || action == actionCreateIfMissing
}

func (r *remoteDirectory) load(ctx *resource.Context) error {
	if r.items != nil {
		return nil
	}
	source := cmp.Or(string(r.Source), filepath.Base(string(r.Path)))
	names, err := ctx.Sources.Folder(string(r.Cookbook), source)
	if errors.Is(err, fs.ErrNotExist) {
		// No earlier resource could have made it.
		return errors.New(err.Error())
	} else if err != nil {
		return err
	}
	items := make([]copiedItem, len(names))
	for i, name := range names {
		var isFolder bool
		if items[i].name, isFolder = strings.CutSuffix(name, "/"); isFolder {
			continue
		}
		file, err := ctx.Sources.File(string(r.Cookbook), path.Join(source, name))
		if err != nil {
			return err
		}
		items[i].content = new(host.Stream(file.Digest, file.Size, file.Open))
	}
	r.items = items
	return nil
}

func (r *remoteDirectory) Wants(ctx *resource.Context, action string) ([]resource.Want, error) {
	wants, err := r.itself().Wants(ctx, action)
	if action == actionDelete || err != nil {
		return wants, err
	}
	if err := r.load(ctx); err != nil {
		return nil, err
	}
	if r.Purge {
		wants = append(wants, resource.Want{Property: "=purge"})
	}
	for _, item := range r.items {
		own := wantKind(host.File)
		if item.content == nil {
			own = r.appendWants(ctx.Host, wantKind(host.Directory))
		} else if !r.keepsFiles(action) {
			own = r.filePermissions().appendWants(ctx.Host, append(own, wantContent(ctx, *item.content)))
		}
		for _, want := range own {
			wants = append(wants, resource.Want{Property: propertyOf(item.name, want.Property), Value: want.Value})
		}
	}
	return wants, nil
}

func propertyOf(name, property string) string { return property + " of " + name }

// stepsOf says in each change which item it is about.
func stepsOf(name string, steps []resource.Step) []resource.Step {
	for _, step := range steps {
		for i := range step.Changes {
			step.Changes[i].Property = propertyOf(name, step.Changes[i].Property)
		}
	}
	return steps
}

func (r *remoteDirectory) Plan(ctx *resource.Context, action string) ([]resource.Step, error) {
	steps, err := r.itself().Plan(ctx, action)
	if action == actionDelete || err != nil {
		return steps, err
	}
	root, err := findFolder(ctx.Host, r.Path)
	if err = cmp.Or(err, r.load(ctx)); err != nil {
		return nil, err
	}
	tree := newFolderTree(ctx.Host, root)
	for _, item := range r.items {
		entry, err := tree.find(item.name)
		if err != nil {
			return nil, err
		}
		own, err := r.planItem(ctx, action, item, entry)
		if err != nil {
			return nil, err
		}
		steps = append(steps, stepsOf(item.name, inWritableFolder(ctx.Host, entry, own))...)
	}
	if !r.Purge {
		return steps, nil
	}
	// Purging comes last, so that a copy that fails has deleted nothing.
	purges, err := r.planPurge(tree)
	return append(steps, purges...), err
}

func (r *remoteDirectory) planItem(ctx *resource.Context, action string, item copiedItem, entry host.Entry) ([]resource.Step, error) {
	kind := host.File
	if item.content == nil {
		kind = host.Directory
	}
	switch {
	case kind == host.File && entry.Kind != host.Absent && entry.Kind != host.Directory && r.keepsFiles(action):
		return nil, nil
	case entry.Kind != kind && entry.Kind != host.Absent && !r.Purge:
		return nil, wrongKind(entry, kind, "delete it first, or set purge: true")
	case kind == host.File:
		file := managedFile{permissions: r.filePermissions(), AtomicUpdate: true, Backup: r.FilesBackup, content: item.content}
		if r.keepsFiles(action) {
			action = actionCreateIfMissing
		}
		return file.planCreate(ctx, action, entry, false)
	}
	access, err := r.access(ctx.Host)
	if err != nil || entry.Kind == host.Directory {
		return planAccess(ctx.Host, entry, access), err
	}
	steps, err := r.itself().planCreate(ctx.Host, host.Entry{Path: entry.Path}, access)
	if err == nil && entry.Kind != host.Absent {
		makeFolder := steps[0].Apply
		steps[0].Changes[0].From = string(entry.Kind)
		steps[0].Apply = func() error {
			if err := ctx.Host.Remove(entry); err != nil {
				return err
			}
			return makeFolder()
		}
	}
	return steps, err
}

func (r *remoteDirectory) planPurge(tree *folderTree) (steps []resource.Step, err error) {
	copied, folders := map[string]bool{}, []string{"."}
	for _, item := range r.items {
		if copied[item.name] = true; item.content == nil {
			folders = append(folders, item.name)
		}
	}
	for _, folder := range slices.DeleteFunc(folders, func(name string) bool { return !tree.folders[name] }) {
		names, err := tree.host.List(host.Entry{Path: filepath.Join(tree.root.Path, folder), Kind: host.Directory})
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if name = path.Join(folder, name); copied[name] {
				continue
			}
			entry, err := tree.find(name)
			if err != nil {
				return nil, err
			}
			removal := planRemoval(tree.host, entry, func(e host.Entry) error { return removeAny(tree.host, e.Path) })
			steps = append(steps, stepsOf(name, inWritableFolder(tree.host, entry, removal))...)
		}
	}
	return steps, nil
}
