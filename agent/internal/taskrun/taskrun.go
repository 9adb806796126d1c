// Package taskrun takes hosts through a plan of tasks, and through its handlers after a failure.
//
// The hosts move together: every host finishes a step before any begins the next. In a roll, that holds
// within each group. A Runner does not know how a host is reached, so the same code serves a local run and a push.
package taskrun

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"agentd/compiler"
	"agentd/converger"
	"agentd/converger/event"
	"agentd/converger/value"
)

// Order is one step for one host.
type Order struct {
	Task string `json:"task"`
	// Body is 0 for a host that sits this step out.
	Body   int               `json:"body,omitempty"`
	Shared map[string]string `json:"shared,omitempty"`
	// OnFailure lists the handlers that a host runs by itself if it hears no more.
	OnFailure []int `json:"on_failure,omitempty"`
	// OfHandler marks a handler's step, which a request to stop does not hold back.
	OfHandler bool `json:"rescue,omitempty"`
}

// Host takes part in the run. The one host of a run without a stage has no name, and every role.
type Host struct {
	Name  string
	Roles []string
	// Perform carries out an order, and returns what the task shared.
	Perform func(Order) (map[string]string, error)
	// Dismiss leaves a host that has failed to its handlers, while the run goes on without it.
	Dismiss func()
	// Gone is set by Perform once the host takes no more orders.
	Gone bool
	// Outcome says where a roll that failed has left the host, and Skipped that its turn never came.
	Outcome string
	Skipped bool
}

// Runner leads one run.
type Runner struct {
	Plan  compiler.TaskPlan
	Hosts []*Host
	Trace bool
	Sink  event.Sink
	// Batch, unless zero, is how many hosts work at a time.
	Batch int
	// MaxFailures is how many more hosts may drop out without ending the run.
	MaxFailures int
	// Alone is for a host that has dropped out and runs its own handlers. It skips the steps that run once.
	Alone bool

	shared map[string]string
	// agreed holds what each body has shared, by name. It outlasts a group of a roll.
	agreed map[int]map[string]sharedText
}

type sharedText struct{ text, host string }

var errDisagree = errors.New("the hosts disagree")

// Run ends at the first step that fails anywhere, or before the next once stop is done.
func (r *Runner) Run(stop context.Context) error {
	r.shared = map[string]string{}
	var begun []int
	for _, step := range r.Plan.Steps {
		r.trace(step)
		if step.Body == 0 {
			continue
		}
		if stop.Err() != nil {
			unfinished := slices.DeleteFunc(slices.Clone(begun), func(n int) bool { return !slices.Contains(step.OnFailure, n) })
			return errors.Join(converger.ErrStopped, r.RunHandlers(unfinished))
		}
		begun = step.OnFailure
		succeeded, err := r.perform(step, r.Hosts, false)
		if err != nil && !r.goOnWith(succeeded, step) {
			return errors.Join(err, r.RunHandlers(begun))
		}
	}
	return nil
}

// goOnWith dismisses the hosts that failed a step, and reports true, if the run may go on without them.
// It may not if the step runs only once, or if no host did it successfully.
func (r *Runner) goOnWith(succeeded []*Host, step compiler.TaskStep) bool {
	failed := len(r.Hosts) - len(succeeded)
	if failed > r.MaxFailures || step.Once || !slices.ContainsFunc(succeeded, func(h *Host) bool { return h.takes(step) }) {
		return false
	}
	for _, h := range r.Hosts {
		if !slices.Contains(succeeded, h) {
			h.Dismiss()
		}
	}
	r.Hosts, r.MaxFailures = succeeded, r.MaxFailures-failed
	return true
}

// RunHandlers runs failure handlers. A host that fails a step skips the rest of that handler, and the others go on.
func (r *Runner) RunHandlers(handlers []int) (failure error) {
	if r.shared == nil {
		r.shared = map[string]string{}
	}
	for _, number := range handlers {
		hosts := slices.DeleteFunc(slices.Clone(r.Hosts), func(h *Host) bool { return h.Gone })
		for _, step := range r.Plan.Handlers[number] {
			if r.trace(step); step.Body == 0 || len(hosts) == 0 || r.Alone && step.Once {
				continue
			}
			var err error
			hosts, err = r.perform(step, hosts, true)
			failure = errors.Join(failure, err)
		}
	}
	return failure
}

