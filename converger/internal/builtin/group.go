package builtin

import (
	"fmt"
	"slices"
	"strings"

	"agentd/converger/event"
	"agentd/converger/internal/host"
	"agentd/converger/resource"
)

var groupType = resource.Define[group](resource.Type{
	Name:        "group",
	Description: "A local group. What is not given is left alone.",
	Example:     `group("app", {members: ["deploy"], append: true})`,
	Actions: []resource.Action{
		{Name: actionCreate, Description: "Create the group, or bring it into line."},
		{Name: accountManage, Description: "Bring the group into line if it exists."},
		{Name: accountModify, Description: "Bring the group into line, and fail if it does not exist."},
		{Name: accountRemove, Description: "Remove the group. It must be no user's primary group."},
	},
})

type group struct {
	Name      accountName `prop:"group_name,name" doc:"The group's name."`
	GID       *accountID  `prop:"gid" doc:"Its number. Files keep the old one."`
	Members   memberNames `prop:"members,alias=users" doc:"Its members, who must exist: a list, or names with commas between. Without append, all others are removed. Also spelled users."`
	Excluded  memberNames `prop:"excluded_members" doc:"Users who must not be members."`
	Append    bool        `prop:"append" default:"false" doc:"Add members, and keep those who are not listed."`
	System    bool        `prop:"system" default:"false" doc:"Take a new group's number from the range for system accounts."`
	NonUnique bool        `prop:"non_unique" default:"false" doc:"Allow a gid that another group has."`
	Comment   string      `prop:"comment" doc:"Accepted for recipes that come from Chef. Linux keeps no comment on a group."`
}

const memberPrefix = "member "

func (g *group) Validate() error {
	for _, name := range g.Excluded {
		if slices.Contains(g.Members, name) {
			return fmt.Errorf("%s is in both members and excluded_members; take it out of one", name)
		}
	}
	return nil
}

func (g *group) Wants(_ *resource.Context, action string) ([]resource.Want, error) {
	if action == accountRemove {
		return wantAccount(false), nil
	}
	return append(g.entryWants(), g.memberWants()...), nil
}

// entryWants are what groupadd and groupmod see to. gpasswd sees to the members.
func (g *group) entryWants() []resource.Want {
	if g.GID == nil {
		return wantAccount(true)
	}
	return append(wantAccount(true), resource.Want{Property: "gid", Value: g.GID.String()})
}

// memberWants has one want for the whole list of members. With append it has one for each member that
// the recipe names, because the others are not this resource's business.
func (g *group) memberWants() (wants []resource.Want) {
	if g.Members != nil && !g.Append {
		return []resource.Want{{Property: "members", Value: strings.Join(sortedNames(g.Members), ",")}}
	}
	for _, name := range sortedNames(g.Members) {
		wants = append(wants, resource.Want{Property: memberPrefix + name, Value: "present"})
	}
	for _, name := range sortedNames(g.Excluded) {
		wants = append(wants, resource.Want{Property: memberPrefix + name})
	}
	return wants
}

func sortedNames[T ~string](list []T) []string {
	names := plainTexts(list)
	slices.Sort(names)
	return slices.Compact(names)
}

func groupState(found *host.Account) accountState {
	if found == nil {
		return nil
	}
	state := accountState{"gid": accountID(found.ID).String(), "members": strings.Join(sortedNames(found.Members), ",")}
	for _, name := range found.Members {
		state[memberPrefix+name] = "present"
	}
	return state
}

func (g *group) read(h *host.Host) (accountState, error) {
	found, err := findAccount(h.Groups, g.Name, true)
	return groupState(found), err
}

