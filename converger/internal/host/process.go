package host

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"syscall"

	"agentd/converger/command"
	"agentd/converger/internal/system"
)

// start is the one place from which a command reaches the System. It checks the command, and looks up whom it runs as.
func (h *Host) start(ctx context.Context, c command.Command) (command.Result, error) {
	if ctx.Err() != nil {
		return command.Result{}, context.Cause(ctx)
	}
	if c.InHome {
		c.Dir = h.FolderOf(c)
	}
	if err := h.checkFolder(c.Dir); err != nil {
		return command.Result{}, err
	}
	login, err := h.login(c)
	if err != nil {
		return command.Result{}, err
	}
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		if name == "" || strings.Contains(name, "=") {
			return command.Result{}, fmt.Errorf("%q cannot name an environment variable", name)
		}
	}
	if h.checking && c.Purpose == command.Question {
		c.Purpose = command.Check
	}
	return h.session.Run(ctx, h.System, system.Process{Command: c, Login: login, Secrets: h.Secrets})
}

// FolderOf returns a command's working folder. A user's home counts only if it exists, as for a login.
func (h *Host) FolderOf(c command.Command) string {
	if !c.InHome || c.User == "" {
		return c.Dir
	}
	defer h.IgnoreDoubts()()
	user, _ := h.Users.Find(c.User) // the command itself reports a failure
	if user == nil {
		return c.Dir
	} else if exists, _ := h.Exists(user.Home); !exists {
		return c.Dir
	} else if c.Dir == "" {
		return user.Home
	}
	return command.Command{Dir: user.Home}.Path(c.Dir)
}

// checkFolder spares the user exec's error, which blames the program.
func (h *Host) checkFolder(path string) error {
	if path == "" {
		return nil
	}
	info, err := h.System.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && h.Assumes():
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return Missing("the working folder " + path + " does not exist; declare it first, with directory")
	case err == nil && !info.IsDir():
		err = syscall.ENOTDIR
	}
	return failure("run a command in", path, err)
}

// login returns nil if neither a user nor a group is given.
func (h *Host) login(c command.Command) (_ *system.Login, err error) {
	userName, groupName := c.User, c.Group
	if userName == "" && groupName == "" {
		return nil, nil
	}
	login := &system.Login{UID: h.self.UID, KeepsGroups: userName == "" || h.self.UID != 0}
	if userName != "" {
		user, groups, err := h.findUser(userName, groupName != "" || c.NoLogin)
		if err != nil {
			return nil, err
		}
		if h.self.UID != 0 && user.ID != h.self.UID {
			return nil, fmt.Errorf("only root can run a command as %s; run the agent as root, or leave user out", user.Name)
		}
		login.UID, login.GID, login.Groups, login.Name, login.Home = user.ID, user.GID, groups, user.Name, user.Home
		if c.NoLogin {
			login = &system.Login{UID: user.ID, GID: h.self.GID, KeepsGroups: true}
		}
	}
	if groupName != "" {
		login.GID, err = h.Groups.ID(groupName)
	}
	return login, err
}

// findUser accepts a number that has no account only with a group, so that root's is never kept.
func (h *Host) findUser(name string, hasGroup bool) (*Account, []uint32, error) {
	user, err := h.Users.need(name)
	if err != nil {
		return nil, nil, err
	}
	if user != nil {
		groups, err := h.Groups.groupsOf(user)
		return user, groups, err
	}
	id, isNumber := parseID(name)
	switch {
	case !isNumber:
		return nil, nil, h.Users.unknown(name)
	case !hasGroup:
		return nil, nil, Missing("the user " + name + " has no account and so no group; create it first, or give group too")
	}
	return &Account{Name: name, ID: id, Home: "/"}, nil, nil
}
