package agent

import (
	"cmp"
	"math"
	"slices"

	"agentd/converger/event"
)

// Every run's record pays for this list, so it is short, and empty in a quick run.
const (
	mostSlowest = 5
	slowSeconds = 0.05
)

// noteSlowAndEmit is the engine's sink.
func (r *run) noteSlowAndEmit(e event.Event) {
	if result, is := e.(*event.Result); is {
		r.record.Slowest = rankSlow(r.record.Slowest, result)
	}
	r.sink(e)
}

func rankSlow(slowest []event.Timing, r *event.Result) []event.Timing {
	if r.Seconds < slowSeconds {
		return slowest
	}
	timing := event.Timing{Resource: r.Resource, Action: r.Action, Seconds: math.Round(r.Seconds*1000) / 1000}
	slowest = append(slowest, timing)
	slices.SortStableFunc(slowest, func(a, b event.Timing) int { return cmp.Compare(b.Seconds, a.Seconds) })
	return slowest[:min(len(slowest), mostSlowest)]
}
