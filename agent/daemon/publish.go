package daemon

import (
	"fmt"
	"reflect"
	"time"

	"agentd/agent"
	"agentd/converger/event"
)

// publish shows the loop's state to `agent status` and to the service manager.
func (l *loop) publish() {
	s, next, interval := l.state, l.table.next(), l.table.interval()
	s.Schedule, s.NextRun, s.Retry, s.IntervalSeconds = l.Schedule.String(), next.UTC(), next.Before(l.table.slot), interval.Seconds()
	switch {
	case l.table.busy > 0:
		s.OverdueAt = l.busySince.Add(l.killAfter())
	case l.done != nil:
		s.OverdueAt = l.began.Add(l.killAfter())
	default:
		s.OverdueAt = next
	}
	s.OverdueAt = s.OverdueAt.Add(min(max(interval, 5*time.Second), time.Minute)).UTC()
	s.Watched, s.Warnings = l.watcher.report()
	if l.badReload != "" {
		s.Warnings = append(s.Warnings, l.badReload)
	}
	if l.notifier.ended && l.done != nil {
		s.Warnings = append(s.Warnings, "the daemon is stopping or restarting, and waits for its run")
	}

	live := s
	live.Up = true
	// Nothing is stored as a run starts: the write would delay it, and if the daemon dies
	// during the run, the note that it stored before already makes it overdue.
	earlier := l.published.Swap(&snapshot{l.Config, live})
	changed := !reflect.DeepEqual(earlier.state, live)
	if changed || earlier.config.Settings.Fleet != l.Settings.Fleet || earlier.config.Settings.NodeName != l.Settings.NodeName {
		wake(l.statusChanged)
	}
	if l.done == nil && !l.Settings.DryRun && changed {
		if err := agent.DaemonNote.Write(l.Settings.StateDir, &s); err != nil {
			l.Log.Warn("cannot store when the next run is due", "error", err)
		}
	}
	l.notifier.status(l.statusLine())
}

func (l *loop) statusLine() string {
	switch {
	case l.done != nil:
		return "running since " + l.table.zone.in(l.began).Format(time.TimeOnly)
	case l.pauseReason != "":
		return l.pauseReason
	case l.state.NoRunList:
		return "idle: there is no run list"
	case l.table.busy > 0:
		return "waiting for another run to end"
	}
	return l.lastSummary + "; next run at " + l.table.zone.in(l.table.next()).Format(time.DateTime)
}

func (o Outcome) failed() bool {
	return !o.Busy && !o.NoRunList && !o.Paused && (o.Run == nil || o.Run.Status != event.Success)
}

func (o Outcome) summary() string {
	if o.Run == nil {
		return "the last run failed"
	}
	return fmt.Sprintf("run %d: %s, %d of %d changed", o.Run.Run, o.Run.Status, o.Run.Changed, o.Run.Total)
}
