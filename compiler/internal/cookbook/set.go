// Package cookbook loads the cookbooks of one compile, and reads their scripts, templates and files.
//
// Cookbooks are the program's source, so they come from this machine whatever the System is. Each read
// still passes through the World, so that a replay can put an earlier text in its place.
package cookbook

import (
	"errors"
	"path"

	"agentd/compiler/internal/jinja"
	"agentd/compiler/internal/jinja/varsfile"
	"agentd/compiler/internal/repo"
	"agentd/compiler/internal/script"
	"agentd/compiler/internal/world"
	"agentd/compiler/trust"
	"agentd/converger/diag"
)

// Cookbook is a cookbook that this run uses, or the folder of a recipe that is given as a file.
type Cookbook struct {
	*repo.Cookbook
	// Alone is the Sources of the declarations that no other cookbook has a hand in.
	Alone *Sources
}

// Path spells the name of one of the cookbook's files as messages do.
func (b *Cookbook) Path(name string) string { return path.Join(b.Display, name) }

// Config is what a Set is handed.
type Config struct {
	Repo  *repo.Repo
	Trust *trust.Checker
	// Pins are the versions that the node's environment demands.
	Pins      []repo.Dependency
	World     world.World
	Scripts   *script.Runtime
	Templates *jinja.Engine
	// MostFolderNames bounds what a folder of files may hold, unless it is zero.
	MostFolderNames int

	// AddTypes is told of each cookbook as it is loaded.
	AddTypes func(*Cookbook) error
	// RunAttributes is then given them all. They are late if a script asked for them, and no metadata did.
	RunAttributes func(fresh []*Cookbook, late bool) error
	// Globals gives the names that every template sees.
	Globals func(*Sources) map[string]any
	// Variables, if set, turns a template's variables into what it sees of them.
	Variables func(map[string]any) map[string]any
	// AnsibleHost, if set, gives Ansible's facts and magic variables.
	AnsibleHost func(name string, ownFacts bool) (v any, found bool, err error)
}

// Set holds the cookbooks that one compile has loaded, and knows which of them each script came from.
type Set struct {
	Config
	loaded map[string]*Cookbook
	owners map[*script.File]*Cookbook
	// attributesRun holds the attribute files that have started.
	attributesRun map[Recipe]bool
	// varsFiles holds the vars files that have been parsed, by their paths.
	varsFiles map[string]*varsfile.File
}

// NewSet returns a Set that has loaded nothing.
func NewSet(config Config) *Set {
	return &Set{Config: config, loaded: map[string]*Cookbook{}, owners: map[*script.File]*Cookbook{}, attributesRun: map[Recipe]bool{}}
}

// Wrap lets a cookbook's files be read without loading it.
func (s *Set) Wrap(from *repo.Cookbook) *Cookbook {
	b := &Cookbook{Cookbook: from}
	b.Alone = s.Sources(b)
	return b
}

// Load loads the named cookbooks and those that they depend on, each once.
func (s *Set) Load(names ...string) error { return s.load(names, false) }

func (s *Set) load(names []string, late bool) error {
	ordered, err := s.Repo.InOrder(names, s.Pins)
	if err != nil {
		return err
	}
	var fresh []*Cookbook
	for _, from := range ordered {
		if s.loaded[from.Name] == nil {
			b := s.Wrap(from)
			s.loaded[from.Name], fresh = b, append(fresh, b)
			if err := s.AddTypes(b); err != nil {
				return err
			}
		}
	}
	return s.RunAttributes(fresh, late)
}

// Get returns a cookbook, and loads it if no metadata named it as a dependency.
func (s *Set) Get(name string) (*Cookbook, error) {
	if s.loaded[name] == nil {
		if err := s.load([]string{name}, true); err != nil {
			return nil, err
		}
	}
	return s.loaded[name], nil
}

// Loaded returns nil for a cookbook that has not been loaded.
func (s *Set) Loaded(name string) *Cookbook { return s.loaded[name] }

// Owner returns the cookbook that a script was read from.
func (s *Set) Owner(file *script.File) *Cookbook { return s.owners[file] }

// Adopt lets a script that another Set has read call this one's functions.
func (s *Set) Adopt(file *script.File, from *Set) {
	if s.owners[file] == nil {
		s.owners[file] = s.Wrap(from.owners[file].Cookbook)
	}
}

// All returns every cookbook that can be read, and loads none. One that cannot be read gives its error
// to a run that names it.
func (s *Set) All() (all []*Cookbook) {
	names, _ := s.Repo.AllCookbookNames()
	for _, name := range names {
		if from, err := s.Repo.Cookbook(name); err == nil {
			all = append(all, s.Wrap(from))
		}
	}
	return all
}

// Quote adds the line of source to an error that points into a script.
func (s *Set) Quote(err error) error {
	if placed, ok := errors.AsType[*diag.Error](err); ok && placed.Line == "" {
		for file := range s.owners {
			if file.Name == placed.Pos.File {
				_ = placed.Quote(file.Text)
			}
		}
	}
	return err
}
