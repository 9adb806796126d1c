package builtin

import (
	"errors"
	"fmt"
	"strings"

	"agentd/converger/event"
	"agentd/converger/internal/host"
	"agentd/converger/internal/system"
	"agentd/converger/resource"
	"agentd/converger/value"
)

// editedFile is embedded by the types that manage part of a file.
type editedFile struct {
	Path nonEmpty `prop:"path,name,path" doc:"The file. A symbolic link is followed."`
	permissions
	IgnoreMissing bool      `prop:"ignore_missing" default:"true" doc:"A missing file counts as an empty one, and is created if there is something to add. With false it is an error."`
	Verify        verifiers `prop:"verify" doc:"Checks of the edited file, made before it takes effect, as for file."`
	AtomicUpdate  bool      `prop:"atomic_update" default:"true" doc:"Replace the file by renaming. With false it is written in place."`
}

// textEditor returns the new text, and what differed in the part that it manages.
type textEditor func(text string) (string, []event.Change, error)

func (e *editedFile) plan(ctx *resource.Context, edit textEditor) ([]resource.Step, error) {
	file := managedFile{Path: e.Path, permissions: e.permissions, Verify: e.Verify, AtomicUpdate: e.AtomicUpdate, FollowLink: new(true)}
	return file.planEdit(ctx, e.IgnoreMissing, edit)
}

func (f *managedFile) planEdit(ctx *resource.Context, mayBeMissing bool, edit textEditor) ([]resource.Step, error) {
	entry, err := ctx.Host.Inspect(string(f.Path))
	if err == nil && entry.Kind == host.Symlink {
		entry, err = f.throughLink(ctx, entry)
	}
	var before string
	switch {
	case err != nil:
	case entry.Kind == host.File:
		before, err = readForEditing(ctx.Host, entry)
	case entry.Kind != host.Absent:
		err = wrongKind(entry, host.File, "only a file can be edited")
	case !mayBeMissing && !ctx.Host.Assumes():
		err = host.Missing(entry.Path + " does not exist, so it cannot be edited; declare what makes it first")
	}
	if err != nil {
		return nil, err
	}
	after, changes, err := editAndNote(ctx, entry, before, edit)
	switch {
	case err != nil || entry.Kind == host.Absent && after == "":
		return nil, err
	case entry.Unreachable != nil:
		return nil, entry.Unreachable
	}
	if after != before && ctx.Rewrites != nil {
		ctx.Rewrites(before, after)
	}
	// The edit is kept until the run ends, and f with it, so only this copy holds the text.
	file := *f
	file.content = new(host.Text(after))
	steps, err := file.planCreate(ctx, actionCreate, entry, after == before)
	if err == nil && after != before {
		steps[0].Changes = append(changes, steps[0].Changes...)
		steps[0].Apply = unlessRewritten(ctx.Host, entry, before, steps[0].Apply)
	}
	return steps, err
}

// editAndNote applies edit to the text of a file, and tells the engine of it. It names the file by
// a path without links, so that all who edit it name it alike.
func editAndNote(ctx *resource.Context, file host.Entry, before string, edit textEditor) (string, []event.Change, error) {
	after, changes, err := edit(before)
	if path, pathErr := system.Abs(ctx.Host.System, file.Path); err == nil && pathErr == nil {
		noteEdit(ctx, "the content of "+path, after, func(text string) (string, error) {
			edited, _, err := edit(text)
			return edited, err
		})
	}
	return after, changes, err
}

// settling edits with a recipe's own code. It fails with refusal if that code would change the file in every run.
func settling(code resource.Rewriter, action, refusal string) textEditor {
	return func(before string) (string, []event.Change, error) {
		after, err := code.Rewrite(action, before)
		if err != nil || after == before {
			return after, nil, err
		}
		again, err := code.Rewrite(action, after)
		if err == nil && again != after {
			err = errors.New(refusal)
		}
		return after, nil, err
	}
}

func noteEdit(ctx *resource.Context, subject, result string, apply func(string) (string, error)) {
	if ctx.Edits != nil {
		ctx.Edits(resource.Edit{Subject: subject, Result: result, Apply: apply})
	}
}

// noteValue is noteEdit for a setting that has one value, which each resource replaces whole.
func noteValue(ctx *resource.Context, subject, wanted string) {
	noteEdit(ctx, subject, wanted, func(string) (string, error) { return wanted, nil })
}

func readForEditing(h *host.Host, file host.Entry) (string, error) {
	content, err := h.Read(file, value.MaxText)
	if err != nil {
		return "", err
	}
	text, loaded, err := content.Load(value.MaxText)
	if err == nil && !loaded {
		err = fmt.Errorf("%s is larger than %d MiB, the most that can be edited", file.Path, value.MaxText>>20)
	}
	return text, err
}

// unlessRewritten keeps an edit from undoing what another program wrote since the plan.
func unlessRewritten(h *host.Host, file host.Entry, before string, apply func() error) func() error {
	return func() error {
		var text string
		now, err := h.Inspect(file.Path)
		if err == nil && now.Kind == host.File {
			text, err = readForEditing(h, now)
		}
		if err != nil {
			return err
		}
		if now.Kind != file.Kind || text != before {
			return fmt.Errorf("something else wrote %s while it was being edited; run again", file.Path)
		}
		return apply()
	}
}

// editedLine is text that cannot become a second line.
type editedLine string

func (*editedLine) Kind() string { return "string" }

func (l *editedLine) Set(v any) error {
	if err := (*nonEmpty)(l).Set(v); err != nil {
		return err
	}
	if strings.ContainsAny(string(*l), "\r\n") {
		return errors.New("holds a line break; give one line, without its ending")
	}
	return nil
}
