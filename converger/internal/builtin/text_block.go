package builtin

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentd/converger/event"
	"agentd/converger/internal/host"
	"agentd/converger/internal/textedit"
	"agentd/converger/resource"
)

var textBlockType = resource.Define[textBlock](resource.Type{
	Name:        "text_block",
	Description: "Some lines between two marker comments, in a file whose other lines are left alone.",
	Example:     `text_block("cluster", {path: "hosts", content: "10.0.0.1 db\n10.0.0.2 web\n"})`,
	Actions: []resource.Action{
		{Name: actionPresent, Description: "Put content between the markers, which are added at the end if they are not there."},
		{Name: actionAbsent, Description: "Delete the markers and all between them."},
	},
})

type textBlock struct {
	editedFile
	Content    *string    `prop:"content" doc:"The lines. They get the file's own line ending."`
	Marker     editedLine `prop:"marker,name" doc:"What tells this block from others in the file. The markers are \"# BEGIN agentd MARKER\" and \"# END agentd MARKER\"."`
	Comment    editedLine `prop:"comment" default:"#" doc:"What begins a comment in this file."`
	CommentEnd editedLine `prop:"comment_end" doc:"What ends a comment, such as -->."`
}

func (b *textBlock) markers() textedit.Markers {
	marker := func(word string) string {
		return strings.TrimSpace(fmt.Sprintf("%s %s agentd %s %s", b.Comment, word, b.Marker, b.CommentEnd))
	}
	return textedit.Markers{Begin: marker("BEGIN"), End: marker("END")}
}

func (b *textBlock) body() []string {
	if b.Content == nil {
		return nil
	}
	return textedit.Parse(*b.Content).Lines()
}

func blockDigest(lines []string) string { return host.Text(strings.Join(lines, "\n")).Digest }

func (b *textBlock) Validate() error {
	markers := b.markers()
	for _, text := range b.body() {
		if text = strings.TrimSpace(text); text == markers.Begin || text == markers.End {
			return fmt.Errorf("content holds the block's own marker %q; leave it out, or choose another marker", text)
		}
	}
	return nil
}

func (b *textBlock) Wants(ctx *resource.Context, action string) ([]resource.Want, error) {
	wants := []resource.Want{{Property: "=marker", Value: b.markers().Begin}}
	if action == actionPresent {
		// The digest, which hosts have stored, leaves out the last line end. A plan's diff needs it.
		content := host.Text(strings.Join(b.body(), "\n") + "\n")
		content.Digest = blockDigest(b.body())
		wants = append(wants, resource.Want{Property: "block", Value: wantContent(ctx, content).Value})
	}
	return b.appendWants(ctx.Host, wants), nil
}

func (b *textBlock) Plan(ctx *resource.Context, action string) ([]resource.Step, error) {
	if action == actionPresent && b.Content == nil {
		return nil, errors.New(`the action present needs the property "content"; to delete the block, set action: "absent"`)
	}
	return b.plan(ctx, func(text string) (_ string, changes []event.Change, err error) {
		document, body := textedit.Parse(text), b.body()
		var old []string
		if action == actionAbsent {
			err = document.RemoveBlock(b.markers())
		} else {
			old, err = document.SetBlock(b.markers(), body)
		}
		if err != nil {
			return "", nil, fmt.Errorf("%s: %w", b.Path, err)
		}
		if old != nil && !slices.Equal(old, body) {
			changes = []event.Change{{Property: "block", From: blockDigest(old), To: blockDigest(body)}}
		}
		return document.String(), changes, nil
	})
}
