package report

import (
	"fmt"

	"agentd/compiler"
)

// Findings writes each finding with the lines that it is about, and then their number.
func (o *Output) Findings(findings []compiler.Finding) {
	for _, f := range findings {
		o.line(0, span{bold, placeOf(f.Place)}, span{plain, f.Message}, span{yellow, " [" + f.Rule + "]"})
		places := []compiler.Place{f.Place}
		switch other := f.Other; {
		case f.Rule == "unported":
			places = nil // the line holds the reason and the original, which the message has just given
		case other == nil || other.File == f.File && other.Line == f.Line:
		case other.File == f.File && other.Line > f.Line:
			places = append(places, *other)
		default:
			places = []compiler.Place{*other, f.Place}
		}
		for _, p := range places {
			if p.Text != "" {
				o.line(0, span{faint, fmt.Sprintf("%5d | ", p.Line)}, span{plain, p.Text})
			}
		}
		if f.Fix != "" {
			o.line(1, span{green, "fix: "}, span{plain, f.Fix})
		}
		o.Say("")
	}
	if len(findings) == 0 {
		o.Say("No findings.")
	} else {
		o.Say(plural(len(findings), "finding") + ".")
	}
}

// FindingLine is a finding as one line.
func FindingLine(f compiler.Finding) string {
	return placeOf(f.Place) + f.Message + " [" + f.Rule + "]"
}

func placeOf(p compiler.Place) string {
	switch {
	case p.File == "":
		return ""
	case p.Line == 0:
		return p.File + ": "
	case p.Column == 0:
		return fmt.Sprintf("%s:%d: ", p.File, p.Line)
	}
	return fmt.Sprintf("%s:%d:%d: ", p.File, p.Line, p.Column)
}
