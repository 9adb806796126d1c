package builtin

import (
	"slices"
	"strconv"
	"strings"

	"agentd/converger/event"
	"agentd/converger/internal/host"
	"agentd/converger/resource"
)

// Reversible is a planner whose changes, though they are not to paths, a provisional run can take back.
type Reversible interface {
	// WayBack is called before changes are applied. It returns a planner that undoes them, or nil, and what
	// that planner cannot undo.
	WayBack(h *host.Host, changes []event.Change) (back resource.Planner, stays []string)
}

const (
	accountStays = "the new account stays"
	accountGone  = "a removed account is not made again"
)

// formerUser holds the old values of the properties that a run changed. It may hold a hash, so it is never stored.
type formerUser struct {
	user user
	hash *string
}

// WayBack implements Reversible. A uid and a home stay, because files have followed them.
func (u *user) WayBack(h *host.Host, changes []event.Change) (resource.Planner, []string) {
	former := &formerUser{user: user{Name: u.Name}}
	var stays []string
	for _, change := range changes {
		switch change.Property {
		case "exists":
			if change.To == "true" {
				return nil, []string{accountStays}
			}
			return nil, []string{accountGone}
		case "shell":
			former.user.Shell = new(passwdField(change.From))
		case "comment":
			former.user.Comment = new(passwdField(change.From))
		case "gid":
			former.user.Group = account(change.From)
		case "expire_date":
			former.user.Expires = expiryDate(change.From)
		case "inactive":
			days, _ := strconv.Atoi(change.From) // the account tools refuse a shadow file with anything else
			former.user.Inactive = &days
		case "password", "locked":
			entry, err := readShadow(h, u.Name)
			if err != nil {
				return nil, nil
			}
			former.hash = &entry.hash
		default:
			stays = append(stays, "its "+change.Property+" stays")
		}
	}
	if len(stays) == len(changes) {
		return nil, stays
	}
	return former, stays
}

// Plan implements resource.Planner. A user who has been removed since is passed over.
func (f *formerUser) Plan(ctx *resource.Context, _ string) ([]resource.Step, error) {
	name := f.user.Name
	if found, err := findAccount(ctx.Host.Users, name, true); found == nil {
		return nil, err
	}
	steps, err := f.user.Plan(ctx, accountManage)
	if err != nil || f.hash == nil {
		return steps, err
	}
	entry, err := readShadow(ctx.Host, name)
	if err != nil || entry.hash == *f.hash {
		return steps, err
	}
	now := entry.state()
	entry.hash = *f.hash
	changes := now.differences(append(wantLocked(entry.isLocked()), resource.Want{Property: "password", Value: showHash(entry.hash)}))
	// usermod, unlike chpasswd, leaves the age of the password alone.
	if bare := strings.TrimLeft(entry.hash, "!"); bare != "" && now["password"] == showHash(entry.hash) {
		lock, err := planPasswordLock(ctx, name, entry.isLocked())
		return append(steps, lock...), err
	}
	tool := host.Tool("chpasswd", "--encrypted")
	tool.Input = string(name) + ":" + entry.hash + "\n"
	return append(steps, shadowStep(ctx, name, entry, changes, tool)), nil
}

// formerGroup names only the members whom a run added or took out, since a package may have added others.
type formerGroup struct{ group group }

// WayBack implements Reversible.
func (g *group) WayBack(h *host.Host, changes []event.Change) (resource.Planner, []string) {
	found, err := findAccount(h.Groups, g.Name, true)
	if err != nil {
		return nil, nil
	}
	former := group{Name: g.Name, Append: true, NonUnique: true}
	if found == nil {
		if former.Excluded = g.Members; len(g.Members) == 0 {
			return nil, []string{accountStays}
		}
		return &formerGroup{former}, []string{accountStays}
	}
	isRemoved := changes[0].Property == "exists"
	if isRemoved || changes[0].Property == "gid" {
		former.GID = new(accountID(found.ID))
	}
	for _, text := range found.Members {
		name := accountName(text)
		if isRemoved || slices.Contains(g.Excluded, name) || g.Members != nil && !g.Append && !slices.Contains(g.Members, name) {
			former.Members = append(former.Members, name)
		}
	}
	for _, name := range g.Members {
		if !slices.Contains(found.Members, string(name)) {
			former.Excluded = append(former.Excluded, name)
		}
	}
	return &formerGroup{former}, nil
}

// Plan implements resource.Planner. A member who has been removed since must not keep the others out.
func (f *formerGroup) Plan(ctx *resource.Context, _ string) ([]resource.Step, error) {
	g := f.group
	g.Members = slices.DeleteFunc(slices.Clone(g.Members), func(name accountName) bool {
		found, _ := findAccount(ctx.Host.Users, name, false) // gpasswd could not look it up either
		return found == nil
	})
	if g.GID == nil {
		return g.Plan(ctx, accountManage)
	}
	return g.Plan(ctx, actionCreate)
}
