package daemon

import (
	"encoding/json"
	"time"
)

const (
	lookEvery = 500 * time.Millisecond
	// blockedAfter is longer than a systemctl lasts that waits for no job.
	blockedAfter = 3 * time.Second
	// stalledAfter is for commands that wait for the restart by other means than systemctl.
	stalledAfter = 10 * time.Minute
	// stopAllowance is what the current resource still has if a restart turns into a stop.
	stopAllowance = 15 * time.Minute
)

const halting = "stopping after the current resource; signal again to stop at once"

// windDown ends a run for a daemon that is stopping. A restart may be the run's own doing, so it
// waits for the whole run. A run that in turn waits for systemd is left to go on by itself.
func (c Config) windDown(pid int, orders *json.Encoder, over <-chan struct{}) {
	// If this fails the child is dead, and Wait says why.
	tell := func(a amendment) { _ = orders.Encode(a) }
	halt := func() {
		tell(amendment{Halt: true})
		c.Log.Info(halting)
	}
	// systemd may be slow to say whether this is a stop.
	tell(amendment{Hold: true})
	unit := ownUnit()
	if unit == nil {
		halt()
		return
	}
	var v vigil
	for first := true; ; first = false {
		jobs, commands := unit.jobs(), runningUnder(pid, unit.name)
		halted := v.halted
		blocked := v.observe(time.Now(), jobs, commands)
		if first {
			// When systemd reloads, it forgets that the stop was extended, and may then kill the daemon.
			tell(amendment{Halt: v.halted, Outlive: &logStyle{c.Log.GetLevel(), c.JSONLog, inJournal()}})
		}
		if v.halted && !halted {
			halt()
		} else if first {
			c.Log.Info("waiting for the current run to end; a stop of the unit waits only for the current resource")
		}
		switch {
		case blocked && unit.sparesRun:
			tell(amendment{Leave: true})
			return
		case blocked:
			c.Log.Error("the run waits for this unit to stop, which would kill it; give the unit KillMode=process, or use `systemctl --no-block`")
			tell(amendment{Halt: true})
			return
		case !v.halted:
			extendStop(stopAllowance)
		}
		select {
		case <-over:
			return
		case <-time.After(lookEvery):
		}
	}
}

// vigil decides, from one look after another, what becomes of the run.
type vigil struct {
	// halted is set once the run must stop after its current resource.
	halted, restarting bool
	client, command    sighting
}

// observe reports whether the run cannot go on until the daemon has ended.
func (v *vigil) observe(now time.Time, jobs jobQueue, running commands) (blocked bool) {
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

type sighting struct {
	pid   int
	since time.Time
}

// lasted returns for how long every look has found this process. Zero is no process.
func (s *sighting) lasted(now time.Time, pid int) time.Duration {
	if pid == 0 || pid != s.pid {
		*s = sighting{pid, now}
	}
	return now.Sub(s.since)
}
