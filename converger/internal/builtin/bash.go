package builtin

import "agentd/converger/resource"

var bashType = resource.Define[bash](resource.Type{
	Name:        "bash",
	Description: "A script for Bash. Only its last command decides whether it failed, unless flags has -e.",
	Example:     `bash("make the spool", {flags: "-euo pipefail", code: "mkdir -p spool/{in,out}", creates: "spool/out"})`,
	Actions:     scriptActions,
	Imperative:  true,
})

type bash struct {
	Interpreter nonEmpty `prop:"interpreter,trim" default:"bash" doc:"The Bash to use, by name or path."`
	scriptCode
}

func (b *bash) Plan(ctx *resource.Context, _ string) ([]resource.Step, error) {
	return b.planWith(ctx, b.Interpreter)
}
