package builtin

import (
	"slices"
	"strings"

	"agentd/converger/command"
	"agentd/converger/resource"
)

// wholeCheck asks a program what is wrong with its whole configuration.
type wholeCheck struct {
	// program names it in messages.
	program string
	command command.Command
	// faults picks the complaints out of the command's result.
	faults func(result command.Result) []string
	// concerns reports whether a complaint is about the fragment in hand. Without it, all are.
	concerns func(fault string) bool
	// tolerates, if set, picks complaints that are only worth a warning, even when they are new.
	tolerates func(fault string) bool
	// remedy says what to do about a complaint.
	remedy func() string
}

// linesWhere returns the lines of a command's output that match.
func linesWhere(result command.Result, matches func(line string) bool) (lines []string) {
	for line := range strings.Lines(result.Stderr + "\n" + result.Stdout) {
		if line = strings.TrimSpace(line); line != "" && matches(line) {
			lines = append(lines, line)
		}
	}
	return lines
}

// ask finds no fault if the program cannot be run, since it then has nothing to object to.
func (w wholeCheck) ask(ctx *resource.Context) []string {
	result, err := ctx.Host.Ask(ctx, w.command)
	if err != nil {
		return nil
	}
	return w.faults(result)
}

func (w wholeCheck) isOurs(fault string) bool { return w.concerns == nil || w.concerns(fault) }

func (w wholeCheck) warn(ctx *resource.Context, fault string) {
	warnf(ctx, "%s reports: %s; %s", w.program, fault, w.remedy())
}

// review is for a fragment that needs no change. It warns of the faults that concern it. The program
// is asked once for all resources, until something at paths changes.
func (w wholeCheck) review(ctx *resource.Context, paths []string) {
	for _, fault := range keep(ctx.Host, paths, func() []string { return w.ask(ctx) }) {
		if w.isOurs(fault) {
			w.warn(ctx, fault)
		}
	}
}

var linePosition = lazyPattern(`:\d+`)

// guard joins steps that change files into one, which is taken back if the program then has a new
// complaint about them. Other complaints are warnings: a fault that was there before is not this
// resource's, and a failure would keep a later resource from mending it.
func (w wholeCheck) guard(ctx *resource.Context, steps []resource.Step) []resource.Step {
	if len(steps) == 0 {
		return nil
	}
	joined := resource.Step{
		Apply: func() error { return ctx.Host.Atomically(func() error { return w.applyAndAsk(ctx, steps) }) },
		Pretend: func() {
			for _, step := range steps {
				step.Pretend()
			}
		},
	}
	for _, step := range steps {
		joined.Changes, joined.Text = append(joined.Changes, step.Changes...), append(joined.Text, step.Text...)
	}
	return []resource.Step{joined}
}

func (w wholeCheck) applyAndAsk(ctx *resource.Context, steps []resource.Step) error {
	// An old fault is still the same one when its line has moved.
	identity := func(fault string) string { return linePosition().ReplaceAllString(fault, "") }
	old := map[string]int{}
	for _, fault := range w.ask(ctx) {
		old[identity(fault)]++
	}
	for _, step := range steps {
		if err := step.Apply(); err != nil {
			return err
		}
	}
	var caused, others []string
	for _, fault := range w.ask(ctx) {
		old[identity(fault)]--
		if old[identity(fault)] < 0 && w.isOurs(fault) && (w.tolerates == nil || !w.tolerates(fault)) {
			caused = append(caused, fault)
		} else {
			others = append(others, fault)
		}
	}
	if caused != nil {
		reason := w.program + " objects to the change when it reads all of its files, so they are as they were; " + w.remedy()
		return &command.Error{Reason: reason, Output: strings.Join(slices.Compact(caused), "\n")}
	}
	for _, fault := range slices.Compact(others) {
		if w.isOurs(fault) {
			w.warn(ctx, fault)
		} else {
			warnf(ctx, "%s reports a fault that is not this resource's, and that may hide others: %s", w.program, fault)
		}
	}
	return ctx.Err()
}
