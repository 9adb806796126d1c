package report

import (
	"slices"
	"strings"

	"agentd/converger/event"
	"agentd/state"
)

// These keep the page small enough to mail and for a phone to open.
const (
	mostEntries      = 300
	mostRuns         = 20000
	mostResultsOfRun = 200
	mostResults      = 2000
	mostText         = 2 << 20
	// Runs start unfolded until this many results are in view.
	mostUnfolded = 25
)

type listSection struct {
	Entries []*entry
	// Causes are the kinds that the filter offers.
	Causes []string
	// LeftOut counts the runs after the last entry. Cut says that a listed run lacks results.
	LeftOut int
	Cut     bool

	results, text int
}

// entry is one run, or else the Quiet ones: consecutive runs that succeeded, did nothing, and are alike but for number and time.
type entry struct {
	*event.RunFinished
	Quiet []*event.RunFinished

	Open, Bad bool
	Drift     driftMark
	Problem   []textLine
	Results   []resultView
	LeftOut   int
	// Unread says that the page was full before this run's results were read.
	Unread bool
}

func listRuns(p Period) (listSection, error) {
	var l listSection
	var last *entry
	for i, run := range p.Runs {
		quiet := run.Status == event.Success && run.Changed+run.Failed+run.Owed == 0 && run.RollbackOf == 0 && run.Stale == "" && !p.HasResults[run.Run]
		joins := quiet && last != nil && last.Quiet != nil && alike(last.RunFinished, run)
		if i == mostRuns || !joins && len(l.Entries) == mostEntries {
			l.LeftOut = len(p.Runs) - i
			break
		}
		if joins {
			last.Quiet = append(last.Quiet, run)
			continue
		}
		last = &entry{RunFinished: run, Bad: endedBadly(run), Open: l.results < mostUnfolded && len(l.Entries) < mostUnfolded}
		l.Entries = append(l.Entries, last)
		switch {
		case quiet:
			last.Quiet = []*event.RunFinished{run}
		case l.full() && p.HasResults[run.Run]:
			last.Unread, l.Cut = true, true
		default:
			results, err := p.resultsOf(run)
			if err != nil {
				return l, err
			}
			l.fill(last, results)
		}
		last.Problem = l.block(strings.TrimSpace(run.Stale+"\n"+run.Error), false)
	}
	slices.Sort(l.Causes)
	return l, nil
}

func alike(a, b *event.RunFinished) bool {
	same := func(a, b *event.Operator) bool { return a == b || a != nil && b != nil && *a == *b }
	return a.Commit == b.Commit && a.Bundle == b.Bundle && whatRan(a) == whatRan(b) && same(a.By, b.By) && same(a.PublishedBy, b.PublishedBy)
}

func (l *listSection) full() bool { return l.results >= mostResults || l.text >= mostText }

// fill puts failures first, so that they are the last to be left out.
func (l *listSection) fill(e *entry, results []*state.Explained) {
	for _, outcomeIs := range []func(event.Outcome) bool{
		func(o event.Outcome) bool { return o == event.Failed },
		func(o event.Outcome) bool { return o == event.Ignored },
		func(o event.Outcome) bool { return o != event.Failed && o != event.Ignored },
	} {
		for _, r := range results {
			if outcomeIs(r.Outcome) && len(e.Results) < mostResultsOfRun && !l.full() {
				e.Results = append(e.Results, l.view(r))
				l.results++
			}
		}
	}
	for _, r := range results {
		e.Drift = max(e.Drift, driftIn(r.Causes))
	}
	e.LeftOut = len(results) - len(e.Results)
	l.Cut = l.Cut || e.LeftOut > 0
	e.Open = e.Open && (e.Bad || len(results) <= mostUnfolded)
}
