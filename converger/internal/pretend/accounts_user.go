package pretend

import (
	"cmp"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"agentd/converger/internal/system"
)

// homeFailure is the status with which the tools say that they changed the account, but not its home.
const homeFailure = 12

// setUserFields applies the options that useradd and usermod share.
func (a *accountFiles) setUserFields(user []string, c invocation) error {
	if key, given := c.options["--gid"]; given {
		group := a.groups.findNameOrID(key)
		if group == nil {
			return exitWith(6, "group '%s' does not exist", key)
		}
		user[gidField] = group[idField]
	}
	for option, field := range map[string]int{"--comment": commentField, "--home": homeField, "--home-dir": homeField, "--shell": shellField} {
		if value, given := c.options[option]; strings.ContainsAny(value, ":\n") {
			return exitWith(3, "invalid field '%s'", value)
		} else if given {
			user[field] = value
		}
	}
	return nil
}

func (a *accountFiles) makesUserGroups() bool {
	return strings.EqualFold(a.settings["USERGROUPS_ENAB"], "yes")
}

func (a *accountFiles) useradd(c invocation) (err error) {
	name, isSystem := c.operands[0], c.has("--system")
	user := []string{name, "x", "", a.settings["GROUP"], "", a.settings["HOME"] + "/" + name, a.settings["SHELL"]}
	makesGroup := !c.has("--gid") && a.makesUserGroups()
	switch err = a.setUserFields(user, c); {
	case err != nil:
	case a.users.find(nameField, name) != nil:
		err = exitWith(9, "user '%s' already exists", name)
	case makesGroup && a.groups.find(nameField, name) != nil:
		err = exitWith(9, "group %s exists", name)
	case c.has("--uid"):
		err = a.users.setID(user, c, "--uid")
	default:
		user[idField], err = a.freeID(a.users, "UID", isSystem, 0)
	}
	if err == nil && makesGroup {
		user[gidField], err = a.freeID(a.groups, "GID", isSystem, int(numberIn(user, idField)))
		a.groups = append(a.groups, []string{name, "x", user[gidField], ""})
	}
	a.users, a.shadows = append(a.users, user), append(a.shadows, []string{name, "!", "", "", "", "", "", "", ""})
	if c.has("--create-home") {
		a.homeWork = func() error { return a.createHome(user) }
	}
	return err
}

func numberIn(line []string, field int) uint32 {
	number, _ := strconv.ParseUint(line[field], 10, 32)
	return uint32(number)
}

// createHome leaves alone a home that exists.
func (a *accountFiles) createHome(user []string) error {
	m, home := a.m, user[homeField]
	if m.hasPath(home) {
		return nil
	} else if err := m.MkdirAll(home, 0o755); err != nil {
		return exitWith(homeFailure, "cannot create directory %s", home)
	}
	_, err := locked(m, "mkdir", home, followAll, func(at location) (*node, error) {
		at.node.Mode = unix.S_IFDIR | uint32(a.numberSetting("HOME_MODE", 0o777&^a.numberSetting("UMASK", 0o22)))
		if skeleton, err := m.find(a.settings["SKEL"], followAll); err == nil && !skeleton.node.holds(at.node) {
			m.copyChildren(skeleton.node, at.node)
		}
		at.node.visit(func(n *node) { n.UID, n.GID = numberIn(user, idField), numberIn(user, gidField) })
		return at.node, nil
	})
	return err
}

// copyChildren copies all that is in one folder to an empty one. It needs the mutex.
func (m *Machine) copyChildren(from, to *node) {
	for _, name := range slices.Sorted(maps.Keys(from.children)) {
		original := from.children[name]
		made := m.newNode(to, original.Mode)
		made.data = slices.Clone(original.data)
		_ = m.add(to, name, made) // the name is valid, and free
		m.copyChildren(original, made)
	}
}

// visit calls work for n and everything below it.
func (n *node) visit(work func(*node)) {
	work(n)
	for _, child := range n.children {
		child.visit(work)
	}
}

