package plan

import (
	"slices"
	"strings"

	"agentd/converger/event"
)

// steadyChange shows a difference as far as no stand-in has gone into it.
func (c *comparison) steadyChange(f *finding, d difference) (shown event.Change, isSteady bool) {
	shown, isSteady = c.showDifference(f.edit, d), true
	first, unknown := shown, event.Change{Property: shown.Property, To: unknownMark}
	madeUp := map[string]bool{}
	for _, other := range f.edits[1:] {
		i := slices.IndexFunc(other.differences, func(o difference) bool { return o.property == d.property })
		if i < 0 || other.differences[i].equal(d) {
			continue
		}
		isSteady = false
		if shown.Diff != "" || d.to.IsContent() {
			shown.From, shown.To = "", unknownMark
		}
		// A literal leaves no mark in a text, so the text would always seem to differ.
		if other.literal != nil && f.literal == nil {
			continue
		}
		again := c.showDifference(other, other.differences[i])
		if first.Diff == "" && (again.Diff != "" || again != shown) {
			return unknown, false
		} else if again.Diff != first.Diff {
			own, others := f.sides(d), other.sides(other.differences[i])
			noteMadeUp(madeUp, own[0], others[0])
			noteMadeUp(madeUp, own[1], others[1])
		}
	}
	if after, _ := d.to.Text(); f.literal != nil && *f.literal != "" && strings.Contains(after, *f.literal) {
		return unknown, false
	}
	if len(madeUp) > 0 {
		if shown.Diff = maskLines(shown.Diff, madeUp); shown.Diff == "" {
			return unknown, false
		}
	}
	return shown, isSteady
}

// sides gives the lines of a difference's older and newer text.
func (e *edit) sides(d difference) [2]map[string]bool {
	before, _ := d.from.Text() // A text that cannot be compared has no lines.
	after, _ := d.to.Text()
	return [2]map[string]bool{lineSet(e.from.plain(before)), lineSet(e.to.plain(after))}
}

func lineSet(text string) map[string]bool {
	set := map[string]bool{}
	for line := range strings.SplitSeq(text, "\n") {
		set[strings.TrimSuffix(line, "\r")] = true
	}
	return set
}

// noteMadeUp finds the lines of a text that were computed from a stand-in, since another trial has others in their place.
// If that trial only has more lines or fewer, the answer chose a branch, and all of them are the repo's.
func noteMadeUp(madeUp, own, other map[string]bool) {
	var missing []string
	for line := range own {
		if !other[line] {
			missing = append(missing, line)
		}
	}
	if len(own)-len(missing) < len(other) {
		for _, line := range missing {
			madeUp[line] = true
		}
	}
}

// maskLines marks some lines of a diff as unknown. It returns "" if no changed line is left.
func maskLines(diff string, hidden map[string]bool) string {
	lines, tells := strings.Split(diff, "\n"), false
	for i, line := range lines {
		switch {
		case line == "" || !strings.Contains(" +-", line[:1]):
		case hidden[strings.TrimSuffix(line[1:], "\r")]:
			lines[i] = line[:1] + unknownMark
		case line[0] != ' ':
			tells = true
		}
	}
	if !tells {
		return ""
	}
	return strings.Join(lines, "\n")
}

// isSure reports whether some property differs in just the same way in all of a finding's edits, or always gains
// or loses the same line.
func (f *finding) isSure() bool {
	return slices.ContainsFunc(f.differences, func(d difference) bool {
		if d.isOpaque() {
			return false
		}
		var others []*edit
		var theirs []difference
		for _, e := range f.edits[1:] {
			i := slices.IndexFunc(e.differences, func(o difference) bool { return o.property == d.property })
			if i < 0 {
				return false
			} else if !e.differences[i].equal(d) {
				others, theirs = append(others, e), append(theirs, e.differences[i])
			}
		}
		if others == nil {
			return true
		}
		common := f.changedLines(d)
		for i, e := range others {
			changed := e.changedLines(theirs[i])
			for line := range common {
				if !changed[line] || strings.Contains(line, unknownMark) {
					delete(common, line)
				}
			}
		}
		return d.to.IsContent() && len(common) > 0
	})
}

// changedLines gives each line that only one side has, after a - or a +.
func (e *edit) changedLines(d difference) map[string]bool {
	sides, changed := e.sides(d), map[string]bool{}
	for i, sign := range []string{"-", "+"} {
		for line := range sides[i] {
			if !sides[1-i][line] {
				changed[sign+line] = true
			}
		}
	}
	return changed
}
