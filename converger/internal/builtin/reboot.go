package builtin

import (
	"context"
	"strconv"

	"agentd/converger/event"
	"agentd/converger/internal/host"
	"agentd/converger/internal/systemd"
	"agentd/converger/resource"
)

const (
	rebootNow    = "reboot_now"
	rebootCancel = "cancel"
	rebootWork   = "the reboot"
)

var rebootType = resource.Define[reboot](resource.Type{
	Name:        "reboot",
	Description: "A reboot, once the run has succeeded and been recorded. Notify it or guard it, or the host reboots after every run.",
	Example: `reboot("new limits", {delay_mins: 1})
file("/etc/security/limits.d/app.conf", {content: "app - nofile 65536\n", notifies: "request_reboot reboot[new limits]"})`,
	Actions: []resource.Action{
		{Name: resource.Nothing, Description: "Wait for a notification."},
		{Name: "request_reboot", Description: "Reboot after the run."},
		{Name: rebootNow, Description: "Skip the rest of the run list, deliver the delayed notifications, and reboot."},
		{Name: rebootCancel, Description: "Withdraw this run's request."},
	},
	Imperative: true,
})

type reboot struct {
	Reason configLine     `prop:"reason" default:"Reboot by agentd" doc:"The message for users who are logged in."`
	Delay  resource.Count `prop:"delay_mins" default:"0" doc:"Minutes between the end of the run and the reboot."`
}

func (r *reboot) Plan(ctx *resource.Context, action string) ([]resource.Step, error) {
	shutdown := host.Tool("shutdown", "-r", "--", "+"+strconv.Itoa(int(r.Delay)), string(r.Reason))
	work := host.Postponed{
		Name: rebootWork, NeedsSuccess: true, EndsRun: action == rebootNow,
		Do: func(after context.Context) error { return systemd.RunFatal(after, ctx.Host, shutdown) },
	}
	// A later request does not put off a reboot_now.
	for _, earlier := range ctx.Host.Postponed() {
		if earlier.Name == rebootWork && earlier.EndsRun {
			work = earlier
		}
	}
	note, outcome := func() { ctx.Host.Postpone(work) }, "after the run"
	if action == rebootCancel {
		note, outcome = func() { ctx.Host.CancelPostponed(rebootWork) }, "cancelled"
	}
	return []resource.Step{{
		Changes: []event.Change{{Property: "reboot", To: outcome}},
		Apply:   func() error { note(); return nil },
		Pretend: note,
	}}, nil
}
