package inventory

import (
	"errors"
	"io/fs"
	"slices"

	"agentd/converger"
)

// catalog lists the resources that runs have managed, and the paths that they created. It is read only when
// something has changed.
type catalog struct {
	Resources map[string]*managed `json:"resources"`
	// Made holds the paths that the agent created, as it last left them.
	Made map[string]*made `json:"made"`
	// KeyID names the key of the digests.
	KeyID string `json:"key_id,omitempty"`
}

type managed struct {
	Item
	// Lists holds the run lists that declare it.
	Lists    []string         `json:"lists"`
	Notifies []converger.Sent `json:"notifies,omitempty"`
}

type made struct {
	converger.Image
	// Keys holds every resource that has created or changed it.
	Keys []string `json:"keys"`
	// KeyLost means that its digest was made with another key.
	KeyLost bool `json:"key_lost,omitempty"`
}

// useKey marks the digests that another key has made. An empty id changes nothing.
func (c *catalog) useKey(id string) {
	if id == "" || id == c.KeyID {
		return
	}
	for _, m := range c.Made {
		m.KeyLost = c.KeyID != "" && m.Digest != ""
	}
	c.KeyID = id
}

func (inv *Inventory) isGone(i Item) bool {
	_, err := inv.sys.Lstat(i.Path)
	return i.Path != "" && errors.Is(err, fs.ErrNotExist)
}

