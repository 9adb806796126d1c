package pretend

import (
	"encoding/json"
	"fmt"
	"slices"

	"agentd/converger/internal/packages"
)

// Package is one version of a package. It has no files and no scripts.
type Package struct {
	Name, Version string
	// Depends, Provides and Conflicts are names, without versions.
	Depends, Provides, Conflicts []string
	// HasConfig has dpkg remember the package after it is removed, until it is purged.
	HasConfig bool
}

func (p Package) answersTo(name string) bool {
	return p.Name == name || slices.Contains(p.Provides, name)
}

// Repository has packages under their own names and under those that they provide. Nothing changes
// it, so any number of machines can share one.
type Repository map[string][]Package

// NewRepository indexes a list of packages.
func NewRepository(list ...Package) Repository {
	repository := Repository{}
	for _, p := range list {
		for _, name := range append([]string{p.Name}, p.Provides...) {
			repository[name] = append(repository[name], p)
		}
	}
	return repository
}

// Packages is one of a machine's package databases: that of dpkg, of rpm or of gem.
type Packages struct {
	// Offered is what the machine can install without any further source.
	Offered Repository
	// Remote has the repositories that a source can name, by address. Any other address cannot be reached.
	// Signatures are not checked.
	Remote map[string]Repository
	// Preseeded is the text that debconf-set-selections has been given.
	Preseeded string

	machine *Machine
	kind    packages.Kind
	// installed has the newest version first. Only a gem can have several.
	installed map[string][]Package
	// leftover packages are removed but not purged, and automatic ones came only as dependencies.
	held, leftover, automatic map[string]bool
}

// WithGem gives the machine the program gem, with no gems.
func (m *Machine) WithGem() *Packages { return m.database(packages.Gem) }

func (m *Machine) database(kind packages.Kind) *Packages {
	if m.databases == nil {
		m.databases = map[string]*Packages{}
	}
	if m.databases[kind.Database] == nil {
		m.databases[kind.Database] = &Packages{
			machine: m, kind: kind, installed: map[string][]Package{},
			held: map[string]bool{}, leftover: map[string]bool{}, automatic: map[string]bool{},
		}
	}
	return m.databases[kind.Database]
}

// Add installs packages without a look at their dependencies.
func (d *Packages) Add(list ...Package) {
	for _, p := range list {
		versions := []Package{p}
		if d.kind.Name == packages.Gem.Name {
			versions = d.newestFirst(append(versions, d.installed[p.Name]...))
		}
		d.installed[p.Name] = versions
		delete(d.leftover, p.Name)
	}
}

// Drop removes one version of a package, or all for "". Unless it purges, it leaves any configuration behind.
func (d *Packages) Drop(name, version string, purge bool) {
	hasConfig := d.leftover[name] || slices.ContainsFunc(d.installed[name], func(p Package) bool { return p.HasConfig })
	d.leftover[name] = hasConfig && d.kind.Purges && !purge
	d.installed[name] = slices.DeleteFunc(d.installed[name], func(p Package) bool { return version == "" || p.Version == version })
	if len(d.installed[name]) == 0 {
		delete(d.installed, name)
		delete(d.automatic, name)
	}
}

// SetHold locks or unlocks a package.
func (d *Packages) SetHold(name string, held bool) { d.held[name] = held }

// IsHeld reports whether a package is locked.
func (d *Packages) IsHeld(name string) bool { return d.held[name] }

// Look returns what is installed of a package.
func (d *Packages) Look(name string) packages.State {
	state := packages.State{Name: name}
	if d.leftover[name] {
		state.Status = packages.Leftover
	}
	for _, p := range d.installed[name] {
		state.Status, state.Versions = packages.Installed, append(state.Versions, p.Version)
	}
	return state
}

// PutPackageFile writes what stands in for a .deb, .rpm or .gem file. It can be copied like any other file.
func (m *Machine) PutPackageFile(path string, p Package) error {
	data, err := json.Marshal(p)
	if err != nil {
		return err
	}
	return m.Put(path, string(data), 0o644)
}

func (m *Machine) readPackageFile(path string) (p Package, err error) {
	data, err := m.ReadFile(path)
	if err == nil && (json.Unmarshal(data, &p) != nil || p.Name == "") {
		err = fmt.Errorf("%s is not a package file of the pretend host", path)
	}
	return p, err
}

// newestFirst sorts a list in place, and keeps one package of each version.
func (d *Packages) newestFirst(list []Package) []Package {
	slices.SortStableFunc(list, func(a, b Package) int { return d.compare(b.Version, a.Version) })
	return slices.CompactFunc(list, func(a, b Package) bool { return a.Version == b.Version })
}

// compare orders versions. The real managers do that without a tool, apart from dpkg.
func (d *Packages) compare(a, b string) int {
	if d.kind.Database == packages.DpkgDatabase {
		return compareDebianVersions(a, b)
	}
	manager := d.kind.New(packages.Call{})
	if older, _ := manager.Older(a, b); older {
		return -1
	} else if newer, _ := manager.Older(b, a); newer {
		return 1
	}
	return 0
}
