package metrics

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"agentd/converger/event"
	"agentd/state"
)

func TestGaugeHasHelpTypeAndNoExponent(t *testing.T) {
	var page Page
	page.Time("next_run", "When.", time.UnixMilli(1700000000250))
	const name = "agentd_next_run_timestamp_seconds"
	if want := "# HELP " + name + " When.\n# TYPE " + name + " gauge\n" + name + " 1700000000.25\n"; page.String() != want {
		t.Errorf("got %q, want %q", page.String(), want)
	}
}

func TestFileDescribesTheLastRun(t *testing.T) {
	for status, lines := range map[event.Status][]string{
		event.Success: {"last_run_success 1", "last_success_timestamp_seconds 1700000000", "last_run_number 7", "last_run_changed_resources 2"},
		event.Failure: {"last_run_success 0", "last_success_timestamp_seconds 0", "last_run_timestamp_seconds 1700000000"},
	} {
		var run event.RunFinished
		run.Run, run.Status, run.Time, run.Changed = 7, status, time.Unix(1700000000, 0), 2
		path := filepath.Join(t.TempDir(), "agentd.prom")
		if err := WriteFile(path, state.Open(t.TempDir(), nil), &run); err != nil {
			t.Fatal(err)
		}
		text, err := os.ReadFile(path)
		for _, line := range lines {
			if !strings.Contains(string(text), "\nagentd_"+line+"\n") {
				t.Errorf("%s: no line %q in %s (%v)", status, line, text, err)
			}
		}
	}
}
