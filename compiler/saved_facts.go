package compiler

import (
	"maps"

	"agentd/compiler/internal/facts"
	"agentd/compiler/internal/repo"
	"agentd/compiler/internal/world"
	"agentd/converger/resource"
)

// SavedFacts returns the facts that the repo holds for a node: those of facts/NODE.json, else the
// automatic section of the node's file, else nil. What is never saved, such as free memory, is as on an
// idle host. The caller may change the map.
func (p *Program) SavedFacts(node string) (map[string]any, error) {
	saved, err := p.repo.SavedFacts(node)
	if saved == nil {
		return nil, err
	}
	all := saved.Plain().(map[string]any)
	facts.FromOhai(all)
	facts.FillIn(all)
	return all, nil
}

// FactsToSave gathers the facts of a machine that hold no secret and change only when it does.
func FactsToSave(system resource.System) (map[string]any, error) { return facts.ToSave(system) }

// FactsOutline changes whenever FactsToSave does, and costs less, since it does not list the packages.
func FactsOutline(system resource.System) (map[string]any, error) { return facts.Outline(system) }

// Search is the script function search. attributes are the dotted paths that results hold, or none for the usual ones.
func (p *Program) Search(index, query string, attributes []string) ([]any, error) {
	request := repo.Request{Index: index, Query: query, Attributes: attributes}
	return p.repo.Results(request, func(_ string, _ world.Input, read func() (any, error)) (any, error) { return read() })
}

// AllFacts returns every fact, with those of cookbooks and those that scripts find only by name.
func (c *Compilation) AllFacts() (all map[string]any, err error) {
	all = map[string]any{}
	for _, name := range c.FactNames() {
		if !c.Stored([]string{name}).Present {
			continue
		}
		if all[name], err = c.Attribute([]string{name}); err != nil {
			return nil, err
		}
	}
	extra := map[string]any{}
	if walked, ok := all["facts"].(map[string]any); ok {
		maps.Copy(extra, walked)
	}
	for _, key := range facts.NamedKeys() {
		if named := c.Stored([]string{"facts", key}); named.Present && extra[key] == nil {
			extra[key] = named.Value
		}
	}
	all["facts"] = extra
	return all, nil
}
