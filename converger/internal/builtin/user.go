package builtin

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"agentd/converger/event"
	"agentd/converger/internal/host"
	"agentd/converger/resource"
)

const (
	userLock   = "lock"
	userUnlock = "unlock"
)

var userType = resource.Define[user](resource.Type{
	Name:        "user",
	Description: "A local user. What is not given is left alone.",
	Example:     `user("deploy", {shell: "/bin/bash", manage_home: true})`,
	Actions: []resource.Action{
		{Name: actionCreate, Description: "Create the user, or bring it into line."},
		{Name: userLock, Description: "Lock the password. SSH keys still work: expire_date stops those too."},
		{Name: accountManage, Description: "Bring the user into line if it exists."},
		{Name: accountModify, Description: "Bring the user into line, and fail if it does not exist."},
		{Name: accountRemove, Description: "Remove the user, and with manage_home its home."},
		{Name: userUnlock, Description: "Unlock the password. There must be one."},
	},
})

type user struct {
	Name       accountName  `prop:"username,name" doc:"The login name."`
	UID        *accountID   `prop:"uid" doc:"Its number."`
	Group      account      `prop:"gid,alias=group" doc:"The primary group, which must exist. Also spelled group."`
	Comment    *passwdField `prop:"comment" doc:"The full name, or another description."`
	Home       *passwdField `prop:"home" doc:"The home folder."`
	Shell      *passwdField `prop:"shell" doc:"The login shell."`
	ManageHome bool         `prop:"manage_home,alias=create_home" default:"false" doc:"Create the home if it is missing, move it when home changes, and delete it with the user. Also spelled create_home."`
	System     bool         `prop:"system,alias=system_user" default:"false" doc:"Take a new user's ID from the range for system accounts. Also spelled system_user."`
	NonUnique  bool         `prop:"non_unique" default:"false" doc:"Allow a uid that another user has."`
	Force      bool         `prop:"force" default:"false" doc:"Remove the user even while it is logged in, and with manage_home a home that it does not own."`
	shadowProperties
}

// passwdField is text that stays one field of /etc/passwd.
type passwdField string

func (*passwdField) Kind() string { return "string" }

func (f *passwdField) Set(v any) error {
	var text resource.Text
	if err := text.Set(v); err != nil {
		return err
	}
	if strings.ContainsFunc(string(text), func(r rune) bool { return r == ':' || unicode.IsControl(r) }) {
		return fmt.Errorf("cannot be %q; take out colons, line breaks and other control characters", text)
	}
	*f = passwdField(text)
	return nil
}

func (u *user) Validate() error {
	for _, p := range []*passwdField{u.Home, u.Shell} {
		if p != nil && (!path.IsAbs(string(*p)) || strings.HasSuffix(string(*p), " ")) {
			return fmt.Errorf("home and shell must be absolute paths, not %q", *p)
		} else if p != nil {
			*p = passwdField(host.CleanPath(string(*p)))
		}
	}
	return nil
}

func (u *user) Wants(ctx *resource.Context, action string) ([]resource.Want, error) {
	switch action {
	case accountRemove:
		return wantAccount(false), nil
	case userLock, userUnlock:
		return wantLocked(action == userLock), nil
	}
	return append(u.passwdWants(ctx.Host), u.shadowWants()...), nil
}

func (u *user) passwdWants(h *host.Host) []resource.Want {
	wants := wantAccount(true)
	if u.UID != nil {
		wants = append(wants, resource.Want{Property: "uid", Value: u.UID.String()})
	}
	if u.Group != "" {
		wants = append(wants, resource.Want{Property: "gid", Value: h.OrLocal().Groups.Canonical(string(u.Group))})
	}
	for i, field := range []*passwdField{u.Comment, u.Home, u.Shell} {
		if field != nil {
			wants = append(wants, resource.Want{Property: []string{"comment", "home", "shell"}[i], Value: string(*field)})
		}
	}
	return wants
}

