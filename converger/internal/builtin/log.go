package builtin

import (
	"agentd/converger/event"
	"agentd/converger/resource"
)

var logType = resource.Define[logLine](resource.Type{
	Name:        "log",
	Description: "A line in the run's log, written at converge and in a dry run too. It is no change, so it notifies nobody: notify_group does that.",
	Example:     `log("the old layout is still in use", {level: "warn"})`,
	Actions: []resource.Action{
		{Name: "write", Description: "Write the message."},
		{Name: "advise", Description: "Write a message about the host as it is now. A dry run does not count it as unknown, even if its guards look at the host.", Advisory: true},
	},
	Imperative: true,
})

type logLine struct {
	Message string      `prop:"message,name" doc:"The text."`
	Level   event.Level `prop:"level" default:"info" oneof:"debug|info|warn|error|fatal" doc:"The message's log level. fatal is logged as error, and does not stop the run."`
}

func (l *logLine) Plan(ctx *resource.Context, _ string) ([]resource.Step, error) {
	if l.Level == "fatal" {
		l.Level = event.Error
	}
	write := func() error {
		ctx.Log(l.Level, l.Message)
		return nil
	}
	return []resource.Step{{Apply: write, Harmless: true}}, nil
}
