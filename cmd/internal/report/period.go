package report

import (
	"cmp"
	"slices"
	"time"

	"agentd/converger/event"
	"agentd/state"
)

// Period is the stretch of history that a report covers.
type Period struct {
	Now, Since time.Time
	// Runs are newest first. Recorded also counts those that were not asked for.
	Runs     []*event.RunFinished
	Recorded int
	// Results is called only for runs in HasResults.
	HasResults map[uint64]bool
	Results    func(run uint64) ([]*state.Explained, error)
}

func (p Period) resultsOf(run *event.RunFinished) ([]*state.Explained, error) {
	if !p.HasResults[run.Run] {
		return nil, nil
	}
	return p.Results(run.Run)
}

// slowAction sums up one action over the runs that list it among their slowest.
type slowAction struct {
	Resource string  `json:"resource"`
	Action   string  `json:"action"`
	Runs     int     `json:"runs"`
	Mean     float64 `json:"mean_seconds"`
	Max      float64 `json:"max_seconds"`
	MaxRun   uint64  `json:"max_run"`

	samples int
	lastRun uint64
}

func (p Period) slowest() []*slowAction {
	list, byName := []*slowAction{}, map[[2]string]*slowAction{}
	for _, run := range p.Runs {
		for _, t := range run.Slowest {
			name := [2]string{t.Resource, t.Action}
			slow := byName[name]
			if slow == nil {
				slow = &slowAction{Resource: t.Resource, Action: t.Action}
				byName[name], list = slow, append(list, slow)
			}
			if slow.lastRun != run.Run {
				slow.Runs, slow.lastRun = slow.Runs+1, run.Run
			}
			slow.samples++
			slow.Mean += (t.Seconds - slow.Mean) / float64(slow.samples)
			if t.Seconds > slow.Max {
				slow.Max, slow.MaxRun = t.Seconds, run.Run
			}
		}
	}
	slices.SortStableFunc(list, func(a, b *slowAction) int { return cmp.Compare(b.Max, a.Max) })
	return list
}

// PeriodJSON writes every run with its results, and the slowest actions.
func (o *Output) PeriodJSON(p Period) error {
	runs := make([]fullRunJSON, len(p.Runs))
	for i, run := range p.Runs {
		results, err := p.resultsOf(run)
		if err != nil {
			return err
		}
		runs[i] = fullRunJSON{runJSON{run.Name(), run}, resultsJSON(results)}
	}
	return o.JSON(struct {
		Runs    []fullRunJSON `json:"runs"`
		Slowest []*slowAction `json:"slowest"`
	}{runs, p.slowest()})
}
