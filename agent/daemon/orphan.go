package daemon

import (
	"context"
	"os"
	"slices"
	"syscall"
	"time"

	"agentd/state"
)

// orphan finds the run of an earlier daemon, if that still has the lock. The caller releases it.
func (c Config) orphan() *os.Process {
	pid := state.Holder(c.Settings.StateDir)
	// A daemon that makes dry runs goes on beside the real one.
	if pid == 0 || c.Settings.DryRun || !slices.Equal(arguments(pid)[1:], []string{ChildCommand}) {
		return nil
	}
	if parent, _ := statField(pid, statParent); parent == os.Getpid() {
		return nil
	}
	run, _ := os.FindProcess(pid) // never fails on Linux
	return run
}

// killOverdueOrphan holds a run to its deadline in place of the daemon that started it.
func (c Config) killOverdueOrphan() {
	run := c.orphan()
	if run == nil {
		return
	}
	defer func() { _ = run.Release() }()
	if age(run.Pid) > c.killAfter() && run.Kill() == nil {
		c.Log.Error(died, "error", c.overdue().Error())
		c.announceDeath(died + ": " + c.overdue().Error())
	}
}

// stopOrphan makes a stop of the unit, or a shutdown, wait for an orphan's current resource and
// end it there, as it would the daemon's own run. A restart leaves it alone.
func (c Config) stopOrphan(abort context.Context) {
	run := c.orphan()
	if run == nil {
		return
	}
	defer func() { _ = run.Release() }()
	unit := ownUnit()
	if unit == nil {
		return
	}
	var v shutdownState
	for pid := run.Pid; pid == run.Pid; pid = state.Holder(c.Settings.StateDir) {
		jobs, running := unit.jobs(), runningUnder(pid, unit.name)
		halted := v.halted
		if v.observe(time.Now(), jobs, running) || v.restarting {
			return
		}
		if v.halted && !halted && run.Signal(syscall.SIGTERM) == nil {
			c.Log.Info(halting)
		}
		select {
		case <-abort.Done():
			_ = run.Kill() // it may have ended
			return
		case <-time.After(pollInterval):
		}
	}
}
