package agent

import (
	"fmt"
	"strings"

	"agentd/agent/internal/inventory"
	"agentd/converger"
	"agentd/converger/event"
)

// mostNamed bounds the resources that one message, or a run's record, lists by name.
const mostNamed = 20

// review reports what is no longer declared, and prunes it if asked.
func (r *run) review(engine *converger.Engine, inv *inventory.Inventory) error {
	for _, fight := range inv.Fights() {
		r.warn(fight)
	}
	undeclared, err := inv.Review(r.whole)
	if err != nil {
		r.warn("cannot tell what is no longer declared: " + err.Error())
	}
	if r.record.Undeclared = len(undeclared); len(undeclared) == 0 {
		return nil
	}
	if !r.settings.Prune {
		var names []string
		for _, item := range undeclared[:min(len(undeclared), mostNamed)] {
			names = append(names, item.Resource)
		}
		if more := len(undeclared) - len(names); more > 0 {
			names = append(names, fmt.Sprintf("and %d more", more))
		}
		r.say(event.Info, "no longer declared: "+strings.Join(names, ", ")+"; --prune removes what the agent made, and `agent forget` stops listing one")
		return nil
	}
	reversals, left, err := inv.Prunable(engine)
	if err != nil {
		return err
	}
	for _, text := range left {
		r.say(event.Info, "no longer declared, but not pruned: "+text)
	}
	if err := engine.Prune(reversals); err != nil {
		return err
	}
	inv.Pruned()
	r.record.Undeclared = 0
	return nil
}

func (r *run) reportFlapping(flaps []inventory.Flap) {
	advice := map[event.CauseKind]string{
		event.CauseDrift:    "something else keeps changing it back",
		event.CauseOtherRun: "another run or resource keeps changing it back",
		event.CauseGuard:    "its guard never finds the work done",
	}
	for _, flap := range flaps[:min(len(flaps), mostNamed)] {
		reason, known := advice[flap.Cause]
		if !known {
			reason = "what it asks for keeps changing"
		}
		r.record.Flapping = append(r.record.Flapping, flap.Resource)
		r.sink(&event.Message{Level: event.Warn, At: flap.At, Text: fmt.Sprintf(
			"%s is flapping: it has changed in %d runs in a row, as %s; see `agent why-changed`", flap.Resource, flap.Runs, reason)})
	}
}
