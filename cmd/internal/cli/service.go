package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"agentd/agent/daemon"
	"agentd/cmd/internal/settings"
	"agentd/state"
)

const systemctlTimeout = 5 * time.Second

// pauseSettings loads the settings of pause and resume. A daemon goes on with its old settings when agentd.yaml is
// broken, so these commands go on too, but only if the state folder is no guess: the file may have named another.
func pauseSettings(cmd *cobra.Command) (*settings.All, error) {
	s, broken := loadSettings(cmd, nil)
	if broken == nil {
		return s, checkReachesService(cmd, s)
	}
	s, err := settings.LoadWithoutFile(cmd)
	if err != nil {
		return nil, broken
	}
	if !settings.NamesStateDir(cmd) {
		folder := ""
		if s.UsesSystemRepo() {
			folder, _ = serviceFolder()
		}
		if folder == "" {
			return nil, fmt.Errorf("%w\nTo %s before you correct that, name the state folder with --state-dir", broken, cmd.Name())
		}
		s.StateDir = folder
	}
	warn(fmt.Sprintf("going on without agentd.yaml, which you must correct: %v", broken))
	s.Fleet.URL = "" // the node's name and credentials may be in the file
	return s, nil
}

// checkReachesService refuses a pause or resume that would miss agentd.service. Whoever works in a repo of their own
// may mean that repo's state folder, and gets only a warning.
func checkReachesService(cmd *cobra.Command, s *settings.All) error {
	miss := missedService(cmd, s)
	switch {
	case miss == "":
	case s.UsesSystemRepo():
		return fmt.Errorf("cannot %s: %s", cmd.Name(), miss)
	default:
		warn(miss)
	}
	return nil
}

// missedService says how to reach agentd.service if it runs with another state folder than the command's, or is "".
// Whoever names a folder means that one.
func missedService(cmd *cobra.Command, s *settings.All) string {
	if settings.NamesStateDir(cmd) {
		return ""
	}
	if _, err := daemon.AskState(s.StateDir); !errors.Is(err, daemon.ErrDown) {
		return ""
	}
	folder, running := serviceFolder()
	if !running || folder == s.StateDir { // the daemon does not listen while it starts or stops
		return ""
	}
	advice := "with --state-dir " + folder
	if folder == "" {
		advice = "as root"
	}
	return fmt.Sprintf("agentd.service uses another state folder than %s; repeat the command %s", s.StateDir, advice)
}

// serviceFolder returns the state folder of agentd.service, or "" if this user cannot see it. It goes by the lock that
// the daemon holds, since the unit, its drop-ins and agentd.yaml may all have changed since the daemon started.
func serviceFolder() (folder string, running bool) {
	ctx, cancel := context.WithTimeout(context.Background(), systemctlTimeout)
	defer cancel()
	output, err := exec.CommandContext(ctx, "systemctl", "show", "--property=MainPID", "agentd.service").Output()
	pid, _ := strconv.Atoi(strings.TrimPrefix(strings.TrimSpace(string(output)), "MainPID="))
	if err != nil || pid == 0 {
		return "", false
	}
	folder, err = state.DaemonFolder(pid)
	return folder, folder != "" || errors.Is(err, os.ErrPermission)
}
