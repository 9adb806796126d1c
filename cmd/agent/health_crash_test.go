package main

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

var healthKills = flag.Int("health-kills", 30, "how many runs TestKilledAroundHealthChecks kills")

// A killed run's command may outlive it, so each reads the files and writes what it saw under one lock.
const checkedHandlers = `
execute("other", {command: "flock . sh -c 'cat one >other'", action: "nothing"})
execute("restart", {command: "flock . sh -c 'cat one two three >running'", action: "nothing", health: "! flock . grep -q bad running", health_retries: 0})
`

// Any one of its files makes the service unwell.
const checkedRecipe = checkedHandlers + `
file("one", {content: node.v + "\n", notifies: ["run execute[other] immediately", "run execute[restart]"]})
transaction("set", {verify: "true"}, func() {
  file("two", {content: node.v + "\n", notifies: "run execute[restart]"})
})
file("three", {content: node.v + "\n", atomic_update: false, notifies: "run execute[restart]"})
`

func TestKilledAroundHealthChecks(t *testing.T) {
	t.Parallel()
	s, random := newSite(t), rand.New(rand.NewPCG(1, 0))
	s.write("checked.tengo", checkedRecipe)
	s.write("handlers.tengo", checkedHandlers)
	s.write("v.json", `{"v": "good"}`)
	args := []string{"run", "--once", "checked.tengo", "-j", "v.json"}
	s.agent(args...)
	// The window follows the length of a run, whatever the machine's speed.
	window, recovered := 40*time.Millisecond, 0
	for kills, version := 0, 0; kills < *healthKills || recovered == 0 && kills < 300; version++ {
		s.write("v.json", fmt.Sprintf(`{"v": "bad %d"}`, version))
		ctx, kill := context.WithCancel(t.Context())
		cmd := s.command(ctx, args...)
		s.check(cmd.Start())
		time.AfterFunc(time.Duration(random.Float64()*float64(window)), kill)
		_ = cmd.Wait() // the status says more
		switch code := cmd.ProcessState.ExitCode(); code {
		case -1:
			kills, window = kills+1, window+window/10
		case 1:
			window -= window / 5
		default:
			t.Fatalf("version %d: exit code %d", version, code)
		}
		// Otherwise the next kill may hit the recovery from this one.
		if random.IntN(3) == 0 {
			continue
		}
		// This recipe manages no file, so only what the state folder holds can mend things.
		output, _ := s.try("run", "--once", "handlers.tengo")
		recovered += strings.Count(output, "killed in the health check")
		if found := s.read("one") + s.read("two") + s.read("three") + s.read("running") + s.read("other"); found != strings.Repeat("good\n", 7) {
			t.Fatalf("version %d: the files, and what the handlers saw of them, are\n%s\nafter\n%s", version, found, output)
		}
		if left, _ := filepath.Glob(s.path(".*old-*")); left != nil {
			t.Fatalf("version %d: %v stay after\n%s", version, left, output)
		}
	}
	if t.Logf("%d checks put back", recovered); recovered == 0 {
		t.Fatal("the kills missed what they are for")
	}
}
