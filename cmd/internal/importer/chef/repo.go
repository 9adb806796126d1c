// Package chef is the dialect of Chef: its repo's layout, and the calls that each kind of file has.
package chef

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"agentd/cmd/internal/importer/erb"
	"agentd/cmd/internal/importer/project"
	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/translate"
)

// repo is a source that is being imported. Every file is parsed before the first is translated.
type repo struct {
	*project.Project
	files []*file
	// templates holds the parsed templates by their names.
	templates map[string]*erb.Template
	// uses is filled by templateUses.
	uses *templateUses
	// onlyCookbook is the name of a source that is one cookbook.
	onlyCookbook string
	// cookbooks holds the names of those in the source.
	cookbooks map[string]bool
	// sources lists what each COOKBOOK/files and COOKBOOK/templates holds.
	sources map[string][]string
	// survey, tested and peers are filled by surveyed, onlyTested and peersIn.
	survey *survey
	tested map[*syntax.File]map[syntax.Node]bool
	peers  map[*syntax.File]peers
	// standsFor and needsCache are filled by simplify.
	standsFor  map[syntax.Node]syntax.Node
	needsCache map[syntax.Node]bool
	// newValues is filled by callFor.
	newValues map[syntax.Node]syntax.Node
	// types and library are filled by customTypes and libraries.
	types   map[string]*customType
	library *libraries
}

// file is a Ruby file or template of the source.
type file struct {
	*repo
	kind project.Kind
	// name is its path in the source, and dest that path in the result, still with its old extension.
	name, dest string
	// cookbook is "" for a role or environment.
	cookbook string
	// ruby is nil for a template.
	ruby *syntax.File
	// typ is set for a file in resources/, and mixins lists the modules that the file includes.
	typ    *customType
	mixins []*module
	// ownMethods holds the methods of a custom resource.
	ownMethods map[string]*method
}

// importers holds what writes the result for each kind of file.
var importers = map[project.Kind]func(*file) []translate.Unported{
	project.Role:        importRole,
	project.Environment: importRole,
	project.Resource:    importResource,
	project.Library:     importLibrary,
	project.Metadata:    importMetadata,
	project.Attributes:  importRecipe,
	project.Template:    importTemplate,
	project.Recipe:      importRecipe,
}

var (
	kindsInRepo     = map[string]project.Kind{"roles": project.Role, "environments": project.Environment}
	kindsInCookbook = map[string]project.Kind{
		"metadata.rb": project.Metadata, "attributes": project.Attributes, "attributes.rb": project.Attributes, "recipes": project.Recipe,
		"recipe.rb": project.Recipe, "resources": project.Resource, "providers": project.Resource, "definitions": project.Resource,
		"libraries": project.Library,
	}
)

// Import fills p from a repo or from one cookbook.
func Import(ctx context.Context, p *project.Project) error {
	r := &repo{
		Project: p, cookbooks: map[string]bool{}, sources: map[string][]string{}, tested: map[*syntax.File]map[syntax.Node]bool{},
		peers: map[*syntax.File]peers{}, standsFor: map[syntax.Node]syntax.Node{}, needsCache: map[syntax.Node]bool{},
		newValues: map[syntax.Node]syntax.Node{},
	}
	single := slices.ContainsFunc(p.Files, func(name string) bool {
		return name == "metadata.rb" || name == "metadata.json" || strings.HasPrefix(name, "recipes/")
	})
	var ruby []string
	for _, name := range p.Files {
		if f := r.place(name, single); f != nil {
			if r.files = append(r.files, f); f.kind != project.Template {
				ruby = append(ruby, name)
			}
		}
	}
	if len(r.files) == 0 {
		return fmt.Errorf("%s has no cookbooks, roles or environments in Ruby; give the folder that holds cookbooks/, or one cookbook", p.Source)
	}
	if err := r.parseTemplates(ctx); err != nil {
		return err
	}
	parsed, err := p.Parse(ctx, ruby)
	if err != nil {
		return err
	}
	for _, f := range r.files {
		f.ruby = parsed[f.name]
	}
	for _, f := range r.files {
		if f.ruby != nil {
			f.simplify()
		}
	}
	r.noteOutside()
	for _, f := range r.templatesLast() {
		unported := []translate.Unported{{Line: 1, Reason: fmt.Sprintf("a file of the kind %s is not translated; write it anew", f.kind)}}
		if write := importers[f.kind]; write != nil {
			unported = write(f)
		}
		p.Report(f.name, f.kind, unported)
	}
	// Without this file, a command that is typed in the result would work on /etc/agentd.
	p.Write("agentd.yaml", "# This file marks the folder as a repo. `agent run --help` lists the settings that it can hold.\n")
	return nil
}

