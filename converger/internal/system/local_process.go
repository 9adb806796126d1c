package system

import (
	"cmp"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"syscall"
)

const (
	shell = "/bin/sh"
	// scriptPath is the first of exec.Cmd's ExtraFiles.
	scriptPath = "/dev/fd/3"
)

// newProcess settles what runs, where and as whom.
func (l local) newProcess(p Process) (*exec.Cmd, error) {
	// In a session of its own, a password prompt fails at once instead of waiting for the timeout.
	process := &exec.Cmd{Dir: p.Dir, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	// With an empty PATH a shell finds nothing, and with none it uses its own default.
	process.Env = slices.DeleteFunc(l.Environ(), func(variable string) bool { return variable == "PATH=" })
	if p.Dir != "" {
		folder, err := Abs(l, p.Dir)
		if err != nil {
			return nil, err
		}
		process.Env = append(process.Env, "PWD="+folder)
	}
	if login := p.Login; login != nil {
		process.SysProcAttr.Credential = &syscall.Credential{Uid: login.UID, Gid: login.GID, Groups: login.Groups, NoSetGroups: login.KeepsGroups}
		if login.Name != "" {
			process.Env = append(process.Env, "HOME="+login.Home, "USER="+login.Name, "LOGNAME="+login.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.Env)) {
		process.Env = append(process.Env, name+"="+p.Env[name])
	}

	process.Path, process.Args = shell, []string{"sh", "-c", "--", p.Line}
	if len(p.Args) > 0 {
		var err error
		if process.Path, err = l.programPath(p.Args[0], cmp.Or(p.Env["PATH"], Getenv(l, "PATH"), l.ToolPath())); err != nil {
			return nil, err
		}
		process.Args = slices.Clone(p.Args)
	}
	if p.Script != "" {
		process.Args = append(process.Args, scriptPath)
	}
	if p.Umask != nil {
		// The umask is shared by all the agent's threads, so a shell sets it and becomes the command.
		set := fmt.Sprintf(`umask %04o && exec "$0" "$@"`, uint32(p.Umask.Perm()))
		process.Path, process.Args = shell, append([]string{"sh", "-c", set, process.Path}, process.Args[1:]...)
	}
	return process, nil
}

// programPath searches the command's PATH, where exec.LookPath knows only the agent's.
func (l local) programPath(name, searchPath string) (string, error) {
	if strings.Contains(name, "/") {
		return name, nil
	}
	if path, found := l.FindProgram(name, searchPath); found {
		return path, nil
	}
	return "", Missing(fmt.Sprintf("there is no program %q in %s; install it first, or give its full path", name, searchPath))
}
