package builtin

import (
	"agentd/converger/event"
	"agentd/converger/internal/host"
	"agentd/converger/resource"
)

// ownership is embedded by the types whose entry has an owner.
type ownership struct {
	Owner account `prop:"owner,alias=user" doc:"The user who owns it. Also spelled user."`
	Group account `prop:"group" doc:"The group that owns it."`
}

// permissions is embedded by the types whose entry has a mode too.
type permissions struct {
	ownership
	Mode *resource.Mode `prop:"mode" doc:"The permission bits, as a string such as \"0644\". Without it, the mode is left alone, or comes from the umask."`
}

// appendWants takes a nil Host too, since Wants may be called without one.
func (p permissions) appendWants(h *host.Host, wants []resource.Want) []resource.Want {
	if p.Owner != "" {
		wants = append(wants, resource.Want{Property: "owner", Value: h.OrLocal().Users.Canonical(string(p.Owner))})
	}
	if p.Group != "" {
		wants = append(wants, resource.Want{Property: "group", Value: h.OrLocal().Groups.Canonical(string(p.Group))})
	}
	if p.Mode != nil {
		wants = append(wants, resource.Want{Property: "mode", Value: p.Mode.String()})
	}
	return wants
}

// access looks up the numbers of the owner and the group.
func (p permissions) access(h *host.Host) (access host.Access, err error) {
	if p.Mode != nil {
		access.Mode = host.To(uint32(*p.Mode))
	}
	if access.UID, err = p.Owner.number(h.Users); err == nil {
		access.GID, err = p.Group.number(h.Groups)
	}
	return access, err
}

func (a account) number(database *host.Accounts) (host.Setting, error) {
	if a == "" {
		return host.Setting{}, nil
	}
	id, err := database.ID(string(a))
	return host.To(id), err
}

// accessChanges lists how the owner, group and mode of entry will change. If entry is not yet of this
// kind, it will be replaced, so its present values do not count.
func accessChanges(h *host.Host, entry host.Entry, kind host.Kind, access host.Access) (changes []event.Change) {
	stays := entry.Kind == kind
	if stays {
		access = access.Over(entry)
	}
	compare := func(property string, current uint32, wanted host.Setting, show func(uint32) string) {
		if stays && wanted.Differs(current) {
			changes = append(changes, event.Change{Property: property, From: show(current), To: show(wanted.Value)})
		} else if !stays && wanted.Given {
			changes = append(changes, event.Change{Property: property, To: show(wanted.Value)})
		}
	}
	compare("owner", entry.UID, access.UID, h.Users.Name)
	compare("group", entry.GID, access.GID, h.Groups.Name)
	compare("mode", entry.Mode, access.Mode, func(bits uint32) string { return resource.Mode(bits).String() })
	return changes
}

// planAccess corrects the owner, group and mode of an entry that is otherwise right.
func planAccess(h *host.Host, entry host.Entry, access host.Access) []resource.Step {
	changes := accessChanges(h, entry, entry.Kind, access)
	if changes == nil {
		return nil
	}
	found := entry // only this copy goes to the heap, and only when there is work
	return []resource.Step{{
		Changes: changes,
		Apply:   func() error { return h.SetAccess(found, access) },
		Pretend: func() { h.PretendAccess(found, access) },
	}}
}
