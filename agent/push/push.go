// Package push converges hosts over remote sessions, all at once or in batches.
//
// Each kind of work has two halves: a method of Rollout on the controller, and a remote.Handler on the host.
package push

import (
	"context"
	"errors"
	"slices"
	"sync"

	"agentd/agent"
	"agentd/agent/remote"
	"agentd/converger/event"
)

// Order is the kind of order that Converge handles.
const Order = "converge"

// Converge is the host's half of a push.
func Converge(stop context.Context, call *remote.Call) (any, error) {
	return agent.Run(stop, call.Settings, call.Sink)
}

// Status is how a push ended for one host: as its run did, or one of these.
type Status string

// Lost means that the connection ended during the run, and Refused that no resource acted.
const (
	Success     = Status(event.Success)
	Failed      = Status(event.Failure)
	Interrupted = Status(event.Interrupted)

	Unreachable Status = "unreachable"
	Lost        Status = "lost"
	Refused     Status = "refused"
	Busy        Status = "busy"
	Skipped     Status = "skipped"

	// RolledBack means that no new login confirmed the run, and the host took it back. Unconfirmed means that
	// none did, and the host is not known to be as it was.
	RolledBack  Status = "rolled_back"
	Unconfirmed Status = "unconfirmed"
)

// HostFinished is the last event of a host.
type HostFinished struct {
	Host   string `json:"host"`
	Status Status `json:"status"`
	Error  string `json:"error,omitempty"`
	// Run is nil unless the host reported the end of one.
	Run *event.RunFinished `json:"run,omitempty"`
	// Confirmed is set if a new login confirmed the run, and Rollback if the host set about taking it back.
	Confirmed bool             `json:"confirmed,omitempty"`
	Rollback  *agent.TakenBack `json:"rollback,omitempty"`
	// LoginError says why a new login failed after a run that needed no confirming.
	LoginError string `json:"login_error,omitempty"`
}

// Name implements event.Event.
func (*HostFinished) Name() string { return "host_finished" }

// Rollout is one push.
type Rollout struct {
	Dialer *remote.Dialer
	Hosts  []remote.Host
	// Batch hosts go at a time. No batch starts once more than MaxFailures hosts have failed.
	Batch, MaxFailures int
	// Events gives the sink for a host's run, and Finished gets each host's end. Hosts call them concurrently.
	Events   func(host string) event.Sink
	Finished func(*HostFinished)
}

// Run returns the end of each host, in order. Cancelling stop ends each run after its current resource.
func (r *Rollout) Run(stop context.Context) []*HostFinished {
	var all []*HostFinished
	failures := 0
	for batch := range slices.Chunk(r.Hosts, r.Batch) {
		ends := make([]*HostFinished, len(batch))
		var running sync.WaitGroup
		for i, host := range batch {
			running.Go(func() {
				ends[i] = &HostFinished{Host: host.Label(), Status: Skipped}
				if failures <= r.MaxFailures && stop.Err() == nil {
					r.converge(stop, host, ends[i])
				}
				r.Finished(ends[i])
			})
		}
		running.Wait()
		for _, end := range ends {
			if end.Status != Success {
				failures++
			}
		}
		all = append(all, ends...)
	}
	return all
}

func (r *Rollout) converge(stop context.Context, host remote.Host, end *HostFinished) {
	if host.Confirm {
		r.runProvisionally(stop, host, end)
		return
	}
	r.runOnHost(stop, host, remote.Order{Kind: Order}, end)
	r.warnOfLockOut(stop, host, end)
}

// runOnHost carries out an order that makes one run, and notes how that ended.
func (r *Rollout) runOnHost(stop context.Context, host remote.Host, order remote.Order, end *HostFinished) {
	session, err := r.Dialer.Open(stop, host)
	if err == nil {
		defer session.Close()
		order.Sink = r.Events(end.Host)
		err = session.Do(stop, order, &end.Run)
	}
	end.conclude(stop, session != nil, err)
}

// conclude sets the status from the run or, after an error, from that and from whether a session was opened.
func (end *HostFinished) conclude(stop context.Context, opened bool, err error) {
	answer, answered := errors.AsType[*remote.Error](err)
	switch {
	case err == nil:
		end.Status, end.Error = Status(end.Run.Status), end.Run.Error
		return
	case answered && answer.Busy:
		end.Status = Busy
	case answered:
		end.Status = Refused
	case opened:
		end.Status = Lost
	case stop.Err() != nil:
		return
	default:
		end.Status = Unreachable
	}
	end.Error = err.Error()
}
