package repo

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agentd/compiler/document"
	"agentd/compiler/internal/hint"
	"agentd/converger/diag"
)

const cookbooksFolder = "cookbooks"

// Cookbook is a folder of scripts, templates and files.
type Cookbook struct {
	// Version is "0.0.0" when the metadata gives none.
	Name, Version string
	// Dependencies are in name order.
	Dependencies []Dependency
	FS           fs.FS
	// Display is the folder as messages name it: "cookbooks/NAME", or "embedded/NAME".
	Display  string
	Embedded bool
	// Description is "" unless the metadata gives one as text.
	Description string
	// AttributeSchema is that section of the metadata, or nil. Package schema reads it.
	AttributeSchema *document.Node
	// Templates is that section of the metadata.
	Templates Templates

	hasOnlyRubyMetadata bool
}

// Templates holds the dialect and the vars files of all of a cookbook's templates.
type Templates struct {
	Dialect   string
	VarsFiles []string
	// At is where vars_files is.
	At diag.Pos
}

// Dependency asks for a cookbook in certain versions. An empty Constraint allows any.
type Dependency struct {
	Name, Constraint string
	At               diag.Pos
}

// Scripts returns the names of the scripts in one of the cookbook's folders: "default", then the rest in order.
func (c *Cookbook) Scripts(folder string) ([]string, error) {
	entries, err := readFolder(c.FS, folder)
	if err != nil {
		return nil, unreadable(path.Join(c.Display, folder), err)
	}
	var names []string
	ruby := ""
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ".tengo"); ok && !entry.IsDir() {
			names = append(names, name)
		} else if ruby == "" && path.Ext(entry.Name()) == ".rb" {
			ruby = entry.Name()
		}
	}
	if folder == "recipes" && names == nil && ruby != "" {
		return nil, diag.Errorf(diag.Pos{File: path.Join(c.Display, folder, ruby)},
			"cookbook %q has only Ruby recipes, which are not run; rewrite this one as %s.tengo; %s", c.Name, strings.TrimSuffix(ruby, ".rb"), hint.Import)
	}
	slices.Sort(names)
	if i := slices.Index(names, "default"); i > 0 {
		names = slices.Insert(slices.Delete(names, i, i+1), 0, "default")
	}
	return names, nil
}

// MissingScriptHint ends the message about a script that a folder lacks. known lists those that it has.
func (c *Cookbook) MissingScriptHint(folder, name string, known []string) string {
	if _, err := fs.Stat(c.FS, path.Join(folder, name+".rb")); err == nil {
		return fmt.Sprintf(", only %s.rb, and Ruby files are not read; %s", name, hint.Import)
	}
	return diag.SuggestOrList(name, known)
}

// CookbookNames returns the names of the repo's own cookbooks, in order.
func (r *Repo) CookbookNames() ([]string, error) { return subfolders(r.files, cookbooksFolder) }

// AllCookbookNames lists the repo's own cookbooks, and then the embedded ones that it does not replace.
func (r *Repo) AllCookbookNames() ([]string, error) {
	own, err := r.CookbookNames()
	if err != nil {
		return nil, err
	}
	embedded, err := r.embeddedNames()
	return append(own, slices.DeleteFunc(embedded, func(name string) bool { return slices.Contains(own, name) })...), err
}

func (r *Repo) embeddedNames() ([]string, error) {
	if r.embedded == nil {
		return nil, nil
	}
	return subfolders(r.embedded, ".")
}

// Cookbook returns the repo's cookbook of that name, else the embedded one. If there is neither,
// the error wraps fs.ErrNotExist.
func (r *Repo) Cookbook(name string) (*Cookbook, error) {
	return cached(r.cookbooks, name, func() (*Cookbook, error) {
		c, err := r.locate(name)
		if err != nil {
			return nil, err
		}
		if err := c.readMetadata(); err != nil {
			return nil, err
		}
		return c, nil
	})
}

func (r *Repo) locate(name string) (*Cookbook, error) {
	if err := checkName("cookbook", name); err != nil {
		return nil, err
	}
	own := path.Join(cookbooksFolder, name)
	// A broken link counts as present: it must not fall through to an embedded cookbook.
	if _, err := fs.Lstat(r.files, own); err == nil {
		return &Cookbook{Name: name, FS: r.trust.FS(filepath.Join(r.dir, own)), Display: own}, nil
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, unreadable(own, err)
	}
	embedded, err := r.embeddedNames()
	if err != nil {
		return nil, err
	}
	if slices.Contains(embedded, name) {
		files, err := fs.Sub(r.embedded, name)
		return &Cookbook{Name: name, FS: files, Display: "embedded/" + name, Embedded: true}, err
	}
	return nil, r.noCookbook(name, embedded)
}

func (r *Repo) noCookbook(name string, embedded []string) error {
	// These only serve the hint, so failing to list them is no further error.
	own, _ := r.CookbookNames()
	roles, _ := r.names(rolesFolder)
	advice := diag.Suggest(name, slices.Concat(own, embedded))
	switch {
	case slices.Contains(roles, name):
		advice = fmt.Sprintf("; did you mean \"role[%s]\"?", name)
	case slices.Contains(embedded, "std_"+name):
		advice = fmt.Sprintf("; did you mean \"std_%s\"?", name)
	case advice == "":
		advice = "; add it there, or name another repo with --repo"
	}
	return Missing("there is no cookbook %q in %s%s", name, filepath.Join(r.dir, cookbooksFolder), advice)
}

// InOrder returns the named cookbooks, each after those it depends on, and checks their versions.
// A cycle is cut where it closes. Pins on other cookbooks are ignored.
func (r *Repo) InOrder(names []string, pins []Dependency) ([]*Cookbook, error) {
	var ordered []*Cookbook
	seen := map[string]*Cookbook{}
	var visit func(name string) error
	visit = func(name string) error {
		if seen[name] != nil {
			return nil
		}
		c, err := r.Cookbook(name)
		if err != nil {
			return err
		}
		seen[name] = c
		for _, dependency := range c.Dependencies {
			if err := visit(dependency.Name); err != nil {
				return diag.At(dependency.At, err)
			}
			if err := seen[dependency.Name].satisfies(dependency); err != nil {
				return err
			}
		}
		ordered = append(ordered, c)
		return nil
	}
	for _, name := range names {
		if err := visit(name); err != nil {
			return nil, err
		}
	}
	for _, pin := range pins {
		if c := seen[pin.Name]; c != nil {
			if err := c.satisfies(pin); err != nil {
				return nil, err
			}
		}
	}
	return ordered, nil
}

func (c *Cookbook) satisfies(d Dependency) error {
	wanted, err := parseConstraint(d.Constraint)
	if err != nil {
		return diag.At(d.At, err)
	}
	have, _, err := parseVersion(c.Version)
	if err != nil || wanted.allows(have) {
		return err
	}
	fix := "change the constraint or the cookbook"
	if c.hasOnlyRubyMetadata {
		fix = "its metadata.rb is not read, so give the version in metadata.json or metadata.yaml"
	}
	return diag.Errorf(d.At, "cookbook %q must be %s, but %s is version %s; %s", c.Name, d.Constraint, c.Display, c.Version, fix)
}
