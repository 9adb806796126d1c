package inventory

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"agentd/converger/event"
)

// flappingAfter is how many runs in a row must have changed a resource for no good reason.
const flappingAfter = 3

// stopsOnceDone reports whether a guard is of a kind that should stop a command once it has done its work.
func stopsOnceDone(guard string) bool {
	return strings.HasPrefix(guard, "not_if") || strings.HasPrefix(guard, "creates")
}

// Flap is a resource that changes in run after run.
type Flap struct {
	Item
	Runs int
	// Cause is why it did this time.
	Cause event.CauseKind
}

// Flapping counts the runs in a row that changed each resource, and returns those that have changed too often. It
// takes the run's changes with their causes, and is called after Review.
func (inv *Inventory) Flapping(changes iter.Seq2[string, []event.Cause]) (flaps []Flap) {
	if !inv.changed && len(inv.head.Streaks) == 0 {
		return nil
	}
	unasked := map[string]event.CauseKind{}
	for key, causes := range changes {
		if i := slices.IndexFunc(causes, isUnasked); i >= 0 {
			unasked[key] = causes[i].Kind
		}
	}
	// A resource that this run did not reach keeps its count, unless the run was whole.
	earlier, streaks := inv.head.Streaks, map[string]int{}
	if !inv.whole && earlier != nil {
		streaks = maps.Clone(earlier)
		for _, seen := range inv.seen {
			delete(streaks, seen.Key)
		}
	}
	for _, seen := range inv.seen {
		if cause := unasked[seen.Key]; seen.mayFlap && cause != "" && streaks[seen.Key] == 0 {
			if streaks[seen.Key] = earlier[seen.Key] + 1; streaks[seen.Key] >= flappingAfter {
				flaps = append(flaps, Flap{seen.Item, streaks[seen.Key], cause})
			}
		}
	}
	if inv.head.Streaks = streaks; len(streaks) == 0 {
		inv.head.Streaks = nil
	}
	return flaps
}

// isUnasked is false for a cause that is surely an edit to the repo. Three edits in a row are not flapping.
func isUnasked(c event.Cause) bool {
	edits := []event.CauseKind{event.CauseNew, event.CauseAttribute, event.CauseRecipe, event.CauseSource}
	return c.Certain != nil || !slices.Contains(edits, c.Kind)
}