func with[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// loadCatalog reads the catalog, once, and adds this run's resources and effects to it.
func (inv *Inventory) loadCatalog() error {
	if inv.catalog != nil {
		return nil
	}
	loaded := inv.afterKill
	if loaded == nil {
		loaded = &catalog{Resources: make(map[string]*managed, len(inv.seen)), Made: make(map[string]*made, len(inv.applied))}
		if err := load(inv.store, catalogBlob, loaded); err != nil {
			return err
		}
	}
	inv.catalog, inv.declaresAll = loaded, len(loaded.Resources) == 0
	loaded.useKey(inv.KeyID)
	loaded.upgrade(inv.sys, inv.seen)
	for i := range inv.seen {
		seen := &inv.seen[i]
		if !seen.describesState {
			continue
		}
		m := loaded.Resources[seen.Key]
		if m == nil {
			m = new(managed)
			loaded.Resources[seen.Key] = m
		}
		list := inv.lists.Anywhere
		if seen.relative {
			list = inv.lists.Here
		}
		m.Item, m.Lists = Item{Resource: seen.Resource, At: seen.At, Path: seen.Path}, append(slices.DeleteFunc(m.Lists, inv.isThisList), list)
	}
	inv.catalogApplied()
	return nil
}

// catalogApplied moves the actions that have been applied since its last call into the catalog.
func (inv *Inventory) catalogApplied() {
	inv.catalog.addLateNotifications(inv.applied)
	for _, deed := range converger.Inherit(inv.applied) {
		if m := inv.catalog.Resources[deed.Key]; m != nil && !deed.Reversal {
			if inv.whole {
				// A run that ended early may not have met every subscriber, so it only adds.
				m.Notifies = nil
			}
			for _, sent := range deed.Notifies {
				m.Notifies = with(m.Notifies, sent)
			}
		}
		for _, effect := range deed.Effects {
			inv.catalog.applyEffect(deed, effect)
		}
	}
	inv.applied = nil
}

// addLateNotifications is for subscribers that hear only now of a change by an earlier run.
func (c *catalog) addLateNotifications(applied []converger.Deed) {
	late := map[string][]converger.Sent{}
	for _, deed := range applied {
		if deed.Action == "" {
			late[deed.Key] = append(late[deed.Key], deed.Notifies...)
		}
	}
	if len(late) == 0 {
		return
	}
	for key, m := range c.Resources {
		for _, source := range append(converger.Owners(key), key) {
			for _, sent := range late[source] {
				m.Notifies = with(m.Notifies, sent)
			}
		}
	}
}

// applyEffect keeps a path in Made only while all that it holds is the agent's own work.
func (c *catalog) applyEffect(deed converger.Deed, effect converger.Effect) {
	m := c.Made[effect.Path]
	switch {
	case effect.After.Kind == converger.Absent:
		delete(c.Made, effect.Path)
		return
	case effect.Before.Kind == converger.Absent && !deed.Reversal:
		m = new(made)
		c.Made[effect.Path] = m
	case m == nil || deed.Reversal:
		// What a rollback brings back may be someone else's edit.
		return
	case effect.Adjusted && (effect.Before.Kind != m.Kind || effect.Before.Target != m.Target):
		// Someone has put another thing in its place.
		delete(c.Made, effect.Path)
		return
	case effect.Adjusted:
		effect.After.Digest = m.Digest
	case !deed.Whole && effect.Before.Digest != m.Digest:
		// The file still holds someone else's edit, so it must never be pruned.
		delete(c.Made, effect.Path)
		return
	}
	m.KeyLost = m.KeyLost && effect.Adjusted
	m.Image, m.Keys = effect.After, with(m.Keys, deed.Key)
}

// declared is what this run declares, or may.
type declared struct {
	keys, names map[string]bool
	// byPath holds a key that manages each path.
	byPath map[string]string
}

func (inv *Inventory) declared() declared {
	d := declared{make(map[string]bool, len(inv.seen)), make(map[string]bool, len(inv.seen)), make(map[string]string, len(inv.seen))}
	for _, seen := range inv.seen {
		d.keys[seen.Key], d.names[seen.Resource], d.byPath[seen.Path] = true, true, seen.Key
	}
	idle := map[string]bool{}
	for key, path := range inv.idle {
		d.keys[key], d.byPath[path] = true, key
		idle[key], idle[converger.FormerKey(key)] = true, true
	}
	isIdle := func(key string) bool { return idle[key] }
	for key, m := range inv.catalog.Resources {
		if !d.keys[key] && slices.ContainsFunc(append(converger.Owners(key), key), isIdle) {
			d.keys[key], d.byPath[m.Path] = true, key
		}
	}
	delete(d.byPath, "")
	return d
}

// findUndeclared lists the resources of this run list that the run did not declare. It forgets one whose path is
// gone already, or is now managed by another resource.
func (inv *Inventory) findUndeclared() (undeclared []Item) {
	if inv.declaresAll {
		inv.forgetUnownedPaths()
		return nil
	}
	d := inv.declared()
	for key, m := range inv.catalog.Resources {
		if d.keys[key] || !slices.ContainsFunc(m.Lists, inv.isThisList) {
			continue
		}
		successor, made := d.byPath[m.Path], inv.catalog.Made[m.Path]
		switch {
		case successor != "" && made != nil && len(m.Lists) == 1:
			made.Keys = with(slices.DeleteFunc(made.Keys, func(other string) bool { return other == key }), successor)
		case successor != "" || m.Path == "" && d.names[m.Resource] || inv.isGone(m.Item):
		default:
			item := m.Item
			item.Key = key
			undeclared = append(undeclared, item)
			continue
		}
		inv.drop(key)
	}
	slices.SortFunc(undeclared, func(a, b Item) int { return slices.Compare([]string{a.Path, a.Key}, []string{b.Path, b.Key}) })
	inv.forgetUnownedPaths()
	return undeclared
}

// drop takes a resource off this run list.
func (inv *Inventory) drop(key string) {
	m := inv.catalog.Resources[key]
	if m.Lists = slices.DeleteFunc(m.Lists, inv.isThisList); len(m.Lists) == 0 {
		delete(inv.catalog.Resources, key)
	}
}

// forgetUnownedPaths forgets the paths that no known resource has created or changed.
func (inv *Inventory) forgetUnownedPaths() {
	for path, m := range inv.catalog.Made {
		if !slices.ContainsFunc(m.Keys, func(key string) bool { return inv.catalog.Resources[key] != nil }) {
			delete(inv.catalog.Made, path)
		}
	}
}
