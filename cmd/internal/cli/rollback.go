package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"agentd/agent"
	"agentd/agent/daemon"
	"agentd/cmd/internal/settings"
	"agentd/converger/event"
	"agentd/state"
)

func rollbackCommand() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "rollback RUN",
		Short: "Put back the files, links and modes that a run changed",
		Long: `Put back the files, folders, links, owners and modes that a run changed, and send the notifications that
those changes had. RUN is its number, or "last". It lists what it cannot undo: commands, packages and secret content.

A rollback is recorded as a run. The next run applies the recipes again, so mend them or pause first.`,
		Example: `  agent rollback 412 --dry-run
  agent pause --for 2h --reason "bad release" && agent rollback 412`,
		Args: takes(1, 1),
		RunE: withSettings(func(_ *cobra.Command, s *settings.All, args []string) error {
			number, err := history{Store: state.Open(s.StateDir, nil), dir: s.StateDir}.runNumber(args[0])
			if err != nil {
				return err
			}
			if !s.DryRun && watchedNow(s.StateDir) {
				return errors.New("nothing was rolled back, because the daemon watches the managed paths and would apply the recipes again at once; " +
					"first hold it off with `agent pause --for 1h --reason WHY`")
			}
			s.By = operator(s)
			return showRun(s, func(stop context.Context, sink event.Sink) (*event.RunFinished, error) {
				return agent.Rollback(stop, s.Settings, number, force, sink)
			})
		}),
	}
	cmd.Flags().BoolVar(&force, "force", false, "also overwrite what has changed since that run")
	addJSONFormatFlag(cmd)
	settings.AddFlags(cmd, settings.Converge|settings.Once)
	return cmd
}

// watchedNow reports whether a daemon would take a rollback for drift. An unreadable pause holds it off too.
func watchedNow(stateDir string) bool {
	if pause, err := agent.ReadPause(stateDir); pause != nil || err != nil {
		return false
	}
	live, err := daemon.AskState(stateDir)
	return err == nil && live.Watched > 0
}
