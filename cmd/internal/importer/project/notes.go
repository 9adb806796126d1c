package project

import (
	"slices"

	"agentd/cmd/internal/importer/translate"
)

// Note tells the owner of something that the translation relies on. It does not make a file partial.
type Note struct {
	Line int    `json:"line"`
	Text string `json:"text"`
}

// Note adds a note to a file of the source, once.
func (p *Project) Note(name string, line int, text string) {
	if p.notes == nil {
		p.notes = map[string][]Note{}
	}
	if note := (Note{line, text}); !slices.Contains(p.notes[name], note) {
		p.notes[name] = append(p.notes[name], note)
	}
}

func (p *Project) attachNotes() {
	for i, result := range p.results {
		p.results[i].Notes = append(p.results[i].Notes, p.notes[result.File]...)
		delete(p.notes, result.File)
	}
	for name, notes := range p.notes {
		p.results = append(p.results, Result{File: name, Kind: Other, Status: Skipped, Unported: []translate.Unported{}, Notes: notes})
	}
	p.notes = nil
}
