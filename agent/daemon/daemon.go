// Package daemon converges the host at start, on a schedule, on request and when files change. Each
// run is a child process, so that no recipe can crash or bloat the daemon.
//
// One goroutine, the loop, decides when to run. The timetable, the file watcher, the control socket and
// the fleet connection only tell it of reasons to. After each decision it publishes a snapshot, which
// is all that other goroutines read.
package daemon

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"agentd/agent"
	"agentd/converger/event"
	"agentd/state"
)

// Config is all that a reload replaces.
type Config struct {
	Settings agent.Settings
	Schedule *Schedule
	// Splay delays every scheduled run by a part of itself that depends on the host alone.
	Splay time.Duration
	Watch bool
	// MetricsAddr, if set, is where to serve /metrics and /healthz.
	MetricsAddr string
	Log         hclog.Logger
	// JSONLog is the form of Log, which a run keeps to if it outlives the daemon.
	JSONLog bool
}

// Daemon makes one run at a time. Its methods are for any goroutine.
type Daemon struct {
	load     func() (Config, error)
	requests chan request
	reloads  chan struct{}
	// pauseChanged makes the loop read the pause again.
	pauseChanged chan struct{}
	// statusChanged makes the fleet link send the host's status.
	statusChanged chan struct{}
	// closing is closed once the daemon takes no more requests.
	closing   chan struct{}
	published atomic.Pointer[snapshot]
}

type snapshot struct {
	config Config
	state  agent.DaemonState
}

// Outcome is how an attempt to run ended. Run is nil if none began.
type Outcome struct {
	Run *event.RunFinished
	// Error says why no resource acted, or why the run's process died.
	Error                         string
	Busy, NoRunList, Paused, Died bool
}

type request struct {
	why      string
	attended bool
	// by is nil unless it is known who asked.
	by    *event.Operator
	reply chan<- Outcome
}

// New returns a daemon that calls load at each reload.
func New(config Config, load func() (Config, error)) *Daemon {
	d := &Daemon{
		load: load, requests: make(chan request), closing: make(chan struct{}),
		reloads: make(chan struct{}, 1), pauseChanged: make(chan struct{}, 1), statusChanged: make(chan struct{}, 1),
	}
	d.published.Store(&snapshot{config: config})
	return d
}

// Run returns when stop is done and the current resource has finished. Once abort is done, it
// kills the run without waiting for that. The program must hand ChildCommand over to Child.
func (d *Daemon) Run(stop, abort context.Context) error {
	l := newLoop(d, func(c Config) runResult { return c.runChild(stop, abort) })
	// A dry run changes no state, and may go on beside the real daemon.
	if !l.Settings.DryRun {
		release, err := state.LockDaemon(l.Settings.StateDir)
		if err != nil {
			return err
		}
		defer release()
		l.publish()
		closeSocket, err := d.listen(l.Settings.StateDir)
		if err != nil {
			return err
		}
		defer closeSocket()
	}
	if err := l.moveMetrics(l.Config); err != nil {
		return err
	}
	defer func() { l.stopMetrics() }()
	defer d.startFleetLink()()
	l.run(stop)
	l.stopOrphan(abort)
	l.Log.Info("stopped")
	return nil
}

// Trigger asks for a run, which starts after any that is in progress; requests that wait together
// share one. A pause refuses it unless it is attended, which means that a person asked. The channel
// gets the outcome, and need not be read.
func (d *Daemon) Trigger(why string, attended bool) <-chan Outcome {
	reply, _ := d.trigger(why, attended, nil)
	return reply
}

func (d *Daemon) trigger(why string, attended bool, by *event.Operator) (outcome <-chan Outcome, taken bool) {
	reply := make(chan Outcome, 1)
	select {
	case d.requests <- request{why, attended, by, reply}:
		return reply, true
	case <-d.closing:
		reply <- Outcome{Error: stoppedFirst}
		return reply, false
	}
}

const stoppedFirst = "the daemon is stopping, and begins no more runs; ask again once it is back"

// Reload asks the daemon to read its settings again.
func (d *Daemon) Reload() { wake(d.reloads) }

// Status returns the host's current status.
func (d *Daemon) Status() *agent.Status {
	published := d.published.Load()
	return agent.ReadStatus(published.config.Settings, &published.state)
}

// wake wakes the reader of a channel that has room for one value. It never blocks: if a value is
// already waiting there, the reader will wake anyway.
func wake(wakeups chan<- struct{}) {
	select {
	case wakeups <- struct{}{}:
	default:
	}
}
