package host

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"agentd/converger/command"
)

const (
	shell = "/bin/sh"
	// scriptPath is the first of exec.Cmd's ExtraFiles.
	scriptPath = "/dev/fd/3"
)

// newProcess settles what runs, where and as whom.
func newProcess(c command.Command) (*exec.Cmd, error) {
	// In a session of its own, a password prompt fails at once instead of waiting for the timeout.
	process := &exec.Cmd{Dir: c.Dir, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	// With an empty PATH a shell finds nothing, and with none it uses its own default.
	process.Env = slices.DeleteFunc(process.Environ(), func(variable string) bool { return variable == "PATH=" })
	if err := checkFolder(c.Dir); err != nil {
		return nil, err
	}
	if err := setIdentity(process, c.User, c.Group); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		if name == "" || strings.Contains(name, "=") {
			return nil, fmt.Errorf("%q cannot name an environment variable", name)
		}
		process.Env = append(process.Env, name+"="+c.Env[name])
	}

	process.Path, process.Args = shell, []string{"sh", "-c", "--", c.Line}
	if len(c.Args) > 0 {
		var err error
		if process.Path, err = findProgram(c.Args[0], cmp.Or(c.Env["PATH"], os.Getenv("PATH"), command.ToolPath())); err != nil {
			return nil, err
		}
		process.Args = slices.Clone(c.Args)
	}
	if c.Script != "" {
		process.Args = append(process.Args, scriptPath)
	}
	if c.Umask != nil {
		// The umask is shared by all the agent's threads, so a shell sets it and becomes the command.
		set := fmt.Sprintf(`umask %04o && exec "$0" "$@"`, uint32(c.Umask.Perm()))
		process.Path, process.Args = shell, append([]string{"sh", "-c", set, process.Path}, process.Args[1:]...)
	}
	return process, nil
}

// checkFolder spares the user exec's error, which blames the program.
func checkFolder(path string) error {
	if path == "" {
		return nil
	}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return missing("the working folder " + path + " does not exist; declare it first, with directory")
	case err == nil && !info.IsDir():
		err = syscall.ENOTDIR
	}
	return failure("run a command in", path, err)
}

// findProgram searches the command's PATH, where exec.LookPath knows only the agent's.
func findProgram(name, searchPath string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	if path, found := command.FindProgram(name, searchPath); found {
		return path, nil
	}
	return "", missing(fmt.Sprintf("there is no program %q in %s; install it first, or give its full path", name, searchPath))
}

func setIdentity(process *exec.Cmd, userName, groupName string) (err error) {
	if userName == "" && groupName == "" {
		return nil
	}
	self := uint32(os.Geteuid())
	identity := &syscall.Credential{Uid: self, NoSetGroups: userName == "" || self != 0}
	if userName != "" {
		user, groups, err := findLogin(userName, groupName != "")
		if err != nil {
			return err
		}
		if self != 0 && user.ID != self {
			return fmt.Errorf("only root can run a command as %s; run the agent as root, or leave user out", user.Name)
		}
		identity.Uid, identity.Gid, identity.Groups = user.ID, user.GID, groups
		process.Env = append(process.Env, "HOME="+user.Home, "USER="+user.Name, "LOGNAME="+user.Name)
	}
	if groupName != "" {
		identity.Gid, err = Groups.ID(groupName)
	}
	process.SysProcAttr.Credential = identity
	return err
}

// findLogin accepts a number that has no account only with a group, so that root's is never kept.
func findLogin(name string, hasGroup bool) (*Account, []uint32, error) {
	user, err := Users.find(name)
	if err != nil {
		return nil, nil, err
	}
	if user != nil {
		groups, err := Groups.groupsOf(user)
		return user, groups, err
	}
	id, isNumber := parseID(name)
	switch {
	case !isNumber:
		return nil, nil, Users.unknown(name)
	case !hasGroup:
		return nil, nil, missing("the user " + name + " has no account and so no group; create it first, or give group too")
	}
	return &Account{Name: name, ID: id, Home: "/"}, nil, nil
}
