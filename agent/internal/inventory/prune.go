package inventory

import (
	"slices"

	"agentd/agent/internal/paths"
	"agentd/converger"
	"agentd/converger/event"
	"agentd/converger/resource"
	"agentd/converger/value"
	"agentd/state"
)

// Prunable plans the removal of what undeclared resources made. left says, for the rest, what
// stays and why. It is for after a Review of a whole run.
func (s *Survey) Prunable(host paths.Looker) (reversals []converger.Reversal, left []string, err error) {
	if err := s.takeStock(); err != nil {
		return nil, nil, err
	}
	// The stored list may have been made in another working folder.
	s.head.Undeclared = s.findUndeclared()
	orphans, reasons := map[string]bool{}, map[string]string{}
	for _, item := range s.head.Undeclared {
		if orphans[item.Key] = len(s.stock.Resources[item.Key].Lists) == 1; !orphans[item.Key] {
			reasons[item.Key] = "another run list declares it too"
		} else if reasons[item.Key] = "the agent did not create it, or it has been edited since"; item.Path == "" {
			reasons[item.Key] = "only files, folders and links are pruned"
		}
	}
	managedBy, removed := s.declared().byPath, map[string]bool{}
	for _, path := range slices.Backward(value.Keys(s.stock.Made)) {
		m := s.stock.Made[path]
		if managedBy[path] != "" || slices.ContainsFunc(m.Keys, func(key string) bool { return !orphans[key] }) {
			continue
		}
		key := m.Keys[0]
		asLeft, err := paths.Matches(host, path, m.Image)
		switch {
		case err != nil || !asLeft || m.Kind == converger.File && m.Digest == "":
			left = append(left, path+": it has been changed since the agent left it")
		case !paths.HoldsOnly(s.sys, path, removed):
			left = append(left, path+": the folder holds other things")
		default:
			removed[path] = true
			by := s.stock.Resources[key]
			var notifies []converger.Sent
			for _, key := range m.Keys {
				notifies = append(notifies, s.stock.Resources[key].Notifies...)
			}
			reversals = append(reversals, converger.Reversal{
				Author: converger.Author{Resource: by.Resource, Key: key, At: by.At}, Action: converger.Prune,
				Cause: event.Cause{Kind: event.CausePrune}, Path: path, Notifies: notifies,
			})
		}
		for _, key := range m.Keys {
			delete(reasons, key)
		}
	}
	for _, key := range value.Keys(reasons) {
		left = append(left, s.stock.Resources[key].Resource+": "+reasons[key])
	}
	return reversals, left, nil
}

// Pruned forgets the undeclared resources, whether they were removed or left.
func (s *Survey) Pruned() {
	if s.stock == nil {
		return
	}
	s.absorb()
	for _, item := range s.head.Undeclared {
		s.drop(item.Key)
	}
	s.sweep()
	s.head.Undeclared = nil
}

// Forget returns the undeclared resources that match, and the blobs in which they are unknown.
func Forget(sys resource.System, store *state.Store, match func(Item) bool) (forgotten []Item, blobs map[string][]byte, err error) {
	s := New(sys, store)
	if err := load(store, headBlob, &s.head, &s.storedHead); err != nil {
		return nil, nil, err
	}
	if err := s.takeStock(); err != nil {
		return nil, nil, err
	}
	s.head.Undeclared = slices.DeleteFunc(s.head.Undeclared, func(item Item) bool {
		if !match(item) {
			return false
		}
		forgotten = append(forgotten, item)
		delete(s.stock.Resources, item.Key)
		return true
	})
	s.sweep()
	blobs, err = s.Blobs()
	return forgotten, blobs, err
}
