package push

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"agentd/agent/internal/taskrun"
	"agentd/agent/remote"
	"agentd/compiler"
	"agentd/converger/event"
)

// taskHost is a host in a task run, as the controller sees it.
type taskHost struct {
	taskrun.Host
	end *HostFinished
	// reports is closed when the host's run has ended, and done just after.
	reports      chan stepReport
	instructions chan instruction
	done         chan struct{}
	// told is the last instruction, for the goroutine that passed it on.
	told instruction
}

func (p *taskHost) answer(question json.RawMessage) (any, error) {
	var t stepReport
	if err := event.Unmarshal(question, &t); err != nil {
		return nil, err
	}
	p.reports <- t
	p.told = <-p.instructions
	return p.told, nil
}

func (p *taskHost) tell(c instruction) {
	select {
	case p.instructions <- c:
	case <-p.done:
	}
}

func (p *taskHost) perform(order taskrun.Order) (map[string]string, error) {
	p.tell(instruction{Order: &order})
	t, alive := <-p.reports
	switch {
	case !alive:
		p.Gone = true
		return nil, errors.New(string(p.end.Status))
	case t.Error != "":
		return nil, errors.New(t.Error)
	}
	return t.Shared, nil
}

// RunTasks takes the hosts through the tasks in step, with one run on each, and returns their ends in
// order. Batch hosts work at a time, and up to MaxFailures may drop out. sink gets the events that belong to no single host.
func (r *Rollout) RunTasks(stop context.Context, request compiler.TaskRequest, trace bool, sink event.Sink) []*HostFinished {
	request.Rolling = false
	return r.leadTasks(stop, request, sink, func(c *taskrun.Runner) error {
		c.Trace, c.Batch = trace, r.Batch
		if r.Batch > 0 && slices.ContainsFunc(c.Plan.Steps, func(step compiler.TaskStep) bool { return step.Task == "deploy:publishing" }) {
			sink(&event.Message{Level: event.Warn, Text: "with --batch, every host switches to the release before the first health check; to switch and check a few hosts at a time, use --rolling"})
		}
		return c.Run(stop)
	})
}

// RollTasks is RunTasks, but finishes all the tasks on one group of hosts before the next begins, and takes
// the groups back after a failure. size says how many make a group, of the hosts that have work. Batch plays no part.
func (r *Rollout) RollTasks(stop context.Context, request compiler.TaskRequest, size func(hosts int) int, trace bool, sink event.Sink) []*HostFinished {
	request.Rolling = true
	return r.leadTasks(stop, request, sink, func(c *taskrun.Runner) error {
		c.Trace = trace
		return c.Roll(stop, size)
	})
}

// leadTasks starts a run on each host, calls lead once they agree on a plan, and ends the runs.
func (r *Rollout) leadTasks(stop context.Context, request compiler.TaskRequest, sink event.Sink, lead func(*taskrun.Runner) error) []*HostFinished {
	hosts, ends := make([]*taskHost, len(r.Hosts)), make([]*HostFinished, len(r.Hosts))
	var running sync.WaitGroup
	for i, host := range r.Hosts {
		p := &taskHost{end: &HostFinished{Host: host.Label(), Status: Skipped}, reports: make(chan stepReport), instructions: make(chan instruction), done: make(chan struct{})}
		p.Host = taskrun.Host{Name: host.Label(), Roles: host.Roles, Perform: p.perform, Dismiss: func() { p.tell(instruction{Alone: true}) }}
		hosts[i], ends[i] = p, p.end
		running.Go(func() {
			defer close(p.done)
			defer close(p.reports)
			r.runOnHost(stop, host, remote.Order{Kind: TaskOrder, Args: assignment{request, p.Name, p.Roles}, Answer: p.answer}, p.end)
			if p.told.skipped && p.end.Status == Refused {
				p.end.Status = Skipped
			}
			r.Finished(p.end)
		})
	}
	c := &taskrun.Runner{Sink: sink, MaxFailures: r.MaxFailures}
	err := collectPlans(c, hosts)
	if err == nil {
		err = lead(c)
	}
	for _, p := range hosts {
		last := instruction{skipped: p.Skipped}
		if err != nil && p.Outcome != "" {
			last.Failure = strings.ReplaceAll(err.Error(), "\n", "; ") + "; " + p.Outcome
		} else if err != nil {
			last.Failure = err.Error()
		}
		p.tell(last)
	}
	running.Wait()
	return ends
}

// collectPlans waits until each host has planned its run, or has failed to.
func collectPlans(c *taskrun.Runner, hosts []*taskHost) (failure error) {
	var absent error
	for _, p := range hosts {
		t, alive := <-p.reports
		switch {
		case !alive:
			c.MaxFailures--
			absent = errors.Join(absent, fmt.Errorf("%s: %s", p.Name, p.end.Status))
			continue
		case len(c.Hosts) == 0:
			c.Plan = t.Plan
		case !reflect.DeepEqual(c.Plan, t.Plan):
			failure = fmt.Errorf("%s and %s plan different tasks; define tasks and hooks alike on all hosts, and let roles or their bodies tell hosts apart",
				c.Hosts[0].Name, p.Name)
		}
		c.Hosts = append(c.Hosts, &p.Host)
	}
	if c.MaxFailures < 0 || len(c.Hosts) == 0 {
		return errors.Join(absent, failure)
	}
	return failure
}
