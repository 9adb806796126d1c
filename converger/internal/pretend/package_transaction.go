package pretend

import (
	"fmt"
	"maps"
	"slices"

	"agentd/converger/internal/packages"
	"agentd/converger/internal/system"
)

// packageTransaction is all that one call of a package manager does.
type packageTransaction struct {
	// installs has each package after those that it depends on.
	installs, removes []Package
	// automatic names the packages that come only as dependencies.
	automatic []string
}

func (t packageTransaction) effects() (effects packages.Effects) {
	for _, p := range t.installs {
		effects.Installs = append(effects.Installs, packages.Package{Name: p.Name, Version: p.Version})
	}
	for _, p := range t.removes {
		effects.Removes = append(effects.Removes, packages.Package{Name: p.Name})
	}
	return effects
}

// all lists the installed packages in name order.
func (d *Packages) all() (list []Package) {
	for _, name := range slices.Sorted(maps.Keys(d.installed)) {
		list = append(list, d.installed[name]...)
	}
	return list
}

func firstAnswering(list []Package, name string) (Package, bool) {
	if i := slices.IndexFunc(list, func(p Package) bool { return p.answersTo(name) }); i >= 0 {
		return list[i], true
	}
	return Package{}, false
}

func hasPackage(list []Package, name string) bool {
	return slices.ContainsFunc(list, func(p Package) bool { return p.Name == name })
}

// remaining lists the installed packages that a transaction leaves as they are.
func (d *Packages) remaining(t packageTransaction) []Package {
	return slices.DeleteFunc(d.all(), func(p Package) bool { return hasPackage(t.installs, p.Name) || hasPackage(t.removes, p.Name) })
}

func (p packageManager) planInstall(list []packages.Package) (t packageTransaction, err error) {
	chosen := make([]Package, len(list))
	for i, request := range list {
		if file := p.call.Files[request.Name]; file != "" {
			chosen[i], err = p.machine.readPackageFile(file)
		} else {
			chosen[i], err = p.candidate(request.Name, request.Version)
		}
		if err != nil {
			return t, err
		}
	}
	// The loop also visits the dependencies that it adds.
	for i := 0; i < len(chosen); i++ {
		for _, name := range chosen[i].Depends {
			if _, met := firstAnswering(slices.Concat(chosen, p.all()), name); met {
				continue
			}
			dependency, err := p.candidate(name, "")
			if err != nil {
				return t, fmt.Errorf("%s depends on %s: %w", chosen[i].Name, name, err)
			}
			chosen, t.automatic = append(chosen, dependency), append(t.automatic, dependency.Name)
		}
	}
	slices.Reverse(chosen)
	t.installs = chosen
	return t, p.removeConflicts(&t)
}

// removeConflicts makes room for the new packages. Only apt does so without being told.
func (p packageManager) removeConflicts(t *packageTransaction) error {
	for _, other := range slices.Concat(t.installs, p.remaining(*t)) {
		for _, added := range t.installs {
			conflicts := slices.ContainsFunc(added.Conflicts, other.answersTo) || slices.ContainsFunc(other.Conflicts, added.answersTo)
			if !conflicts || added.Name == other.Name {
				continue
			} else if !p.is(packages.Apt) || hasPackage(t.installs, other.Name) {
				return system.Missing(fmt.Sprintf("%s conflicts with %s", added.Name, other.Name))
			}
			t.removes = append(t.removes, other)
			break
		}
	}
	return p.removeDependents(t)
}

func (p packageManager) planRemove(list []packages.Package) (t packageTransaction, err error) {
	for _, request := range list {
		removed := Package{Name: request.Name, Version: request.Version}
		if installed := p.installed[request.Name]; installed != nil {
			removed.Provides, removed.Depends = installed[0].Provides, installed[0].Depends
		}
		t.removes = append(t.removes, removed)
	}
	if p.is(packages.Gem) {
		return t, nil // it is told to ignore dependencies
	}
	err = p.removeDependents(&t)
	if p.is(packages.Dnf) {
		p.removeUnneeded(&t)
	}
	return t, err
}

// removeDependents adds the packages that would lose a dependency. dpkg refuses instead.
func (p packageManager) removeDependents(t *packageTransaction) error {
	for i := 0; i < len(t.removes); i++ {
		remaining := p.remaining(*t)
		isLost := func(name string) bool {
			_, met := firstAnswering(slices.Concat(t.installs, remaining), name)
			return t.removes[i].answersTo(name) && !met
		}
		for _, other := range remaining {
			if !slices.ContainsFunc(other.Depends, isLost) {
				continue
			} else if p.is(packages.Dpkg) {
				return fmt.Errorf("%s depends on %s, so dpkg does not remove it", other.Name, t.removes[i].Name)
			}
			t.removes = append(t.removes, other)
		}
	}
	return nil
}

// removeUnneeded adds the dependencies that came with the removed packages, unless others need them.
func (p packageManager) removeUnneeded(t *packageTransaction) {
	for i := 0; i < len(t.removes); i++ {
		remaining := p.remaining(*t)
		for _, other := range remaining {
			needsIt := func(user Package) bool { return slices.ContainsFunc(user.Depends, other.answersTo) }
			if p.automatic[other.Name] && needsIt(t.removes[i]) && !slices.ContainsFunc(remaining, needsIt) {
				t.removes = append(t.removes, other)
			}
		}
	}
}

func (p packageManager) commit(t packageTransaction, purge bool) error {
	if err := p.checkOptions(); err != nil {
		return err
	}
	for _, removed := range t.removes {
		if p.held[removed.Name] && p.is(packages.Apt) {
			return fmt.Errorf("%s is held, so apt does not remove it", removed.Name)
		}
	}
	p.call.Host.CountAsCommand()
	for _, removed := range t.removes {
		p.Drop(removed.Name, removed.Version, purge)
	}
	p.Add(t.installs...)
	for _, name := range t.automatic {
		p.automatic[name] = true
	}
	return nil
}
