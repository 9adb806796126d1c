package packages

import (
	"fmt"
	"strings"
)

// Guesser is the Manager of a pretend host that cannot know what a package file holds.
type Guesser interface {
	// Guess returns the package that a file would have to hold for this request.
	Guess(request Package) (Package, error)
}

// describe checks for the file first, so that a dry run can tell that an earlier resource might make it.
func (j Job) describe(file string, request Package) (Package, error) {
	if guesser, guesses := j.manager.(Guesser); guesses {
		return guesser.Guess(request)
	}
	if _, err := j.Host.System.Stat(file); err != nil {
		return Package{}, err
	}
	return j.manager.Describe(file)
}

// candidates returns what would be installed for each request. If that is a file, it is also noted in
// Files under the name of the package in it.
func (j Job) candidates(requests []Package) ([]Package, error) {
	if j.Files == nil {
		return j.manager.Candidates(requests)
	}
	found := make([]Package, len(requests))
	for i, request := range requests {
		file := j.Files[request.Name]
		p, err := j.describe(file, request)
		if err != nil {
			return nil, err
		}
		if !j.allows(request.Version, p.Version) {
			return nil, fmt.Errorf("%s holds version %s, not %s; change version or source", file, p.Version, request.Version)
		}
		found[i], j.Files[p.Name] = p, file
	}
	return found, nil
}

// nameFiles replaces each request's name that is a file's by that of the package in it.
func (j Job) nameFiles() error {
	for i, request := range j.Requests {
		if j.Kind.FileSuffix != "" && strings.HasSuffix(request.Name, j.Kind.FileSuffix) {
			found, err := j.describe(request.Name, request)
			if err != nil {
				return err
			}
			j.Requests[i].Name = found.Name
		}
	}
	return nil
}
