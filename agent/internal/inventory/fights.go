package inventory

import (
	"fmt"
	"slices"
	"strings"

	"agentd/converger"
	"agentd/converger/event"
	"agentd/converger/resource"
)

// mostRivals bounds the comparisons and the warnings for one path.
const mostRivals = 8

// fight is two resources that want different things, so that one of them changes in every run.
type fight struct {
	first, second *sighting
	about         string
}

// Fights describes each pair of resources that undo each other's work. One of the two then
// changes something in every run, so a run without changes need not look.
func (s *Survey) Fights() (warnings []string) {
	edited := s.edited
	s.edited = editLog{}
	if !s.changed {
		return nil
	}
	fights := s.fightsOverPaths()
	for _, subject := range edited.subjects {
		fights = append(fights, subject.fights(s.seen)...)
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
func (s *sighting) isSameResource(other *sighting) bool { return s.Item == other.Item }

// describe names the custom resources around a declaration too, since two uses of one custom type
// declare their resources on the same line.
func (s *sighting) describe() string {
	text := fmt.Sprintf("%s (%s)", s.Resource, s.At)
	for around := s.parent; around != nil; around = around.Parent {
		text += fmt.Sprintf(" in %s (%s)", around.Result.Resource, around.Result.DeclaredAt)
	}
	return text
}

// fightsOverPaths compares what resources want of a path as a whole.
func (s *Survey) fightsOverPaths() (fights []fight) {
	byPath := make(map[string][]*sighting, len(s.seen))
	for i := range s.seen {
		second := &s.seen[i]
		path := second.Path
		if path == "" {
			// A type such as cron_d or sysctl writes a file that the recipe does not name.
			path, _ = wish(second.wants, "=file")
		}
		if path == "" || !second.lasting {
			continue
		}
		rivals := byPath[path]
		for _, first := range rivals {
			if about := dispute(first, second); about != "" && !first.isSameResource(second) {
				fights = append(fights, fight{first, second, "the " + about + " of " + path})
				break
			}
		}
		if len(rivals) < mostRivals {
			byPath[path] = append(rivals, second)
		}
	}
	return fights
}

func dispute(first, second *sighting) string {
	// A directory follows a link at its path, so it is about the folder that the link leads to.
	firstType, _ := wish(first.wants, "type")
	if secondType, _ := wish(second.wants, "type"); firstType == "link" && secondType == "directory" {
		return ""
	}
	for _, property := range []string{"type", "content", "to", "mode", "owner", "group"} {
		a, firstWants := wish(first.wants, property)
		b, secondWants := wish(second.wants, property)
		// One that edits a file which another owns whole has its edit undone.
		edits := property == "content" && firstWants != secondWants && (firstWants && second.rewrote || secondWants && first.rewrote)
		if firstWants && secondWants && a != b || edits {
			return strings.Replace(property, "to", "target", 1)
		}
	}
	return ""
}

func wish(wants []resource.Want, property string) (string, bool) {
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
	// sighting is an index into Survey.seen.
	sighting int
	apply    func(text string) (string, error)
}

func (l *editLog) add(o *converger.Observation, sighting int) {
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
		subject.editors = append(subject.editors, editor{sighting, edit.Apply})
	}
}

// edit returns what the editor makes of a text, and whether that differs. An edit that fails is
// no fight: the next run reports the failure itself.
func (e editor) edit(text string) (string, bool) {
	after, err := e.apply(text)
	return after, err == nil && after != text
}

// fights plays the next run in memory. An editor that would change the final text again is in a
// fight with the later one that would undo that change. Trying the edits needs no knowledge of
// markers, patterns or keys, so it serves every type, and two different types alike.
func (s *editedSubject) fights(seen []sighting) (fights []fight) {
	for i, unsettled := 0, 0; s.changed && i < len(s.editors)-1 && unsettled < mostRivals; i++ {
		first := s.editors[i]
		mended, differs := first.edit(s.text)
		if !differs {
			continue
		}
		unsettled++
		for _, second := range slices.Backward(s.editors[i+1:]) {
			undone, differs := second.edit(mended)
			if !differs || seen[first.sighting].isSameResource(&seen[second.sighting]) {
				continue
			}
			if _, differs := first.edit(undone); differs {
				fights = append(fights, fight{&seen[first.sighting], &seen[second.sighting], s.name})
				break
			}
		}
	}
	return fights
}
