package compiler

import "agentd/converger/diag"

// LoadAnother is Load for another node of p's repo. The two share the roles, data bags and search indexes that
// either has read, so they are for one goroutine.
func (p *Program) LoadAnother(options Options) (*Program, error) {
	other := Open(options)
	other.repo = p.repo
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
