package taskrun

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentd/compiler"
	"agentd/converger"
	"agentd/converger/event"
)

// roll takes one group of hosts after another through the whole plan.
type roll struct {
	*Runner
	size int
	// steps are those of a group's turn, and last those that wait for the end of the roll.
	steps, last []compiler.TaskStep
	waiting     []*Host
	groups      []*group
	// ran and warned hold the bodies that some host was given, and those that the operator was warned of.
	ran, warned map[int]bool
}

// group is the hosts of one turn.
type group struct {
	hosts []*Host
	// handlers are those of every task that the group has begun, latest and innermost first.
	handlers []int
	finished bool
}

// Roll finishes the plan on one group of hosts before the next begins. After a failure, the groups that
// have begun run their handlers, last group first. size is given the number of hosts that have work to do.
func (r *Runner) Roll(stop context.Context, size func(hosts int) int) error {
	r.shared = map[string]string{}
	ro := &roll{Runner: r, waiting: slices.Clone(r.Hosts), ran: map[int]bool{}, warned: map[int]bool{}}
	for _, step := range r.Plan.Steps {
		if step.AfterRoll {
			ro.last = append(ro.last, step)
		} else {
			ro.steps = append(ro.steps, step)
		}
	}
	ro.size = max(1, size(len(filter(r.Hosts, ro.needsPlace))))
	if err := ro.forward(stop); err != nil {
		ro.goBack()
		return err
	}
	return ro.finish(stop)
}

func (r *roll) forward(stop context.Context) error {
	for len(r.waiting) > 0 && stop.Err() == nil {
		// A host that was lost while it waited may be down, so no other must be taken out unawares.
		if err := r.checkIn(); err != nil {
			return err
		}
		g := r.nextGroup()
		r.groups = append(r.groups, g)
		r.say(event.Info, "rolling: turn %d is for %s, with %d more waiting", len(r.groups), names(g.hosts), len(r.waiting))
		if err := r.turn(stop, g); err != nil {
			return err
		}
		g.finished = true
		// Without the controller, all finished hosts would go back at once and leave none serving.
		r.setHandlers(g.hosts, nil)
	}
	if stop.Err() != nil {
		return converger.ErrStopped
	}
	return nil
}

// checkIn drops the hosts that no longer answer, or fails if they are too many.
func (r *roll) checkIn() error {
	r.setHandlers(r.Hosts, nil)
	lost := filter(r.Hosts, func(h *Host) bool { return h.Gone })
	if len(lost) > 0 && !r.canSpare(lost, nil) {
		return fmt.Errorf("%s: lost while waiting", names(lost))
	}
	r.drop(lost)
	return nil
}

// needsPlace is false for a host that has nothing to do but once tasks, if that.
func (r *roll) needsPlace(h *Host) bool {
	return slices.ContainsFunc(r.Plan.Steps, func(step compiler.TaskStep) bool { return step.Body != 0 && !step.Once && h.takes(step) })
}

// awaited lists the once steps that are yet to run, and that come before work on other hosts.
func (r *roll) awaited() (steps []compiler.TaskStep) {
	followed := false
	for _, step := range slices.Backward(r.steps) {
		switch {
		case step.Body == 0:
		case !step.Once:
			followed = true
		case followed && !r.ran[step.Body]:
			steps = append(steps, step)
		}
	}
	return steps
}

// nextGroup goes by the stage's order, but prefers the hosts of awaited steps: a migration must come
// before any host serves the code that needs it.
func (r *roll) nextGroup() *group {
	chosen := filter(r.waiting, func(h *Host) bool { return !r.needsPlace(h) })
	r.waiting = without(r.waiting, chosen)
	awaited := r.awaited()
	for places := r.size; places > 0 && len(r.waiting) > 0; places-- {
		awaited = filter(awaited, func(step compiler.TaskStep) bool { return firstFor(step, chosen) == nil })
		best := slices.MaxFunc(r.waiting, func(a, b *Host) int {
			return cmp.Compare(len(filter(awaited, a.takes)), len(filter(awaited, b.takes)))
		})
		chosen, r.waiting = append(chosen, best), without(r.waiting, []*Host{best})
	}
	return &group{hosts: filter(r.Hosts, func(h *Host) bool { return slices.Contains(chosen, h) })}
}

