package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"

	"agentd/agent"
	"agentd/compiler"
	"agentd/converger/event"
	"agentd/state"
)

// ChildCommand is the only argument with which the daemon starts its own executable for a run.
const ChildCommand = "daemon-run"

// daemonLog is the descriptor that the child has of the daemon's standard error, under systemd.
const daemonLog = 3

// childRequest is what the daemon writes to the child's standard input. Closing that stops the run, so a
// child also stops when its daemon dies, unless it may outlive that.
type childRequest struct {
	Settings agent.Settings
	// AllResults asks for those that are up to date or skipped too.
	AllResults bool
	Watch      bool
}

// stopRequest follows the childRequest when the daemon is stopping. Each adds to those before it.
type stopRequest struct {
	// Hold keeps the run from going past its current resource until the next request.
	Hold bool `json:",omitempty"`
	// Halt stops the run after the current resource.
	Halt bool `json:",omitempty"`
	// Outlive lets the run go on when the daemon is gone, and write the log itself.
	Outlive *logStyle `json:",omitempty"`
	// Leave says that the daemon is about to go.
	Leave bool `json:",omitempty"`
}

// readNext adds the daemon's next request to a, and reports whether more may follow. A halt comes
// before the hold ends, so that no further resource starts.
func (a *stopRequest) readNext(requests *json.Decoder, hold sync.Locker, halt context.CancelCauseFunc) (more bool) {
	if a.Hold {
		hold.Lock()
		defer hold.Unlock()
	}
	a.Hold = false
	more = requests.Decode(a) == nil
	if a.Halt || !more && a.Outlive == nil {
		halt(errors.New("the daemon is stopping"))
	}
	return more && !a.Leave
}

// childMessage is one JSON line of the child's output. One field is set.
type childMessage struct {
	Result  *event.Result  `json:",omitempty"`
	Message *event.Message `json:",omitempty"`
	End     *runResult     `json:",omitempty"`
	// Left is the last that the daemon hears of a run that it told to leave.
	Left bool `json:",omitempty"`
}

type runResult struct {
	Outcome
	Paths pathsAfterRun `json:",omitempty"`
}

// Child does one run for the daemon at the other end of in and out.
func Child(stop context.Context, in io.Reader, out io.Writer) error {
	var o childRequest
	requests := json.NewDecoder(in)
	if err := receiveExact(requests, &o); err != nil {
		return fmt.Errorf("%s is for the daemon's own use; try `agent run --once` (%w)", ChildCommand, err)
	}
	stop, cancel := context.WithCancelCause(stop)
	defer cancel(nil)
	unix.CloseOnExec(daemonLog)
	reporter := &reporter{daemon: json.NewEncoder(out), allResults: o.AllResults}
	lockWait, endLockWait := context.WithTimeout(stop, o.Settings.LockTimeout)
	defer endLockWait()
	go func() {
		var a stopRequest
		for a.readNext(requests, &reporter.mutex, cancel) {
			endLockWait() // the lock's holder may be waiting for the daemon to end
		}
		if a.Outlive != nil {
			reporter.leave(o.Settings, *a.Outlive)
		}
	}()
	// Otherwise ps would call this process "exe".
	_ = os.WriteFile("/proc/self/comm", []byte(filepath.Base(os.Args[0])), 0)

	end := &runResult{Paths: pathsAfterRun{}}
	run, err := runWhenUnlocked(stop, lockWait, o.Settings, func(e event.Event) {
		switch e := e.(type) {
		case *event.Result:
			if o.Watch {
				end.Paths.note(e)
			}
			reporter.send(childMessage{Result: e})
		case *event.Message:
			reporter.send(childMessage{Message: e})
		}
	})
	if end.Run = run; err != nil {
		end.Error = err.Error()
		_, end.Busy = errors.AsType[*state.BusyError](err)
		_, end.Paused = errors.AsType[*agent.Pause](err)
		end.NoRunList = errors.Is(err, compiler.ErrNoRunList)
	}
	reporter.send(childMessage{End: end})
	return nil
}

// runWhenUnlocked waits for the lock until lockWait ends, and then reports that the lock is busy. It does not
// leave the waiting to agent.Run, for which an interrupted wait is a failed run.
func runWhenUnlocked(stop, lockWait context.Context, settings agent.Settings, sink event.Sink) (*event.RunFinished, error) {
	wait := settings.LockTimeout
	settings.LockTimeout = 0
	for {
		run, err := agent.Run(stop, settings, sink)
		if _, busy := errors.AsType[*state.BusyError](err); !busy {
			return run, err
		}
		lock, waitErr := state.Lock(lockWait, settings.StateDir, wait)
		if waitErr != nil {
			return nil, err
		}
		if lock.Release(); lockWait.Err() != nil {
			return nil, err
		}
	}
}

// reporter passes messages to the daemon, or to the log once the run has left it.
type reporter struct {
	allResults bool
	// Each resource's result takes the mutex, so locking it pauses the run after its current resource.
	mutex  sync.Mutex
	daemon *json.Encoder
	alone  *Config
}

func (r *reporter) send(n childMessage) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	switch {
	case n.Result != nil && !r.allResults && (n.Result.Outcome == event.UpToDate || n.Result.Outcome == event.Skipped):
	case r.alone != nil:
		r.alone.logChildMessage(n)
	default:
		_ = sendExact(r.daemon, n) // with the daemon gone, history still has the run
	}
}

func (r *reporter) leave(settings agent.Settings, style logStyle) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	_ = unix.Dup3(daemonLog, unix.Stderr, 0) // without the log, history still has the run
	r.alone = &Config{Settings: settings, Log: style.open()}
	_ = r.daemon.Encode(childMessage{Left: true})
}
