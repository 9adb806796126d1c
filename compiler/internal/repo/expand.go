package repo

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"agentd/compiler/document"
	"agentd/compiler/internal/attrs"
	"agentd/converger/diag"
)

// ErrNoRunList says that nothing names anything to run.
var ErrNoRunList = errors.New("there is no run list, so nothing runs; give recipe files as arguments, or -o COOKBOOK, " +
	"or a run_list in a -j file, in the node's file under nodes/ or in agentd.yaml")

// Selection is what the command line and the settings say about the node.
type Selection struct {
	// RunList is from -o, or nil.
	RunList []string
	// JSON names the -j files; a later one wins.
	JSON                                    []string
	Environment, StageEnvironment, NodeName string
	Pushed                                  Pushed
	// Test, if set, holds a test's run_list, environment and attributes. They rank as those of a last -j file.
	Test *document.Node
	// FallbackRunList is the run_list setting.
	FallbackRunList []string
	// FilesGiven says that recipe files replace the run list. Attributes and the environment still load.
	FilesGiven bool
}

// Recipe is a recipe to run, and where a run list first named it.
type Recipe struct {
	Cookbook, Name string
	At             diag.Pos
}

// Layer is attributes from one file, to be merged into a level.
type Layer struct {
	Level attrs.Level
	Data  *document.Node
}

// Node is what a host is to run, and with which attributes.
type Node struct {
	// Environment is "_default" when none is chosen.
	Name, Environment string
	// RunList is as it was given.
	RunList []string
	Roles   []string
	Recipes []Recipe
	// Layers are in the order in which to merge them.
	Layers []Layer
	Pins   []Dependency
}

// Expand chooses the run list and the environment, and expands the roles. With no run list and no
// files it returns the Node together with an error that wraps ErrNoRunList.
func (r *Repo) Expand(s Selection) (*Node, error) {
	chosen, err := r.choose(s)
	if err != nil {
		return nil, err
	}
	node, err := r.expand(s.NodeName, chosen)
	if err != nil {
		return nil, err
	}
	for _, recipe := range node.Recipes {
		if _, err := r.Cookbook(recipe.Cookbook); err != nil {
			return nil, diag.At(recipe.At, err)
		}
	}
	if chosen.runList != nil || s.FilesGiven {
		return node, nil
	}
	if nodes, _ := r.names(nodesFolder); len(nodes) > 0 && s.NodeName != "" && !slices.Contains(nodes, s.NodeName) {
		return node, fmt.Errorf("%w\nnodes/ has no file for this node, %q; -N names another%s", ErrNoRunList, s.NodeName, diag.SuggestOrList(s.NodeName, nodes))
	}
	return node, ErrNoRunList
}

// choose folds every source into one, weakest first.
func (r *Repo) choose(s Selection) (*nodeFile, error) {
	chosen := &nodeFile{}
	if s.NodeName != "" {
		if own, err := r.nodeFile(s.NodeName); err == nil {
			chosen = own
		} else if !isMissing(err) {
			return nil, err
		}
	}
	sources, err := r.readPushed(s.Pushed)
	if err != nil {
		return nil, err
	}
	for _, name := range s.JSON {
		given, err := r.readJSONAttributes(name)
		if err != nil {
			return nil, err
		}
		sources = append(sources, given)
	}
	if s.Test != nil {
		given, err := readTest(s.Test)
		if err != nil {
			return nil, err
		}
		sources = append(sources, given)
	}
	for _, given := range sources {
		chosen.layers = append(chosen.layers, given.layers...)
		if given.runList != nil {
			chosen.runList = given.runList
		}
		if given.environment != "" {
			chosen.environment, chosen.environmentAt = given.environment, given.environmentAt
		}
	}
	if name := cmp.Or(s.Environment, s.StageEnvironment); name != "" {
		chosen.environment, chosen.environmentAt = name, diag.Pos{}
	}
	switch {
	case s.FilesGiven:
		chosen.runList = nil
	case len(s.RunList) > 0:
		chosen.runList, err = parseEntries(s.RunList, "-o")
		if err == nil && len(chosen.runList) == 0 {
			err = errors.New("-o is empty; name a cookbook, a recipe or a role")
		}
	case chosen.runList == nil && len(s.FallbackRunList) > 0:
		chosen.runList, err = parseEntries(s.FallbackRunList, "the setting run_list")
	}
	return chosen, err
}

