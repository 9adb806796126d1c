package inventory

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"agentd/converger/event"
	"agentd/converger/resource"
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

// Flapping takes the run's changes with their causes. It is for after Review, and lets go of what
// the run has seen.
func (s *Survey) Flapping(changes iter.Seq2[string, []event.Cause]) (flaps []Flap) {
	sightings := s.seen
	s.seen = nil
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
		for _, seen := range sightings {
			delete(streaks, seen.Key)
		}
	}
	for _, seen := range sightings {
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

// Fights describes each pair of resources that want different things of one path. One of the two
// then changes it in every run, so a run without changes need not look.
func (s *Survey) Fights() (fights []string) {
	if !s.changed {
		return nil
	}
	const mostRivals = 8
	byPath := make(map[string][]*sighting, len(s.seen))
	for i := range s.seen {
		second := &s.seen[i]
		if second.Path == "" || !second.lasting {
			continue
		}
		rivals := byPath[second.Path]
		for _, first := range rivals {
			if about := dispute(first, second); about != "" && first.Key != second.Key {
				fights = append(fights, fmt.Sprintf("%s (%s) and %s (%s) fight over the %s of %s, so it changes in every run; "+
					"remove one, or use edit_resource", first.Resource, first.At, second.Resource, second.At, about, second.Path))
				break
			}
		}
		if len(rivals) < mostRivals {
			byPath[second.Path] = append(rivals, second)
		}
	}
	return fights
}

func dispute(first, second *sighting) string {
	for _, property := range []string{"type", "content", "to", "mode", "owner", "group"} {
		a, firstWants := wish(first.wants, property)
		b, secondWants := wish(second.wants, property)
		// One that edits a file which another owns whole has its edit undone.
		edits := property == "content" && firstWants != secondWants && (firstWants && second.rewrote || secondWants && first.rewrote)
		if firstWants && secondWants && a != b || edits {
			return strings.Replace(property, "to", "target", 1)
		}
	}
	return ""
}

func wish(wants []resource.Want, property string) (string, bool) {
	if i := slices.IndexFunc(wants, func(w resource.Want) bool { return w.Property == property || property == "content" && w.IsContent() }); i >= 0 {
		return wants[i].Value, true
	}
	return "", false
}
