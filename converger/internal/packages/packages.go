// Package packages installs, removes and locks packages with apt, dpkg, dnf and gem.
//
// A Manager only answers questions and carries out orders. What to do is decided once, for all of them,
// by a Job: it compares a resource's requests with the Manager's answers and returns the step to take.
// To add a package manager, implement Manager in a file of its own and give it a Kind in kinds.go.
package packages

// The statuses that all managers share. dpkg has more, such as half-configured.
const (
	Absent    = ""
	Installed = "installed"
	// Leftover is removed, but not purged.
	Leftover = "config-files"
)

// Package is a name and a version. In a request, an empty version means any.
type Package struct{ Name, Version string }

// State says whether a package is installed, and in which versions.
type State struct {
	// Name is the package's canonical name, such as curl when curl:amd64 was asked for.
	Name, Status string
	// Versions has more than one only where several can be installed: kernels and gems.
	Versions []string
}

// Effects is what a transaction does, also to packages that it does not name.
type Effects struct{ Installs, Removes []Package }

// Manager is one package manager, set up for one resource.
type Manager interface {
	// State is called often, so a Manager should remember its tool's answer.
	State(name string) (State, error)
	// Held reports whether a package is locked at its version.
	Held(name string) (bool, error)
	// Candidates returns what would be installed for each request. For a virtual name that is
	// its provider, an installed one if there is any. What no source has is a host.Missing.
	Candidates(requests []Package) ([]Package, error)
	// Describe reads the name and version of a package file.
	Describe(file string) (Package, error)
	// Satisfies reports whether a version is one that a request allows.
	Satisfies(version, requested string) bool
	Older(a, b string) (bool, error)
	// Install takes the packages from the Call's Files, if it has any.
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

// arguments turns each package into an argument of a command.
func arguments(list []Package, word func(Package) string) []string {
	all := make([]string, len(list))
	for i, p := range list {
		all[i] = word(p)
	}
	return all
}

func namesOf(list []Package) []string {
	return arguments(list, func(p Package) string { return p.Name })
}
