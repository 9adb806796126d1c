package system

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// oldSSH installs an ssh that refuses the options which match a shell pattern, as OpenSSH does.
func oldSSH(t *testing.T, unknown string) {
	t.Helper()
	program := filepath.Join(t.TempDir(), "ssh")
	script := "#!/bin/sh\ncase $* in " + unknown + ") echo 'Bad configuration option' >&2; exit 255;; esac\necho OpenSSH_7 >&2\n"
	if err := os.WriteFile(program, []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", filepath.Dir(program))
}

func TestOldSSHGetsOnlyOptionsThatItKnows(t *testing.T) {
	const oldest = "-oRequestTTY=no -oPermitLocalCommand=no -oExitOnForwardFailure=no"
	for unknown, want := range map[string]string{
		"*SessionType*|*StdinNull*|*ForkAfter*":                 oldest + " -oRemoteCommand=none",
		"*SessionType*|*StdinNull*|*ForkAfter*|*RemoteCommand*": oldest,
		"*-o*": "",
	} {
		oldSSH(t, unknown)
		if got := strings.Join(Local().SSHOptions(), " "); got != want {
			t.Errorf("an ssh without %s got %q, want %q", unknown, got, want)
		}
	}
}
