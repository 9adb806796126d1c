package builtin

import (
	"errors"
	"slices"
	"strings"

	"agentd/converger/resource"
)

var scriptType = resource.Define[script](resource.Type{
	Name:        "script",
	Description: "Code for an interpreter. It runs every time, unless creates or a guard holds it back. The code is handed over as /dev/fd/3, and appears neither on disk nor on a command line.",
	Example:     `script("list the kernel", {interpreter: "sh", flags: "-eu", code: "uname -r > kernel.txt", creates: "kernel.txt"})`,
	Actions:     scriptActions,
	Imperative:  true,
})

var scriptActions = []resource.Action{{Name: actionRun, Description: "Run the code."}}

type script struct {
	Interpreter nonEmpty `prop:"interpreter,required,trim" doc:"The program that runs the code, by name or path."`
	scriptCode
}

func (s *script) Plan(ctx *resource.Context, _ string) ([]resource.Step, error) {
	return s.planWith(ctx, s.Interpreter)
}

// scriptCode is embedded by script and by the types that bring their own interpreter.
type scriptCode struct {
	Code  string `prop:"code,required" doc:"The code to run."`
	Flags words  `prop:"flags" doc:"Arguments for the interpreter: a list, or a string that is split at blanks."`
	process
}

func (s *scriptCode) Validate() error {
	switch {
	case s.Code == "":
		return errors.New("code is empty; check the value that it is built from")
	case strings.ContainsAny(s.Flags.line, "'\"\\$`"):
		return errors.New("no shell reads flags, so quotes and variables do not work there; give a list")
	}
	return s.validate()
}

func (s *scriptCode) planWith(ctx *resource.Context, interpreter nonEmpty) ([]resource.Step, error) {
	args := slices.Concat([]string{string(interpreter)}, strings.Fields(s.Flags.line), s.Flags.list)
	return s.plan(ctx, words{list: args}, s.Code)
}
