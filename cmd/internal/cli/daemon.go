package cli

import (
	"fmt"
	"os"
	"syscall"

	"github.com/spf13/cobra"

	"agentd/agent/daemon"
	"agentd/cmd/internal/settings"
)

const aboutSettings = `Each setting is also a variable (--state-dir is AGENTD_STATE_DIR) and a key in the repo's
agentd.yaml (state_dir). A flag beats a variable, which beats the file.`

// Agentd is the whole of the agentd program. It does not return.
func Agentd() { runProgram(agentdCommand) }

func agentdCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "agentd [FILE...]",
		Short: "Converge this host now, and then on a schedule",
		Long:  "Converge this host now, and then on a schedule.\n\n" + aboutSettings,
		Args:  cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, files []string) error {
			return runDaemon(func() (*settings.All, error) { return settings.Load(cmd, files) })
		},
	}
	settings.AddFlags(cmd, settings.Compile|settings.Converge|settings.Whole|settings.Daemon)
	return cmd
}

// runDaemon calls load now, and at each reload.
func runDaemon(load func() (*settings.All, error)) error {
	stop, abort, signals := watchDaemonSignals()
	configure := func() (daemon.Config, error) {
		s, err := load()
		if err != nil {
			return daemon.Config{}, err
		}
		return daemonConfig(s)
	}
	config, err := configure()
	if err != nil {
		return err
	}
	d := daemon.New(config, configure)
	go func() {
		for received := range signals {
			if received == syscall.SIGHUP {
				d.Reload()
			} else {
				d.Trigger("SIGUSR1", true)
			}
		}
	}()
	if err := d.Run(stop, abort); err != nil || abort.Err() == nil {
		return err
	}
	return errAborted
}

func daemonConfig(s *settings.All) (daemon.Config, error) {
	// Otherwise `agentd status` would become a daemon that fails every half hour.
	for _, file := range s.Files {
		if _, err := os.Stat(file); err != nil {
			return daemon.Config{}, fmt.Errorf("cannot use the recipe file: %w; the daemon's arguments are recipe files, and `agent --help` lists the commands", err)
		}
	}
	asJSON := s.Format == settings.JSON
	return daemon.Config{
		Settings: s.Settings, Schedule: s.Schedule, Splay: s.Splay, Watch: s.Watch, MetricsAddr: s.MetricsAddr,
		Log: daemon.NewLog(string(s.LogLevel), asJSON), JSONLog: asJSON,
	}, nil
}
