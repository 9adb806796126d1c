package repo

import (
	"path"
	"slices"

	"agentd/converger/diag"
	"agentd/converger/value"
)

// CheckData reads every metadata file, role, environment, node, stage and data bag item, and returns what is
// wrong with them or with the names that they use.
func (r *Repo) CheckData() []error {
	c := checker{repo: r, reported: map[string]bool{}}
	cookbooks, err := r.CookbookNames()
	c.ok(err)
	for _, name := range cookbooks {
		_, err := r.InOrder([]string{name}, nil)
		c.ok(err)
	}
	c.each(rolesFolder, c.role)
	c.each(environmentsFolder, c.environment)
	c.each(nodesFolder, c.node)
	c.each(stagesFolder, c.stage)
	bags, err := subfolders(r.files, dataBagsFolder)
	c.ok(err)
	for _, bag := range bags {
		c.each(path.Join(dataBagsFolder, bag), func(id string) {
			if item, err := r.DataBagItem(bag, id); c.ok(err) {
				c.ok(misnamed(item, "id", id))
			}
		})
	}
	return c.problems
}

type checker struct {
	repo     *Repo
	problems []error
	reported map[string]bool
}

// ok keeps err, once however many files lead to it, and reports whether it is nil.
func (c *checker) ok(err error) bool {
	if err != nil && !c.reported[err.Error()] {
		c.reported[err.Error()] = true
		c.problems = append(c.problems, err)
	}
	return err == nil
}

func (c *checker) each(folder string, check func(name string)) {
	if names, err := c.repo.names(folder); c.ok(err) {
		for _, name := range names {
			check(name)
		}
	}
}

func (c *checker) role(name string) {
	ro, err := c.repo.role(name)
	if !c.ok(err) {
		return
	}
	c.ok(misnamed(ro.root, "name", name))
	for _, environment := range value.Keys(ro.runLists) {
		c.runList(ro.runLists[environment])
	}
}

func (c *checker) environment(name string) {
	if env, err := c.repo.environment(name); c.ok(err) {
		c.ok(misnamed(env.root, "name", name))
	}
}

func (c *checker) node(name string) {
	source, err := c.repo.nodeFile(name)
	if !c.ok(err) {
		return
	}
	c.ok(misnamed(source.root, "name", name))
	c.runList(source.runList)
	if _, err := c.repo.nodeRecord(name); !c.ok(err) {
		return
	}
	if node, err := c.repo.expand(name, source); c.ok(err) {
		var cookbooks []string
		for _, recipe := range node.Recipes {
			cookbooks = append(cookbooks, recipe.Cookbook)
		}
		// A missing cookbook is reported where it is named.
		if _, err := c.repo.InOrder(cookbooks, node.Pins); !isMissing(err) {
			c.ok(err)
		}
	}
}

// stage checks the names that a stage uses. Its shape is for the code that reaches its hosts to judge.
func (c *checker) stage(name string) {
	f, err := c.repo.find("stage", stagesFolder, name)
	if err != nil {
		return
	}
	if n := f.root.Fields["environment"]; n != nil {
		if text, ok := n.Plain().(string); ok && text != "" {
			_, err := c.repo.environment(text)
			c.ok(diag.At(n.At, err))
		}
	}
	if hosts := f.root.Fields["hosts"]; hosts != nil {
		for _, host := range hosts.Items {
			if n := host.Fields["run_list"]; n != nil && n.Items != nil {
				c.runList(f.runList(n, "run_list"))
			}
		}
	}
	c.ok(f.err)
}

func (c *checker) runList(entries []entry) {
	for _, e := range entries {
		c.ok(diag.At(e.at, c.entry(e)))
	}
}

func (c *checker) entry(e entry) error {
	if e.text == everyCookbook {
		return nil
	}
	if e.role != "" {
		_, err := c.repo.role(e.role)
		return err
	}
	cookbook, err := c.repo.Cookbook(e.cookbook)
	if err != nil {
		return err
	}
	recipes, err := cookbook.Scripts("recipes")
	if err == nil && !slices.Contains(recipes, e.recipe) {
		err = Missing("there is no %s/recipes/%s.tengo%s", cookbook.Display, e.recipe, cookbook.MissingScriptHint("recipes", e.recipe, recipes))
	}
	return err
}
