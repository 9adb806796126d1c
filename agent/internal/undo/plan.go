package undo

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"agentd/agent/internal/paths"
	"agentd/converger"
	"agentd/converger/event"
	"agentd/converger/resource"
)

// Host is the part of the engine that planning needs.
type Host interface {
	paths.Looker
	Digest(text string) string
}

// Plan is how to undo a run.
type Plan struct {
	Reversals []converger.Reversal
	// Conflicts lists the paths among the reversals that have changed since the run.
	Conflicts []string
	// Left says, for each thing that cannot be undone, what and why.
	Left []string
}

// pathChange is all that a run did to one path.
type pathChange struct {
	converger.Effect
	by       converger.Author
	notifies []converger.Sent
}

// InMemory is the record of a run whose process still has its deeds. Its plan does not list a handler among what
// cannot be undone if the rollback notifies it again, nor a reboot, which is called off, nor an account that goes back.
func InMemory(deeds []converger.Deed) *Record {
	type handler struct{ resource, action string }
	notified := map[handler]bool{}
	for _, deed := range converger.Inherit(slices.Clone(deeds)) {
		for _, sent := range deed.Notifies {
			notified[handler{sent.Target, sent.Action}] = true
		}
	}
	for _, deed := range deeds {
		for _, sent := range deed.Notifies {
			if deed.GoesBack {
				notified[handler{sent.Target, sent.Action}] = true
			}
		}
	}
	record := &Record{Applied: slices.Clone(deeds)}
	for i, deed := range deeds {
		record.Applied[i].Irreversible = deed.Irreversible && !deed.GoesBack && !notified[handler{deed.Resource, deed.Action}] && !strings.HasPrefix(deed.Resource, "reboot[")
	}
	return record
}

// Plan works out how to bring each path back to what it was before the run.
func (r *Record) Plan(sys resource.System, host Host, run uint64) (*Plan, error) {
	plan, pathChanges := new(Plan), r.pathChanges()
	for _, deed := range r.Applied {
		switch {
		case len(deed.Stays) > 0:
			plan.Left = append(plan.Left, fmt.Sprintf("%s %s: %s", deed.Resource, deed.Action, strings.Join(deed.Stays, ", ")))
		case deed.Irreversible && len(deed.Effects) > 0:
			plan.Left = append(plan.Left, fmt.Sprintf("the commands that %s ran", deed.Resource))
		case deed.Irreversible:
			plan.Left = append(plan.Left, fmt.Sprintf("%s %s: only files, folders and links can be put back", deed.Resource, deed.Action))
		}
	}
	removed := map[string]bool{}
	links, err := findLinks(host, pathChanges)
	if err != nil {
		return nil, err
	}
	for _, s := range pathChanges {
		if s.Lost == "" && s.Kept == nil && s.Before.Digest != "" && host.Digest(s.Old) != s.Before.Digest {
			s.Lost = "its backup is damaged"
		}
		if s.Lost != "" {
			plan.Left = append(plan.Left, s.Path+": "+s.Lost)
			continue
		}
		if is, err := paths.Matches(links, s.Path, s.Before); err != nil {
			return nil, err
		} else if is {
			continue
		}
		if s.Before.Kind != converger.Directory && !links.hide(s.Path) && !paths.HoldsOnly(sys, s.Path, removed) {
			plan.Left = append(plan.Left, s.Path+": the folder holds other things now")
			continue
		}
		if is, err := paths.Matches(links, s.Path, s.After); err != nil {
			return nil, err
		} else if !is {
			plan.Conflicts = append(plan.Conflicts, s.Path)
		}
		removed[s.Path] = s.Before.Kind == converger.Absent
		plan.Reversals = append(plan.Reversals, s.reversal(run))
	}
	return plan, nil
}

// linksForFolders is the host without what is behind a link that has taken a folder's place.
// Looking through it would mistake other files for those that the folder held.
type linksForFolders struct {
	Host
	isLink map[string]bool
}

func findLinks(host Host, pathChanges []*pathChange) (linksForFolders, error) {
	links := linksForFolders{host, map[string]bool{}}
	folders := map[string]bool{}
	for _, s := range pathChanges {
		folders[filepath.Dir(s.Path)] = true
	}
	for _, s := range slices.SortedFunc(slices.Values(pathChanges), byName) {
		if folders[s.Path] {
			now, err := links.Look(s.Path, converger.Image{})
			if err != nil {
				return links, err
			}
			links.isLink[s.Path] = now.Kind == converger.Symlink
		}
	}
	return links, nil
}

func (l linksForFolders) hide(path string) bool {
	folder := filepath.Dir(path)
	return folder != path && (l.isLink[folder] || l.hide(folder))
}

// Look implements Host.
func (l linksForFolders) Look(path string, like converger.Image) (converger.Image, error) {
	if l.hide(path) {
		return converger.Image{}, nil
	}
	return l.Host.Look(path, like)
}

func byName(a, b *pathChange) int { return strings.Compare(a.Path, b.Path) }

func (s *pathChange) reversal(run uint64) converger.Reversal {
	r := converger.Reversal{
		Author: s.by, Action: converger.Rollback, Cause: event.Cause{Kind: event.CauseRollback, Run: run},
		Path: s.Path, To: s.Before, Notifies: s.notifies, Kept: s.Kept, Secret: s.Secret,
	}
	if s.Before.Digest != "" {
		r.Content = &s.Old
	}
	return r
}

// pathChanges lists the paths in the order for undoing: what is to go, innermost first, and then the
// rest, outermost first.
func (r *Record) pathChanges() []*pathChange {
	var removals, restorations []*pathChange
	byPath := map[string]*pathChange{}
	for _, deed := range converger.Inherit(slices.Clone(r.Applied)) {
		for _, effect := range deed.Effects {
			s := byPath[effect.Path]
			if s == nil {
				s = &pathChange{Effect: effect}
				if byPath[effect.Path] = s; effect.Before.Kind == converger.Absent {
					removals = append(removals, s)
				} else {
					restorations = append(restorations, s)
				}
			} else {
				s.extend(effect)
			}
			s.by, s.notifies = deed.Author, append(s.notifies, deed.Notifies...)
		}
	}
	slices.SortFunc(removals, byName)
	slices.Reverse(removals)
	slices.SortFunc(restorations, byName)
	return append(removals, restorations...)
}

func (s *pathChange) extend(later converger.Effect) {
	if later.Adjusted {
		later.After.Digest = s.After.Digest
	} else if s.Adjusted {
		s.Adjusted, s.Before.Digest, s.Old, s.Lost = false, later.Before.Digest, later.Old, later.Lost
		s.Kept = later.Kept
	}
	s.After, s.Secret = later.After, s.Secret || later.Secret
}