func (r *roll) turn(stop context.Context, g *group) error {
	for _, step := range r.steps {
		if r.trace(step); step.Body == 0 {
			continue
		}
		if stop.Err() != nil {
			return converger.ErrStopped
		}
		g.handlers = slices.Concat(without(step.OnFailure, g.handlers), g.handlers)
		if step.Once && r.ran[step.Body] || firstFor(step, g.hosts) == nil {
			r.passOver(step)
			continue
		}
		r.ran[step.Body], step.OnFailure = true, g.handlers
		succeeded, err := r.perform(step, g.hosts, false)
		if err == nil {
			continue
		} else if stop.Err() != nil {
			return converger.ErrStopped
		}
		failed := without(g.hosts, succeeded)
		if step.Once || errors.Is(err, errDisagree) || !r.canSpare(failed, &step) {
			return err
		}
		// They are back in service before the next step, so that no more than a group is ever out.
		r.runHandlers(&group{hosts: failed, handlers: g.handlers}, func(step compiler.TaskStep) bool { return !step.Once })
		r.drop(failed)
	}
	return nil
}

// passOver stands in for a step that no host of this group runs.
func (r *roll) passOver(step compiler.TaskStep) {
	r.recallShared(step)
	if r.ran[step.Body] || r.warned[step.Body] {
		return
	}
	switch host := firstFor(step, r.Hosts); {
	case host == nil:
		r.warnLeftOut(step)
	case slices.ContainsFunc(r.awaited(), func(other compiler.TaskStep) bool { return other.Body == step.Body }):
		r.say(event.Warn, "task %s waits for the turn of %s, so the hosts before it go on without it; to avoid that, give one host the roles of all once tasks, or raise --rolling",
			step.Task, host.Name)
	default:
		return
	}
	r.warned[step.Body] = true
}

// canSpare reports whether the roll may go on without these hosts. Others must be left for the
// step that they failed, if any, and for the once steps that they were to run.
func (r *roll) canSpare(hosts []*Host, failed *compiler.TaskStep) bool {
	rest := without(r.Hosts, hosts)
	if len(hosts) > r.MaxFailures || len(rest) == 0 || failed != nil && firstFor(*failed, rest) == nil {
		return false
	}
	return !slices.ContainsFunc(r.Plan.Steps, func(step compiler.TaskStep) bool {
		return step.Once && !r.ran[step.Body] && firstFor(step, hosts) != nil && firstFor(step, rest) == nil
	})
}

func (r *roll) drop(hosts []*Host) {
	r.setHandlers(hosts, nil)
	for _, h := range hosts {
		r.say(event.Warn, "rolling: going on without %s, as --max-failures allows", h.Name)
		h.Dismiss()
	}
	r.Hosts, r.waiting, r.MaxFailures = without(r.Hosts, hosts), without(r.waiting, hosts), r.MaxFailures-len(hosts)
	for _, g := range r.groups {
		g.hosts = without(g.hosts, hosts)
	}
}

// finish runs the steps that waited for the end of the roll. No handler follows them, since they may
// have removed what a handler needs.
func (r *roll) finish(stop context.Context) error {
	for _, h := range r.Hosts {
		h.Outcome = "the roll was complete, so nothing is taken back"
	}
	for _, step := range r.last {
		if r.trace(step); step.Body == 0 {
			continue
		}
		if stop.Err() != nil {
			return converger.ErrStopped
		}
		step.OnFailure, r.Batch = nil, r.size
		if succeeded, err := r.perform(step, r.Hosts, false); err != nil && !r.goOnWith(succeeded, step) {
			return err
		}
	}
	return nil
}

// firstFor returns the first host that takes a step and can still be reached, or nil.
func firstFor(step compiler.TaskStep, hosts []*Host) *Host {
	for _, h := range hosts {
		if !h.Gone && h.takes(step) {
			return h
		}
	}
	return nil
}

func names(hosts []*Host) string {
	var all []string
	for _, h := range hosts {
		all = append(all, h.Name)
	}
	return strings.Join(all, ", ")
}

func filter[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(each T) bool { return !keep(each) })
}

func without[T comparable](all, unwanted []T) []T {
	return filter(all, func(each T) bool { return !slices.Contains(unwanted, each) })
}
