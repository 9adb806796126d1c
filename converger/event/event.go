// Package event is the plain data that a run produces. One stream of events feeds the console,
// JSON output, the log and history. The JSON names are public interface and stored format.
package event

import "time"

// Event is one of the types in this file.
type Event interface {
	// Name is the "event" field of its JSON line.
	Name() string
}

// Sink receives events in order, from one goroutine at a time. Their text is already redacted.
type Sink func(Event)

// RunStarted is the first event. Run is zero in a dry run.
type RunStarted struct {
	Run     uint64    `json:"run"`
	Time    time.Time `json:"time"`
	Node    string    `json:"node"`
	RunList []string  `json:"run_list"`
	DryRun  bool      `json:"dry_run,omitempty"`
}

// Working says that a resource has begun something that may take long: a step or a command guard.
// It may come again with news of progress.
type Working struct {
	Resource string `json:"resource"`
	Action   string `json:"action"`
	Progress string `json:"progress,omitempty"`
}

// Outcome is how one action of one resource ended.
type Outcome string

// In a dry run, Changed means that it would change.
const (
	UpToDate Outcome = "up_to_date"
	Changed  Outcome = "changed"
	Skipped  Outcome = "skipped"
	Failed   Outcome = "failed"
	// Ignored is a failure under ignore_failure.
	Ignored Outcome = "ignored"
	// Unknown is for dry runs, where the answer depends on an earlier change that was not made.
	Unknown Outcome = "unknown"
)

// Result reports one action of one resource. The resources inside a custom resource come before it.
type Result struct {
	Run  uint64    `json:"run"`
	Time time.Time `json:"time"`
	// Resource is "type[name]", as declared.
	Resource string `json:"resource"`
	// Key tells apart resources of one name, and is the same from run to run.
	Key string `json:"key"`
	// Within lists the enclosing resources, outermost first.
	Within []string `json:"within,omitempty"`
	// Path is the absolute path that the resource manages, if any.
	Path       string   `json:"path,omitempty"`
	Action     string   `json:"action"`
	DeclaredAt string   `json:"declared_at"`
	Outcome    Outcome  `json:"status"`
	Changes    []Change `json:"changes,omitempty"`
	// Causes are worked out after converge, so only history has them.
	Causes []Cause `json:"causes,omitempty"`
	// Notifies lists what it notified, each as "ACTION type[name] TIMING".
	Notifies []string `json:"notifies,omitempty"`
	// Note says why it was skipped, or why a dry run cannot be sure.
	Note  string `json:"note,omitempty"`
	Error string `json:"error,omitempty"`
	// Output is the start and end of what a failed command printed.
	Output  string  `json:"output,omitempty"`
	Seconds float64 `json:"seconds"`
}

// Change is one difference that a resource mended. An empty From or To means absent.
type Change struct {
	Property string `json:"property"`
	From     string `json:"from"`
	To       string `json:"to"`
	// Diff is a unified diff without file headers.
	Diff string `json:"diff,omitempty"`
}

// Level is the weight of a Message.
type Level string

// The levels, lightest first.
const (
	Debug Level = "debug"
	Info  Level = "info"
	Warn  Level = "warn"
	Error Level = "error"
)

// Message is a line for the log, from a recipe or from the agent.
type Message struct {
	Level Level  `json:"level"`
	Text  string `json:"message"`
	At    string `json:"at,omitempty"`
}

// Status is how a run ended.
type Status string

// Running is seen only in history, while the run still holds the lock.
const (
	Running     Status = "running"
	Success     Status = "success"
	Failure     Status = "failed"
	Interrupted Status = "interrupted"
)

// RunFinished is the last event, and what history keeps of each run.
type RunFinished struct {
	Run    uint64 `json:"run"`
	Status Status `json:"status"`
	// Total, Changed, Failed and Unknown count resources, those inside custom resources too.
	Total   int `json:"total"`
	Changed int `json:"changed"`
	Failed  int `json:"failed"`
	Unknown int `json:"unknown,omitempty"`
	// Owed counts notifications that a later run must deliver.
	Owed    int       `json:"owed,omitempty"`
	Time    time.Time `json:"time"` // when it started
	Seconds float64   `json:"seconds"`
	Node    string    `json:"node"`
	RunList []string  `json:"run_list"`
	DryRun  bool      `json:"dry_run,omitempty"`
	// Commit is the source's commit that the run used. Stale, if set, says why that is not the newest.
	Commit string `json:"commit,omitempty"`
	Stale  string `json:"stale,omitempty"`
	// Bundle takes the place of Commit on a node that follows a Channel of bundles.
	Bundle  string `json:"bundle,omitempty"`
	Channel string `json:"channel,omitempty"`
	// OneOff is set if the run was by hand, with another run list than the host's own. OwnRun is
	// then the last run of the host's own, if there was one.
	OneOff bool   `json:"one_off,omitempty"`
	OwnRun uint64 `json:"own_run,omitempty"`
	// RollbackOf is set if the run took back that one.
	RollbackOf uint64 `json:"rollback_of,omitempty"`
	// Tasks is set if the run was of these tasks, and so no converge.
	Tasks []string `json:"tasks,omitempty"`
	// By is set if a person asked for the run: a push, a task, a rollback or a trigger.
	By *Operator `json:"by,omitempty"`
	// PublishedBy is who published Bundle, if its release says so.
	PublishedBy *Operator `json:"published_by,omitempty"`
	// Undeclared counts the resources that are no longer declared.
	Undeclared int `json:"undeclared,omitempty"`
	// Flapping names up to 20 resources that have changed in run after run.
	Flapping []string `json:"flapping,omitempty"`
	// Error says why the run failed.
	Error string `json:"error,omitempty"`
	// Slowest lists the few actions that took longest, slowest first, whatever their outcome.
	Slowest []Timing `json:"slowest,omitempty"`
}

// Version returns what the run took from its source, if anything: a "commit" or a "bundle".
func (r *RunFinished) Version() (noun, id string) {
	if r.Bundle != "" {
		return "bundle", r.Bundle
	}
	return "commit", r.Commit
}

// Timing is how long one action of one resource took.
type Timing struct {
	Resource string  `json:"resource"`
	Action   string  `json:"action"`
	Seconds  float64 `json:"seconds"`
}

// Name implements Event.
func (*RunStarted) Name() string { return "run_started" }

// Name implements Event.
func (*Working) Name() string { return "resource_working" }

// Name implements Event.
func (*Result) Name() string { return "resource_finished" }

// Name implements Event.
func (*Message) Name() string { return "log" }

// Name implements Event.
func (*RunFinished) Name() string { return "run_finished" }

// Converges is false for a rollback or a task, which say nothing of how the run list stands.
func (r *RunFinished) Converges() bool { return r.RollbackOf == 0 && len(r.Tasks) == 0 }
