package daemon

import (
	"cmp"
	"context"
	"errors"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"agentd/agent"
)

// Timers stand still while the host sleeps, and do not notice when its clock is set.
const clockCheck = time.Minute

// loop is the daemon's one goroutine that decides. It never waits for a run.
type loop struct {
	*Daemon
	Config
	spawn    func(Config) runResult
	table    timetable
	notifier notifier
	watcher  *watcher
	state    agent.DaemonState
	// stopMetrics stops serving metrics.
	stopMetrics func()

	// wanted names the reason for an unattended run that has not started yet.
	wanted string
	// waiting holds the requests that the next run will answer, and served those of the current run.
	waiting, served []request
	// done is nil between runs.
	done             chan runResult
	began, busySince time.Time
	pause            *agent.Pause
	// pauseReason is the last reason that was logged for not running.
	pauseReason            string
	lastSummary, badReload string
}

func newLoop(d *Daemon, spawn func(Config) runResult) *loop {
	now := time.Now()
	l := &loop{Daemon: d, Config: d.published.Load().config, spawn: spawn, wanted: "start", watcher: newWatcher(), stopMetrics: func() {}}
	l.state = agent.DaemonState{PID: os.Getpid(), Started: now.UTC()}
	if earlier, _ := agent.DaemonNote.Read(l.Settings.StateDir); earlier != nil { // a damaged one is replaced
		l.state.HadRunList = earlier.HadRunList
	}
	l.table.start = now
	l.table.followZone(now)
	l.adoptSchedule(now)
	return l
}

func (l *loop) adoptSchedule(now time.Time) {
	host, _ := os.Hostname() // the node's name is enough without it
	delay := splayFor(host+"\x00"+l.Settings.NodeName, l.Splay)
	if t := &l.table; t.schedule == nil || t.schedule.text != l.Schedule.text || t.delay != delay {
		t.schedule, t.delay = l.Schedule, delay
		t.slot = t.slotAfter(now)
	}
}

func (l *loop) run(stop context.Context) {
	defer l.watcher.close()
	l.Log.Info("started", "pid", os.Getpid(), "repo", l.Settings.Repo, "state_dir", l.Settings.StateDir,
		"schedule", l.Schedule.String(), "splay", l.table.delay.String(), "watch", l.Watch)
	l.notifier.ready()
	// Pings come from this goroutine, so that they stop if it is stuck.
	pings := l.notifier.pings()
	stopping, requests := stop.Done(), l.requests
	for {
		if stopping != nil && stop.Err() != nil {
			stopping, requests = nil, nil
			close(l.closing)
			l.notifier.stopping()
			answer(l.waiting, Outcome{Error: stoppedFirst})
		}
		if l.done == nil && stopping == nil {
			break
		} else if l.done == nil {
			l.startIfDue()
		}
		l.publish()
		select {
		case <-stopping:
		case r := <-requests:
			l.waiting = append(l.waiting, r)
		case <-l.reloads:
			l.reload()
		case end := <-l.done:
			l.finish(end)
		case <-l.watcher.wakeups:
			l.watcher.noteEvent(time.Now())
		case <-pings:
			l.notifier.alive()
		case <-l.pauseChanged:
			wake(l.statusChanged)
		case <-time.After(l.sleepTime()):
		}
	}
	l.publish()
}

// sleepTime is how long the loop may sleep.
func (l *loop) sleepTime() time.Duration {
	wait := clockCheck
	if l.done != nil {
		return wait
	}
	times := []time.Time{l.table.next(), l.watcher.due}
	if l.pause != nil {
		times = append(times, l.pause.Until)
	}
	for _, t := range times {
		if !t.IsZero() {
			wait = min(wait, time.Until(t))
		}
	}
	return wait
}