func (u *user) state(h *host.Host, found *host.Account) accountState {
	if found == nil {
		return nil
	}
	state := accountState{"uid": accountID(found.ID).String(), "comment": found.Comment, "home": host.CleanPath(found.Home), "shell": found.Shell}
	// A shell with a final slash cannot be started, so that spelling is a difference.
	if found.Shell == host.TrimPath(found.Shell) {
		state["shell"] = host.CleanPath(found.Shell)
	}
	// Looking up the group's name may start getent, so it is done only if the recipe gives a group.
	if u.Group != "" {
		state["gid"] = h.Groups.Name(found.GID)
	}
	return state
}

func (u *user) read(h *host.Host) (accountState, error) {
	found, err := findAccount(h.Users, u.Name, true)
	return u.state(h, found), err
}

func (u *user) Plan(ctx *resource.Context, action string) ([]resource.Step, error) {
	assumeAccount(ctx.Host.Users, u.Name, action)
	isOptional := action == accountRemove || action == accountManage
	found, err := findAccount(ctx.Host.Users, u.Name, isOptional)
	switch {
	case err != nil || found == nil && isOptional:
		return nil, err
	case found == nil && action != actionCreate:
		return nil, host.Missing(fmt.Sprintf("there is no user %q to %s; create it first, or check the spelling", u.Name, action))
	case action == accountRemove:
		return u.planRemove(ctx, *found)
	case action == userLock || action == userUnlock:
		return planPasswordLock(ctx, u.Name, action == userLock)
	}
	wants := u.passwdWants(ctx.Host)
	for _, want := range wants {
		noteValue(ctx, fmt.Sprintf("the %s of the user %s", want.Property, u.Name), want.Value)
	}
	steps, err := u.planPasswd(ctx, found, u.state(ctx.Host, found).differences(wants))
	if err != nil {
		return nil, err
	}
	home, err := u.planMissingHome(ctx.Host, found)
	if err != nil {
		return nil, err
	}
	shadow, err := u.planShadow(ctx, u.Name, found == nil)
	return slices.Concat(steps, home, shadow), err
}

func (u *user) planPasswd(ctx *resource.Context, found *host.Account, changes []event.Change) ([]resource.Step, error) {
	switch {
	case changes == nil:
		return nil, nil
	case found == nil:
		return u.planAdd(ctx, changes)
	case !found.IsLocal:
		return nil, notLocalAccount(u.Name, changes[0])
	}
	after := *found
	options, err := u.options(ctx.Host, changes, &after, "--home")
	movesHome := u.ManageHome && after.Home != found.Home
	if movesHome {
		options = append(options, "--move-home")
	}
	tool := host.Tool(slices.Concat([]string{"usermod"}, options, []string{"--", after.Name})...)
	// usermod moves or hands over all that the home holds.
	isPartial := movesHome || after.ID != found.ID || after.GID != found.GID
	pretend := func() {
		ctx.Host.Users.Pretend(after)
		if movesHome {
			pretendMovedHome(ctx.Host, found.Home, after)
		}
		if isPartial {
			ctx.Host.PretendAnyChange(found.Home, false)
			ctx.Host.PretendAnyChange(after.Home, false)
		}
	}
	step := accountStep(ctx, changes, u.read, pretend, tool)
	step.Partial = isPartial
	return []resource.Step{step}, err
}

// options turns changes into options for useradd or usermod, which differ only in homeOption.
// It also applies them to after, which is the account that a dry run goes on with.
func (u *user) options(h *host.Host, changes []event.Change, after *host.Account, homeOption string) (options []string, err error) {
	for _, change := range changes {
		switch change.Property {
		case "uid":
			options, after.ID = append(options, "--uid", change.To), uint32(*u.UID)
			if u.NonUnique {
				options = append(options, "--non-unique")
			} else if err := refuseTakenID(h.Users, u.Name, *u.UID); err != nil {
				return nil, err
			}
		case "gid":
			primary, err := h.Groups.Get(string(u.Group))
			if err != nil {
				return nil, err
			}
			options, after.GID = append(options, "--gid", accountID(primary.ID).String()), primary.ID
		case "comment":
			options, after.Comment = append(options, "--comment", change.To), change.To
		case "home":
			options, after.Home = append(options, homeOption, change.To), change.To
		case "shell":
			options, after.Shell = append(options, "--shell", change.To), change.To
		}
	}
	return options, nil
}

