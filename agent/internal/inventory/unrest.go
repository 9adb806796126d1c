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

// expectsRest tells the guards that are meant to stop a command once it has done its work.
func expectsRest(guard string) bool {
	return strings.HasPrefix(guard, "not_if") || strings.HasPrefix(guard, "creates")
}

// Flap is a resource that changes in run after run.
type Flap struct {
	Item
	Runs int
	// Cause is why it did this time.
	Cause event.CauseKind
}

// Flapping takes the run's changes with their causes. It is for after Review.
func (s *Survey) Flapping(changes iter.Seq2[string, []event.Cause]) (flaps []Flap) {
	if !s.changed && len(s.head.Streaks) == 0 {
		return nil
	}
	restless := map[string]event.CauseKind{}
	for key, causes := range changes {
		if i := slices.IndexFunc(causes, isUnasked); i >= 0 {
			restless[key] = causes[i].Kind
		}
	}
	// A resource that this run did not reach keeps its count, unless the run was whole.
	earlier, streaks := s.head.Streaks, map[string]int{}
	if !s.whole && earlier != nil {
		streaks = maps.Clone(earlier)
		for _, seen := range s.seen {
			delete(streaks, seen.Key)
		}
	}
	for _, seen := range s.seen {
		if cause := restless[seen.Key]; seen.mayFlap && cause != "" && streaks[seen.Key] == 0 {
			if streaks[seen.Key] = earlier[seen.Key] + 1; streaks[seen.Key] >= flappingAfter {
				flaps = append(flaps, Flap{seen.Item, streaks[seen.Key], cause})
			}
		}
	}
	if s.head.Streaks = streaks; len(streaks) == 0 {
		s.head.Streaks = nil
	}
	return flaps
}

// isUnasked leaves out what someone who edits the repo three times in a row has asked for.
func isUnasked(c event.Cause) bool {
	edits := []event.CauseKind{event.CauseNew, event.CauseAttribute, event.CauseRecipe, event.CauseSource}
	return c.Certain != nil || !slices.Contains(edits, c.Kind)
}
