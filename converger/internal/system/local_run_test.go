package system

import (
	"io/fs"
	"strings"
	"testing"

	"agentd/converger/command"
	"agentd/converger/redact"
)

func TestLocalRunsCommands(t *testing.T) {
	for _, c := range []struct {
		command command.Command
		want    command.Result
	}{
		{command.Command{Line: "cat; echo $A >&2; exit 3", Input: "in", Env: map[string]string{"A": "b"}}, command.Result{Stdout: "in", Stderr: "b\n", Status: 3}},
		{command.Command{Args: []string{"sh"}, Script: "umask; pwd", Dir: "/", Umask: new(fs.FileMode(0o27)), Whole: true}, command.Result{Stdout: "0027\n/\n"}},
		{command.Command{Line: "kill -TERM $$"}, command.Result{Status: 143}},
	} {
		if got, err := Local().Run(t.Context(), Process{Command: c.command, Secrets: redact.New(nil)}); err != nil || got != c.want {
			t.Errorf("%+v: got %+v, %v", c.command, got, err)
		}
	}
}

func TestToolsAreFoundWhateverThePath(t *testing.T) {
	t.Setenv("PATH", "relative:/bin")
	local := Local()
	if got := local.ToolPath(); got != "relative:/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin" {
		t.Errorf("got %s", got)
	}
	if path, found := local.FindProgram("sh", local.ToolPath()); path != "/bin/sh" || !found {
		t.Errorf("found %s", path)
	}
	_, err := local.Run(t.Context(), Process{Command: command.Command{Args: []string{"no-such-program"}}})
	if err == nil || !strings.Contains(err.Error(), `there is no program "no-such-program" in relative:/bin`) {
		t.Errorf("got %v", err)
	}
}
