package repo

import "agentd/compiler/document"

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
	if !r.has(factsFolder, name) {
		return nil, nil
	}
	f, err := r.find("facts file", factsFolder, name)
	if err != nil {
		return nil, err
	}
	return f.root, nil
}
