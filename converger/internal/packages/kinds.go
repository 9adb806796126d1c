package packages

import (
	"errors"
	"io/fs"

	"agentd/converger/internal/host"
)

// Kind describes a package manager.
type Kind struct {
	Name string
	// Database names what it installs into. In a dry run, the kinds that share one see each other's work.
	Database string
	// Purges is set if a removed package can leave configuration files behind. Otherwise purge means remove.
	Purges bool
	// FileSuffix marks a name that is the path of a package file, if the kind takes such names.
	FileSuffix string
	// New returns the Manager that runs the real tools.
	New func(Call) Manager
}

// The databases of the operating system's packages.
const (
	DpkgDatabase = "dpkg"
	RPMDatabase  = "rpm"
)

// The package managers.
var (
	Apt  = Kind{Name: "apt", Database: DpkgDatabase, Purges: true, New: func(c Call) Manager { return apt{dpkg{c}} }}
	Dpkg = Kind{Name: "dpkg", Database: DpkgDatabase, Purges: true, FileSuffix: ".deb", New: func(c Call) Manager { return dpkg{c} }}
	Dnf  = Kind{Name: "dnf", Database: RPMDatabase, New: func(c Call) Manager { return dnf{c} }}
	Gem  = Kind{Name: "gem", Database: "gem", FileSuffix: ".gem", New: func(c Call) Manager { return gem{c} }}
)

// Provider is a System that brings package managers of its own, as the pretend host does.
type Provider interface {
	// PackageManager returns nil to leave the work to the real tools.
	PackageManager(kind Kind, call Call) Manager
}

// Native returns the operating system's own package manager.
func Native(h *host.Host) (Kind, error) {
	switch {
	case HasApt(h):
		return Apt, nil
	case HasDnf(h):
		return Dnf, nil
	}
	return Kind{}, errors.New("this host has neither apt nor dnf; install its packages with execute")
}

// HasApt looks for dpkg's database, since a host of either family can have the other's tools.
func HasApt(h *host.Host) bool {
	status, err := h.System.Stat(dpkgFolder + "/status")
	return !errors.Is(err, fs.ErrNotExist) && (err != nil || status.Size() > 0)
}

// HasDnf reports whether the host has the program dnf.
func HasDnf(h *host.Host) bool { return h.HasTool("dnf") }
