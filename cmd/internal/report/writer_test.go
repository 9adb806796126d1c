package report

import (
	"testing"

	"agentd/converger/event"
)

func TestTheRunBehindAChangeIsNamed(t *testing.T) {
	push := &event.Writer{Run: 7, RunList: []string{"web"}, By: &event.Operator{User: "ana", Machine: "laptop"}}
	for _, c := range []struct {
		cause       event.Cause
		host, fleet string
	}{
		{
			event.Cause{Kind: event.CauseOtherRun, Name: "/a", Writer: push},
			"because run 7 (run list web; by ana@laptop) changed the host: /a", "changed by a run of web",
		},
		{
			event.Cause{Kind: event.CauseDrift, Writer: &event.Writer{Run: 7, Killed: true}, Certain: new(false)},
			"perhaps because run 7 (killed) changed the host", "perhaps changed by a killed run",
		},
		{
			event.Cause{Kind: event.CauseDrift, Writer: &event.Writer{Run: 7, Tasks: []string{"deploy"}}},
			"because run 7 (task deploy) changed the host", "changed by the task deploy",
		},
	} {
		if host, fleet := causeRow(0, c.cause, nil, 8).text, causeLabel(c.cause); host != c.host || fleet != c.fleet {
			t.Errorf("got %q and %q, want %q and %q", host, fleet, c.host, c.fleet)
		}
	}
}