func (l *loop) startIfDue() {
	now := time.Now()
	l.wanted = cmp.Or(l.table.take(now), l.wanted)
	l.wanted = cmp.Or(l.watcher.check(now, l.Config), l.wanted)
	attended := slices.ContainsFunc(l.waiting, func(r request) bool { return r.attended })
	if pauseReason := l.readPause(); pauseReason != "" && !attended {
		// l.wanted is kept, so that its run starts when the pause ends.
		answer(l.waiting, Outcome{Paused: true, Error: pauseReason})
		l.waiting = nil
		return
	}
	why := l.wanted
	if len(l.waiting) > 0 {
		why = l.waiting[0].why
	}
	if why == "" {
		return
	}
	// An idle daemon's run list may arrive in agentd.yaml.
	if l.watcher.settingsChanged(l.Settings) || l.state.NoRunList && !l.watcher.active() {
		l.reload()
	}
	level := l.Log.Info
	if why == "start" || why == "schedule" {
		level = l.Log.Debug
	}
	level("run starting", "why", why)
	if l.pauseReason == "" {
		l.wanted = ""
	}
	l.served, l.waiting, l.began = l.waiting, nil, now
	if l.Watch || l.state.NoRunList || !l.state.HadRunList {
		l.watcher.begin(l.Config)
	}
	config, done := l.Config, make(chan runResult, 1)
	config.Settings.Unattended = !attended
	for _, r := range l.served {
		config.Settings.By = cmp.Or(config.Settings.By, r.by)
	}
	config.Settings.RunTimeout = l.runTimeout()
	l.done = done
	go func() { done <- l.spawn(config) }()
}

// readPause returns why unattended runs are held off, if they are.
func (l *loop) readPause() (pauseReason string) {
	var err error
	if l.pause, err = agent.ReadPause(l.Settings.StateDir); err != nil {
		pauseReason = err.Error()
	} else if l.pause != nil {
		pauseReason = l.pause.Error()
	}
	switch pauseReason {
	case l.pauseReason:
	case "":
		l.Log.Info("the pause is over")
	default:
		l.Log.Warn("unattended runs are held off", "reason", pauseReason)
	}
	l.pauseReason = pauseReason
	return pauseReason
}

func (l *loop) finish(end runResult) {
	now := time.Now()
	answer(l.served, end.Outcome)
	l.done, l.served = nil, nil
	if end.Paused {
		l.wanted = "the end of a pause"
		return
	}
	if l.table.followZone(now); !now.Before(l.table.slot) {
		l.Log.Warn("the run outlasted its slot, so the runs that fell due meanwhile are skipped")
		l.table.slot = l.table.slotAfter(now)
	}
	if l.table.note(end.Outcome, now); end.Busy {
		if l.table.busy == 1 {
			l.busySince = now
		}
	} else {
		l.lastSummary = end.summary()
		l.state.NoRunList, l.state.Error, l.state.ErrorAt = end.NoRunList, "", time.Time{}
		l.state.HadRunList = l.state.HadRunList || end.Run != nil && len(end.Run.RunList)+len(l.Settings.Files) > 0
		if end.failed() && end.Run == nil {
			l.state.Error, l.state.ErrorAt = end.Error, now.UTC()
		}
	}
	l.watcher.end(end, l.Config, l.Watch || l.state.NoRunList, now)
	// The daemon now sleeps, usually for minutes, and Go would keep several MB of garbage meanwhile.
	debug.FreeOSMemory()
	l.Log.Debug("waiting", "until", l.table.next().Format(time.RFC3339))
}

func (l *loop) reload() {
	l.notifier.reloading()
	defer l.notifier.ready()
	config, err := l.load()
	if err == nil && (config.Settings.StateDir != l.Settings.StateDir || config.Settings.DryRun != l.Settings.DryRun) {
		err = errors.New("a change of state_dir or dry_run needs a restart, and no other new setting is applied before it")
	}
	if err != nil {
		reason, _, _ := strings.Cut(err.Error(), "\n") // a warning is one line, and the log quotes the file
		l.badReload = "the old settings still hold, since the new ones are bad: " + reason
		l.Log.Error("the new settings are bad, so the old ones still hold", "error", err.Error())
		return
	}
	// Only a run can tell what there is to watch.
	if config.Watch && !l.Watch || l.state.NoRunList {
		l.wanted = "reload"
	}
	l.badReload = ""
	if config.MetricsAddr != l.MetricsAddr {
		if err := l.moveMetrics(config); err != nil {
			config.MetricsAddr = l.MetricsAddr
			l.badReload = "metrics_addr keeps its old value, and the other new settings are applied: " + err.Error()
			l.Log.Error("metrics_addr keeps its old value", "error", err.Error())
		}
	}
	if l.Config = config; !l.Watch && !l.state.NoRunList {
		l.watcher.close()
	}
	l.adoptSchedule(time.Now())
	l.Log.Info("settings reloaded", "schedule", l.Schedule.String(), "splay", l.table.delay.String(), "watch", l.Watch)
}

func answer(requests []request, o Outcome) {
	for _, r := range requests {
		r.reply <- o
	}
}
