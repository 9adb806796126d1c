package agent

import (
	"agentd/converger/event"
	"agentd/state"
)

// notification identifies an owed notification, whoever sent it.
type notification struct{ targetKey, action string }

func notificationOf(o event.Owed) notification { return notification{o.TargetKey, o.Action} }

// owedUpdates collects the changes to owed notifications until the next commit to history.
type owedUpdates struct {
	onDisk map[notification]bool
	// latest holds each notification that differs from its stored form. One without senders is settled.
	latest map[notification]event.Owed
	// order lists the keys of latest, oldest first.
	order []notification
}

func newOwedUpdates(stored []event.Owed) *owedUpdates {
	u := &owedUpdates{onDisk: map[notification]bool{}, latest: map[notification]event.Owed{}}
	for _, o := range stored {
		u.onDisk[notificationOf(o)] = true
	}
	return u
}

// add reports whether history already has a notification with the same target and action.
func (u *owedUpdates) add(o event.Owed) (isOnDisk bool) {
	n := notificationOf(o)
	if _, added := u.latest[n]; !added {
		u.order = append(u.order, n)
	}
	u.latest[n] = o
	return u.onDisk[n]
}

func (u *owedUpdates) isEmpty() bool { return len(u.order) == 0 }

func (u *owedUpdates) addTo(batch *state.Batch) {
	for _, n := range u.order {
		if o := u.latest[n]; len(o.Senders) > 0 {
			batch.Owe = append(batch.Owe, o)
		} else {
			batch.Settle = append(batch.Settle, o)
		}
	}
}

// markStored is called once the batch from addTo has been committed.
func (u *owedUpdates) markStored() {
	for n, o := range u.latest {
		u.onDisk[n] = len(o.Senders) > 0
	}
	u.latest, u.order = map[notification]event.Owed{}, nil
}
