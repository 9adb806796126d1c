package daemon

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestSystemdIsAskedAgainAfterItHangsUp(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	u := unit{name: "agentd.service", scope: "--system"}
	install := func(script string) {
		if err := os.WriteFile(filepath.Join(dir, "systemctl"), []byte(script), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	// With no file here, the search would go on to this machine's own systemctl.
	install("#!/no/such/shell\n")
	if u.jobs().known {
		t.Error("jobs are known though systemctl cannot start")
	}
	install("#!/bin/sh\n[ -e \"$0.asked\" ] || { : >\"$0.asked\"; exit 1; }\necho 7 agentd.service restart running\n")
	if got, want := u.jobs(), (jobQueue{known: true, restart: true}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestWhatBecomesOfARunWhenTheUnitStops(t *testing.T) {
	var (
		restart, stop = jobQueue{known: true, restart: true}, jobQueue{known: true}
		heldUp        = jobQueue{known: true, restart: true, heldUp: true}
		silent        = jobQueue{}
		command       = runProcesses{command: 10}
		other         = runProcesses{command: 10, systemctl: 11}
		own           = runProcesses{command: 10, systemctl: 11, namesUnit: true}
		ownAgain      = runProcesses{command: 10, systemctl: 12, namesUnit: true}
	)
	for name, c := range map[string]struct {
		jobs            [2]jobQueue
		running         [2]runProcesses
		apart           time.Duration
		halted, blocked bool
	}{
		"a restart waits for a long run":          {[2]jobQueue{restart, restart}, [2]runProcesses{command, {command: 20}}, time.Hour, false, false},
		"and for one that starts no command":      {[2]jobQueue{restart, restart}, [2]runProcesses{}, time.Hour, false, false},
		"and for another unit's slow job":         {[2]jobQueue{restart, restart}, [2]runProcesses{other, other}, time.Minute, false, false},
		"and while systemd reloads":               {[2]jobQueue{restart, silent}, [2]runProcesses{other, other}, time.Minute, false, false},
		"and for brief questions about the unit":  {[2]jobQueue{restart, restart}, [2]runProcesses{own, ownAgain}, time.Minute, false, false},
		"a run waits for the restart":             {[2]jobQueue{restart, restart}, [2]runProcesses{own, own}, blockedAfter, false, true},
		"or for a job that is ordered after it":   {[2]jobQueue{heldUp, heldUp}, [2]runProcesses{other, other}, blockedAfter, false, true},
		"or perhaps for it, by other means":       {[2]jobQueue{restart, restart}, [2]runProcesses{command, command}, stalledAfter, false, true},
		"a run waits for its own stop":            {[2]jobQueue{stop, stop}, [2]runProcesses{own, own}, blockedAfter, false, true},
		"a stop waits for the current command":    {[2]jobQueue{stop, stop}, [2]runProcesses{other, other}, time.Hour, true, false},
		"a stop replaces the restart":             {[2]jobQueue{restart, stop}, [2]runProcesses{command, command}, time.Second, true, false},
		"a restart does not take back a stop":     {[2]jobQueue{stop, restart}, [2]runProcesses{command, command}, time.Second, true, false},
		"no answer at all counts as a plain stop": {[2]jobQueue{silent, silent}, [2]runProcesses{command, command}, time.Second, true, false},
	} {
		var v shutdownState
		start := time.Now()
		if v.observe(start, c.jobs[0], c.running[0]) {
			t.Errorf("%s: blocked at the first look", name)
		}
		if blocked := v.observe(start.Add(c.apart), c.jobs[1], c.running[1]); blocked != c.blocked || v.halted != c.halted {
			t.Errorf("%s: blocked %t and halted %t, want %t and %t", name, blocked, v.halted, c.blocked, c.halted)
		}
	}
}
