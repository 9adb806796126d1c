package builtin

import (
	"fmt"

	"agentd/converger/event"
	"agentd/converger/internal/host"
	"agentd/converger/resource"
)

// The actions that several types share.
const (
	actionCreate = "create"
	actionDelete = "delete"
	actionRun    = "run"
)

// wantKind begins the wants of a type that manages a path. It is what shows a deletion as drift.
func wantKind(kind host.Kind) []resource.Want {
	const usualWants = 4
	return append(make([]resource.Want, 0, usualWants), resource.Want{Property: "type", Value: string(kind)})
}

func kindChanges(entry host.Entry, kind host.Kind) []event.Change {
	if entry.Kind == kind {
		return nil
	}
	return []event.Change{{Property: "type", From: string(entry.Kind), To: string(kind)}}
}

// planRemoval deletes entry, if it is there, with one of the host's Remove methods.
func planRemoval(h *host.Host, entry host.Entry, remove func(host.Entry) error) []resource.Step {
	if entry.Kind == host.Absent {
		return nil
	}
	return []resource.Step{{
		Changes: kindChanges(entry, host.Absent),
		Apply:   func() error { return remove(entry) },
		Pretend: func() { h.PretendRemove(entry) },
	}}
}

// follow returns what a symbolic link leads to, which must exist.
func follow(h *host.Host, link host.Entry, remedy string) (host.Entry, error) {
	entry, err := h.Follow(link)
	if err == nil && link.Kind == host.Symlink && entry.Kind == host.Absent {
		err = host.Missing(fmt.Sprintf("%s is a link to %s, which does not exist; %s", link.Path, link.Target, remedy))
	}
	return entry, err
}

// inspectAndFollow finds what is at path or, if that is a symbolic link, what it leads to.
func inspectAndFollow(h *host.Host, path, remedy string) (host.Entry, error) {
	entry, err := h.Inspect(path)
	if err != nil {
		return entry, err
	}
	return follow(h, entry, remedy)
}

func wrongKind(entry host.Entry, wanted host.Kind, remedy string) error {
	return fmt.Errorf("%s is a %s, not a %s; %s", entry.Path, entry.Kind, wanted, remedy)
}
