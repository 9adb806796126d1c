package git

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"agentd/converger/command"
	"agentd/converger/internal/host"
	"agentd/converger/internal/system"
)

// Runner runs git in one working tree.
type Runner struct {
	System system.System
	// Start runs a command. Without it, the System does so, until Context ends.
	Start   func(command.Command) (command.Result, error)
	Context context.Context
	// Base gives each command its user, environment and timeout. Its Dir is the top of the working tree.
	Base command.Command
	// Settings are passed with -c, each as "name=value".
	Settings []string
	// Isolated keeps all of the agent's GIT_ variables from git, and not only those that name a repository.
	Isolated bool
}

// repositoryVariables reach an agent that a git hook started, and would make git work on the hook's repository.
var repositoryVariables = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR",
	"GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH", "GIT_NAMESPACE",
}

// Run runs git with these arguments. A status other than zero is no error.
func (r Runner) Run(args ...string) (command.Result, error) {
	if r.Start == nil {
		return host.New(r.System).Run(r.Context, r.Command(args...))
	}
	return r.Start(r.Command(args...))
}

// Command returns the command for these arguments. For one that may reach a remote, it first asks git which ssh it uses.
func (r Runner) Command(args ...string) command.Command {
	c := r.Base
	c.Env = map[string]string{
		"PATH": r.System.ToolPath(), "GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0",
		// With the ceiling, a damaged checkout is an error instead of part of a repository around it.
		"GIT_CEILING_DIRECTORIES": filepath.Dir(c.Dir),
	}
	maps.Copy(c.Env, r.Base.Env)
	if args[0] == "fetch" || args[0] == "ls-remote" || args[0] == "submodule" && slices.Contains(args, "update") {
		// Whatever makes this fail also fails the command itself, which then reports it.
		configured, _ := r.Run("config", "--get", "core.sshCommand")
		if ssh := r.sshCommand(c.Env, strings.TrimSpace(configured.Stdout)); ssh != "" {
			c.Env["GIT_SSH_COMMAND"] = ssh
		}
	}
	c.Args = []string{"git"}
	for _, setting := range r.Settings {
		c.Args = append(c.Args, "-c", setting)
	}
	c.Args = append(c.Args, args...)
	for _, variable := range r.System.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		_, replaced := c.Env[name]
		if !replaced && (slices.Contains(repositoryVariables, name) || r.Isolated && strings.HasPrefix(name, "GIT_")) {
			c.Args = append([]string{"env", "-u", name}, c.Args...)
		}
	}
	return c
}

// sshCommand adds the System's options to the ssh that git would run, so that it works whatever ssh_config
// sets up for logins. configured is core.sshCommand. It returns "" if the user has chosen some other program.
func (r Runner) sshCommand(env map[string]string, configured string) string {
	variable := func(name string) string { return cmp.Or(env[name], system.Getenv(r.System, name)) }
	line := cmp.Or(variable("GIT_SSH_COMMAND"), configured)
	if line == "" && variable("GIT_SSH") == "" {
		line = "ssh"
	}
	program, _, _ := strings.Cut(line, " ")
	if program == "ssh" {
		program, _ = r.System.FindProgram(program, cmp.Or(env["PATH"], r.System.ToolPath()))
	}
	// The options are known only for the agent's own ssh.
	if own, found := r.System.FindProgram("ssh", r.System.ToolPath()); !found || filepath.Clean(program) != own {
		return ""
	}
	return line + " " + strings.Join(r.System.SSHOptions(), " ")
}
