package command

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// sshOptions undo what an ssh_config may ask for on behalf of interactive logins, and what would break
// a session that carries data. Unlike scp's, they keep forwardings, on which a recipe may rely.
var sshOptions = []string{
	"-oRequestTTY=no", "-oPermitLocalCommand=no", "-oExitOnForwardFailure=no",
	"-oRemoteCommand=none",
	"-oSessionType=default", "-oStdinNull=no", "-oForkAfterAuthentication=no",
}

// SSHOptions returns the options with which this ssh program runs a command over clean pipes.
// There are none for a program that is not OpenSSH.
//
// An older ssh refuses the options that it does not know, so it is asked first. IgnoreUnknown would
// not do, because on the command line it replaces the user's own list.
func SSHOptions(program string) []string {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	// These are the numbers of options that OpenSSH 8.7, 7.6 and 5.9 know.
	for _, known := range []int{7, 4, 3} {
		options := slices.Clip(sshOptions[:known])
		// With -V, ssh exits once it has read the options before it.
		version, err := exec.CommandContext(ctx, program, append(options, "-V")...).CombinedOutput()
		if err == nil && strings.Contains(string(version), "OpenSSH") {
			return options
		}
	}
	return nil
}

// GitSSHCommand returns a GIT_SSH_COMMAND that adds SSHOptions to the ssh which git would run, given
// the variables that are added to git's environment and its setting core.sshCommand. It returns ""
// if the user has chosen some other program.
func GitSSHCommand(env map[string]string, configured string) string {
	variable := func(name string) string { return cmp.Or(env[name], os.Getenv(name)) }
	line := cmp.Or(variable("GIT_SSH_COMMAND"), configured)
	if line == "" && variable("GIT_SSH") == "" {
		line = "ssh"
	}
	program, _, _ := strings.Cut(line, " ")
	// The question about options is asked as the agent, so only of the agent's own ssh.
	own, found := FindProgram("ssh", ToolPath())
	if program == "ssh" {
		program, _ = FindProgram(program, cmp.Or(env["PATH"], ToolPath()))
	}
	if !found || filepath.Clean(program) != own {
		return ""
	}
	return line + " " + strings.Join(SSHOptions(own), " ")
}
