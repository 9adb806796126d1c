package builtin

import (
	"errors"
	"strings"

	"agentd/converger/resource"
)

var executeType = resource.Define[execute](resource.Type{
	Name:        "execute",
	Description: "A command. It runs every time, unless creates or a guard holds it back.",
	Example:     `execute("make a token", {command: "head -c 32 /dev/urandom > token", umask: "077", creates: "token"})`,
	Actions:     []resource.Action{{Name: actionRun, Description: "Run the command."}},
	Imperative:  true,
})

type execute struct {
	Command words `prop:"command,name" doc:"A line for /bin/sh, or a list of a program and its arguments, which no shell reads."`
	process
	health
}

func (e *execute) Validate() error {
	if strings.TrimSpace(e.Command.line) == "" && (len(e.Command.list) == 0 || e.Command.list[0] == "") {
		return errors.New("command is empty; check the value that it is built from")
	}
	return e.validate()
}

func (e *execute) Plan(ctx *resource.Context, _ string) ([]resource.Step, error) {
	return e.plan(ctx, e.Command, "")
}
