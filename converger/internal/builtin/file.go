package builtin

import (
	"errors"
	"fmt"
	"slices"

	"agentd/converger/internal/host"
	"agentd/converger/resource"
	"agentd/converger/value"
)

const actionEdit = "edit"

var fileType = resource.Define[file](resource.Type{
	Name:        "file",
	Peek:        resource.PeekAtGivenContent,
	Description: "A file, with its content given in the recipe or left alone.",
	Example:     `file("motd", {content: "Welcome.\n", mode: "0644"})`,
	Actions: append(slices.Clip(fileActions),
		resource.Action{Name: actionEdit, Description: "Replace the content of the file, which must exist, with what block makes of it."}),
})

type file struct {
	managedFile
	Content *string    `prop:"content" doc:"The whole content. Without it, a new file is empty and an existing one keeps what it has."`
	Block   value.Func `prop:"block" doc:"For edit: a function that is given the content and returns the new content. Given its own result, it must change nothing."`
}

func (f *file) load(*resource.Context) (*host.Content, error) {
	if f.Content == nil {
		return nil, nil
	}
	return new(host.Text(*f.Content)), nil
}

func (f *file) Wants(ctx *resource.Context, action string) ([]resource.Want, error) {
	if action == actionEdit {
		return f.appendWants(ctx.Host, []resource.Want{resource.Unstated}), nil
	}
	return f.wants(ctx, action, f)
}

func (f *file) Plan(ctx *resource.Context, action string) ([]resource.Step, error) {
	switch {
	case action == actionEdit && f.Block == nil:
		return nil, errors.New(`the action edit needs the property "block", a function from the old content to the new`)
	case action == actionEdit:
		return f.planEdit(ctx, false, settling(f, action, unsettledBlock))
	case action == actionCreate && f.Block != nil && f.Content == nil:
		return nil, errors.New(`only the action edit calls block; set action: "edit"`)
	}
	return f.plan(ctx, action, f)
}

const unsettledBlock = "block changes its own result again, so the file would never settle; have it look whether its edit is already made"

func (f *file) Rewrite(_, content string) (string, error) {
	if f.Block == nil {
		return content, nil
	}
	result, err := f.Block.Call(content)
	if err != nil {
		return "", err
	}
	text, ok := value.String(result)
	if !ok {
		return "", fmt.Errorf("what block returns %w", resource.Mismatch("the new content as a string", result))
	}
	return text, nil
}
