package report

import (
	"fmt"
	"maps"
	"slices"

	"agentd/cmd/internal/importer/project"
)

// Import writes each unported line, how many files of each kind are whole, and the commonest reasons.
func (o *Output) Import(results []project.Result) {
	const mostReasons = 10
	all, whole, reasons := map[project.Kind]int{}, map[project.Kind]int{}, map[string]int{}
	for _, r := range results {
		for _, note := range r.Notes {
			o.Say(fmt.Sprintf("%s:%d: note: %s", r.File, note.Line, note.Text))
		}
		if all[r.Kind]++; r.Status == project.Translated {
			whole[r.Kind]++
		}
		for _, u := range r.Unported {
			o.Say(fmt.Sprintf("%s:%d: %s", r.File, u.Line, u.Reason))
			reasons[u.Reason]++
		}
	}
	if len(reasons) > 0 {
		o.Say("")
	}
	o.Say("Files translated whole:")
	for _, kind := range slices.Sorted(maps.Keys(all)) {
		if kind != project.Other {
			o.Say(fmt.Sprintf("  %-12s %4d of %d", kind, whole[kind], all[kind]))
		}
	}
	if skipped := all[project.Other]; skipped > 0 {
		o.Say(fmt.Sprintf("Files skipped, as no part of a run: %d", skipped))
	}
	// A reason that came once has been said already, with its line.
	maps.DeleteFunc(reasons, func(_ string, lines int) bool { return lines == 1 })
	if len(reasons) == 0 {
		return
	}
	o.Say("The commonest reasons for what is left:")
	commonest := slices.Sorted(maps.Keys(reasons))
	slices.SortStableFunc(commonest, func(a, b string) int { return reasons[b] - reasons[a] })
	for _, reason := range commonest[:min(len(commonest), mostReasons)] {
		o.Say(fmt.Sprintf("  %4d  %s", reasons[reason], reason))
	}
}