func (u *user) planAdd(ctx *resource.Context, changes []event.Change) ([]resource.Step, error) {
	defaults, err := readAccountDefaults(ctx.Host)
	if err != nil {
		return nil, err
	}
	name := string(u.Name)
	after := host.Account{
		Name: name, ID: defaults.nextID(ctx.Host.Users, "UID", u.System, 0), GID: defaults.number("GROUP", 100),
		Home: cmp.Or(defaults["HOME"], "/home") + "/" + name, Shell: defaults["SHELL"],
	}
	options, err := u.options(ctx.Host, changes, &after, "--home-dir")
	if err != nil {
		return nil, err
	}
	makesGroup := u.Group == "" && defaults.makesUserGroups()
	if makesGroup {
		ctx.Host.Groups.Retract(name)
		// useradd cannot make the group, and to join an existing one unasked would grant its rights.
		if existing, err := findAccount(ctx.Host.Groups, u.Name, false); err != nil || existing != nil {
			return nil, cmp.Or(err, fmt.Errorf("a group named %s exists already; give gid: %q to make it the user's, or name another group", name, name))
		}
		after.GID = defaults.nextID(ctx.Host.Groups, "GID", u.System, after.ID)
	}
	if u.System {
		options = append(options, "--system")
	}
	homeOption := "--no-create-home"
	if u.ManageHome {
		homeOption = "--create-home"
	}
	pretend := func() {
		ctx.Host.Users.Pretend(after)
		keptMap[pretendedShadow](ctx.Host)[u.Name] = newShadow
		if makesGroup {
			ctx.Host.Groups.Pretend(host.Account{Name: name, ID: after.GID})
		}
		if u.ManageHome {
			defaults.pretendHome(ctx.Host, after)
		}
	}
	tool := host.Tool(slices.Concat([]string{"useradd", homeOption}, options, []string{"--", name})...)
	return []resource.Step{accountStep(ctx, changes, u.read, pretend, tool)}, nil
}

func (u *user) planRemove(ctx *resource.Context, found host.Account) ([]resource.Step, error) {
	defaults, err := readAccountDefaults(ctx.Host)
	if err != nil {
		return nil, err
	}
	args, home := []string{"userdel"}, host.Entry{}
	if u.Force {
		args = append(args, "--force")
	}
	if u.ManageHome {
		args = append(args, "--remove")
		if home, err = ctx.Host.Inspect(found.Home); err != nil {
			return nil, err
		}
		// userdel would find this out only after it has removed the account.
		if home.Kind == host.Directory && home.UID != found.ID && !u.Force {
			return nil, fmt.Errorf("the home %s belongs to %s, not to %s; leave manage_home out to keep it", home.Path, ctx.Host.Users.Name(home.UID), u.Name)
		}
	}
	groups, err := ctx.Host.Groups.Local()
	pretend := func() {
		ctx.Host.Users.PretendRemove(found.Name)
		pretendUserLeaves(ctx.Host, found, groups, defaults)
		if home.Kind != host.Absent {
			ctx.Host.PretendRemove(home)
		}
	}
	changes := u.state(ctx.Host, &found).differences(wantAccount(false))
	return []resource.Step{accountStep(ctx, changes, u.read, pretend, host.Tool(append(args, "--", found.Name)...))}, err
}

// pretendUserLeaves takes a user out of its groups, and removes its own if nobody else needs that.
func pretendUserLeaves(h *host.Host, gone host.Account, groups []host.Account, defaults accountDefaults) {
	otherUser, _ := firstAccount(h.Users, func(a host.Account) bool { return a.GID == gone.GID })
	for _, g := range groups {
		others := slices.DeleteFunc(slices.Clone(g.Members), func(name string) bool { return name == gone.Name })
		if g.Name == gone.Name && g.ID == gone.GID && len(others) == 0 && otherUser == nil && defaults.makesUserGroups() {
			h.Groups.PretendRemove(g.Name)
		} else if len(others) < len(g.Members) {
			g.Members = others
			h.Groups.Pretend(g)
		}
	}
}
