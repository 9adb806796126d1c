package cli

import (
	"errors"
	"io/fs"
	"time"

	"github.com/spf13/cobra"

	"agentd/agent"
	"agentd/agent/daemon"
	"agentd/cmd/internal/report"
)

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the last run, the next, and whatever needs attention",
		Long: `Show the last run, the next, any pause, owed notifications, flapping and what is no longer declared.
It works with the daemon down. It exits 1 if the last run failed or was stale, or a run is overdue, unless runs are paused.`,
		Args:              takes(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			maxAge, err := durationFlag(cmd, "max-age")
			if err != nil {
				return err
			}
			s, err := loadSettings(cmd, nil)
			if err != nil {
				return err
			}
			live, err := daemon.AskState(s.StateDir)
			if errors.Is(err, fs.ErrPermission) {
				return err
			}
			if live == nil {
				if miss := missedService(cmd, s); miss != "" {
					warn(miss)
				}
			}
			status := agent.ReadStatus(s.Settings, live)
			if err != nil && !errors.Is(err, daemon.ErrDown) {
				status.Health, status.Reason = agent.Failed, err.Error()
			}
			if maxAge != 0 {
				status.Demand(maxAge)
			}
			err = show(wantsJSON(cmd), status, func(out *report.Output) { out.Status(status, time.Now()) })
			if status.Health.NeedsAttention() {
				return failure("")
			}
			return err
		},
	}
	cmd.Flags().String("max-age", "", "also be overdue if no run began within this `DURATION`; for hosts with a timer")
	return alsoOnHost(addJSONFlag(cmd))
}
