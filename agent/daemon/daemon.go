// Package daemon converges the host at start, on a schedule, on request and when files change. Each
// run is a child process, so that no recipe can crash or bloat the daemon.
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
	// nudges make the loop look at the pause again.
	nudges chan struct{}
	// tidings make the link tell the fleet how the host stands.
	tidings chan struct{}
	// closing is closed once the daemon takes no more requests.
	closing chan struct{}
	shown   atomic.Pointer[snapshot]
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
	reply    chan<- Outcome
}

// New returns a daemon that calls load at each reload.
func New(config Config, load func() (Config, error)) *Daemon {
	d := &Daemon{load: load, requests: make(chan request), reloads: make(chan struct{}, 1), nudges: make(chan struct{}, 1), closing: make(chan struct{})}
	d.tidings = make(chan struct{}, 1)
	d.shown.Store(&snapshot{config: config})
	return d
}

// Run returns when stop is done and the resource in hand has finished. Once abort is done, it
// kills the run without waiting for that. The program must hand ChildCommand over to Child.
func (d *Daemon) Run(stop, abort context.Context) error {
	l := newLoop(d, func(c Config) ending { return c.runChild(stop, abort) })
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
	if err := l.moveMonitor(l.Config); err != nil {
		return err
	}
	defer func() { l.stopMonitor() }()
	defer d.keepLink()()
	l.run(stop)
	l.stopOrphan(abort)
	l.Log.Info("stopped")
	return nil
}

// Trigger asks for a run, which starts after any that is in progress; requests that wait together
// share one. A pause refuses it unless it is attended, which means that a person asked. The channel
// gets the outcome, and need not be read.
func (d *Daemon) Trigger(why string, attended bool) <-chan Outcome {
	reply, _ := d.trigger(why, attended)
	return reply
}

func (d *Daemon) trigger(why string, attended bool) (outcome <-chan Outcome, taken bool) {
	reply := make(chan Outcome, 1)
	select {
	case d.requests <- request{why, attended, reply}:
		return reply, true
	case <-d.closing:
		reply <- Outcome{Error: stoppedFirst}
		return reply, false
	}
}

const stoppedFirst = "the daemon is stopping, and begins no more runs; ask again once it is back"

// Reload asks the daemon to read its settings again.
func (d *Daemon) Reload() { ring(d.reloads) }

// Status is how the host stands now.
func (d *Daemon) Status() *agent.Status {
	shown := d.shown.Load()
	return agent.ReadStatus(shown.config.Settings, &shown.state)
}

// ring never waits: one unanswered ring is as good as many.
func ring(bell chan<- struct{}) {
	select {
	case bell <- struct{}{}:
	default:
	}
}
