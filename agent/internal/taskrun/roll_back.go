package taskrun

import (
	"slices"
	"strings"

	"agentd/compiler"
	"agentd/converger/event"
)

// goBack runs the handlers of each group that has begun, last group first, and notes each host's Outcome.
// A host reports its own failure in a handler.
func (r *roll) goBack() {
	var order []*Host
	var begun []int
	for _, g := range r.groups {
		order, begun = append(order, g.hosts...), slices.Concat(begun, without(g.handlers, begun))
	}
	order = append(order, r.waiting...)
	// A once step falls to the earliest group that can take it, and so comes when the later ones are back.
	dueOn := func(hosts []*Host) func(compiler.TaskStep) bool {
		return func(step compiler.TaskStep) bool {
			return !step.Once || !r.ran[step.Body] && slices.Contains(hosts, firstFor(step, order))
		}
	}
	// A handler that fails on hosts that had finished well would take the rest out of service too. It is
	// not tried on more, and nor are those after it, which count on it.
	var barred []int
	for _, g := range slices.Backward(r.groups) {
		allowed := &group{hosts: g.hosts, handlers: without(g.handlers, barred)}
		outcome := "this host has run its on_failure tasks"
		switch {
		case len(g.handlers) == 0 && g.finished:
			outcome = "this host had finished, and has no on_failure tasks"
		case len(g.handlers) == 0:
			outcome = "this host has no on_failure tasks"
		case len(allowed.handlers) == 0:
			outcome = "this host had finished, and is NOT taken back"
			r.say(event.Warn, "rolling: not taking back %s, since that failed on other hosts that had finished", names(g.hosts))
		case len(allowed.handlers) < len(g.handlers):
			outcome = "this host has run its on_failure tasks, up to the one that failed on another"
		}
		if len(allowed.handlers) > 0 && len(g.hosts) > 0 {
			r.say(event.Info, "rolling: taking back %s", names(g.hosts))
		}
		if done := r.runHandlers(allowed, dueOn(g.hosts)); g.finished {
			barred = append(barred, allowed.handlers[done:]...)
		}
		for _, h := range g.hosts {
			if h.Outcome = outcome; h.Gone && g.finished {
				r.say(event.Warn, "rolling: %s had finished and is lost, so it may NOT have been taken back", h.Name)
			}
		}
	}
	due := dueOn(r.waiting)
	for _, number := range without(begun, barred) {
		r.runHandler(number, r.waiting, func(step compiler.TaskStep) bool { return step.Once && due(step) })
	}
	for _, h := range r.waiting {
		h.Outcome, h.Skipped = "this host's turn had not come", true
	}
}

// runHandlers returns how many of a group's handlers came before the first that failed.
func (r *roll) runHandlers(g *group, due func(compiler.TaskStep) bool) (done int) {
	r.setHandlers(g.hosts, g.handlers)
	done = len(g.handlers)
	for i, number := range g.handlers {
		if !r.runHandler(number, g.hosts, due) {
			done = min(done, i)
		}
	}
	return done
}

// runHandler runs the steps that are due. A host that fails one skips the rest. The result is false if
// one that can still be reached did so.
func (r *roll) runHandler(number int, hosts []*Host, due func(compiler.TaskStep) bool) bool {
	left := filter(hosts, func(h *Host) bool { return !h.Gone })
	steps := r.Plan.Handlers[number]
	for i, step := range steps {
		if len(left) == 0 || !due(step) {
			continue
		}
		if r.trace(step); step.Body != 0 && firstFor(step, left) != nil {
			r.ran[step.Body] = true
			var err error
			if left, err = r.perform(step, left, true); err != nil {
				r.warnCutShort(err, steps[i+1:])
			}
		}
	}
	return !slices.ContainsFunc(without(hosts, left), func(h *Host) bool { return !h.Gone })
}

// warnCutShort names what a failure in a handler leaves undone, such as putting a host back in service.
func (r *roll) warnCutShort(err error, rest []compiler.TaskStep) {
	var tasks []string
	for _, step := range rest {
		if step.Body != 0 && !step.Once {
			tasks = append(tasks, step.Task)
		}
	}
	text := "rolling: while taking back, " + strings.ReplaceAll(err.Error(), "\n", "; ")
	if len(tasks) > 0 {
		text += "; left out there: " + strings.Join(slices.Compact(tasks), ", ")
	}
	if i := slices.IndexFunc(tasks, func(task string) bool { return strings.HasSuffix(":"+task, ":undrain") }); i >= 0 {
		text += "; a host that was drained stays drained, so repair it and then run the task " + tasks[i] + " on it"
	}
	r.say(event.Warn, "%s", text)
}

// setHandlers tells hosts what to run if they hear no more. One that does not answer is Gone afterwards.
func (r *roll) setHandlers(hosts []*Host, handlers []int) {
	if hosts = filter(hosts, func(h *Host) bool { return !h.Gone }); len(hosts) > 0 {
		_, _ = r.perform(compiler.TaskStep{OnFailure: handlers}, hosts, false)
	}
}
