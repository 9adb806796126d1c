package converger

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"agentd/converger/diag"
	"agentd/converger/event"
	"agentd/converger/internal/host"
)

// AfterRecord does the work that may end the agent, such as a reboot. It is not for dry runs. In a provisional run,
// a reboot waits for another call, once Provisional has been cleared.
func (e *Engine) AfterRecord(succeeded bool) (err error) {
	// The run's own time may be used up.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(e.ctx), time.Minute)
	defer cancel()
	e.host.BeforeCommand = nil
	for _, work := range slices.Clone(e.host.Postponed()) {
		if succeeded && e.waitsForConfirmation(work) {
			continue
		}
		e.host.CancelPostponed(work.Name)
		if work.NeedsSuccess && !succeeded {
			e.log(event.Warn, work.Name+" is called off because the run did not succeed; no later run makes up for it", diag.Pos{})
		} else if failure := work.Do(ctx); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s, after the run: %w", work.Name, failure))
		}
	}
	return err
}

// EndsEarly reports whether a resource has asked to leave out the rest of the collection.
func (e *Engine) EndsEarly() bool {
	return slices.ContainsFunc(e.host.Postponed(), func(work host.Postponed) bool { return work.EndsRun })
}

// WillReboot reports whether a resource has asked for a reboot after the run. No other work waits for success.
func (e *Engine) WillReboot() bool {
	return slices.ContainsFunc(e.host.Postponed(), func(work host.Postponed) bool { return work.NeedsSuccess })
}
