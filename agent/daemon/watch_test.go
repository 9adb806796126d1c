package daemon

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"agentd/agent"
	"agentd/converger/event"
)

func TestWatcherBacksOffFromAPathThatKeepsChanging(t *testing.T) {
	config := Config{Settings: agent.Settings{Repo: t.TempDir()}, Log: hclog.NewNullLogger()}
	path, now, w := filepath.Join(t.TempDir(), "motd"), time.Now(), newWatcher()
	defer w.close()
	write := func(text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	run := func() {
		w.begin(config)
		write("managed")
		result := runResult{Paths: pathsAfterRun{}}
		result.Paths.note(&event.Result{Path: path, Outcome: event.Changed})
		w.end(result, config, true, now)
	}
	checkAfter := func(wait time.Duration, want string) {
		t.Helper()
		w.noteEvent(now)
		now = now.Add(wait)
		if got := w.check(now, config); got != want {
			t.Fatalf("the reason for a run is %q, want %q", got, want)
		}
	}

	run()
	checkAfter(settleTime, "") // the run's own write is no reason
	for range freeRuns {
		write("someone else's")
		checkAfter(settleTime, path+" changed")
		run()
	}
	write("someone else's")
	checkAfter(settleTime, "")
	if watched, warnings := w.report(); watched != 1 || len(warnings) != 1 {
		t.Errorf("it watches %d paths, and warns %q; want one of each", watched, warnings)
	}
	checkAfter(firstHold, path+" changed")
}