func (r *Repo) expand(name string, source *nodeFile) (*Node, error) {
	node := &Node{Name: name, Environment: cmp.Or(source.environment, defaultEnvironment)}
	env, err := r.environment(node.Environment)
	if err != nil {
		return nil, diag.At(source.environmentAt, err)
	}
	node.Pins = slices.Clone(env.pins)
	node.Layers = layers(Layer{attrs.EnvironmentDefault, env.defaults}, Layer{attrs.EnvironmentOverride, env.overrides})
	for _, e := range source.runList {
		node.RunList = append(node.RunList, e.text)
	}
	x := expansion{repo: r, node: node, roles: map[string]bool{}, recipes: map[Recipe]bool{}}
	if err := x.addAll(source.runList); err != nil {
		return nil, err
	}
	node.Layers = append(node.Layers, source.layers...)
	slices.SortStableFunc(node.Layers, func(a, b Layer) int { return cmp.Compare(a.Level, b.Level) })
	return node, nil
}

// expansion adds each role and recipe to node the first time that it is named.
type expansion struct {
	repo    *Repo
	node    *Node
	roles   map[string]bool
	recipes map[Recipe]bool
}

func (x *expansion) addAll(entries []entry) error {
	for _, e := range entries {
		var err error
		switch {
		case e.text == everyCookbook:
			err = x.addEveryCookbook(e.at)
		case e.role != "":
			err = x.addRole(e.role)
		default:
			x.addRecipe(e.cookbook, e.recipe, e.at)
			if e.version != "" {
				x.node.Pins = append(x.node.Pins, Dependency{Name: e.cookbook, Constraint: "= " + e.version, At: e.at})
			}
		}
		if err != nil {
			return diag.At(e.at, err)
		}
	}
	return nil
}

func (x *expansion) addRecipe(cookbook, name string, at diag.Pos) {
	if key := (Recipe{Cookbook: cookbook, Name: name}); !x.recipes[key] {
		x.recipes[key] = true
		x.node.Recipes = append(x.node.Recipes, Recipe{Cookbook: cookbook, Name: name, At: at})
	}
}

func (x *expansion) addRole(name string) error {
	if x.roles[name] {
		return nil
	}
	x.roles[name] = true
	ro, err := x.repo.role(name)
	if err != nil {
		return err
	}
	x.node.Roles = append(x.node.Roles, name)
	if err := x.addAll(ro.runListFor(x.node.Environment)); err != nil {
		return err
	}
	// After its run list, so that a role wins over those it includes.
	x.node.Layers = append(x.node.Layers, layers(Layer{attrs.RoleDefault, ro.defaults}, Layer{attrs.RoleOverride, ro.overrides})...)
	return nil
}

func (x *expansion) addEveryCookbook(at diag.Pos) error {
	names, err := x.repo.CookbookNames()
	if err != nil {
		return err
	}
	found := false
	for _, name := range names {
		c, err := x.repo.Cookbook(name)
		if err != nil {
			return err
		}
		recipes, err := c.Scripts("recipes")
		if err != nil {
			return err
		}
		if slices.Contains(recipes, "default") {
			x.addRecipe(name, "default", at)
			found = true
		}
	}
	if !found {
		return fmt.Errorf("* matches nothing, as no cookbook in the repo %s has a recipes/default.tengo; add one, or name another repo with --repo", x.repo.dir)
	}
	return nil
}
