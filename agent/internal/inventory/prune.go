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
func (inv *Inventory) Prunable(host paths.Looker) (reversals []converger.Reversal, left []string, err error) {
	if err := inv.loadCatalog(); err != nil {
		return nil, nil, err
	}
	// The stored list may have been made in another working folder.
	inv.head.Undeclared = inv.findUndeclared()
	prunable, reasons := map[string]bool{}, map[string]string{}
	for _, item := range inv.head.Undeclared {
		if prunable[item.Key] = len(inv.catalog.Resources[item.Key].Lists) == 1; !prunable[item.Key] {
			reasons[item.Key] = "another run list declares it too"
		} else if reasons[item.Key] = "the agent did not create it, or it has been edited since"; item.Path == "" {
			reasons[item.Key] = "only files, folders and links are pruned"
		}
	}
	managedBy, removed := inv.declared().byPath, map[string]bool{}
	for _, path := range slices.Backward(value.Keys(inv.catalog.Made)) {
		m := inv.catalog.Made[path]
		if managedBy[path] != "" || slices.ContainsFunc(m.Keys, func(key string) bool { return !prunable[key] }) {
			continue
		}
		key := m.Keys[0]
		asLeft, err := paths.Matches(host, path, m.Image)
		switch {
		case !asLeft && m.KeyLost:
			left = append(left, path+": the state folder's key was lost or replaced, so its content cannot be checked")
		case err != nil || !asLeft || m.Kind == converger.File && m.Digest == "":
			left = append(left, path+": it has been changed since the agent left it")
		case !paths.HoldsOnly(inv.sys, path, removed):
			left = append(left, path+": the folder holds other things")
		default:
			removed[path] = true
			by := inv.catalog.Resources[key]
			var notifies []converger.Sent
			for _, key := range m.Keys {
				notifies = append(notifies, inv.catalog.Resources[key].Notifies...)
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
		left = append(left, inv.catalog.Resources[key].Resource+": "+reasons[key])
	}
	return reversals, left, nil
}

// Pruned forgets the undeclared resources, whether they were removed or left.
func (inv *Inventory) Pruned() {
	if inv.catalog == nil {
		return
	}
	inv.catalogApplied()
	for _, item := range inv.head.Undeclared {
		inv.drop(item.Key)
	}
	inv.forgetUnownedPaths()
	inv.head.Undeclared = nil
}

// Forget returns the undeclared resources that match, and the blobs in which they are unknown.
func Forget(sys resource.System, store *state.Store, match func(Item) bool) (forgotten []Item, blobs map[string][]byte, err error) {
	inv := New(sys, store)
	if err := load(store, headBlob, &inv.head, &inv.storedHead); err != nil {
		return nil, nil, err
	}
	if err := inv.loadCatalog(); err != nil {
		return nil, nil, err
	}
	inv.head.Undeclared = slices.DeleteFunc(inv.head.Undeclared, func(item Item) bool {
		if !match(item) {
			return false
		}
		forgotten = append(forgotten, item)
		delete(inv.catalog.Resources, item.Key)
		return true
	})
	inv.forgetUnownedPaths()
	blobs, err = inv.Blobs()
	return forgotten, blobs, err
}
