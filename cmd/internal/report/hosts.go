package report

import (
	"fmt"
	"strings"

	"agentd/agent/push"
	"agentd/converger/event"
)

// From returns a sink that labels what it shows with a host. Many may be used at once.
func (c *Console) From(host string) event.Sink {
	return func(e event.Event) {
		c.mu.Lock()
		defer c.mu.Unlock()
		// Progress is drawn later, and so needs the label in its text.
		if w, isWorking := e.(*event.Working); isWorking && !c.asJSON {
			e = &event.Working{Resource: "[" + host + "] " + w.Resource, Action: w.Action, Progress: w.Progress}
		} else {
			defer c.label(host)()
		}
		c.show(e)
	}
}

func (c *Console) label(host string) (undo func()) {
	c.out.host, c.errOut.host = host, host
	return func() { c.out.host, c.errOut.host = "", "" }
}

// HostFinished says at once what went wrong with a host.
func (c *Console) HostFinished(end *push.HostFinished) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.asJSON {
		c.out.eventLine(end)
	}
	if end.Error != "" {
		defer c.label(end.Host)()
		c.toStderr(func(o *Output) { o.lines(0, red, "", end.Error) })
	}
}

type pushFinished struct {
	Status event.Status `json:"status"`
	// Hosts counts them by status.
	Hosts map[push.Status]int `json:"hosts"`
}

func (pushFinished) Name() string { return "push_finished" }

// PushFinished gives each host a line.
func (c *Console) PushFinished(ends []*push.HostFinished) {
	c.mu.Lock()
	defer c.mu.Unlock()
	all, width := pushFinished{Status: event.Success, Hosts: map[push.Status]int{}}, 0
	for _, end := range ends {
		all.Hosts[end.Status]++
		if width = max(width, len(end.Host)); end.Status != push.Success {
			all.Status = event.Failure
		}
	}
	if c.asJSON {
		c.out.eventLine(all)
		return
	}
	c.progress.finished()
	c.out.line(0)
	for _, end := range ends {
		colour := red
		detail, _, _ := strings.Cut(end.Error, "\n")
		switch end.Status {
		case push.Success:
			colour, detail = green, hostCounts(end.Run)
		case push.Skipped:
			colour, detail = yellow, "not started"
		}
		if end.Confirmed {
			detail += "; confirmed by a new login"
		} else if end.LoginError != "" {
			colour, detail = red, detail+"; A NEW LOGIN FAILS"
		}
		c.out.line(0, span{bold, fmt.Sprintf("%-*s  ", width, end.Host)}, span{colour, fmt.Sprintf("%-13s", end.Status)}, span{plain, detail})
	}
}

// calledOffUntouched reports whether another host's failure ended the run before it did anything.
func calledOffUntouched(run *event.RunFinished) bool {
	return run.Total == 0 && strings.HasPrefix(run.Error, push.CalledOff)
}

func hostCounts(run *event.RunFinished) string {
	if !run.DryRun {
		return fmt.Sprintf("run %d: %d of %s changed", run.Run, run.Changed, plural(run.Total, "resource"))
	}
	text := fmt.Sprintf("%d of %s would change", run.Changed, plural(run.Total, "resource"))
	if run.Unknown > 0 {
		text += fmt.Sprintf(", %d unknown", run.Unknown)
	}
	return text
}
