// Package metrics describes the last run in Prometheus's text format. It is written by hand,
// because the client library's initialisers would slow every run.
package metrics

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/google/renameio/v2"

	"agentd/converger/event"
	"agentd/state"
)

// Page is metrics as text.
type Page struct{ bytes.Buffer }

// Gauge adds one. Neither name nor help needs escaping.
func (p *Page) Gauge(name, help string, value float64) { p.labelled(name, "", help, value) }

func (p *Page) labelled(name, labels, help string, value float64) {
	fmt.Fprintf(p, "# HELP agentd_%[1]s %[2]s\n# TYPE agentd_%[1]s gauge\nagentd_%[1]s%[3]s %[4]s\n",
		name, help, labels, strconv.FormatFloat(value, 'f', -1, 64))
}

// Flag adds a gauge that is 1 or 0.
func (p *Page) Flag(name, help string, set bool) {
	if set {
		p.Gauge(name, help, 1)
	} else {
		p.Gauge(name, help, 0)
	}
}

// Time adds a gauge of seconds since 1970, which is 0 for the zero time.
func (p *Page) Time(name, help string, t time.Time) {
	p.Gauge(name+"_timestamp_seconds", help, float64(max(0, t.UnixMilli()))/1000)
}

// Runs adds what is known of the last run, which may be nil, and of the last that succeeded.
func (p *Page) Runs(store *state.Store, last *event.RunFinished) {
	if last == nil {
		return
	}
	// A one-off run may raise an alert, but not clear one.
	if last.OwnRun != 0 && last.Status == event.Success {
		if own, _, err := store.Run(last.OwnRun); err != nil {
			return
		} else if own != nil {
			last = own
		}
	}
	p.Gauge("last_run_number", "The last run's number in history, or 0 if it has none.", float64(last.Run))
	p.Time("last_run", "When the last run started.", last.Time)
	p.Gauge("last_run_duration_seconds", "How long the last run took.", last.Seconds)
	p.Flag("last_run_success", "Whether the last run succeeded.", last.Status == event.Success)
	p.Gauge("last_run_resources", "Resources in the last run.", float64(last.Total))
	p.Gauge("last_run_changed_resources", "Resources that the last run changed.", float64(last.Changed))
	p.Gauge("last_run_failed_resources", "Resources that failed in the last run.", float64(last.Failed))
	p.Gauge("owed_notifications", "Notifications that the last run left undelivered.", float64(owed(store, last)))
	p.Gauge("flapping_resources", "Resources that change in run after run, up to 20.", float64(len(last.Flapping)))
	p.Gauge("undeclared_resources", "Resources that are no longer declared.", float64(last.Undeclared))
	if noun, id := last.Version(); id != "" {
		p.labelled("source_info", fmt.Sprintf("{%s=%q}", noun, id), "The "+noun+" that the last run used.", 1)
		p.Flag("source_stale", "Whether the last run fell back on the last good "+noun+".", last.Stale != "")
	}
	if success, err := lastSuccess(store, last); err == nil {
		p.Time("last_success", "When the last successful run started, or 0 if history has none.", success)
	}
}

// owed asks history after a run that may have died before it could count.
func owed(store *state.Store, last *event.RunFinished) int {
	if last.Status != event.Success {
		if all, err := store.Owed(); err == nil {
			return len(all)
		}
	}
	return last.Owed
}

// lastSuccess reads little more of history than it has to.
func lastSuccess(store *state.Store, last *event.RunFinished) (time.Time, error) {
	if last.Status == event.Success {
		return last.Time, nil
	}
	for limit := 8; ; limit *= 8 {
		runs, err := store.Runs(limit)
		if i := slices.IndexFunc(runs, convergedHost); i >= 0 {
			return runs[i].Time, nil
		} else if err != nil || len(runs) < limit {
			return time.Time{}, err
		}
	}
}

func convergedHost(run *event.RunFinished) bool {
	return run.Status == event.Success && run.Converges() && run.OwnRun == 0
}

// WriteFile replaces a file for node_exporter, which runs as another user and must never see half of it.
func WriteFile(path string, store *state.Store, last *event.RunFinished) error {
	var page Page
	page.Runs(store, last)
	return renameio.WriteFile(path, page.Bytes(), 0o644, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o644))
}
