package builtin

import (
	"slices"

	"agentd/converger/event"
	"agentd/converger/resource"
)

// followUp is work without which a changed file has no effect, such as rebuilding the initramfs. The
// file does not show whether it was done. So a note says that it is owed, from before the file changes
// until the work has succeeded.
type followUp struct {
	// file is the path that the note is about.
	file string
	step resource.Step
	// retry is the change that is reported when nothing but this work is left.
	retry event.Change
}

// after returns steps followed by the work. Without steps, it returns the work only if it is owed.
func (f followUp) after(ctx *resource.Context, steps []resource.Step) ([]resource.Step, error) {
	note, err := noteOn[bool](ctx, "follow-ups", f.file)
	if err != nil {
		return nil, err
	}
	work := f.step
	work.Apply = func() error {
		if err := f.step.Apply(); err != nil {
			return err
		}
		return note.remove()
	}
	if len(steps) > 0 {
		return slices.Concat([]resource.Step{{Apply: func() error { return note.write(true) }}}, steps, []resource.Step{work}), nil
	}
	// A dry run by a user who cannot read the state folder goes by the files alone.
	if owed, _ := note.read(); !owed {
		return nil, nil
	}
	work.Changes = []event.Change{f.retry}
	return []resource.Step{work}, nil
}
