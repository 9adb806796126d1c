package repo

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"agentd/compiler/document"
	"agentd/compiler/internal/hint"
	"agentd/converger/diag"
	"agentd/converger/value"
)

func (c *Cookbook) readMetadata() error {
	c.Version = "0.0.0"
	entries, err := fs.ReadDir(c.FS, ".")
	if err != nil {
		return unreadable(c.Display, err)
	}
	l := newListing()
	for _, entry := range entries {
		l.add(entry.Name())
	}
	switch names := l.data["metadata"]; {
	case len(names) > 1:
		return twoFiles(path.Join(c.Display, names[0]), path.Join(c.Display, names[1]))
	case len(names) == 1:
		f, err := readFile(c.FS.Open, names[0], path.Join(c.Display, names[0]))
		if err != nil {
			return err
		}
		c.takeMetadata(f)
		return f.err
	case l.ruby["metadata"] != "":
		c.hasOnlyRubyMetadata = true
		return c.refuseRubyDependencies(l.ruby["metadata"])
	}
	return nil
}

func (c *Cookbook) takeMetadata(f *file) {
	fields := f.root.Fields
	// Chef's metadata has many more keys, so only near misses of those that matter are refused.
	known := []string{"version", "dependencies", "attribute_schema", "templates"}
	for _, key := range value.Keys(fields) {
		advice := diag.Suggest(key, known)
		if key == "depends" {
			advice = `; did you mean "dependencies"?`
		}
		if advice != "" && !slices.Contains(known, key) {
			f.fail(fields[key].At, "metadata has no key %q%s", key, advice)
		}
	}
	if name := f.textOf(fields["name"], "name"); name != "" && name != c.Name {
		f.fail(fields["name"].At, "name is %q, but the cookbook's folder is %q; make them agree", name, c.Name)
	}
	if text := f.textOf(fields["version"], "version"); text != "" {
		if _, _, err := parseVersion(text); err != nil {
			f.fail(fields["version"].At, "%w", err)
		}
		c.Version = text
	}
	c.Dependencies = f.constraints("dependencies")
	c.AttributeSchema = f.section("attribute_schema")
	c.Templates = f.templates()
	if n := fields["description"]; n != nil {
		c.Description, _ = value.String(n.Value)
	}
}

func (f *file) templates() (t Templates) {
	entries := f.entries("templates")
	for _, key := range value.Keys(entries) {
		switch n := entries[key]; key {
		case "dialect":
			if t.Dialect = f.textOf(n, key); t.Dialect != "ansible" && t.Dialect != "jinja2" {
				f.fail(n.At, "dialect must be ansible or jinja2, not %q", t.Dialect)
			}
		case "vars_files":
			if t.At = n.At; n.Items == nil && !isNull(n) {
				f.wrongShape(n, key, "a list of the cookbook's files, such as [defaults/main.yml]")
			}
			for _, item := range n.Items {
				t.VarsFiles = append(t.VarsFiles, f.textOf(item, "each of vars_files"))
			}
		default:
			f.fail(n.At, "templates has no key %q%s", key, diag.SuggestOrList(key, []string{"dialect", "vars_files"}))
		}
	}
	return t
}

// constraints reads a section that maps cookbook names to version constraints.
func (f *file) constraints(key string) []Dependency {
	var dependencies []Dependency
	entries := f.entries(key)
	for _, name := range value.Keys(entries) {
		n := entries[name]
		if err := checkName("cookbook", name); err != nil {
			f.fail(n.At, "%w", err)
		}
		written := n
		// Old versions of Chef wrote the constraint as a list of at most one.
		if n.Items != nil && len(n.Items) <= 1 {
			written = &document.Node{}
			if len(n.Items) == 1 {
				written = n.Items[0]
			}
		}
		text := f.textOf(written, "the version constraint of "+name)
		if _, err := parseConstraint(text); err != nil {
			f.fail(n.At, "%w", err)
		}
		dependencies = append(dependencies, Dependency{Name: name, Constraint: text, At: n.At})
	}
	return dependencies
}

// refuseRubyDependencies fails where ignoring metadata.rb would leave cookbooks unloaded.
func (c *Cookbook) refuseRubyDependencies(name string) error {
	shown := path.Join(c.Display, name)
	text, err := fs.ReadFile(c.FS, name)
	if err != nil {
		return unreadable(shown, err)
	}
	for i, line := range strings.Split(string(text), "\n") {
		code, _, _ := strings.Cut(line, "#")
		if strings.HasPrefix(strings.TrimSpace(code), "depends") || strings.Contains(code, "| depends") {
			return diag.Errorf(diag.Pos{File: shown, Line: i + 1},
				`metadata.rb is not read; list the dependencies in metadata.yaml, as dependencies: {NAME: ">= 1.0"}; %s`, hint.Import).Quote(text)
		}
	}
	return nil
}
