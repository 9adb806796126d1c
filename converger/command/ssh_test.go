package command

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// oldSSH installs an ssh that refuses the options which match a shell pattern, as OpenSSH does.
func oldSSH(t *testing.T, unknown string) string {
	t.Helper()
	program := filepath.Join(t.TempDir(), "ssh")
	script := "#!/bin/sh\ncase $* in " + unknown + ") echo 'Bad configuration option' >&2; exit 255;; esac\necho OpenSSH_7 >&2\n"
	if err := os.WriteFile(program, []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", filepath.Dir(program))
	return program
}

func TestOldSSHGetsOnlyOptionsThatItKnows(t *testing.T) {
	const oldest = "-oRequestTTY=no -oPermitLocalCommand=no -oExitOnForwardFailure=no"
	for unknown, want := range map[string]string{
		"*SessionType*|*StdinNull*|*ForkAfter*":                 oldest + " -oRemoteCommand=none",
		"*SessionType*|*StdinNull*|*ForkAfter*|*RemoteCommand*": oldest,
		"*-o*": "",
	} {
		if got := strings.Join(SSHOptions(oldSSH(t, unknown)), " "); got != want {
			t.Errorf("an ssh without %s got %q, want %q", unknown, got, want)
		}
	}
}

func TestGitKeepsTheUsersSSH(t *testing.T) {
	options := " " + strings.Join(SSHOptions(oldSSH(t, "*SessionType*")), " ")
	t.Setenv("GIT_SSH", "")
	t.Setenv("GIT_SSH_COMMAND", "")
	for _, c := range []struct{ variable, value, configured, want string }{
		{want: "ssh" + options},
		{configured: "ssh -i key", want: "ssh -i key" + options},
		{configured: "plink"},
		{variable: "GIT_SSH", value: "/opt/wrapper"},
		{variable: "GIT_SSH_COMMAND", value: "ssh -4", configured: "ssh -6", want: "ssh -4" + options},
	} {
		if got := GitSSHCommand(map[string]string{c.variable: c.value}, c.configured); got != c.want {
			t.Errorf("%+v gave %q", c, got)
		}
	}
}
