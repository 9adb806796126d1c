package builtin

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"agentd/converger/event"
	"agentd/converger/internal/archive"
	"agentd/converger/internal/host"
	"agentd/converger/resource"
	"agentd/converger/value"
)

var archiveFileType = resource.Define[archiveFile](resource.Type{
	Name:        "archive_file",
	Description: "The contents of a zip file, or of a tar file that is plain or packed with gzip, bzip2, xz or zstd.",
	Example:     `archive_file("app.tar.gz", {destination: "app", strip_components: 1, overwrite: "auto"})`,
	Actions:     []resource.Action{{Name: "extract", Description: "Unpack the archive. What it lacks is never deleted."}},
})

type archiveFile struct {
	Path        nonEmpty `prop:"path,name,trim" doc:"The archive, on the host."`
	Destination nonEmpty `prop:"destination,required,path" doc:"The folder to unpack it in. It is created, with its parents. Owner and group apply to a new one, and to all that is unpacked."`
	ownership
	Mode            resource.Mode   `prop:"mode" default:"755" doc:"The permission bits of a new destination."`
	Overwrite       overwriting     `prop:"overwrite" default:"false" doc:"With false, a destination that holds anything is left alone. With true or \"auto\", each run compares it with the archive and mends what differs."`
	StripComponents resource.Count  `prop:"strip_components" default:"0" doc:"Drop this many leading components of each name."`
	Options         []archiveOption `prop:"options" default:"time" doc:"\"time\" gives files the archive's modification times. \"permissions\" keeps setuid, setgid, sticky, and write bits for others than the owner."`
}

type overwriting bool

func (*overwriting) Kind() string { return `bool or "auto"` }

func (o *overwriting) Set(v any) error {
	truth, isBool := v.(bool)
	if !isBool && v != "auto" {
		return fmt.Errorf(`must be true, false or "auto", not %s`, value.Show(v))
	}
	*o = overwriting(truth || !isBool)
	return nil
}

type archiveOption string

func (*archiveOption) Kind() string { return "string" }

func (o *archiveOption) Set(v any) error {
	text, _ := value.String(v)
	if text != "time" && text != "permissions" {
		return fmt.Errorf(`may list "time" and "permissions", not %s`, value.Show(v))
	}
	*o = archiveOption(text)
	return nil
}

// archiveNote is what was last unpacked in a destination.
type archiveNote struct {
	Digest string `json:"digest"`
	// Unfinished keeps half an archive from passing for a whole one.
	Unfinished bool `json:"unfinished"`
}

func (a *archiveFile) Wants(*resource.Context, string) ([]resource.Want, error) {
	how := fmt.Sprintf("%q %q %q %v %d %q", a.Path, a.Owner, a.Group, a.Overwrite, a.StripComponents, a.Options)
	return append(wantKind(host.Directory), resource.Want{Property: "=archive", Value: how}), nil
}

func (a *archiveFile) Plan(ctx *resource.Context, _ string) ([]resource.Step, error) {
	root, err := findFolder(ctx.Host, a.Destination)
	if err != nil {
		return nil, err
	} else if root.Unreachable != nil && !errors.Is(root.Unreachable, fs.ErrNotExist) {
		return nil, root.Unreachable
	}
	u := &unpacking{archiveFile: a, ctx: ctx, root: root}
	// Several archives may share a destination.
	if u.note, err = noteOn[archiveNote](ctx, "archives", root.Path+"/\x00"+strings.ReplaceAll(string(a.Path), "/", "\x00")); err != nil {
		return nil, err
	}
	noted, err := u.note.read()
	if err != nil {
		return nil, err
	}
	if !bool(a.Overwrite) && !noted.Unfinished {
		if names, err := ctx.Host.List(root); err != nil || len(names) > 0 {
			return nil, err
		}
	}
	if err := u.compare(); err != nil {
		return nil, err
	}
	ctx.Follows(resource.Upstream{Name: string(a.Path), Property: "archive", Value: u.source.Digest})
	isNewPlaceholder := noted.Digest != u.source.Digest && ctx.Host.IsPlaceholder(u.source)
	if len(u.work) == 0 && root.Kind != host.Absent && !noted.Unfinished && !isNewPlaceholder {
		return nil, nil
	}
	changes := kindChanges(root, host.Directory)
	if noted.Digest != "" && noted.Digest != u.source.Digest {
		changes = append(changes, event.Change{Property: "archive", From: noted.Digest, To: u.source.Digest})
	}
	return []resource.Step{{Changes: append(changes, u.summary()), Apply: u.apply, Pretend: u.pretend}}, nil
}

func (a *archiveFile) modeOf(m archive.Member) host.Setting {
	mode := m.Mode
	if !slices.Contains(a.Options, "permissions") {
		mode &= 0o755
	}
	if m.Kind == host.Directory {
		// Else only root could fill it.
		mode |= 0o700
	}
	return host.Setting{Value: mode, Given: m.Kind != host.Symlink}
}
