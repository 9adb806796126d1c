package repo

import (
	"io/fs"
	"path"

	"agentd/compiler/document"
	"agentd/compiler/internal/attrs"
)

// TestsFolder holds test files, in a cookbook or at the top of the repo.
const TestsFolder = "tests"

// Top is the repo's own folder, as the nameless cookbook that holds the tests at its top.
func (r *Repo) Top() *Cookbook { return &Cookbook{FS: r.files} }

// Tests returns the paths, in the cookbook, of the scripts in its tests folder.
func (c *Cookbook) Tests() ([]string, error) {
	if info, err := fs.Stat(c.FS, TestsFolder); err == nil && !info.IsDir() {
		return nil, nil
	}
	names, err := c.Scripts(TestsFolder)
	for i, name := range names {
		names[i] = path.Join(TestsFolder, name+".tengo")
	}
	return names, err
}

// TestFiles lists the tests of the repo's own cookbooks and then those at its top, by their paths in the repo.
// It reads no metadata, so that a mistake there fails only the tests of that cookbook.
func (r *Repo) TestFiles() (files []string, err error) {
	names, err := r.CookbookNames()
	if err != nil {
		return nil, err
	}
	var holders []*Cookbook
	for _, name := range names {
		c, err := r.locate(name)
		if err != nil {
			return nil, err
		}
		holders = append(holders, c)
	}
	for _, c := range append(holders, r.Top()) {
		tests, err := c.Tests()
		if err != nil {
			return nil, err
		}
		for _, name := range tests {
			files = append(files, path.Join(c.Display, name))
		}
	}
	return files, nil
}

// readTest takes a test's options as one more source of the node.
func readTest(options *document.Node) (*nodeFile, error) {
	f := &file{root: options}
	n := &nodeFile{runList: f.runList(options.Fields["run_list"], "run_list"), layers: layers(Layer{attrs.JSON, f.section("attributes")})}
	if n.environment = f.textOf(options.Fields["environment"], "environment"); n.environment != "" {
		n.environmentAt = options.Fields["environment"].At
	}
	return n, f.err
}
