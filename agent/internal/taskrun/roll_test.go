package taskrun

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"agentd/compiler"
	"agentd/converger/event"
)

// rolled has a migration on the role db, and takes each web host out of service for its switch.
var rolled = compiler.TaskPlan{
	Steps: []compiler.TaskStep{
		{Task: "choose", Body: 1, Once: true, Roles: []string{"web"}},
		{Task: "build", Body: 2, Roles: []string{"web"}},
		{Task: "migrate", Body: 3, Once: true, Roles: []string{"db"}},
		{Task: "drain", Body: 4, Roles: []string{"web"}, OnFailure: []int{0}},
		{Task: "switch", Body: 5, Roles: []string{"web"}, OnFailure: []int{0}},
		{Task: "undrain", Body: 6, Roles: []string{"web"}, OnFailure: []int{0}},
		{Task: "finished", Body: 7, Roles: []string{"web"}},
		{Task: "cleanup", Body: 8, Roles: []string{"web"}, AfterRoll: true},
	},
	Handlers: [][]compiler.TaskStep{{
		{Task: "drain", Body: 9, Roles: []string{"web"}},
		{Task: "switch_back", Body: 10, Roles: []string{"web"}},
		{Task: "undrain", Body: 11, Roles: []string{"web"}},
	}},
}

func TestRollKeepsItsPromises(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		roles := append(rapid.SliceOfN(rapid.SampledFrom([]string{"web", "web db", "db", "mail"}), 0, 6).Draw(t, "roles"), "web", "db")
		size := rapid.IntRange(1, 4).Draw(t, "size")
		failing := rapid.SliceOfN(rapid.IntRange(0, 8*len(roles)), 0, 3).Draw(t, "failing")
		r := Runner{Plan: rolled, Sink: func(event.Event) {}, MaxFailures: rapid.IntRange(0, 2).Draw(t, "max failures")}

		var mu sync.Mutex
		drained, switched, dropped := map[int]bool{}, map[int]bool{}, map[int]bool{}
		count, broken := map[string]int{}, ""
		for i, text := range roles {
			perform := func(o Order) (map[string]string, error) {
				mu.Lock()
				defer mu.Unlock()
				if o.Body == 0 {
					return nil, nil
				}
				switch count[o.Task]++; o.Task {
				case "drain":
					drained[i] = true
				case "undrain":
					delete(drained, i)
				case "switch":
					switched[i] = true
				case "switch_back":
					delete(switched, i)
				}
				switch {
				case len(drained) > size:
					broken = "more than a group is out of service"
				case o.Task == "switch" && (count["migrate"] != 1 || count["choose"] != 1 || o.Shared["commit"] != "abc"):
					broken = "a host switched without one choice and one migration"
				case o.Task != "cleanup" && count["cleanup"] > 0:
					broken = o.Task + " came after a clean-up"
				case o.Task == "choose":
					return map[string]string{"commit": "abc"}, nil
				case o.Body < 8 && slices.Contains(failing, 8*i+o.Body):
					return nil, errors.New("failed")
				}
				return nil, nil
			}
			r.Hosts = append(r.Hosts, &Host{Name: fmt.Sprint(i), Roles: strings.Fields(text), Perform: perform, Dismiss: func() { dropped[i] = true }})
		}
		allowed := r.MaxFailures
		err := r.Roll(t.Context(), func(int) int { return size })
		if broken != "" || len(drained) > 0 || len(dropped) > allowed {
			t.Fatalf("%s; drained %v, dropped %v", broken, drained, dropped)
		}
		for i, text := range roles {
			if want := err == nil && !dropped[i] && strings.Contains(text, "web"); switched[i] != want {
				t.Fatalf("host %d has switched: %v; the roll ended with %v", i, switched[i], err)
			}
		}
	})
}
