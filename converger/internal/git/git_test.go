package git_test

import (
	"errors"
	"strings"
	"testing"

	"agentd/converger/command"
	"agentd/converger/internal/git"
	"agentd/converger/internal/host"
	"agentd/converger/internal/pretend"
	"agentd/converger/internal/system"
)

// listing is what git 2.39 prints for ls-remote --symref, where v1 is both a branch and an annotated tag.
const listing = `ref: refs/heads/main	HEAD
f6a0cdaad7524aa24d740ff4c070d40914b76cd2	HEAD
f6a0cdaad7524aa24d740ff4c070d40914b76cd2	refs/heads/main
f6a0cdaad7524aa24d740ff4c070d40914b76cd2	refs/heads/v1
c5af9f14008f9f52422de0ab7de09e1b7d937bfc	refs/tags/v1
3f5022ad34369c3a9f12fd10e5e5bd5d9d569501	refs/tags/v1^{}
`

func TestResolve(t *testing.T) {
	machine := pretend.New()
	machine.Answer = func(system.Process) (command.Result, bool) { return command.Result{Stdout: listing}, true }
	c := git.Checkout{Context: t.Context(), Host: host.New(machine)}
	const first, second = "3f5022ad34369c3a9f12fd10e5e5bd5d9d569501", "f6a0cdaad7524aa24d740ff4c070d40914b76cd2"
	for revision, want := range map[string]git.Target{
		"HEAD":                 {Commit: second, Ref: "refs/heads/main"},
		"main":                 {Commit: second, Ref: "refs/heads/main"},
		"v1":                   {Commit: first, Ref: "refs/tags/v1"},
		"refs/heads/v1":        {Commit: second, Ref: "refs/heads/v1"},
		strings.ToUpper(first): {Commit: first},
		"absent":               {},
	} {
		if got, err := c.Resolve("/srv/app", revision); got != want || (err != nil) != (want == git.Target{}) {
			t.Errorf("%s: got %v, %v", revision, got, err)
		}
	}
}

func TestALoginStaysOffTheCommandLine(t *testing.T) {
	address, login := git.SplitLogin("https://deploy:p%40ss@example.com/app.git")
	machine := pretend.New()
	machine.Answer = func(system.Process) (command.Result, bool) { return command.Result{Stdout: listing}, true }
	c := git.Checkout{Context: t.Context(), Host: host.New(machine), Folder: "/", Login: login}
	target, err := c.Resolve(address, "main")
	if err = errors.Join(err, c.Switch(target.Commit, "", true)); err != nil || address != "https://example.com/app.git" {
		t.Fatalf("got %s, %v", address, err)
	}
	for _, p := range machine.Ran {
		// A checkout runs hooks, which have no need of it.
		line := strings.Join(p.Args, " ")
		if strings.Contains(line, "p@ss") || (p.Env["AGENT_GIT_PASSWORD"] == "p@ss") == strings.Contains(line, "checkout") {
			t.Errorf("ran %s with %v", line, p.Env)
		}
	}
}

func TestACheckoutFollowsItsBranch(t *testing.T) {
	machine, target := pretend.New(), git.Target{Commit: strings.Repeat("a", 40), Ref: "refs/heads/main"}
	machine.WithGit(map[string]pretend.GitRemote{"/app.git": {Commits: map[string]map[string]string{target.Commit: {"bin/f": "text"}}}})
	c := git.Checkout{Context: t.Context(), Host: host.New(machine), Folder: "/srv"}
	if err := errors.Join(c.Init(target), c.SetURL("origin", "/app.git"), c.Fetch("origin", target, 0),
		c.Track("live", "origin", target), c.Switch(target.Commit, "live", true)); err != nil {
		t.Fatal(err)
	}
	head, _ := c.Head()
	branch, _ := c.Branch()
	upstream, _ := c.Upstream(branch)
	if text, _ := machine.ReadFile("/srv/bin/f"); head != target.Commit || branch != "live" || upstream != "origin/main" || string(text) != "text" {
		t.Errorf("at %s on %s, which follows %s, with %q", head, branch, upstream, text)
	}
	if obstacles, err := c.Obstacles("live/2", target.Commit); err != nil || len(obstacles) != 1 || obstacles[0] != (git.Obstacle{Branch: "live"}) {
		t.Errorf("in the way of live/2 are %v, %v", obstacles, err)
	}
	if err := c.Fetch("origin", git.Target{Commit: strings.Repeat("b", 40)}, 1); err == nil || !strings.Contains(err.Error(), "the remote has no commit bbb") {
		t.Errorf("got %v", err)
	}
}
