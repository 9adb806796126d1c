package daemon

import (
	"encoding/json"
	"time"
)

const (
	pollInterval = 500 * time.Millisecond
	// blockedAfter is longer than a systemctl lasts that waits for no job.
	blockedAfter = 3 * time.Second
	// stalledAfter is for commands that wait for the restart by other means than systemctl.
	stalledAfter = 10 * time.Minute
	// stopAllowance is what the current resource still has if a restart turns into a stop.
	stopAllowance = 15 * time.Minute
)

const halting = "stopping after the current resource; signal again to stop at once"

// shutDownRun ends a run for a daemon that is stopping. A restart may be the run's own doing, so it
// waits for the whole run. A run that in turn waits for systemd is left to go on by itself.
func (c Config) shutDownRun(pid int, requests *json.Encoder, over <-chan struct{}) {
	// If this fails the child is dead, and Wait says why.
	tell := func(a stopRequest) { _ = requests.Encode(a) }
	halt := func() {
		tell(stopRequest{Halt: true})
		c.Log.Info(halting)
	}
	// systemd may be slow to say whether this is a stop.
	tell(stopRequest{Hold: true})
	unit := ownUnit()
	if unit == nil {
		halt()
		return
	}
	var v shutdownState
	for first := true; ; first = false {
		jobs, running := unit.jobs(), runningUnder(pid, unit.name)
		halted := v.halted
		blocked := v.observe(time.Now(), jobs, running)
		if first {
			// When systemd reloads, it forgets that the stop was extended, and may then kill the daemon.
			tell(stopRequest{Halt: v.halted, Outlive: &logStyle{c.Log.GetLevel(), c.JSONLog, inJournal()}})
		}
		if v.halted && !halted {
			halt()
		} else if first {
			c.Log.Info("waiting for the current run to end; a stop of the unit waits only for the current resource")
		}
		switch {
		case blocked && unit.sparesRun:
			tell(stopRequest{Leave: true})
			return
		case blocked:
			c.Log.Error("the run waits for this unit to stop, which would kill it; give the unit KillMode=process, or use `systemctl --no-block`")
			tell(stopRequest{Halt: true})
			return
		case !v.halted:
			extendStop(stopAllowance)
		}
		select {
		case <-over:
			return
		case <-time.After(pollInterval):
		}
	}
}

// shutdownState decides whether a run goes on, halts or is left to outlive the daemon. It is given systemd's
// jobs and the run's processes at each poll.
type shutdownState struct {
	// halted is set once the run must stop after its current resource.
	halted, restarting bool
	client, command    processTimer
}

// observe reports whether the run cannot go on until the daemon has ended.
func (v *shutdownState) observe(now time.Time, jobs jobQueue, running runProcesses) (blocked bool) {
	// systemd does not answer while it reloads, as it does during an upgrade.
	if jobs.known {
		v.restarting = jobs.restart
	}
	// A run that stops the unit itself may go on to start it.
	v.halted = v.halted || !v.restarting && !running.namesUnit
	client := running.systemctl
	if !running.namesUnit && !jobs.heldUp {
		client = 0
	}
	waits := v.client.lasted(now, client) >= blockedAfter
	stalls := v.command.lasted(now, running.command) >= stalledAfter
	return waits || stalls && !v.halted
}

// processTimer times how long one process has been running.
type processTimer struct {
	pid   int
	since time.Time
}

// lasted returns for how long every poll has found this process. Zero is no process.
func (s *processTimer) lasted(now time.Time, pid int) time.Duration {
	if pid == 0 || pid != s.pid {
		*s = processTimer{pid, now}
	}
	return now.Sub(s.since)
}
