package compiler

// SavedFacts returns the facts that the repo holds for a node: those of facts/NODE.json, else the
// automatic section of the node's file, else nil. The caller may change the map.
func (p *Program) SavedFacts(node string) (map[string]any, error) {
	saved, err := p.repo.SavedFacts(node)
	if saved == nil {
		return nil, err
	}
	return saved.Plain().(map[string]any), nil
}
