package inventory

import (
	"fmt"
	"slices"
	"strings"

	"agentd/converger"
	"agentd/converger/event"
	"agentd/converger/resource"
)

// mostPerPath bounds the comparisons and the warnings for one path.
const mostPerPath = 8

// fight is two resources that want different things, so that one of them changes in every run.
type fight struct {
	first, second *convergedAction
	about         string
}

// Fights describes each pair of resources that undo each other's work. One of the two then
// changes something in every run, so a run without changes need not look.
func (inv *Inventory) Fights() (warnings []string) {
	edited := inv.edited
	inv.edited = editLog{}
	if !inv.changed {
		return nil
	}
	fights := inv.fightsOverPaths()
	for _, subject := range edited.subjects {
		fights = append(fights, subject.fights(inv.seen)...)
	}
	told := map[[2]Item]bool{}
	for _, f := range fights {
		if pair := [2]Item{f.first.Item, f.second.Item}; !told[pair] {
			told[pair] = true
			warnings = append(warnings, f.warning())
		}
	}
	return warnings
}

func (f fight) warning() string {
	when := "in every run"
	if f.first.guarded || f.second.guarded {
		when = "whenever their guards let both run"
	}
	return fmt.Sprintf("%s and %s fight over %s, so it changes %s; remove one, or use edit_resource", f.first.describe(), f.second.describe(), f.about, when)
}

// isSameResource is true of two actions of one declaration. The key alone does not tell, since all
// spellings of a path have one key.
func (a *convergedAction) isSameResource(other *convergedAction) bool { return a.Item == other.Item }

// describe names the custom resources around a declaration too, since two uses of one custom type
// declare their resources on the same line.
func (a *convergedAction) describe() string {
	text := fmt.Sprintf("%s (%s)", a.Resource, a.At)
	for around := a.parent; around != nil; around = around.Parent {
		text += fmt.Sprintf(" in %s (%s)", around.Result.Resource, around.Result.DeclaredAt)
	}
	return text
}

// fightsOverPaths compares what resources want of a path as a whole.
func (inv *Inventory) fightsOverPaths() (fights []fight) {
	byPath := make(map[string][]*convergedAction, len(inv.seen))
	for i := range inv.seen {
		second := &inv.seen[i]
		path := second.Path
		if path == "" {
			// A type such as cron_d or sysctl writes a file that the recipe does not name.
			path, _ = wanted(second.wants, "=file")
		}
		if path == "" || !second.describesState {
			continue
		}
		earlier := byPath[path]
		for _, first := range earlier {
			if about := disputedProperty(first, second); about != "" && !first.isSameResource(second) {
				fights = append(fights, fight{first, second, "the " + about + " of " + path})
				break
			}
		}
		if len(earlier) < mostPerPath {
			byPath[path] = append(earlier, second)
		}
	}
	return fights
}

func disputedProperty(first, second *convergedAction) string {
	// A directory follows a link at its path, so it is about the folder that the link leads to.
	firstType, _ := wanted(first.wants, "type")
	if secondType, _ := wanted(second.wants, "type"); firstType == "link" && secondType == "directory" {
		return ""
	}
	for _, property := range []string{"type", "content", "to", "mode", "owner", "group"} {
		a, firstWants := wanted(first.wants, property)
		b, secondWants := wanted(second.wants, property)
		// One that edits a file which another owns whole has its edit undone.
		edits := property == "content" && firstWants != secondWants && (firstWants && second.rewrote || secondWants && first.rewrote)
		if firstWants && secondWants && a != b || edits {
			return strings.Replace(property, "to", "target", 1)
		}
	}
	return ""
}

func wanted(wants []resource.Want, property string) (string, bool) {
	if i := slices.IndexFunc(wants, func(w resource.Want) bool { return w.Property == property || property == "content" && w.IsContent() }); i >= 0 {
		return wants[i].Value, true
	}
	return "", false
}

// editLog holds the run's edits by what they edit, in the order in which that was first edited.
type editLog struct {
	subjects []*editedSubject
	byName   map[string]*editedSubject
}

// editedSubject is a text of which several resources may each manage a part.
type editedSubject struct {
	name string
	// text is what the last editor left.
	text    string
	changed bool
	editors []editor
}

type editor struct {
	// index is its place in Inventory.seen.
	index int
	apply func(text string) (string, error)
}

func (l *editLog) add(o *converger.Observation, index int) {
	for _, edit := range o.Edits {
		subject := l.byName[edit.Subject]
		if subject == nil {
			if l.byName == nil {
				l.byName = map[string]*editedSubject{}
			}
			subject = &editedSubject{name: edit.Subject}
			l.byName[edit.Subject], l.subjects = subject, append(l.subjects, subject)
		}
		subject.text, subject.changed = edit.Result, subject.changed || o.Result.Outcome == event.Changed
		subject.editors = append(subject.editors, editor{index, edit.Apply})
	}
}

// edit returns what the editor makes of a text, and whether that differs. An edit that fails is
// no fight: the next run reports the failure itself.
func (e editor) edit(text string) (string, bool) {
	after, err := e.apply(text)
	return after, err == nil && after != text
}

// fights simulates the next run in memory. If an editor would change the final text again, it fights with the
// later editor that would undo that change. Trying the edits needs no knowledge of markers, patterns or keys, so
// it works for every type, and between two types.
func (s *editedSubject) fights(seen []convergedAction) (fights []fight) {
	for i, unsettled := 0, 0; s.changed && i < len(s.editors)-1 && unsettled < mostPerPath; i++ {
		first := s.editors[i]
		mended, differs := first.edit(s.text)
		if !differs {
			continue
		}
		unsettled++
		for _, second := range slices.Backward(s.editors[i+1:]) {
			undone, differs := second.edit(mended)
			if !differs || seen[first.index].isSameResource(&seen[second.index]) {
				continue
			}
			if _, differs := first.edit(undone); differs {
				fights = append(fights, fight{&seen[first.index], &seen[second.index], s.name})
				break
			}
		}
	}
	return fights
}
