package resource

import (
	"strings"
	"testing"

	"agentd/converger/diag"
)

func TestNotificationsAreCheckedBeforeConverge(t *testing.T) {
	job := Custom(Type{Name: "job", Actions: []Action{{Name: "run"}}}, nil)
	type properties = map[string]any
	// job[a] is declared on line 1 and job[b] on line 2. want is how the error or warning begins.
	for _, c := range []struct {
		a, b properties
		want string
	}{
		{properties{"notifies": "run job[b]"}, properties{"notifies": "run job[a] immediately"}, ""},
		{nil, properties{"notifies": "run job[c]"}, "f:2: notifies job[c], which no recipe declares"},
		{properties{"notifies": "stop job[b]"}, nil, `f:1: job has no action "stop"`},
		{properties{"notifies": "run job[b] immediately"}, properties{"notifies": "run job[a] before"}, "f:2: immediate notifications form a loop"},
		{properties{"notifies": "run job[b] immediately", "subscribes": "run job[b] immediately"}, nil, "f:1: immediate notifications form a loop"},
		{nil, properties{"subscribes": "run job[c]"}, "warning at f:2: job[b] subscribes to job[c]"},
	} {
		var collection Collection
		for i, given := range []properties{c.a, c.b} {
			d, err := job.Declare("ab"[i:i+1], given, diag.Pos{File: "f", Line: i + 1}, nil)
			if err != nil {
				t.Fatal(err)
			}
			collection.Add(d)
		}
		got := ""
		if err := collection.Check(func(at diag.Pos, text string) { got = "warning at " + at.String() + ": " + text }); err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%v and %v give %q, want %q", c.a, c.b, got, c.want)
		}
	}
}