func (g *group) Plan(ctx *resource.Context, action string) ([]resource.Step, error) {
	assumeAccount(ctx.Host.Groups, g.Name, action)
	found, err := findAccount(ctx.Host.Groups, g.Name, action == accountRemove || action == accountManage)
	switch {
	case err != nil:
		return nil, err
	case found == nil && action == accountModify:
		return nil, host.Missing(fmt.Sprintf("there is no group %q to modify; use the action create, or manage to pass over it", g.Name))
	case found == nil && action != actionCreate:
		return nil, nil
	case action == accountRemove:
		return g.planRemove(ctx, *found)
	}
	state := groupState(found)
	entry, members := state.differences(g.entryWants()), state.differences(g.memberWants())
	if all := slices.Concat(entry, members); all != nil && found != nil && !found.IsLocal {
		return nil, notLocalAccount(g.Name, all[0])
	}
	steps, err := g.planEntry(ctx, found, entry)
	if err != nil {
		return nil, err
	}
	for _, change := range members {
		step, err := g.memberStep(ctx, change)
		if err != nil {
			return nil, err
		}
		steps = append(steps, step)
	}
	return steps, nil
}

func (g *group) planEntry(ctx *resource.Context, found *host.Account, changes []event.Change) ([]resource.Step, error) {
	if changes == nil {
		return nil, nil
	}
	defaults, err := readAccountDefaults(ctx.Host)
	if err != nil {
		return nil, err
	}
	args, after := []string{"groupadd"}, host.Account{Name: string(g.Name), ID: defaults.nextID(ctx.Host.Groups, "GID", g.System, 0)}
	if found != nil {
		args[0], after = "groupmod", *found
	} else if g.System {
		args = append(args, "--system")
	}
	if g.GID != nil {
		args, after.ID = append(args, "--gid", g.GID.String()), uint32(*g.GID)
		if g.NonUnique {
			args = append(args, "--non-unique")
		} else if err := refuseTakenID(ctx.Host.Groups, g.Name, *g.GID); err != nil {
			return nil, err
		}
	}
	users, err := ctx.Host.Users.Local()
	pretend := func() {
		ctx.Host.Groups.Pretend(after)
		// groupmod also changes the gid of the users whose primary group this is.
		for _, u := range users {
			if found != nil && u.GID == found.ID {
				u.GID = after.ID
				ctx.Host.Users.Pretend(u)
			}
		}
	}
	return []resource.Step{accountStep(ctx, changes, g.read, pretend, host.Tool(append(args, "--", after.Name)...))}, err
}

func (g *group) memberStep(ctx *resource.Context, change event.Change) (resource.Step, error) {
	option, argument, joining := "--members", change.To, sortedNames(g.Members)
	stays := func(string) bool { return false }
	if name, isOne := strings.CutPrefix(change.Property, memberPrefix); isOne {
		option, argument, joining = "--add", name, []string{name}
		stays = func(other string) bool { return other != name }
		if change.To == "" {
			option, joining = "--delete", nil
		}
	}
	for _, name := range joining {
		if _, err := ctx.Host.Users.Get(name); err != nil {
			return resource.Step{}, err
		}
	}
	pretend := func() {
		if now, err := ctx.Host.Groups.Get(string(g.Name)); err == nil {
			kept := slices.DeleteFunc(slices.Clone(now.Members), func(name string) bool { return !stays(name) })
			now.Members = slices.Concat(kept, joining)
			ctx.Host.Groups.Pretend(now)
		}
	}
	return accountStep(ctx, []event.Change{change}, g.read, pretend, host.Tool("gpasswd", option, argument, "--", string(g.Name))), nil
}

func (g *group) planRemove(ctx *resource.Context, found host.Account) ([]resource.Step, error) {
	holder, err := firstAccount(ctx.Host.Users, func(u host.Account) bool { return u.GID == found.ID })
	if holder != nil {
		return nil, fmt.Errorf("%s is the primary group of the user %s; remove that user, or change its gid, first", g.Name, holder.Name)
	}
	changes, pretend := groupState(&found).differences(wantAccount(false)), func() { ctx.Host.Groups.PretendRemove(found.Name) }
	return []resource.Step{accountStep(ctx, changes, g.read, pretend, host.Tool("groupdel", "--", found.Name))}, err
}
