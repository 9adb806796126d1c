package agent

import (
	"time"

	"agentd/agent/fleet"
	"agentd/agent/internal/cookbooktest"
	"agentd/compiler"
	"agentd/compiler/trust"
	"agentd/converger/event"
	"agentd/state"
)

// Settings say what a run converges, and where it keeps its state.
type Settings struct {
	// Repo and StateDir are absolute. Neither has to exist.
	Repo     string
	StateDir string

	// The run list is the first of these that is given: Files, Override, a run_list in JSON,
	// the node's file, RunList.
	Files    []string
	Override []string
	RunList  []string
	// JSON names files of attributes, in JSON or YAML. Later ones win.
	JSON []string

	Environment string
	NodeName    string
	DryRun      bool
	// Unattended makes a pause hold the run off.
	Unattended bool
	// By, if set, is recorded as the person who asked for the run.
	By *event.Operator
	// Prune removes what the agent made for resources that are no longer declared.
	Prune bool

	// Profile, if set, names a file for the time of each phase, resource and command.
	Profile string

	// LockTimeout is how long to wait for another run to end. Zero means not at all.
	LockTimeout time.Duration
	// RunTimeout bounds the whole run. Zero means no bound.
	RunTimeout time.Duration
	// History bounds what is kept of earlier runs.
	History state.Limits

	// LookupPath lists more folders of lookups, each absolute.
	LookupPath []string
	// Identity is the absolute path of the age identity file that opens secrets.
	Identity string
	// Named lists the paths that the command line gave, which root takes whoever can write to them.
	Named []string

	// Source, if it has a URL, is pulled before each run and takes the place of Repo.
	Source Source

	// A push sets these four. Home is the path by which history knows Repo, which in a dry run is a copy.
	Home   string
	Pushed compiler.Pushed
	// Login is how the push got in. It is no part of Pushed, which is stored for later runs.
	Login *compiler.Login `json:"-"`
	// Secret gives secrets in place of the repo's files.
	Secret func(name string) ([]byte, error) `json:"-"`

	// OnFailure and OnChange are handlers: each a shell command or an HTTP URL.
	OnFailure, OnChange string
	HandlerTimeout      time.Duration
	// MetricsFile, if set, is replaced after each run.
	MetricsFile string

	// Fleet, if it has a URL, gets a report of each run.
	Fleet fleet.Settings
	// DaemonReports leaves the sending of them to the daemon whose run this is.
	DaemonReports bool

	// test is set for the runs of a host_test.
	test *cookbooktest.Converge
	// provisional is set for a run that must be confirmed.
	provisional *provisional
}

// Source is a git repository that holds the repo, or a place that offers bundles of it.
type Source struct {
	URL, Ref string
	// Signers, if set, names the file of the keys that may sign commits or releases.
	Signers string
	Timeout time.Duration
}

func (s Settings) trust() *trust.Checker { return trust.New(s.Named...) }
