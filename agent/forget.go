package agent

import (
	"context"
	"slices"

	"agentd/agent/internal/inventory"
	"agentd/converger/event"
	"agentd/converger/resource"
	"agentd/state"
)

// Undeclared is a resource that runs used to manage.
type Undeclared = inventory.Item

// Forgotten is what Forget dropped.
type Forgotten struct {
	Owed       []event.Owed `json:"owed"`
	Undeclared []Undeclared `json:"undeclared"`
}

// Forget drops the owed notifications and undeclared resources that match accepts by "type[name]"
// or by path. It takes the lock, and leaves the host alone.
func Forget(ctx context.Context, settings Settings, match func(name string) bool) (*Forgotten, error) {
	lock, err := state.Lock(ctx, settings.StateDir, settings.LockTimeout)
	if err != nil {
		return nil, err
	}
	defer lock.Release()
	store := state.Open(settings.StateDir, nil)
	owed, err := store.Owed()
	if err != nil {
		return nil, err
	}
	owed = slices.DeleteFunc(owed, func(o event.Owed) bool { return !match(o.Target) })
	items, blobs, err := inventory.Forget(resource.LocalSystem(), store, func(i Undeclared) bool { return match(i.Resource) || i.Path != "" && match(i.Path) })
	if err != nil {
		return nil, err
	}
	if len(owed)+len(items) > 0 {
		err = store.Amend(owed, blobs)
	}
	return &Forgotten{append([]event.Owed{}, owed...), append([]Undeclared{}, items...)}, err
}