// place copies or skips a file of the source, or else returns it to be translated.
func (r *repo) place(name string, single bool) *file {
	f, parts := &file{repo: r, name: name, dest: name}, strings.Split(name, "/")
	if single {
		parts = append([]string{"cookbooks", r.cookbookName()}, parts...)
	}
	inCookbook := len(parts) > 2 && (parts[0] == "cookbooks" || parts[0] == "site-cookbooks")
	copied := slices.Contains([]string{"roles", "environments", "nodes", "data_bags"}, parts[0])
	if f.kind = kindsInRepo[parts[0]]; inCookbook {
		f.cookbook, f.kind = parts[1], kindsInCookbook[parts[2]]
		r.cookbooks[f.cookbook] = true
		if folder := path.Join(parts[1:3]...); parts[2] == "files" || parts[2] == "templates" {
			r.sources[folder] = append(r.sources[folder], path.Join(parts[3:]...))
		}
		f.dest = path.Join(append([]string{"cookbooks"}, parts[1:]...)...)
		copied = parts[2] == "files" || len(parts) == 3 && (strings.HasSuffix(name, ".md") || strings.HasPrefix(parts[2], "LICENSE") ||
			parts[2] == "metadata.json" && !slices.Contains(r.Files, strings.TrimSuffix(name, "json")+"rb"))
	}
	if f.isPolicyfile() {
		f.kind = project.Role
	}
	switch isRuby := strings.HasSuffix(name, ".rb"); {
	case parts[0] == "cookbooks" && r.has("site-"+name):
		r.Note(name, 1, "site-"+name+" takes its place")
	case isRuby && kindsInRepo[parts[0]] != "" && r.has(strings.TrimSuffix(name, "rb")+"json"):
		r.Note(name, 1, "the JSON file of the same name takes its place")
	case inCookbook && parts[2] == "templates":
		f.kind = project.Template
		return f
	case isRuby && f.kind != "":
		return f
	case inCookbook && isDataRecipe(parts[2:]):
		f.reportDataRecipe()
	case copied:
		r.Copy(name, f.dest)
	case isRuby:
		r.Report(name, project.Other, nil)
	}
	return nil
}

// isDataRecipe reports whether a path in a cookbook is a recipe in YAML or JSON.
func isDataRecipe(parts []string) bool {
	extension := path.Ext(parts[len(parts)-1])
	return slices.Contains([]string{".yml", ".yaml", ".json"}, extension) && (len(parts) == 2 && parts[0] == "recipes" || parts[0] == "recipe"+extension)
}

// reportDataRecipe writes a recipe that fails, unless Chef would prefer another file of its name.
func (f *file) reportDataRecipe() {
	extension := path.Ext(f.name)
	stem := strings.TrimSuffix(f.name, extension)
	if f.has(stem + ".rb") {
		f.Note(f.name, 1, "the Ruby file of the same name takes its place")
		return
	}
	f.dest = strings.TrimSuffix(f.dest, extension) + ".rb"
	failed := &syntax.File{Error: &syntax.Error{Line: 1, Message: "a recipe in YAML or JSON is not translated; declare its resources in Tengo"}}
	f.Report(f.name, project.Recipe, f.Script(f.script(), failed, translate.Options{}))
}

func (r *repo) has(name string) bool {
	// A walk lists a folder before its neighbours, which is the order of the names' parts.
	_, found := slices.BinarySearchFunc(r.Files, name, func(a, b string) int {
		return slices.Compare(strings.Split(a, "/"), strings.Split(b, "/"))
	})
	return found
}

// script is the path of the file's translation.
func (f *file) script() string {
	folder, name := path.Split(f.dest)
	if path.Dir(f.dest) == "cookbooks/"+f.cookbook {
		return folder + map[string]string{"recipe.rb": "recipes", "attributes.rb": "attributes"}[name] + "/default.tengo"
	}
	return strings.TrimSuffix(f.dest, ".rb") + ".tengo"
}
