package jinja

import (
	"agentd/compiler/internal/jinja/syntax"
	"agentd/converger/diag"
)

// spot is a node of a template.
type spot struct {
	template *syntax.Template
	at       syntax.At
}

// warnOfNone warns, once for each line, if the operation at this node has turned a null into None.
// Text that is made only to decide a condition is never printed, and so does no harm.
func (s *scope) warnOfNone(at syntax.At) {
	wrote := s.meter.WroteNone
	if s.meter.WroteNone = false; !wrote || s.ansible || s.deciding > 0 || s.warnedNodes[spot{s.template, at}] {
		return
	}
	s.warnedNodes[spot{s.template, at}] = true
	position := s.template.Position(at)
	if line := (diag.Pos{File: position.File, Line: position.Line}); !s.warnedLines[line] {
		s.warnedLines[line] = true
		s.warn(position, "a null is written as the word None here; give it a value, test it with \"is none\", or add | default('', true)")
	}
}
