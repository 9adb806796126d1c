package packages_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"agentd/converger/command"
	"agentd/converger/internal/packages"
	"agentd/converger/internal/pretend"
	"agentd/converger/internal/system"
)

// A dry run must report for each job what the real run does, though none of the earlier jobs has happened.
func TestDryRunRemembersEarlierJobs(t *testing.T) {
	m := aptScenario.newMachine(t)
	aptScenario.model(m)
	var said []string
	ctx := newContext(t, m, &said)
	for _, j := range []job{
		{action: "install", requests: "app=1.*", want: "app: >installed; app version: >1.0-1; also installs: >libapp"},
		{action: "install", requests: "libapp", want: ""},
		{action: "remove", requests: "app", want: "app: installed>; app version: 1.0-1>"},
		{action: "purge", requests: "app", want: "app: config-files>"},
		{action: "lock", requests: "kept", want: "kept lock: >locked"},
		{action: "upgrade", requests: "kept", want: "kept is locked at 1, so it is not upgraded to 2"},
	} {
		if got := aptScenario.do(ctx, &said, j, true); got != j.want {
			t.Errorf("%s %s\n got %s\nwant %s", j.action, j.requests, got, j.want)
		}
	}
	if apt := m.WithApt(); apt.IsHeld("kept") || apt.Look("libapp").Status != packages.Absent {
		t.Error("the dry run changed the host")
	}
}

func TestDryRunDoubtsStaleSources(t *testing.T) {
	const unsure = "error: it depends on package sources that an earlier resource would change"
	m := aptScenario.newMachine(t)
	aptScenario.model(m)
	var said []string
	ctx := newContext(t, m, &said)
	packages.PretendNewSources(ctx.Host, packages.DpkgDatabase)
	for _, j := range []job{
		{action: "install", requests: "kept", want: ""},
		{action: "install", requests: "exim", want: "exim: >installed"},
		{action: "install", requests: "postfix=3", want: "postfix: >installed; postfix version: >3"},
		{action: "install", requests: "nope", want: unsure},
		{action: "upgrade", requests: "kept", want: unsure},
	} {
		if got := aptScenario.do(ctx, &said, j, true); got != j.want {
			t.Errorf("%s %s\n got %s\nwant %s", j.action, j.requests, got, j.want)
		}
	}
}

// lockedUntil is a host on which another process has every lock for a while.
type lockedUntil struct {
	*pretend.Machine
	release time.Time
}

func (l lockedUntil) LockHolder(string) (int, bool, error) { return 77, l.Now().Before(l.release), nil }

func TestAptWaitsForItsLock(t *testing.T) {
	for held, want := range map[time.Duration]string{
		50 * time.Second: "",
		70 * time.Second: "process 77 still holds /var/lib/apt/lists/lock after 1m0s; let it finish, or raise timeout",
	} {
		m := pretend.New()
		m.WithApt()
		var said []string
		var got string
		if err := packages.UpdateApt(packages.Call{Context: newContext(t, lockedUntil{m, m.Now().Add(held)}, &said), Timeout: time.Minute}); err != nil {
			got = err.Error()
		}
		if got != want || (len(m.Ran) == 1) != (want == "") || !slices.Equal(said, []string{"waiting for process 77 to release /var/lib/apt/lists/lock"}) {
			t.Errorf("a lock of %s gives %q after %d commands, and says %q", held, got, len(m.Ran), said)
		}
	}
}

func TestDnfTriesAgainWhileLocked(t *testing.T) {
	for held, want := range map[time.Duration]string{
		50 * time.Second: "",
		70 * time.Second: "another process still holds dnf's lock after 1m0s; let it finish, or raise timeout",
	} {
		m := pretend.New()
		release := m.Now().Add(held)
		m.Answer = func(system.Process) (command.Result, bool) {
			if m.Now().Before(release) {
				return command.Result{Stderr: "Failed to obtain rpm transaction lock. Another transaction is in progress.\n", Status: 1}, true
			}
			return command.Result{}, true
		}
		var got string
		dnf := packages.Dnf.New(packages.Call{Context: newContext(t, m, new([]string)), Timeout: time.Minute})
		if err := dnf.Install([]packages.Package{{Name: "one"}}); err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("a lock of %s gives %q", held, got)
		}
	}
}

func TestSuccessWithoutEffectFails(t *testing.T) {
	m := pretend.New()
	m.Answer = func(p system.Process) (command.Result, bool) {
		if slices.Contains(p.Args, "--local") {
			return command.Result{Stdout: "one (1.0)\n"}, true
		}
		return command.Result{}, true
	}
	var said []string
	got := scenario{kind: packages.Gem, call: packages.Call{GemBinary: "gem"}}.do(newContext(t, m, &said), &said, job{action: "remove", requests: "one"}, false)
	if !strings.HasPrefix(got, "error: the package manager reported success, but one is installed 1.0;") {
		t.Error(got)
	}
}

func TestNativeManager(t *testing.T) {
	m := pretend.New()
	native := func() string {
		kind, err := packages.Native(newContext(t, m, nil).Host)
		if err != nil {
			return err.Error()
		}
		return kind.Name
	}
	got := []string{native()}
	m.WithDnf()
	// A host of the Red Hat family that has dpkg's tools has an empty database.
	must(t, m.Put("/var/lib/dpkg/status", "", 0o644))
	got = append(got, native())
	m.WithApt()
	if want := []string{"this host has neither apt nor dnf; install its packages with execute", "dnf", "apt"}; !slices.Equal(append(got, native()), want) {
		t.Errorf("got %q, then %q", got, native())
	}
}