func (r *Runner) trace(step compiler.TaskStep) {
	if r.Trace {
		r.say(event.Info, "task %s", strings.Join(slices.Concat(step.Via, []string{step.Task}), " > "))
	}
}

func (r *Runner) say(level event.Level, format string, args ...any) {
	r.Sink(&event.Message{Level: level, Text: fmt.Sprintf(format, args...)})
}

func (r *Runner) warnLeftOut(step compiler.TaskStep) {
	r.say(event.Warn, "task %s is left out, as no host has the role %s", step.Task, strings.Join(step.Roles, " or "))
}

// takes reports whether the host has one of a step's roles.
func (h *Host) takes(step compiler.TaskStep) bool {
	return h.Name == "" || len(step.Roles) == 0 || slices.ContainsFunc(step.Roles, func(role string) bool { return slices.Contains(h.Roles, role) })
}

// perform waits for every host that has begun the step, and returns those that did not fail.
func (r *Runner) perform(step compiler.TaskStep, hosts []*Host, ofHandler bool) (succeeded []*Host, failure error) {
	shared, errs := make([]map[string]string, len(hosts)), make([]error, len(hosts))
	var group sync.WaitGroup
	taken := 0
	for i, h := range hosts {
		order := Order{Task: step.Task, Shared: r.shared, OnFailure: step.OnFailure, OfHandler: ofHandler}
		if h.takes(step) && (taken == 0 || !step.Once) {
			if r.Batch > 0 && taken > 0 && taken%r.Batch == 0 {
				if group.Wait(); !ofHandler && countErrors(errs) > r.MaxFailures {
					break
				}
			}
			order.Body = step.Body
			taken++
		}
		if len(hosts) == 1 {
			// A local run stays on its goroutine, where a crash is caught.
			shared[i], errs[i] = h.Perform(order)
		} else {
			group.Go(func() { shared[i], errs[i] = h.Perform(order) })
		}
	}
	group.Wait()
	if taken == 0 && !r.Alone {
		r.warnLeftOut(step)
	}
	for i, h := range hosts {
		switch {
		case errs[i] == nil:
			succeeded = append(succeeded, h)
		case h.Name != "":
			errs[i] = fmt.Errorf("%s: %w", h.Name, errs[i])
		}
	}
	if err := r.mergeShared(step, hosts, shared); err != nil {
		return nil, errors.Join(append(errs, err)...)
	}
	return succeeded, errors.Join(errs...)
}

func countErrors(errs []error) (n int) {
	for _, err := range errs {
		if err != nil {
			n++
		}
	}
	return n
}

// mergeShared keeps the values that the hosts shared in a step. Hosts that share the same name must agree.
func (r *Runner) mergeShared(step compiler.TaskStep, hosts []*Host, shared []map[string]string) error {
	agreed := map[string]sharedText{}
	maps.Copy(agreed, r.agreed[step.Body])
	for i, h := range hosts {
		for _, name := range value.Keys(shared[i]) {
			text := shared[i][name]
			if earlier, known := agreed[name]; known && earlier.text != text {
				return fmt.Errorf("in task %s %w on %s: %s has %q and %s has %q; take them one at a time with --hosts",
					step.Task, errDisagree, name, earlier.host, earlier.text, h.Name, text)
			}
			agreed[name] = sharedText{text, h.Name}
		}
	}
	if r.agreed == nil {
		r.agreed = map[int]map[string]sharedText{}
	}
	r.agreed[step.Body] = agreed
	r.recallShared(step)
	return nil
}

// recallShared makes what a step has shared, in any group, the text that later steps see.
func (r *Runner) recallShared(step compiler.TaskStep) {
	for name, each := range r.agreed[step.Body] {
		r.shared[name] = each.text
	}
}
