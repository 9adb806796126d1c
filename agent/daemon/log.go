package daemon

import (
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/hashicorp/go-hclog"

	"agentd/converger/event"
)

func (c Config) logChildMessage(n childMessage) {
	switch {
	case n.Result != nil:
		c.logResult(n.Result)
	case n.Message != nil:
		c.logMessage(n.Message)
	case n.End != nil:
		c.logRunResult(n.End)
	}
}

// logResult leaves diffs to history: a log is often read by more people than the files are.
func (c Config) logResult(r *event.Result) {
	level, text := hclog.Debug, strings.ReplaceAll(string(r.Outcome), "_", " ")
	switch r.Outcome {
	case event.Changed:
		level = hclog.Info
		if c.Settings.DryRun {
			text = "would change"
		}
	case event.Unknown:
		level = hclog.Info
	case event.Ignored:
		level, text = hclog.Warn, "failed, ignored"
	case event.Failed:
		level = hclog.Error
	}
	var properties []string
	for _, change := range r.Changes {
		properties = append(properties, change.Property)
	}
	log := c.Log
	if r.Run != 0 {
		log = log.With("run", r.Run)
	}
	log.Log(level, text, logFields("resource", r.Resource, "action", r.Action, "properties", strings.Join(properties, ","),
		"notifies", strings.Join(r.Notifies, ", "), "at", r.DeclaredAt, "note", r.Note, "error", r.Error, "output", r.Output)...)
}

func (c Config) logMessage(m *event.Message) {
	c.Log.Log(hclog.LevelFromString(string(m.Level)), escapeControls(m.Text), logFields("at", m.At)...)
}

// escapeControls is for text that nothing else escapes, where a line break could forge an entry.
func escapeControls(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		return strconv.QuoteToGraphic(text)
	}
	return text
}

func (c Config) logRunResult(end *runResult) {
	switch run := end.Run; {
	case end.NoRunList:
		c.Log.Warn("idle", "reason", end.Error)
	case end.Busy || end.Paused:
		c.Log.Warn("run skipped", "reason", end.Error)
	case end.Error != "" && run != nil && run.Run != 0:
		c.Log.Error("run failed before any resource acted", "run", run.Run, "error", end.Error)
	case end.Error != "" || run == nil:
		c.Log.Error("run failed before any resource acted", "error", end.Error)
	default:
		level := hclog.Error
		switch run.Status {
		case event.Success:
			level = hclog.Info
		case event.Interrupted:
			level = hclog.Warn
		}
		fields := []any{"run", run.Run, "status", string(run.Status), "total", run.Total, "changed", run.Changed,
			"failed", run.Failed, "seconds", math.Round(run.Seconds*1000) / 1000}
		if run.DryRun {
			fields[0], fields[1] = "dry_run", true
		}
		if run.Owed > 0 {
			fields = append(fields, "owed", run.Owed)
		}
		c.Log.Log(level, "run finished", append(fields, logFields("error", run.Error)...)...)
	}
}

// logFields turns names and values into hclog's arguments, leaving out empty values.
func logFields(pairs ...string) []any {
	var fields []any
	for i := 1; i < len(pairs); i += 2 {
		if pairs[i] != "" {
			fields = append(fields, pairs[i-1], pairs[i])
		}
	}
	return fields
}
