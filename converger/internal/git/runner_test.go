package git_test

import (
	"strings"
	"testing"

	"agentd/converger/command"
	"agentd/converger/internal/git"
	"agentd/converger/internal/pretend"
	"agentd/converger/internal/system"
)

// withOpenSSH is a machine whose ssh takes one option.
type withOpenSSH struct{ *pretend.Machine }

func (withOpenSSH) SSHOptions() []string { return []string{"-oRequestTTY=no"} }

func TestGitKeepsTheUsersSSH(t *testing.T) {
	for _, c := range []struct{ variable, value, configured, want string }{
		{want: "ssh -oRequestTTY=no"},
		{configured: "ssh -i key\n", want: "ssh -i key -oRequestTTY=no"},
		{configured: "plink\n"},
		{variable: "GIT_SSH", value: "/opt/wrapper"},
		{variable: "GIT_SSH_COMMAND", value: "ssh -4", configured: "ssh -6\n", want: "ssh -4 -oRequestTTY=no"},
	} {
		machine := pretend.New()
		machine.Install("ssh", func(*pretend.Machine, system.Process) command.Result { return command.Result{} })
		machine.Env[c.variable] = c.value
		runner := git.Runner{System: withOpenSSH{machine}, Start: func(command.Command) (command.Result, error) { return command.Result{Stdout: c.configured}, nil }}
		if got := runner.Command("fetch").Env["GIT_SSH_COMMAND"]; got != c.want {
			t.Errorf("%+v gave %q", c, got)
		}
	}
}

func TestWhichVariablesGitDoesNotInherit(t *testing.T) {
	machine := pretend.New()
	machine.Env["GIT_DIR"], machine.Env["GIT_TRACE"], machine.Env["GIT_TERMINAL_PROMPT"] = "/hook", "1", "1"
	for want, runner := range map[string]git.Runner{
		"env -u GIT_DIR git -c a=b status":           {Settings: []string{"a=b"}},
		"env -u GIT_TRACE env -u GIT_DIR git status": {Isolated: true},
		"git status": {Base: command.Command{Env: map[string]string{"GIT_DIR": "/meant"}}},
	} {
		runner.System, runner.Base.Dir = machine, "/srv/app"
		c := runner.Command("status")
		if got := strings.Join(c.Args, " "); got != want || c.Env["GIT_TERMINAL_PROMPT"] != "0" || c.Env["GIT_CEILING_DIRECTORIES"] != "/srv" {
			t.Errorf("got %q with %v, want %q", got, c.Env, want)
		}
	}
}