func (a *accountFiles) usermod(c invocation) error {
	user := a.users.find(nameField, c.operands[0])
	if user == nil {
		return exitWith(6, "user '%s' does not exist", c.operands[0])
	}
	old := slices.Clone(user)
	a.homeWork = func() error {
		if c.has("--move-home") && old[homeField] != user[homeField] {
			if err := a.m.moveHome(old[homeField], user[homeField]); err != nil {
				return err
			}
		}
		a.m.handOverHome(old, user)
		return nil
	}
	return cmp.Or(a.setUserFields(user, c), a.users.setID(user, c, "--uid"), a.setShadowFields(user[nameField], c))
}

func (a *accountFiles) setShadowFields(name string, c invocation) error {
	shadow := a.shadows.find(nameField, name)
	if shadow == nil {
		return notModelled("a user who is not in /etc/shadow")
	}
	if hash := shadow[hashField]; c.has("--lock") {
		shadow[hashField] = "!" + strings.TrimPrefix(hash, "!")
	} else if c.has("--unlock") && hash != "!" { // usermod leaves no account without a password, and exits with 0 all the same
		shadow[hashField] = strings.TrimPrefix(hash, "!")
	}
	if days, given := c.options["--inactive"]; days == "-1" {
		shadow[inactiveField] = ""
	} else if given {
		shadow[inactiveField] = days
	}
	if date := c.options["--expiredate"]; date != "" {
		day, err := time.Parse(time.DateOnly, date)
		if err != nil {
			return notModelled("the date " + date)
		}
		shadow[expiresField] = strconv.FormatInt(day.Unix()/(24*60*60), 10)
	} else if c.has("--expiredate") {
		shadow[expiresField] = ""
	}
	return nil
}

func (m *Machine) moveHome(from, to string) error {
	if m.hasPath(to) {
		return exitWith(homeFailure, "directory %s exists", to)
	} else if !m.hasPath(from) {
		return nil
	}
	source, err1 := m.OpenFile(filepath.Dir(from), unix.O_PATH, 0)
	target, err2 := m.OpenFile(filepath.Dir(to), unix.O_PATH, 0)
	if errors.Join(err1, err2) != nil || source.RenameAt(filepath.Base(from), target, filepath.Base(to)) != nil {
		return exitWith(homeFailure, "cannot rename directory %s to %s", from, to)
	}
	return nil
}

// handOverHome gives the user's new numbers to what has the old ones, if the home is the user's.
func (m *Machine) handOverHome(old, user []string) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	home, err := m.find(user[homeField], followAll)
	if err != nil || home.node.UID != numberIn(old, idField) && home.node.UID != numberIn(user, idField) {
		return
	}
	home.node.visit(func(n *node) {
		if n.UID == numberIn(old, idField) {
			n.UID = numberIn(user, idField)
		}
		if n.GID == numberIn(old, gidField) {
			n.GID = numberIn(user, gidField)
		}
	})
}

func (a *accountFiles) userdel(c invocation) error {
	name := c.operands[0]
	user := a.users.find(nameField, name)
	if user == nil {
		return exitWith(6, "user '%s' does not exist", name)
	}
	a.users.remove(name)
	a.shadows.remove(name)
	for _, group := range a.groups {
		removeMember(group, name)
	}
	own := a.groups.find(nameField, name)
	isUnused := c.has("--force") || a.users.find(gidField, user[gidField]) == nil
	if own != nil && own[idField] == user[gidField] && own[membersField] == "" && isUnused && a.makesUserGroups() {
		a.groups.remove(name)
	}
	if c.has("--remove") {
		a.homeWork = func() error { return a.m.removeHome(user, c.has("--force")) }
	}
	return nil
}

func (m *Machine) removeHome(user []string, force bool) error {
	if found, err := m.Stat(user[homeField]); err == nil && system.InfoOf(found).UID != numberIn(user, idField) && !force {
		return exitWith(homeFailure, "%s not owned by %s, not removing", user[homeField], user[nameField])
	}
	return m.RemoveAll(user[homeField])
}

func (a *accountFiles) chpasswd(c invocation) error {
	if !c.has("--encrypted") {
		return notModelled("the hashing of passwords")
	}
	for line := range strings.Lines(c.input) {
		name, hash, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ":")
		shadow := a.shadows.find(nameField, name)
		if shadow == nil {
			return exitWith(1, "user '%s' does not exist", name)
		}
		shadow[hashField] = hash
	}
	return nil
}
