package pretend

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentd/converger/internal/packages"
	"agentd/converger/internal/system"
)

// PackageManager implements packages.Provider. It returns nil for a database that the machine has not been
// given, so the real manager's commands then go to Answer.
func (m *Machine) PackageManager(kind packages.Kind, call packages.Call) packages.Manager {
	if m.Assumes() && kind.Name == packages.Gem.Name {
		// Each gem program has gems of its own.
		kind.Database += " " + call.GemBinary
		m.database(kind)
	}
	database := m.databases[kind.Database]
	if database != nil && m.Assumes() {
		return assumingManager{packageManager{database, kind, call}}
	} else if database == nil || call.GemBinary != "" && call.GemBinary != "gem" {
		return nil
	}
	manager := packageManager{database, kind, call}
	switch kind.Name {
	case packages.Apt.Name:
		return aptManager{manager}
	case packages.Dnf.Name:
		return dnfManager{manager}
	}
	return manager
}

// packageManager works on a database in memory, in the manner of one kind of manager.
type packageManager struct {
	*Packages
	as   packages.Kind
	call packages.Call
}

func (p packageManager) is(kind packages.Kind) bool { return p.as.Name == kind.Name }

// bareName drops the machine's own architecture from a name. No package has any other.
func (d *Packages) bareName(name string) string {
	suffixes := map[string][]string{
		packages.DpkgDatabase: {":all", ":any", ":native", ":" + map[string]string{"x86_64": "amd64", "aarch64": "arm64"}[d.machine.Kernel.Machine]},
		packages.RPMDatabase:  {".noarch", "." + d.machine.Kernel.Machine},
	}
	for _, suffix := range suffixes[d.kind.Database] {
		name = strings.TrimSuffix(name, suffix)
	}
	return name
}

func (p packageManager) State(name string) (packages.State, error) {
	return p.Look(p.bareName(name)), nil
}

func (p packageManager) Held(name string) (bool, error)  { return p.held[p.bareName(name)], nil }
func (p packageManager) Older(a, b string) (bool, error) { return p.compare(a, b) < 0, nil }

func (p packageManager) Satisfies(version, requested string) bool {
	return p.as.New(p.call).Satisfies(version, requested)
}

func (p packageManager) Describe(file string) (packages.Package, error) {
	found, err := p.machine.readPackageFile(file)
	return packages.Package{Name: found.Name, Version: found.Version}, err
}

func (p packageManager) Candidates(requests []packages.Package) (list []packages.Package, err error) {
	for _, request := range requests {
		found, err := p.candidate(p.bareName(request.Name), request.Version)
		if err != nil {
			return nil, err
		}
		list = append(list, packages.Package{Name: found.Name, Version: found.Version})
	}
	return list, p.checkOptions()
}

// checkOptions refuses the options that could change what a real manager does with these packages.
func (p packageManager) checkOptions() error {
	harmless := []string{"-q", "--quiet", "-y", "--no-install-recommends", "--no-install-suggests", "--nogpgcheck", "--local", "--no-document"}
	for _, option := range p.call.Options {
		if !slices.Contains(harmless, option) {
			return fmt.Errorf("the pretend host does not know what the option %s of %s does", option, p.as.Name)
		}
	}
	if p.is(packages.Apt) && p.call.Release != "" {
		return errors.New("the pretend host has no releases, so it cannot prefer " + p.call.Release)
	}
	return nil
}

// offers returns the repositories' packages that have or provide a name.
func (p packageManager) offers(name string) (list []Package) {
	repositories := []Repository{p.Offered}
	switch {
	case p.is(packages.Dpkg):
		return nil
	case p.is(packages.Apt):
		repositories = append(repositories, p.fetchedByApt()...)
	case p.is(packages.Dnf):
		repositories = append(repositories, p.enabledInDnf()...)
	}
	for _, option := range p.call.GemSources {
		if address, isSource := strings.CutPrefix(option, "--source="); isSource {
			repositories = append(repositories, p.Remote[address])
		} else {
			repositories = nil // --clear-sources
		}
	}
	for _, repository := range repositories {
		list = append(list, repository[name]...)
	}
	return list
}

// candidate chooses the version to install, or the provider of a virtual name.
func (p packageManager) candidate(name, version string) (Package, error) {
	offers := p.offers(name)
	own := slices.DeleteFunc(slices.Concat(p.installed[name], offers), func(o Package) bool { return o.Name != name })
	if len(own) == 0 {
		return p.provider(name, version, offers)
	}
	choices := p.newestFirst(own)
	if p.is(packages.Apt) {
		pinned, err := p.byPriority(choices, offers, p.aptPinFiles())
		if err != nil {
			return Package{}, err
		} else if version != "" {
			// A version that is asked for is installed whatever its priority.
			pinned = append(pinned, choices...)
		}
		choices = pinned
	}
	for _, choice := range choices {
		if version == "" || p.Satisfies(choice.Version, version) {
			return choice, nil
		}
	}
	return Package{}, system.Missing(strings.TrimSpace(fmt.Sprintf("%s on the pretend host has no candidate for %s %s", p.as.Name, name, version)))
}

func (p packageManager) provider(name, version string, offers []Package) (Package, error) {
	if installed, found := firstAnswering(p.all(), name); found {
		return p.candidate(installed.Name, version)
	} else if len(offers) == 0 {
		return Package{}, system.Missing(fmt.Sprintf("%s on the pretend host knows no package %s", p.as.Name, name))
	} else if slices.ContainsFunc(offers, func(o Package) bool { return o.Name != offers[0].Name }) {
		return Package{}, system.Missing(name + " is a virtual package with several providers on the pretend host; name one of them")
	}
	return p.candidate(offers[0].Name, version)
}

func (p packageManager) Install(list []packages.Package) error {
	t, err := p.planInstall(list)
	if err != nil {
		return err
	}
	return p.commit(t, false)
}

func (p packageManager) Remove(list []packages.Package, purge bool) error {
	t, err := p.planRemove(list)
	if err != nil {
		return err
	}
	return p.commit(t, purge)
}

func (p packageManager) Hold(names []string, hold bool) error {
	p.call.Host.CountAsCommand()
	for _, name := range names {
		p.SetHold(p.bareName(name), hold)
	}
	return nil
}

// aptManager can try a transaction, as only the real apt can.
type aptManager struct{ packageManager }

func (a aptManager) TryInstall(list []packages.Package) (packages.Effects, error) {
	t, err := a.planInstall(list)
	return t.effects(), err
}

func (a aptManager) TryRemove(list []packages.Package, _ bool) (packages.Effects, error) {
	t, err := a.planRemove(list)
	return t.effects(), err
}

type dnfManager struct{ packageManager }

// Candidates fails on a broken dependency already, since the real dnf is asked to resolve the transaction.
func (d dnfManager) Candidates(requests []packages.Package) ([]packages.Package, error) {
	list, err := d.packageManager.Candidates(requests)
	if err == nil {
		_, err = d.planInstall(list)
	}
	return list, err
}

// Permits lets a locked package be installed if it is absent, as the versionlock plugin does.
func (d dnfManager) Permits(p packages.Package) (bool, error) {
	return d.installed[d.bareName(p.Name)] == nil, nil
}
