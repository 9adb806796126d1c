package builtin

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"agentd/converger/event"
	"agentd/converger/internal/textedit"
	"agentd/converger/resource"
)

const (
	actionPresent = "present"
	actionAbsent  = "absent"
)

var lineType = resource.Define[fileLine](resource.Type{
	Name:        "line",
	Description: "One line of a file whose other lines are left alone.",
	Example:     `line("port", {path: "app.conf", pattern: "^#?port ", line: "port 8080"})`,
	Actions: []resource.Action{
		{Name: actionPresent, Description: "Put line in the place of every line that matches pattern. If none does, and line is not there, add it at the end."},
		{Name: actionAbsent, Description: "Delete every line that matches pattern or equals line."},
	},
})

type fileLine struct {
	editedFile
	Line    editedLine  `prop:"line" doc:"The line, without its ending. It is plain text, so $1 and backslashes stay as they are."`
	Pattern linePattern `prop:"pattern" doc:"A regular expression in Go's syntax, tried on each line without its ending."`
}

type linePattern struct{ compiled *regexp.Regexp }

func (*linePattern) Kind() string { return "string" }

func (p *linePattern) Set(v any) (err error) {
	var text nonEmpty
	if err := text.Set(v); err != nil {
		return err
	}
	if p.compiled, err = regexp.Compile(string(text)); err != nil {
		return fmt.Errorf("must be a regular expression: %w", err)
	}
	return nil
}

func (l *fileLine) Validate() error {
	if l.Line == "" && l.Pattern.compiled == nil {
		return errors.New(`it needs the property "line", or "pattern" to delete lines`)
	}
	return nil
}

func (l *fileLine) matches(text string) bool {
	return l.Line != "" && text == string(l.Line) || l.Pattern.compiled != nil && l.Pattern.compiled.MatchString(text)
}

func (l *fileLine) Wants(ctx *resource.Context, _ string) ([]resource.Want, error) {
	wants := []resource.Want{{Property: "line", Value: string(l.Line)}}
	if l.Pattern.compiled != nil {
		wants = append(wants, resource.Want{Property: "=pattern", Value: l.Pattern.compiled.String()})
	}
	return l.appendWants(ctx.Host, wants), nil
}

func (l *fileLine) Plan(ctx *resource.Context, action string) ([]resource.Step, error) {
	if action == actionPresent && l.Line == "" {
		return nil, errors.New(`the action present needs the property "line"; to delete lines, set action: "absent"`)
	}
	return l.plan(ctx, func(text string) (string, []event.Change, error) {
		after, changes := l.edit(action, text)
		return after, changes, nil
	})
}

func (l *fileLine) Rewrite(action, text string) (string, error) {
	after, _ := l.edit(action, text)
	return after, nil
}

func (l *fileLine) edit(action, text string) (_ string, changes []event.Change) {
	document := textedit.Parse(text)
	if action == actionAbsent {
		document.RemoveLines(l.matches)
	} else if old := document.SetLine(l.matches, string(l.Line)); old != "" {
		// An added line has no From: the last run's line may well still be there.
		// The change outlives the action, and without a copy it would keep the whole text in memory.
		changes = []event.Change{{Property: "line", From: strings.Clone(old), To: string(l.Line)}}
	}
	return document.String(), changes
}
