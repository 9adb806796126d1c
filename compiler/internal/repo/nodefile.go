package repo

import (
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"agentd/compiler/document"
	"agentd/compiler/internal/attrs"
	"agentd/converger/diag"
	"agentd/converger/value"
)

const nodesFolder = "nodes"

// nodeFile is a file under nodes/, or one given with -j.
type nodeFile struct {
	root *document.Node
	// runList is nil if the file gives none.
	runList       []entry
	environment   string
	environmentAt diag.Pos
	layers        []Layer
	// automatic holds facts saved from some host. They serve search only.
	automatic *document.Node
}

// NodeNames lists the nodes that have a file, in order.
func (r *Repo) NodeNames() ([]string, error) { return r.names(nodesFolder) }

func (r *Repo) nodeFile(name string) (*nodeFile, error) {
	f, err := r.find("node", nodesFolder, name)
	if err != nil {
		return nil, err
	}
	n := f.asNodeFile()
	n.automatic = f.section("automatic")
	for _, level := range []string{"default", "normal", "override"} {
		if misplaced := f.root.Fields[level+"_attributes"]; misplaced != nil {
			f.fail(misplaced.At, "a node has no key %q; did you mean %q?", level+"_attributes", level)
		}
	}
	keys := []string{"name", "chef_environment", "run_list", "automatic", "policy_name", "policy_group"}
	sections := []string{"default", "normal", "override"}
	if slices.ContainsFunc(sections, func(key string) bool { return f.root.Fields[key] != nil }) {
		f.allowOnly("a node with default, normal or override sections", slices.Concat(keys, sections)...)
		n.layers = layers(Layer{attrs.Default, f.section("default")}, Layer{attrs.NodeFile, f.section("normal")}, Layer{attrs.Override, f.section("override")})
	} else {
		n.layers = layers(Layer{attrs.NodeFile, f.without(append(keys, "json_class", "chef_type")...)})
	}
	return n, f.err
}

func (r *Repo) readJSONAttributes(name string) (*nodeFile, error) {
	if err := r.trust.Check(name); err != nil {
		return nil, unreadable(name, err)
	}
	return readAttributes(func(name string) (fs.File, error) { return os.Open(name) }, name)
}

func readAttributes(open func(string) (fs.File, error), name string) (*nodeFile, error) {
	f, err := readFile(open, name, name)
	if err != nil {
		return nil, err
	}
	n := f.asNodeFile()
	n.layers = layers(Layer{attrs.JSON, f.without("run_list", "chef_environment")})
	return n, f.err
}

func (f *file) asNodeFile() *nodeFile {
	fields := f.root.Fields
	// Any other key is an attribute, so a misspelling of these two would pass unseen.
	for _, key := range value.Keys(fields) {
		for _, meant := range []string{"run_list", "chef_environment"} {
			if key != meant && isMisspelling(key, meant) {
				f.fail(fields[key].At, "%q would only be an attribute; did you mean %q?", key, meant)
			}
		}
	}
	n := &nodeFile{root: f.root, runList: f.runList(fields["run_list"], "run_list")}
	if n.environment = f.textOf(fields["chef_environment"], "chef_environment"); n.environment != "" {
		n.environmentAt = fields["chef_environment"].At
	}
	return n
}

// isMisspelling is stricter than a suggestion, since run_limit is a fair name.
func isMisspelling(key, meant string) bool {
	letters := func(name string) string {
		return strings.ReplaceAll(strings.ReplaceAll(strings.ToLower(name), "_", ""), "-", "")
	}
	return len(key) <= 2*len(meant) && levenshtein.ComputeDistance(letters(key), letters(meant)) <= 1
}

// layers leaves out those that set nothing.
func layers(all ...Layer) []Layer {
	return slices.DeleteFunc(all, func(l Layer) bool { return l.Data == nil || len(l.Data.Fields) == 0 })
}
