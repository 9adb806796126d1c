package push

import (
	"slices"
	"testing"
	"time"

	"agentd/agent/remote"
)

func TestNoBatchStartsAfterTooManyFailures(t *testing.T) {
	dialer, err := remote.NewDialer(remote.Options{Route: remote.Route{Via: `echo "no route to $AGENTD_HOST" >&2`, Timeout: time.Minute}})
	if err != nil {
		t.Fatal(err)
	}
	rollout := Rollout{
		Dialer: dialer, Hosts: []remote.Host{{Address: "a"}, {Address: "b"}, {Address: "c"}},
		Batch: 1, MaxFailures: 1, Finished: func(*HostFinished) {},
	}
	var got []HostFinished
	for _, end := range rollout.Run(t.Context()) {
		got = append(got, *end)
	}
	want := []HostFinished{
		{Host: "a", Status: Unreachable, Error: "cannot connect: no route to a"},
		{Host: "b", Status: Unreachable, Error: "cannot connect: no route to b"},
		{Host: "c", Status: Skipped},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
