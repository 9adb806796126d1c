package compiler

import (
	"reflect"
	"slices"

	"agentd/converger/diag"
)

// NodeReads is what scripts and templates have seen of a node, beyond its run list and attributes.
type NodeReads struct {
	// Name means this_run.node_name.
	Name bool
	// Facts holds names at the top of node.
	Facts []string
}

func (r *NodeReads) noteFact(name string) {
	if !slices.Contains(r.Facts, name) {
		r.Facts = append(r.Facts, name)
	}
}

func (r *NodeReads) noteName() {
	if r != nil {
		r.Name = true
	}
}

// LoadAnother is Load for another node of p's repo. The two share the roles, data bags, search indexes, scripts and
// templates that either has read, so they are for one goroutine.
func (p *Program) LoadAnother(options Options) (*Program, error) {
	other := Open(options)
	other.repo, other.scripts, other.templates = p.repo, p.scripts, p.templates
	return other, other.expand()
}

// Recipes gives each recipe of the expanded run list, as "cookbook::recipe", and where a run list first named it.
func (p *Program) Recipes(yield func(string, diag.Pos) bool) {
	for _, recipe := range p.node.Recipes {
		if !yield(recipe.Cookbook+"::"+recipe.Name, recipe.At) {
			return
		}
	}
}

// NodeNames lists those of the folder nodes, in order.
func (p *Program) NodeNames() ([]string, error) { return p.repo.NodeNames() }

// SavedFactAt says where the repo holds one of a node's SavedFacts, or else the nearest map around it.
func (p *Program) SavedFactAt(node string, path []string) (at diag.Pos) {
	saved, _ := p.repo.SavedFacts(node) // Facts that cannot be read have no place.
	for _, key := range path {
		if saved == nil {
			break
		}
		if saved = saved.Fields[key]; saved != nil {
			at = saved.At
		}
	}
	return at
}

// HasSameNode reports whether two programs have the same environment, run list and attributes from data files,
// each from the same line. Their names may differ.
func (p *Program) HasSameNode(other *Program) bool {
	renamed := *other.node
	renamed.Name = p.node.Name
	return reflect.DeepEqual(p.node, &renamed)
}
