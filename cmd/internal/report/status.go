package report

import (
	"fmt"
	"strings"
	"time"

	"agentd/agent"
	"agentd/converger/event"
)

// Status writes the host's health, its latest runs, and whatever needs attention.
func (o *Output) Status(s *agent.Status, now time.Time) {
	when := func(t time.Time) string { return t.Local().Format(time.DateTime) + ", " + ago(t, now) }
	ran := func(label string, run *event.RunFinished) {
		if run != nil {
			o.field(label, statusStyle(run.Status), fmt.Sprintf("run %d, %s: %s; %d of %d changed; %s",
				run.Run, when(run.Time), run.Status, run.Changed, run.Total, whatRan(run)+commitOf(run).text))
			if who := whoRan("", run); who != "" {
				o.field("", plain, who)
			}
		}
	}
	o.field("status", healthStyle(s.Health.NeedsAttention(), s.Health == agent.Healthy), string(s.Health))
	for line := range strings.Lines(s.Reason) {
		o.field("", plain, strings.TrimSuffix(line, "\n"))
	}
	if s.Pause != nil {
		o.field("paused", plain, "since "+when(s.Pause.Since))
	}
	if s.NoRunList && s.Health != agent.Idle {
		o.field("run list", yellow, "there is no run list for unattended runs")
	}
	ran("last run", s.LastRun)
	ran("own run", s.OwnRun)
	ran("rollback", s.Rollback)
	if s.Running != nil {
		o.field("running", plain, fmt.Sprintf("run %d, since %s", s.Running.Run, when(s.Running.Time))+whoRan("; ", s.Running))
	}
	switch d := s.Daemon; {
	case d == nil:
		o.field("daemon", plain, "not running")
	case !d.Up:
		o.field("daemon", yellow, "not running; its next run was set for "+when(d.NextRun))
	default:
		o.field("next run", plain, when(d.NextRun)+nextRunNote(s))
		o.field("daemon", plain, fmt.Sprintf("pid %d, since %s; schedule %s", d.PID, when(d.Started), d.Schedule))
		if d.Watched > 0 {
			o.field("watching", plain, fmt.Sprintf("the repo, and managed paths: %d", d.Watched))
		}
		for _, warning := range d.Warnings {
			o.field("warning", yellow, warning)
		}
	}
	o.pendingItems(s)
}

func nextRunNote(s *agent.Status) string {
	switch {
	case s.Pause != nil && (s.Pause.Until.IsZero() || s.Pause.Until.After(s.Daemon.NextRun)):
		return " (held off by the pause)"
	case s.Daemon.Retry:
		return " (a retry)"
	}
	return ""
}

func (o *Output) pendingItems(s *agent.Status) {
	for _, owed := range s.Owed {
		text := owed.Action + " " + owed.Target
		if len(owed.Senders) > 0 {
			text += fmt.Sprintf(", from %s in run %d", owed.Senders[0].Resource, owed.Senders[0].Run)
		}
		o.field("owed", yellow, text)
	}
	for _, resource := range s.Flapping {
		o.field("flapping", yellow, resource)
	}
	for _, item := range s.Undeclared {
		o.field("undeclared", plain, item.Resource+" is no longer declared; it was at "+item.At)
	}
}

func (o *Output) field(label string, s style, text string) {
	o.line(0, span{faint, fmt.Sprintf("%-12s", label)}, span{s, strings.TrimSuffix(text, "; ")})
}
