package builtin

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"agentd/converger/command"
	"agentd/converger/internal/pretend"
	"agentd/converger/internal/system"
)

// A dry run changes nothing, so it must remember each action to say of the next what a real run does.
func TestDryRunOfUnitActionsMatchesTheRealRun(t *testing.T) {
	actions := []string{"create", "enable", "disable", "start", "stop", "restart", "reload"}
	for seed := range uint64(50) {
		random, sequence := rand.New(rand.NewPCG(seed, 0)), make([]string, 6)
		for i := range sequence {
			sequence[i] = actions[random.IntN(len(actions))]
		}
		describe := func(do func(*run, declared) (any, error)) (lines []string) {
			m := pretend.New().WithUnits()
			must(t, m.MkdirAll("/etc/systemd/system", 0o755))
			r := newRunOn(t, m)
			for _, action := range sequence {
				changes, err := do(r, declared{"systemd_unit", "web.service", props{"action": action, "content": sleeperUnit}})
				lines = append(lines, fmt.Sprint(changes, err))
			}
			return lines
		}
		dry := describe(func(r *run, d declared) (any, error) { return r.pretend(d) })
		live := describe(func(r *run, d declared) (any, error) { return r.apply(d) })
		if !slices.Equal(dry, live) {
			t.Fatalf("%v: the dry run said\n%q\nbut the run did\n%q", sequence, dry, live)
		}
	}
}

func TestRestartOfTheAgentsOwnUnitWaitsForTheEndOfTheRun(t *testing.T) {
	m := pretend.New().WithUnits()
	must(t, m.Put("/proc/self/cgroup", "0::/system.slice/agentd.service\n", 0o444))
	var jobs []string
	m.Answer = func(p system.Process) (command.Result, bool) {
		if p.Args[1] != "show" {
			jobs = append(jobs, strings.Join(p.Args[1:], " "))
		}
		return command.Result{Stdout: "Id=agentd.service\nLoadState=loaded\nActiveState=active\n"}, true
	}
	// The wrapper hides the pretend host's own init system, so that the code for systemd runs.
	r := newRunOn(t, struct{ system.System }{m})
	for _, action := range []string{"stop", "start"} {
		_, err := r.apply(declared{"service", "agentd", props{"action": action}})
		must(t, err)
	}
	if jobs != nil {
		t.Errorf("during the run, systemctl was asked %q", jobs)
	}
	for _, work := range r.Host.Postponed() {
		must(t, work.Do(t.Context()))
	}
	if want := []string{"--no-block restart -- agentd.service"}; !slices.Equal(jobs, want) {
		t.Errorf("after the run, systemctl was asked %q, want %q", jobs, want)
	}
}
