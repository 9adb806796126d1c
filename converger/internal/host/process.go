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
	if err := h.checkFolder(c.Dir); err != nil {
		return command.Result{}, err
	}
	login, err := h.login(c.User, c.Group)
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
	return h.System.Run(ctx, system.Process{Command: c, Login: login, Secrets: h.Secrets})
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
func (h *Host) login(userName, groupName string) (_ *system.Login, err error) {
	if userName == "" && groupName == "" {
		return nil, nil
	}
	login := &system.Login{UID: h.self.UID, KeepsGroups: userName == "" || h.self.UID != 0}
	if userName != "" {
		user, groups, err := h.findUser(userName, groupName != "")
		if err != nil {
			return nil, err
		}
		if h.self.UID != 0 && user.ID != h.self.UID {
			return nil, fmt.Errorf("only root can run a command as %s; run the agent as root, or leave user out", user.Name)
		}
		login.UID, login.GID, login.Groups, login.Name, login.Home = user.ID, user.GID, groups, user.Name, user.Home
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
