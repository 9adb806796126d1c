package daemon

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"agentd/agent"
)

const (
	longestCrashReport = 16 << 10
	died               = "the run's process ended before the run did"
)

var errLeft = errors.New("the daemon has ended, and left the run to go on by itself; `agent show last` has it")

func (c Config) runTimeout() time.Duration {
	return cmp.Or(c.Settings.RunTimeout, agent.DefaultRunTimeout)
}

// killAfter leaves a run that is out of time a while in which to record that.
func (c Config) killAfter() time.Duration {
	return c.Settings.LockTimeout + c.runTimeout() + min(max(c.runTimeout(), 5*time.Second), 5*time.Minute)
}

func (c Config) overdue() error {
	return fmt.Errorf("it ignored its deadline of %s, and was killed", c.runTimeout())
}

func (c Config) runChild(stop, abort context.Context) runResult {
	c.Settings.DaemonReports = true
	alive, cancel := context.WithTimeoutCause(abort, c.killAfter(), c.overdue())
	defer cancel()
	var stderr headBuffer
	end, err := c.supervise(stop, alive, &stderr)
	if errors.Is(err, errLeft) {
		c.Log.Warn("leaving the run to go on by itself, since it waits for the daemon to end")
		return runResult{Outcome: Outcome{Busy: true, Error: err.Error()}}
	}
	if end == nil {
		if errors.Is(alive.Err(), context.DeadlineExceeded) {
			err = context.Cause(alive)
		}
		c.Log.Error(died, logFields("error", err.Error(), "output", string(stderr))...)
		if abort.Err() == nil {
			c.announceDeath(died + ": " + err.Error())
		}
		return runResult{Outcome: Outcome{Died: true, Error: died + ": " + err.Error()}}
	}
	if len(stderr) > 0 {
		c.Log.Warn("the run wrote to its standard error", "output", string(stderr))
	}
	if c.logRunResult(end); end.Busy {
		c.killOverdueOrphan()
	}
	return *end
}

func (c Config) supervise(stop, alive context.Context, stderr io.Writer) (*runResult, error) {
	// This path still leads to the daemon's own build after an upgrade has replaced the file. The
	// context never ends, since a run that is left must outlive this function.
	child := exec.CommandContext(context.WithoutCancel(alive), "/proc/self/exe", ChildCommand)
	child.Env = childEnvironment()
	child.Args[0] = os.Args[0]
	child.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	child.WaitDelay = time.Second
	child.Stderr = stderr
	// Elsewhere no run is left, and whoever reads the log would wait for one whose daemon was killed.
	if underSystemd() {
		child.ExtraFiles = []*os.File{os.Stderr}
	}
	input, err := child.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := child.StdoutPipe()
	if err != nil {
		return nil, errors.Join(err, input.Close())
	}
	if err := child.Start(); err != nil {
		return nil, err
	}
	defer context.AfterFunc(alive, func() { _ = child.Process.Kill() })() // Wait says how it ended
	requests := json.NewEncoder(input)
	// If this fails the child is dead, and Wait says why.
	_ = sendExact(requests, childRequest{Settings: c.Settings, AllResults: c.Log.IsDebug(), Watch: c.Watch})
	over := make(chan struct{})
	defer close(over)
	defer context.AfterFunc(stop, func() { c.shutDownRun(child.Process.Pid, requests, over) })()

	end, readErr := c.relay(output)
	if errors.Is(readErr, errLeft) {
		return nil, readErr
	}
	output.Close() // a child that still writes must not block
	if err := child.Wait(); err != nil {
		return end, err
	}
	return end, readErr
}

func (c Config) relay(output io.Reader) (*runResult, error) {
	decoder := json.NewDecoder(output)
	for {
		var n childMessage
		switch err := receiveExact(decoder, &n); {
		case err != nil:
			return nil, err
		case n.Left:
			return nil, errLeft
		case n.End != nil:
			return n.End, nil
		}
		c.logChildMessage(n)
	}
}

// headBuffer keeps the start of what is written to it, where a crash gives its reason.
type headBuffer []byte

func (b *headBuffer) Write(p []byte) (int, error) {
	*b = append(*b, p[:min(len(p), longestCrashReport-len(*b))]...)
	return len(p), nil
}
