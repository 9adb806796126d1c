// Package settings gathers each setting from its flag, its AGENTD_* variable or agentd.yaml, in that order
// of rank. One row of the table in this file defines all three, and the entry in the manual too.
package settings

import (
	"strings"
	"time"

	"agentd/agent"
	"agentd/agent/daemon"
	"agentd/converger/event"
)

// All is a run's settings, and those of the program around it.
type All struct {
	agent.Settings
	DetailedExitCode bool
	Format           Format
	LogLevel         event.Level
	Schedule         *daemon.Schedule
	MetricsAddr      string
	Splay            time.Duration
	Watch            bool
	// Unnamed says that no setting gives node_name, so that NodeName is the host name.
	Unnamed bool
}

// Format is the form of a run's output, or of the daemon's log.
type Format string

// The formats.
const (
	Text Format = "text"
	JSON Format = "json"
)

// Group is a set of flags that a command takes. Groups combine with |.
type Group int

const (
	// Folders is the repo and the state folder, which every command takes.
	Folders Group = 1 << iota
	// Compile is for commands that compile a run list.
	Compile
	// Converge is for commands that run it.
	Converge
	// Once is for a single run.
	Once
	// Daemon is for runs on a schedule.
	Daemon
	// Secrets is for commands that open secrets without compiling.
	Secrets
	// Whole is for commands that converge a whole run list.
	Whole
	// Fleet is for commands that reach the fleet server without converging.
	Fleet
)

type setting struct {
	// key is the name in agentd.yaml, from which the flag's and the variable's follow.
	key, short string
	group      Group
	// help names the value in backquotes, as pflag wants.
	help     string
	fallback string
	value    binding
}

func (s setting) flag() string     { return strings.ReplaceAll(s.key, "_", "-") }
func (s setting) variable() string { return "AGENTD_" + strings.ToUpper(s.key) }

const repoKey = "repo"

