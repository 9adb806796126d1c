package inventory

import (
	"errors"
	"io/fs"
	"slices"

	"agentd/converger"
)

// stock is read only when something has changed.
type stock struct {
	Resources map[string]*managed `json:"resources"`
	// Made holds the paths that the agent created, as it last left them.
	Made map[string]*made `json:"made"`
}

type managed struct {
	Item
	// Lists holds the run lists that declare it.
	Lists    []string         `json:"lists"`
	Notifies []converger.Sent `json:"notifies,omitempty"`
}

type made struct {
	converger.Image
	// Keys holds every resource that has had a hand in it.
	Keys []string `json:"keys"`
}

func (s *Survey) isGone(i Item) bool {
	_, err := s.sys.Lstat(i.Path)
	return i.Path != "" && errors.Is(err, fs.ErrNotExist)
}

func with[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

func (s *Survey) takeStock() error {
	if s.stock != nil {
		return nil
	}
	taken := &stock{Resources: make(map[string]*managed, len(s.seen)), Made: map[string]*made{}}
	if err := load(s.store, stockBlob, taken); err != nil {
		return err
	}
	s.stock = taken
	taken.upgrade(s.sys, s.seen)
	for i := range s.seen {
		seen := &s.seen[i]
		if !seen.lasting {
			continue
		}
		m := taken.Resources[seen.Key]
		if m == nil {
			m = new(managed)
			taken.Resources[seen.Key] = m
		}
		list := s.list
		if seen.relative {
			list = s.listHere
		}
		m.Item, m.Lists = Item{Resource: seen.Resource, At: seen.At, Path: seen.Path}, append(slices.DeleteFunc(m.Lists, s.isThisList), list)
	}
	s.absorb()
	return nil
}

func (s *Survey) absorb() {
	s.stock.addLateNotifications(s.deeds)
	for _, deed := range converger.Inherit(s.deeds) {
		if m := s.stock.Resources[deed.Key]; m != nil && !deed.Reversal {
			if s.whole {
				// A run that ended early may not have met every subscriber, so it only adds.
				m.Notifies = nil
			}
			for _, sent := range deed.Notifies {
				m.Notifies = with(m.Notifies, sent)
			}
		}
		for _, effect := range deed.Effects {
			s.stock.follow(deed, effect)
		}
	}
	s.deeds = nil
}

// addLateNotifications is for subscribers that hear only now of a change by an earlier run.
func (k *stock) addLateNotifications(deeds []converger.Deed) {
	late := map[string][]converger.Sent{}
	for _, deed := range deeds {
		if deed.Action == "" {
			late[deed.Key] = append(late[deed.Key], deed.Notifies...)
		}
	}
	if len(late) == 0 {
		return
	}
	for key, m := range k.Resources {
		for _, source := range append(converger.Owners(key), key) {
			for _, sent := range late[source] {
				m.Notifies = with(m.Notifies, sent)
			}
		}
	}
}

func (k *stock) follow(deed converger.Deed, effect converger.Effect) {
	m := k.Made[effect.Path]
	switch {
	case effect.After.Kind == converger.Absent:
		delete(k.Made, effect.Path)
		return
	case effect.Before.Kind == converger.Absent && !deed.Reversal:
		m = new(made)
		k.Made[effect.Path] = m
	case m == nil || deed.Reversal:
		// What a rollback brings back may be someone else's edit.
		return
	case effect.Adjusted && (effect.Before.Kind != m.Kind || effect.Before.Target != m.Target):
		// Someone has put another thing in its place.
		delete(k.Made, effect.Path)
		return
	case effect.Adjusted:
		effect.After.Digest = m.Digest
	case !deed.Whole && effect.Before.Digest != m.Digest:
		// Someone else's edit lives on in it.
		delete(k.Made, effect.Path)
		return
	}
	m.Image, m.Keys = effect.After, with(m.Keys, deed.Key)
}

// declared is what this run declares, or may.
type declared struct {
	keys, names map[string]bool
	// byPath holds a key that manages each path.
	byPath map[string]string
}

func (s *Survey) declared() declared {
	d := declared{make(map[string]bool, len(s.seen)), make(map[string]bool, len(s.seen)), make(map[string]string, len(s.seen))}
	for _, seen := range s.seen {
		d.keys[seen.Key], d.names[seen.Resource], d.byPath[seen.Path] = true, true, seen.Key
	}
	idle := map[string]bool{}
	for key, path := range s.idle {
		d.keys[key], d.byPath[path] = true, key
		idle[key], idle[converger.FormerKey(key)] = true, true
	}
	isIdle := func(key string) bool { return idle[key] }
	for key, m := range s.stock.Resources {
		if !d.keys[key] && slices.ContainsFunc(append(converger.Owners(key), key), isIdle) {
			d.keys[key], d.byPath[m.Path] = true, key
		}
	}
	delete(d.byPath, "")
	return d
}

// findUndeclared also forgets what has only moved, or is gone already.
func (s *Survey) findUndeclared() (undeclared []Item) {
	d := s.declared()
	for key, m := range s.stock.Resources {
		if d.keys[key] || !slices.ContainsFunc(m.Lists, s.isThisList) {
			continue
		}
		heir, made := d.byPath[m.Path], s.stock.Made[m.Path]
		switch {
		case heir != "" && made != nil && len(m.Lists) == 1:
			made.Keys = with(slices.DeleteFunc(made.Keys, func(k string) bool { return k == key }), heir)
		case heir != "" || m.Path == "" && d.names[m.Resource] || s.isGone(m.Item):
		default:
			item := m.Item
			item.Key = key
			undeclared = append(undeclared, item)
			continue
		}
		s.drop(key)
	}
	slices.SortFunc(undeclared, func(a, b Item) int { return slices.Compare([]string{a.Path, a.Key}, []string{b.Path, b.Key}) })
	s.sweep()
	return undeclared
}

// drop takes a resource off this run list.
func (s *Survey) drop(key string) {
	m := s.stock.Resources[key]
	if m.Lists = slices.DeleteFunc(m.Lists, s.isThisList); len(m.Lists) == 0 {
		delete(s.stock.Resources, key)
	}
}

// sweep forgets the paths that no known resource has had a hand in.
func (s *Survey) sweep() {
	for path, m := range s.stock.Made {
		if !slices.ContainsFunc(m.Keys, func(key string) bool { return s.stock.Resources[key] != nil }) {
			delete(s.stock.Made, path)
		}
	}
}
