package taskrun

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"agentd/compiler"
	"agentd/converger"
	"agentd/converger/event"
)

// deploy has a step for all hosts, one for the role db, one that runs once, and a failure handler.
var deploy = compiler.TaskPlan{
	Steps: []compiler.TaskStep{
		{Task: "fetch", Body: 1, OnFailure: []int{0}},
		{Task: "migrate", Body: 2, OnFailure: []int{0}, Roles: []string{"db"}},
		{Task: "announce", Body: 3, OnFailure: []int{0}, Once: true},
	},
	Handlers: [][]compiler.TaskStep{{{Task: "undo", Body: 4}}},
}

// run takes the hosts web and db through deploy. It lists what each did, and act gives each step's result.
func run(stop context.Context, r Runner, act func(host string, o Order) (map[string]string, error)) (string, error) {
	done := make([][]string, 2)
	r.Plan, r.Sink = deploy, func(event.Event) {}
	for i, name := range []string{"web", "db"} {
		r.Hosts = append(r.Hosts, &Host{
			Name: name, Roles: []string{name}, Dismiss: func() { done[i] = append(done[i], "dismissed") },
			Perform: func(o Order) (map[string]string, error) {
				if o.Body == 0 {
					return nil, nil
				}
				done[i] = append(done[i], o.Task)
				return act(name, o)
			},
		})
	}
	err := r.Run(stop)
	return fmt.Sprint(done), err
}

func TestFailures(t *testing.T) {
	for _, c := range []struct {
		runner        Runner
		failing, want string
		goesOn        bool
	}{
		{Runner{}, "", "[[fetch announce] [fetch migrate]]", true},
		{Runner{}, "web fetch", "[[fetch undo] [fetch undo]]", false},
		{Runner{Batch: 1}, "web fetch", "[[fetch undo] [undo]]", false},
		{Runner{MaxFailures: 1}, "web fetch", "[[fetch dismissed] [fetch migrate announce]]", true},
		{Runner{MaxFailures: 1}, "db migrate", "[[fetch undo] [fetch migrate undo]]", false},
		{Runner{MaxFailures: 1}, "web announce", "[[fetch announce undo] [fetch migrate undo]]", false},
	} {
		got, err := run(t.Context(), c.runner, func(host string, o Order) (map[string]string, error) {
			if host+" "+o.Task == c.failing {
				return nil, errors.New("failed")
			}
			return nil, nil
		})
		if got != c.want || (err == nil) != c.goesOn {
			t.Errorf("%q with %+v: got %s, %v; want %s", c.failing, c.runner, got, err, c.want)
		}
	}
}

func TestSharedValuesMustAgree(t *testing.T) {
	_, err := run(t.Context(), Runner{}, func(_ string, o Order) (map[string]string, error) {
		if o.Task != "fetch" && o.Shared["commit"] != "abc" {
			t.Errorf("%s got %v", o.Task, o.Shared)
		}
		return map[string]string{"commit": "abc"}, nil
	})
	if err != nil {
		t.Error(err)
	}
	_, err = run(t.Context(), Runner{}, func(host string, _ Order) (map[string]string, error) { return map[string]string{"commit": host}, nil })
	if err == nil || !strings.Contains(err.Error(), `in task fetch the hosts disagree on commit: web has "web" and db has "db"`) {
		t.Error(err)
	}
}

func TestStopRunsTheHandlersOfWhatHasBegun(t *testing.T) {
	stop, cancel := context.WithCancel(t.Context())
	defer cancel()
	act := func(string, Order) (map[string]string, error) { cancel(); return nil, nil }
	var got []string
	for range 2 {
		done, err := run(stop, Runner{}, act)
		if got = append(got, done); !errors.Is(err, converger.ErrStopped) {
			t.Error(err)
		}
	}
	if want := []string{"[[fetch undo] [fetch undo]]", "[[] []]"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
