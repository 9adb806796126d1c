package repo

import (
	"slices"
	"strings"

	"agentd/compiler/document"
	"agentd/converger/diag"
)

const factsFolder = "facts"

// SavedFacts returns what facts/NODE.json holds, else the automatic section of the node's file, else nil.
func (r *Repo) SavedFacts(name string) (*document.Node, error) {
	if saved, err := r.factsFile(name); saved != nil || err != nil {
		return saved, err
	}
	if !r.has(nodesFolder, name) {
		return nil, nil
	}
	source, err := r.nodeFile(name)
	if err != nil || source.automatic == nil || len(source.automatic.Fields) == 0 {
		return nil, err
	}
	return source.automatic, nil
}

// has is also true of a folder that cannot be listed, so that reading the file reports why.
func (r *Repo) has(folder, name string) bool {
	l, err := r.list(folder)
	return err != nil || len(l.data[name]) > 0
}

// factsFile returns nil for a node that has none.
func (r *Repo) factsFile(name string) (*document.Node, error) {
	if _, err := r.list(factsFolder); err != nil || r.factsPath(name) == "" {
		return nil, err
	}
	f, err := readFile(r.files.Open, r.factsPath(name), r.factsPath(name))
	if err != nil {
		return nil, err
	}
	return f.root, nil
}

// searchedNodes lists the nodes that have a file in nodes/, or a JSON file in facts/.
func (r *Repo) searchedNodes() ([]string, error) {
	names, err := r.names(nodesFolder)
	if err != nil {
		return nil, err
	}
	saved, err := r.savedNodes()
	return slices.Compact(slices.Sorted(slices.Values(append(names, saved...)))), err
}

func (r *Repo) savedNodes() ([]string, error) {
	names, err := r.names(factsFolder)
	return slices.DeleteFunc(names, func(name string) bool { return r.factsPath(name) == "" }), err
}

// factsPath is "" for a node that has no facts file.
func (r *Repo) factsPath(name string) string {
	l, _ := r.list(factsFolder) // whoever reads the folder reports this
	if file := factsFolder + "/" + name + ".json"; slices.Contains(l.data[name], file) {
		return file
	}
	return ""
}

// CheckFacts returns what is wrong with the files in facts/. A node needs no file in nodes/ if the setting
// run_list or a stage may say what it runs.
func (r *Repo) CheckFacts(hasRunListSetting bool) (problems []error) {
	saved, err := r.savedNodes()
	if err != nil {
		return []error{err}
	}
	nodes, _ := r.names(nodesFolder) // CheckData reports these two
	stages, _ := r.names(stagesFolder)
	short := func(name string) string { return strings.ToLower(strings.Split(name, ".")[0]) }
	withoutFacts := map[string]string{}
	for _, name := range nodes {
		if r.factsPath(name) == "" {
			withoutFacts[short(name)] = name
		}
	}
	for _, name := range saved {
		at, meant := diag.Pos{File: r.factsPath(name)}, withoutFacts[short(name)]
		switch facts, err := r.factsFile(name); {
		case err != nil:
			problems = append(problems, err)
		case facts.Fields["automatic"] != nil:
			problems = append(problems, diag.Errorf(facts.Fields["automatic"].At, "this is a whole node; keep only what is under automatic, or move the file to nodes/"))
		case r.has(nodesFolder, name):
		case meant != "" && (strings.EqualFold(meant, name) || strings.Contains(meant, ".") != strings.Contains(name, ".")):
			problems = append(problems, diag.Errorf(at, "there is no node %q, and the node %q has no facts; rename this file to %[2]s.json", name, meant))
		case len(nodes) > 0 && len(stages) == 0 && !hasRunListSetting:
			problems = append(problems, diag.Errorf(at, "nothing gives %q a run list, but search still finds it; delete this file if the node is retired, or add nodes/%[1]s.yaml", name))
		}
	}
	return problems
}
