// Package packages speaks to the package managers: apt, dpkg, dnf and gem.
package packages

import (
	"cmp"
	"slices"
	"time"

	"agentd/converger/command"
	"agentd/converger/internal/host"
	"agentd/converger/resource"
)

// The statuses that all managers share. dpkg has more, such as half-configured.
const (
	Absent    = ""
	Installed = "installed"
	// Leftover is removed, but not purged.
	Leftover = "config-files"
)

// The system's databases of installed packages.
const (
	DpkgDatabase = "dpkg"
	RPMDatabase  = "rpm"
)

// Package is a name and a version. In a request, an empty version means any.
type Package struct{ Name, Version string }

// State is what the host has of a package.
type State struct {
	// Name is the one spelling of the package, whichever was asked for.
	Name, Status string
	// Versions has more than one only where several can be installed: kernels and gems.
	Versions []string
}

// Effects is what a transaction does, also to packages that it does not name.
type Effects struct{ Installs, Removes []Package }

// Manager is one package manager, set up for one resource.
type Manager interface {
	// State is cheap: one query serves the run until a command may have changed the answer.
	State(name string) (State, error)
	Held(name string) (bool, error)
	// Candidates returns what would be installed for each request. For a virtual name that is
	// its provider, an installed one if there is any. What no source has is a host.Missing.
	Candidates(requests []Package) ([]Package, error)
	// Satisfies reports whether a version is one that a request allows.
	Satisfies(version, requested string) bool
	Older(a, b string) (bool, error)
	Install(list []Package) error
	Remove(list []Package, purge bool) error
	Hold(names []string, hold bool) error
}

// Simulator is a Manager that can try a transaction without making it.
type Simulator interface {
	TryInstall(list []Package) (Effects, error)
	TryRemove(list []Package, purge bool) (Effects, error)
}

// LockKeeper is a Manager whose locks allow some versions, such as the locked one of an absent package.
type LockKeeper interface {
	Permits(p Package) (bool, error)
}

// Call is how one resource calls its manager.
type Call struct {
	*resource.Context
	// Options are the user's own, for the commands that change packages.
	Options []string
	Timeout time.Duration
}

func (c Call) tool(args ...[]string) command.Command {
	return command.Command{Args: slices.Concat(args...), Timeout: c.timeout()}
}

func (c Call) timeout() time.Duration { return cmp.Or(c.Timeout, command.DefaultTimeout) }

// answer is a query's result, which is good until a command runs.
type answer[T any] struct {
	value    T
	known    bool
	commands int
}

func (a *answer[T]) get(h *host.Host, ask func() (T, error)) (_ T, err error) {
	if !a.known || a.commands != h.Commands() {
		a.value, err = ask()
		a.known, a.commands = err == nil, h.Commands()
	}
	return a.value, err
}

func spell(list []Package, word func(Package) string) []string {
	words := make([]string, len(list))
	for i, p := range list {
		words[i] = word(p)
	}
	return words
}

// Names lists the packages' names.
func Names(list []Package) []string { return spell(list, func(p Package) string { return p.Name }) }
