package cookbook

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"agentd/compiler/internal/jinja"
	"agentd/compiler/internal/jinja/varsfile"
	"agentd/compiler/internal/world"
	"agentd/converger/diag"
	"agentd/converger/resource"
)

// Render implements resource.Sources.
func (s *Sources) Render(cookbookName, name string, variables map[string]any) (string, error) {
	return s.RenderAs(resource.TemplateOptions{}, cookbookName, name, variables)
}

// RenderAs implements resource.DialectSources.
func (s *Sources) RenderAs(o resource.TemplateOptions, cookbookName, name string, variables map[string]any) (string, error) {
	from, err := s.Of(cookbookName)
	if err != nil {
		return "", err
	}
	options, err := from.Options(o, from.Load, name, s.Cookbooks...)
	if err != nil {
		return "", err
	}
	return from.render(options, from.Load, name, variables)
}

// RenderWith renders a template that load finds.
func (s *Sources) RenderWith(load jinja.Loader, name string, variables map[string]any) (string, error) {
	options, err := s.Options(resource.TemplateOptions{}, load, name)
	if err != nil {
		return "", err
	}
	return s.render(options, load, name, variables)
}

func (s *Sources) render(o jinja.Options, load jinja.Loader, name string, variables map[string]any) (string, error) {
	if s.globals == nil {
		s.globals = s.set.Globals(s)
	}
	if s.set.Variables != nil {
		variables = s.set.Variables(variables)
	}
	return s.set.Templates.RenderWith(o, load, name, variables, s.globals)
}

// Options joins a resource's options with the metadata of the cookbook that holds the template name.
// The resource's vars files are looked for in the cookbooks of s, and then in others.
func (s *Sources) Options(o resource.TemplateOptions, load jinja.Loader, name string, others ...*Cookbook) (jinja.Options, error) {
	display, _, err := load(name, "")
	if err != nil {
		return jinja.Options{}, err
	}
	home := s.Cookbooks[max(0, slices.IndexFunc(s.Cookbooks, func(b *Cookbook) bool { return strings.HasPrefix(display, b.Display+"/") }))]
	options := jinja.Options{Ansible: cmp.Or(o.Dialect, home.Templates.Dialect) == "ansible", Host: s.set.AnsibleHost}
	if len(home.Templates.VarsFiles)+len(o.VarsFiles) == 0 {
		return options, nil
	}
	d := &defaults{set: s.set}
	for _, file := range home.Templates.VarsFiles {
		if err := d.add(file, home); err != nil {
			return options, diag.At(home.Templates.At, err)
		}
	}
	for _, file := range o.VarsFiles {
		if err := d.add(file, slices.Concat(s.Cookbooks, others)...); err != nil {
			return options, err
		}
	}
	d.id = strings.Join(append([]string{home.Display}, d.paths[len(home.Templates.VarsFiles):]...), " ")
	options.Defaults = d
	return options, nil
}

// VarsFile parses a vars file of a cookbook, once for a run. The input log keeps the defaults that are read, and not the file.
func (s *Set) VarsFile(b *Cookbook, name string) (*varsfile.File, error) {
	display := b.Path(name)
	if file := s.varsFiles[display]; file != nil {
		return file, nil
	}
	text, err := fs.ReadFile(b.FS, name)
	if err != nil {
		return nil, fmt.Errorf("cannot read the vars file %s: %w", display, err)
	}
	file, err := varsfile.Parse(display, text)
	if err != nil {
		return nil, err
	}
	if s.varsFiles == nil {
		s.varsFiles = map[string]*varsfile.File{}
	}
	s.varsFiles[display] = file
	return file, nil
}

// defaults implements jinja.Defaults.
type defaults struct {
	set   *Set
	files []*varsfile.File
	paths []string
	// id names the list in the input log. It leaves out the metadata's files, so that a change among those shows as one of the defaults.
	id string
}

// add takes a file from the first of the cookbooks that has it.
func (d *defaults) add(name string, cookbooks ...*Cookbook) error {
	if !fs.ValidPath(path.Clean(name)) {
		return fmt.Errorf("the vars file %q leaves the cookbook; give a name relative to it, such as defaults/main.yml", name)
	}
	for _, b := range cookbooks {
		if file, err := d.set.VarsFile(b, path.Clean(name)); !errors.Is(err, fs.ErrNotExist) {
			d.files, d.paths = append(d.files, file), append(d.paths, b.Path(name))
			return err
		}
	}
	// This does not wrap fs.ErrNotExist, which would mean that the template is missing.
	return fmt.Errorf("there is no vars file %s; add it, or take it out of vars_files", cookbooks[0].Path(name))
}

func (d *defaults) Peek(name string) *varsfile.Default {
	for _, file := range slices.Backward(d.files) {
		if found := file.Default(name); found != nil {
			return found
		}
	}
	return nil
}

func (d *defaults) Names() (names []string) {
	for _, file := range d.files {
		names = append(names, file.Names()...)
	}
	return names
}

// Read passes the default through the World, so that a replay can put an earlier value in its place.
func (d *defaults) Read(name string) (*varsfile.Default, error) {
	found, now := d.Peek(name), map[string]any{}
	if found != nil {
		now[name] = found.Value
	} else {
		// A replay may recall one that is gone.
		found = &varsfile.Default{At: diag.Pos{File: d.paths[0], Line: 1}}
	}
	if v, isSet := world.Default(d.set.World, d.id, name, now, d.locate)[name]; isSet {
		return found.With(v), nil
	}
	return nil, nil
}

func (d *defaults) locate(path []string, line int) diag.Pos {
	for _, file := range slices.Backward(d.files) {
		if file.Default(path[0]) != nil {
			return file.Locate(path, line)
		}
	}
	return diag.Pos{}
}
