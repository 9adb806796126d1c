// Package itamae is the dialect of itamae and mitamae, whose recipes are files that include each other by path.
package itamae

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"agentd/cmd/internal/importer/erb"
	"agentd/cmd/internal/importer/project"
	"agentd/cmd/internal/importer/syntax"
	"agentd/cmd/internal/importer/translate"
)

// repo is a source that is being imported, with what each recipe must know of the others.
type repo struct {
	*project.Project
	has     map[string]bool
	recipes map[string]*syntax.File
	// definitions holds the names of each definition's parameters.
	definitions map[string][]string
	// methods and constants hold every place that defines the name.
	methods, constants map[string][]placed
	// writes counts the statements that may set a top-level attribute, and inNodeFile has those that a data file sets.
	writes     map[string]int
	inNodeFile map[string]bool
	// subscribed holds the types to which something subscribes with a delay, and "" for a computed one.
	subscribed map[string]bool
	// declared describes the resources of each "type[name]".
	declared map[string]namesakes
	// rendered and copied hold the files that a template or a remote_file names as its source.
	rendered, copied map[string]bool
}

// placed is a node, and the file that holds it.
type placed struct {
	syntax.Node
	file string
}

// Import fills p from a folder of recipes. Each file keeps its place.
func Import(ctx context.Context, p *project.Project) error {
	r := &repo{
		Project: p, has: map[string]bool{}, definitions: map[string][]string{}, methods: map[string][]placed{}, constants: map[string][]placed{},
		writes: map[string]int{}, inNodeFile: map[string]bool{}, subscribed: map[string]bool{}, rendered: map[string]bool{}, copied: map[string]bool{},
		declared: map[string]namesakes{},
	}
	var recipes, others []string
	for _, name := range p.Files {
		switch r.has[name] = true; {
		case path.Ext(name) != ".rb" || within(name, "files", "templates"):
			others = append(others, name)
			r.surveyData(name)
		case within(name, "spec", "test", "tests", "vendor") || notRecipe().MatchString(name):
			// A recipe may link to it, or copy it.
			p.Copy(name, name)
			p.Report(name, project.Other, nil)
		default:
			recipes = append(recipes, name)
		}
	}
	if len(recipes) == 0 {
		return fmt.Errorf("%s has no recipes in Ruby; give the folder that holds them", p.Source)
	}
	var err error
	if r.recipes, err = p.Parse(ctx, recipes); err != nil {
		return err
	}
	for _, name := range recipes {
		r.survey(name)
	}
	for _, name := range recipes {
		p.Report(name, project.Recipe, recipe{repo: r, name: name}.write())
	}
	if !r.has["agentd.yaml"] {
		p.Write("agentd.yaml", "# The next line tells agent check that every script here is a recipe given as a file.\n# agent:recipe-files\n")
	}
	return r.importOthers(ctx, others)
}

// importOthers translates the templates, and copies the rest.
func (r *repo) importOthers(ctx context.Context, names []string) error {
	var templates []string
	for _, name := range names {
		if r.rendered[name] || !within(name, "files") && !r.copied[name] && (path.Ext(name) == ".erb" || within(name, "templates")) {
			templates = append(templates, name)
		} else {
			r.copyData(name)
		}
	}
	parsed, err := erb.Parse(ctx, r.Project, erb.ERB, templates)
	if err != nil {
		return err
	}
	for _, name := range templates {
		text, unported := parsed[name].Translate(erb.Options{Dialect: attributes{repo: r}})
		if r.copied[name] && erb.Name(name) == name {
			unported = append(unported, translate.Unported{Line: 1, Reason: "the file is both rendered and copied as it is; make two files of it"})
		} else if r.copied[name] {
			r.Copy(name, name)
		}
		r.Write(erb.Name(name), text)
		r.Report(name, project.Template, unported)
	}
	return nil
}

// within reports whether a file is below a folder that has one of the names.
func within(name string, folders ...string) bool {
	return slices.ContainsFunc(strings.Split(path.Dir(name), "/"), func(part string) bool { return slices.Contains(folders, part) })
}

// notRecipe matches tests, and Ruby that is hidden or in a hidden folder.
var notRecipe = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`_(test|spec)\.rb$|(^|/)\.`) })

var yamlKey = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^["':]?(\w+)["']?:`) })

// surveyData notes the top-level keys of what may be a node's file.
func (r *repo) surveyData(name string) {
	extension := path.Ext(name)
	if !slices.Contains([]string{".json", ".yml", ".yaml"}, extension) || !isData(name) {
		return
	}
	text, _ := r.Read(name) // the copy reports a file that cannot be read
	var top map[string]json.RawMessage
	if json.Unmarshal(text, &top) == nil {
		for key := range top {
			r.inNodeFile[key] = true
		}
	} else if extension != ".json" {
		for _, found := range yamlKey().FindAllSubmatch(text, -1) {
			r.inNodeFile[string(found[1])] = true
		}
	}
}

func (r *repo) survey(file string) {
	// Code in a block or method may run many times.
	var visit func(n syntax.Node, times int)
	visit = func(top syntax.Node, times int) {
		syntax.Walk(top, func(n syntax.Node) bool {
			switch n := n.(type) {
			case *syntax.Block:
				visit(&syntax.Sequence{Body: n.Body}, 2)
				return false
			case *syntax.Def:
				r.methods[n.Name] = append(r.methods[n.Name], placed{n, file})
				visit(&syntax.Sequence{Body: n.Body}, 2)
				return false
			case *syntax.Assign:
				if constant, ok := n.Target.(*syntax.Constant); ok {
					r.constants[constant.Name] = append(r.constants[constant.Name], placed{n.Value, file})
				} else if keys := assignedKeys(n.Target); keys != nil {
					key, _ := syntax.Literal(keys[0])
					r.writes[key] += times
				}
			case *syntax.Call:
				r.surveyCall(n, times)
			}
			return true
		})
	}
	visit(&syntax.Sequence{Body: r.recipes[file].Body}, 1)
	r.surveyNames(r.recipes[file], &syntax.Sequence{Body: r.recipes[file].Body}, nil, nil)
}

func (r *repo) surveyCall(call *syntax.Call, times int) {
	switch {
	case len(call.Args) == 0:
	case isNode(call.Receiver) && strings.HasSuffix(call.Name, "merge!"):
		keys, _ := literalKeys(call.Args[0])
		for _, key := range keys {
			r.writes[key] += times
		}
	case call.Receiver != nil:
	case call.Name == "define":
		name, _ := syntax.Literal(call.Args[0])
		keys, _ := literalKeys(call.Args[len(call.Args)-1])
		r.definitions[name] = append(r.definitions[name], keys...)
	case call.Name == "subscribes" && isDelayed(call):
		r.subscribed[otherType(call)] = true
	}
}

// literalKeys gives the keys of a hash that is written out, and reports whether all are literal.
func literalKeys(n syntax.Node) (keys []string, all bool) {
	hash, all := n.(*syntax.Hash)
	if !all {
		return nil, false
	}
	for _, pair := range hash.Pairs {
		key, literal := syntax.Literal(pair.Key)
		keys, all = append(keys, key), all && literal
	}
	return keys, all
}