// table has the repo first, because it says where agentd.yaml is.
func table(a *All) []setting {
	return []setting{
		{key: repoKey, group: Folders, value: path(&a.Repo),
			help: "the repo's `FOLDER` (default: this one if it holds agentd.yaml, else " + systemRepo + ")"},
		{key: "state_dir", group: Folders, value: path(&a.StateDir),
			help: "the `FOLDER` for history (default: " + systemStateDir + " for root, else ~/.local/state/agentd)"},

		{key: "override_runlist", short: "o", group: Compile, value: names(&a.Override),
			help: "run this comma-separated `LIST` of recipes and roles in place of the node's; repeats"},
		{key: "run_list", group: Compile, value: names(&a.RunList),
			help: "the `LIST` to run when nothing else gives one; repeats"},
		{key: "json_attributes", short: "j", group: Compile, value: files(&a.JSON),
			help: "a JSON or YAML `FILE` of attributes, and perhaps a run_list; repeats"},
		{key: "environment", short: "E", group: Compile, value: text(&a.Environment),
			help: "the environment's `NAME`"},
		{key: "node_name", short: "N", group: Compile, value: text(&a.NodeName),
			help: "this node's `NAME` (default: the host name)"},
		{key: "lookup_path", group: Compile, value: paths(&a.LookupPath),
			help: "another `FOLDER` of lookups; repeats"},
		{key: "identity", group: Compile | Secrets, value: path(&a.Identity),
			help: "the age identity `FILE` that opens secrets (default: identity.txt in the state folder)"},
		{key: "log_level", short: "l", group: Compile, fallback: string(event.Info),
			value: choice(&a.LogLevel, event.Debug, event.Info, event.Warn, event.Error),
			help:  "the lightest `LEVEL` to log: debug, info, warn or error"},

		{key: "dry_run", short: "n", group: Converge, value: toggle(&a.DryRun),
			help: "show what would change, and change nothing"},
		{key: "format", group: Converge, fallback: string(Text), value: choice(&a.Format, Text, JSON),
			help: "the output's `FORMAT`: text, or json for one event a line"},
		{key: "lock_timeout", group: Converge, value: duration(&a.LockTimeout),
			help: "wait this `DURATION` for another run to end (default: do not wait)"},
		{key: "run_timeout", group: Converge, value: duration(&a.RunTimeout),
			help: "stop a run that lasts longer than this `DURATION` (default: 1h for the daemon and --scheduled, else no limit)"},
		{key: "history_age", group: Converge, fallback: "400d", value: age(&a.History.Age),
			help: "drop runs older than this `AGE` from history; 0 for no limit"},
		{key: "history_size", group: Converge, fallback: "256MiB", value: size(&a.History.Size),
			help: "drop the oldest runs when history outgrows this `SIZE`; 0 for no limit"},

		{key: "profile", group: Whole, value: path(&a.Profile),
			help: "write the time of each phase, resource and command to this `FILE`, as JSON"},
		{key: "prune", group: Whole, value: toggle(&a.Prune),
			help: "remove the files that the agent made for resources that are no longer declared"},

		{key: "source", group: Whole, value: gitURL(&a.Source.URL),
			help: "pull the repo before each run from this git `URL`, or as bundles from bundle+https://... or bundle+nats"},
		{key: "source_ref", group: Whole, value: gitRef(&a.Source.Ref),
			help: "the source's `REF`: a branch, a tag or a whole commit id (default: its HEAD); for bundles, FLEET/CHANNEL"},
		{key: "source_signers", group: Whole, value: path(&a.Source.Signers),
			help: "accept only commits signed by a key in this `FILE` of SSH allowed signers or OpenPGP keys; for bundles, of their public keys"},
		{key: "source_timeout", group: Whole, fallback: "2m", value: limit(&a.Source.Timeout),
			help: "give up on a fetch after this `DURATION`"},

		{key: "on_failure", group: Converge, value: text(&a.OnFailure),
			help: "a `HANDLER`, a command or a URL, that gets the JSON of each run that fails or is stale"},
		{key: "on_change", group: Converge, value: text(&a.OnChange),
			help: "a `HANDLER` that gets the JSON of each run that changes something"},
		{key: "handler_timeout", group: Converge, fallback: "30s", value: limit(&a.HandlerTimeout),
			help: "give up on a handler after this `DURATION`"},
		{key: "metrics_file", group: Converge, value: path(&a.MetricsFile),
			help: "write Prometheus metrics to this `FILE` after each run"},

		{key: "nats_url", group: Converge | Fleet, value: natsURL(&a.Fleet.URL),
			help: "the `URL` of the fleet's NATS server, or several with commas between"},
		{key: "nats_credentials", group: Converge | Fleet, value: path(&a.Fleet.Credentials),
			help: "log in to it with this `FILE`: a .creds file, an NKey seed, or USER:PASSWORD"},
		{key: "nats_ca", group: Converge | Fleet, value: path(&a.Fleet.CA),
			help: "demand TLS, and trust the certificates in this `FILE` in place of the host's"},
		{key: "nats_cert", group: Converge | Fleet, value: path(&a.Fleet.Cert),
			help: "the `FILE` of a client certificate for it"},
		{key: "nats_key", group: Converge | Fleet, value: path(&a.Fleet.Key),
			help: "the `FILE` of that certificate's key"},
		{key: "nats_timeout", group: Converge, fallback: "900ms", value: limit(&a.Fleet.Timeout),
			help: "leave a run's report for later if the server is silent for this `DURATION`"},

		{key: "detailed_exitcode", group: Once, value: toggle(&a.DetailedExitCode),
			help: "with --once, exit 2 if something changed or would"},

		{key: "schedule", group: Daemon, fallback: "@every 30m", value: schedule(&a.Schedule),
			help: "`WHEN` the daemon runs: five cron fields, @hourly, @daily or @every DURATION"},
		{key: "metrics_addr", group: Daemon, value: address(&a.MetricsAddr),
			help: "serve /metrics and /healthz at this `HOST:PORT`"},
		{key: "splay", group: Daemon, value: duration(&a.Splay),
			help: "delay scheduled runs by a part of this `DURATION` that is fixed for each host"},
		{key: "watch", group: Daemon, value: toggle(&a.Watch),
			help: "also run when a managed path or the repo changes"},
	}
}
