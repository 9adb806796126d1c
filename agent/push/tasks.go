package push

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"sync"

	"agentd/agent/internal/conduct"
	"agentd/agent/remote"
	"agentd/compiler"
	"agentd/converger/event"
)

// player is a host in a task run, as the controller sees it.
type player struct {
	conduct.Host
	end *HostFinished
	// turns is closed when the host's run has ended, and done just after.
	turns chan turn
	cues  chan cue
	done  chan struct{}
}

func (p *player) answer(question json.RawMessage) (any, error) {
	var t turn
	if err := event.Unmarshal(question, &t); err != nil {
		return nil, err
	}
	p.turns <- t
	return <-p.cues, nil
}

func (p *player) tell(c cue) {
	select {
	case p.cues <- c:
	case <-p.done:
	}
}

func (p *player) perform(order conduct.Order) (map[string]string, error) {
	p.tell(cue{Order: &order})
	t, alive := <-p.turns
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
// order. Batch hosts work at a time, and up to MaxFailures may drop out. sink gets what is no one host's.
func (r *Rollout) RunTasks(stop context.Context, request compiler.TaskRequest, trace bool, sink event.Sink) []*HostFinished {
	players, ends := make([]*player, len(r.Hosts)), make([]*HostFinished, len(r.Hosts))
	var running sync.WaitGroup
	for i, host := range r.Hosts {
		p := &player{end: &HostFinished{Host: host.Label(), Status: Skipped}, turns: make(chan turn), cues: make(chan cue), done: make(chan struct{})}
		p.Host = conduct.Host{Name: host.Label(), Roles: host.Roles, Perform: p.perform, Dismiss: func() { p.tell(cue{Alone: true}) }}
		players[i], ends[i] = p, p.end
		running.Go(func() {
			defer close(p.done)
			defer close(p.turns)
			r.give(stop, host, remote.Order{Kind: TaskOrder, Args: part{request, p.Name, p.Roles}, Answer: p.answer}, p.end)
			r.Finished(p.end)
		})
	}
	c := &conduct.Conductor{Trace: trace, Sink: sink, Batch: r.Batch, MaxFailures: r.MaxFailures}
	err := assemble(c, players)
	if err == nil {
		err = c.Run(stop)
	}
	var last cue
	if err != nil {
		last.Failure = err.Error()
	}
	for _, p := range players {
		p.tell(last)
	}
	running.Wait()
	return ends
}

// assemble waits until each host has planned its run, or has failed to.
func assemble(c *conduct.Conductor, players []*player) (failure error) {
	var absent error
	for _, p := range players {
		t, alive := <-p.turns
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
