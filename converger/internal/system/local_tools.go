package system

import (
	"context"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

var systemFolders = []string{"/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"}

func (l local) ToolPath() string {
	folders := filepath.SplitList(Getenv(l, "PATH"))
	for _, folder := range systemFolders {
		if !slices.Contains(folders, folder) {
			folders = append(folders, folder)
		}
	}
	return strings.Join(folders, ":")
}

func (local) FindProgram(name, searchPath string) (path string, found bool) {
	for _, folder := range filepath.SplitList(searchPath) {
		if !filepath.IsAbs(folder) {
			continue
		}
		if path, err := exec.LookPath(filepath.Join(folder, name)); err == nil {
			return path, true
		}
	}
	return name, false
}

// sshOptions undo what an ssh_config may ask for on behalf of interactive logins, and what would break
// a session that carries data. Unlike scp's, they keep forwardings, on which a recipe may rely.
var sshOptions = []string{
	"-oRequestTTY=no", "-oPermitLocalCommand=no", "-oExitOnForwardFailure=no",
	"-oRemoteCommand=none",
	"-oSessionType=default", "-oStdinNull=no", "-oForkAfterAuthentication=no",
}

// SSHOptions asks ssh first, because an older ssh refuses the options that it does not know.
// IgnoreUnknown would not do, because on the command line it replaces the user's own list.
func (l local) SSHOptions() []string {
	program, _ := l.FindProgram("ssh", l.ToolPath())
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
