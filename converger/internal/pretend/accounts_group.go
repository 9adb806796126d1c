package pretend

import (
	"slices"
	"strings"
)

func (a *accountFiles) groupadd(c invocation) (err error) {
	group := []string{c.operands[0], "x", "", ""}
	if a.groups.find(nameField, group[nameField]) != nil {
		return exitWith(9, "group '%s' already exists", group[nameField])
	}
	if c.has("--gid") {
		err = a.groups.setID(group, c, "--gid")
	} else {
		group[idField], err = a.freeID(a.groups, "GID", c.has("--system"), 0)
	}
	a.groups = append(a.groups, group)
	return err
}

func (a *accountFiles) groupmod(c invocation) error {
	group := a.groups.find(nameField, c.operands[0])
	if group == nil {
		return exitWith(6, "group '%s' does not exist", c.operands[0])
	}
	old := group[idField]
	err := a.groups.setID(group, c, "--gid")
	for _, user := range a.users {
		if user[gidField] == old {
			user[gidField] = group[idField]
		}
	}
	return err
}

func (a *accountFiles) groupdel(c invocation) error {
	group := a.groups.find(nameField, c.operands[0])
	if group == nil {
		return exitWith(6, "group '%s' does not exist", c.operands[0])
	} else if user := a.users.find(gidField, group[idField]); user != nil {
		return exitWith(8, "cannot remove the primary group of user '%s'", user[nameField])
	}
	a.groups.remove(group[nameField])
	return nil
}

func splitMembers(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
}

// removeMember reports whether the user was a member.
func removeMember(group []string, user string) bool {
	old := splitMembers(group[membersField])
	others := slices.DeleteFunc(slices.Clone(old), func(name string) bool { return name == user })
	group[membersField] = strings.Join(others, ",")
	return len(others) < len(old)
}

func (a *accountFiles) gpasswd(c invocation) error {
	group := a.groups.find(nameField, c.operands[0])
	if len(c.options) != 1 {
		return notModelled("anything but one of --add, --delete and --members")
	} else if group == nil {
		return exitWith(3, "group '%s' does not exist in /etc/group", c.operands[0])
	}
	if leaving, given := c.options["--delete"]; given && !removeMember(group, leaving) {
		return exitWith(3, "user '%s' is not a member of '%s'", leaving, group[nameField])
	}
	var members []string
	if !c.has("--members") {
		members = splitMembers(group[membersField])
	}
	for _, name := range splitMembers(c.options["--add"] + c.options["--members"]) {
		if a.users.find(nameField, name) == nil {
			return exitWith(3, "user '%s' does not exist", name)
		} else if !slices.Contains(members, name) {
			members = append(members, name)
		}
	}
	group[membersField] = strings.Join(members, ",")
	return nil
}
