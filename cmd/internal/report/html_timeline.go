package report

import (
	"fmt"
	"math"
	"slices"
	"time"

	"agentd/converger/event"
)

const (
	mostBars = 72
	// With fewer runs than this, bars keep their width and leave room at the right.
	fewestSlots = 24
)

type timelineSection struct {
	Bars       []bar
	Slots      int
	RunsPerBar int
}

// bar stands for consecutive runs. The chart is Slots wide and 100 high.
type bar struct {
	Top, Height  int
	Class, Label string
	// Run is the entry of the list that it leads to, or zero.
	Run     uint64
	changes int
}

func drawTimeline(runs []*event.RunFinished, list listSection) timelineSection {
	listed := map[uint64]bool{}
	for _, e := range list.Entries {
		listed[e.Run] = e.Quiet == nil
	}
	t := timelineSection{RunsPerBar: (len(runs) + mostBars - 1) / mostBars}
	tallest := 1
	for group := range slices.Chunk(runs, t.RunsPerBar) {
		b := newBar(group, listed)
		t.Bars, tallest = append(t.Bars, b), max(tallest, b.changes)
	}
	slices.Reverse(t.Bars)
	for i := range t.Bars {
		b := &t.Bars[i]
		// A logarithm, or a host's first run would flatten all the others.
		if b.Height = 5; b.Class != "quiet" {
			b.Height = 16 + int(84*math.Log1p(float64(b.changes))/math.Log1p(float64(tallest)))
		}
		if b.Class == "failed" {
			b.Height = max(b.Height, 50)
		}
		b.Top = 100 - b.Height
	}
	t.Slots = max(len(t.Bars), fewestSlots)
	return t
}

func newBar(group []*event.RunFinished, listed map[uint64]bool) bar {
	s := summarise(group)
	b := bar{Class: "quiet", changes: s.Changes, Label: fmt.Sprintf("Run %d", s.Last.Run)}
	if len(group) > 1 {
		b.Label = fmt.Sprintf("Runs %d to %d", s.First.Run, s.Last.Run)
	}
	b.Label += ", " + s.First.Time.Local().Format(time.DateTime) + ": " + count(s.Changes, "change")
	if s.Unfinished > 0 {
		b.Class = "failed"
		b.Label += ", " + count(s.Unfinished, "run") + " failed or interrupted"
	} else if s.Changes > 0 {
		b.Class = "changed"
	}
	for _, run := range group {
		if listed[run.Run] && (s.Unfinished == 0 || endedBadly(run)) {
			b.Run = run.Run
			break
		}
	}
	return b
}
