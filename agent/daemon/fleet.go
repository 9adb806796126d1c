package daemon

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime/debug"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"agentd/agent"
	"agentd/agent/fleet"
)

const firstRedial, longestRedial = time.Second, time.Minute

// fleetLink is the daemon's connection to the fleet server. It reports for the runs, so that they never
// wait, and takes triggers and pauses.
type fleetLink struct {
	*Daemon
	client *fleet.Client
	// broken is closed with the client's connection, which was made with server and node.
	broken chan struct{}
	server fleet.Settings
	node   string
	// statusWanted takes a channel, which is closed after the next attempt to send the status.
	statusWanted chan chan struct{}

	failures  int
	lastError string
}

// startFleetLink returns a function that makes a last delivery and ends the link.
func (d *Daemon) startFleetLink() (end func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var link sync.WaitGroup
	link.Go(func() { (&fleetLink{Daemon: d, statusWanted: make(chan chan struct{})}).run(ctx) })
	return func() {
		cancel()
		link.Wait()
	}
}

func (l *fleetLink) run(ctx context.Context) {
	defer l.disconnect()
	var retry <-chan time.Time
	for ctx.Err() == nil {
		sent := make(chan struct{})
		select {
		case <-ctx.Done():
			continue
		case <-l.broken:
			l.disconnect()
			retry = l.retryLater()
			continue
		case <-l.statusChanged:
		case sent = <-l.statusWanted:
		case <-retry:
		}
		if retry = nil; !l.deliver(ctx, fleet.Patience) {
			retry = l.retryLater()
		}
		close(sent)
	}
	timeout := l.published.Load().config.Settings.Fleet.Timeout
	last, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	l.deliver(last, timeout)
}

// retryLater waits a random time, so that a whole fleet does not come back at once.
func (l *fleetLink) retryLater() <-chan time.Time {
	wait := doubled(firstRedial, l.failures, longestRedial)
	l.failures++
	return time.After(wait/2 + rand.N(wait/2))
}

func (l *fleetLink) deliver(ctx context.Context, timeout time.Duration) (done bool) {
	config := l.published.Load().config
	s := config.Settings
	if s.Fleet != l.server || s.NodeName != l.node {
		l.disconnect()
		l.server, l.node = s.Fleet, s.NodeName
	}
	if s.Fleet.URL == "" || s.DryRun {
		return true
	}
	err := fleet.Courier{
		StateDir: s.StateDir, Patience: timeout, Connect: l.connect,
		Status: func() fleet.Status { return agent.FleetStatus(s, &l.published.Load().state) },
		Warn:   func(text string) { config.Log.Warn(text) },
	}.Deliver(ctx)
	debug.FreeOSMemory() // a report may be large
	if err == nil {
		if l.lastError != "" {
			config.Log.Info("the fleet server has all reports again")
		}
		l.failures, l.lastError = 0, ""
		return true
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return false
	}
	if l.disconnect(); err.Error() != l.lastError {
		l.lastError = err.Error()
		config.Log.Warn("reports to the fleet wait", "error", l.lastError)
	}
	return false
}

func (l *fleetLink) connect(ctx context.Context) (*fleet.Client, error) {
	if l.client != nil {
		return l.client, nil
	}
	// Connecting afresh, not through the library, reads renewed credentials.
	broken := make(chan struct{})
	client, err := fleet.Connect(ctx, l.server, l.node, nats.NoReconnect(), nats.ClosedHandler(func(*nats.Conn) { close(broken) }))
	if err != nil {
		return nil, err
	}
	l.client, l.broken = client, broken
	return client, client.OnOrders(l.takeOrder, l.takePause)
}

func (l *fleetLink) disconnect() {
	if l.client != nil {
		go l.client.Close() // it would wait for a dead link to take what is buffered
		l.client, l.broken = nil, nil
	}
}

// Timer is the pace of a timer that follows this schedule and has just fired. Since a timer's own
// delays are unknown, it is overdue only at the second slot from now.
func (s *Schedule) Timer(splay time.Duration) agent.Timer {
	now := time.Now()
	next := s.next(now, now)
	after := s.next(now, next)
	return agent.Timer{Schedule: s.text, OverdueAt: after.Add(splay).UTC(), IntervalSeconds: after.Sub(next).Seconds()}
}
