package pretend

import (
	"cmp"
	"path"
	"strings"

	"agentd/converger/internal/packages"
	"agentd/converger/internal/system"
)

// assumingManager can install any package at any version. None has dependencies, and no option or pin has an effect.
type assumingManager struct{ packageManager }

// anyVersion is that of a package for which none was asked. Every other version is newer.
const anyVersion = "0"

func (a assumingManager) Candidates(requests []packages.Package) (list []packages.Package, err error) {
	for _, request := range requests {
		found, err := a.choose(a.bareName(request.Name), request.Version)
		if err != nil {
			return nil, err
		}
		list = append(list, found)
	}
	return list, nil
}

// choose keeps an installed version if it can. Otherwise it makes one up from a pattern such as 1.*, or from
// the bounds of a requirement such as "> 1.2, < 2".
func (a assumingManager) choose(name, requested string) (packages.Package, error) {
	versions := a.Look(name).Versions
	for clause := range strings.SplitSeq(cmp.Or(requested, anyVersion), ",") {
		bound := strings.ReplaceAll(strings.Trim(clause, "<>=!~ "), "*", "0")
		versions = append(versions, bound, bound+".0.0.1")
	}
	for _, version := range append(versions, anyVersion) {
		if requested == "" || a.Satisfies(version, requested) {
			return packages.Package{Name: name, Version: version}, nil
		}
	}
	return packages.Package{}, system.Missing("no version of " + name + " can be " + requested + "; check version")
}

// Guess implements packages.Guesser. A package that is named by its file gets the first part of the file's name.
func (a assumingManager) Guess(request packages.Package) (packages.Package, error) {
	name := request.Name
	if strings.Contains(name, "/") || a.as.FileSuffix != "" && strings.HasSuffix(name, a.as.FileSuffix) {
		name, _, _ = strings.Cut(strings.TrimSuffix(path.Base(name), path.Ext(name)), "_")
	}
	return a.choose(a.bareName(name), request.Version)
}

func (a assumingManager) Install(list []packages.Package) error {
	a.call.Host.CountAsCommand()
	for _, p := range list {
		a.Add(Package{Name: p.Name, Version: p.Version})
	}
	return nil
}

func (a assumingManager) Remove(list []packages.Package, purge bool) error {
	a.call.Host.CountAsCommand()
	for _, p := range list {
		a.Drop(p.Name, p.Version, purge)
	}
	return nil
}
