package enroll

import (
	"slices"

	"agentd/agent"
	"agentd/agent/daemon"
)

// Daemon is what a host's daemon is doing before it is enrolled.
type Daemon struct {
	// Idle says that it answered, and has no run list. It then reads a changed agentd.yaml by itself, unless it is Paused.
	Idle, Paused bool
}

// askDaemon takes a daemon that cannot be asked for one that needs a reload, which does no harm.
func askDaemon(stateDir string) Daemon {
	live, _ := daemon.AskState(stateDir)
	pause, _ := agent.ReadPause(stateDir)
	return Daemon{Idle: live != nil && live.NoRunList, Paused: pause != nil}
}

// Sequel is how a host's daemon comes by what enrolling changed.
type Sequel int

// The sequels. NeedsNothing means that only files changed which the daemon reads whenever it uses them.
const (
	NeedsNothing Sequel = iota
	NeedsReload
	ReloadsItself
	ConvergesNow
	ConvergesOnResume
)

func (d Daemon) sequel(changed []string, pulls bool) Sequel {
	readAtStart := func(name string) bool { return name != credentialsName && name != signersName }
	switch {
	case !slices.ContainsFunc(changed, readAtStart):
		return NeedsNothing
	case !d.Idle || d.Paused && !pulls:
		return NeedsReload
	case !pulls:
		return ReloadsItself
	case d.Paused:
		return ConvergesOnResume
	}
	return ConvergesNow
}
