package cli

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"agentd/agent"
	"agentd/agent/daemon"
	"agentd/cmd/internal/report"
	"agentd/cmd/internal/settings"
	"agentd/converger/event"
	"agentd/state"
)

func pauseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pause",
		Short: "Hold off unattended runs",
		Long: `Hold off the runs of the schedule, of --watch and of "run --once --scheduled". The pause survives a restart,
and replaces any earlier one. "agent trigger" and "agent run --once" still run.`,
		Example:           `  agent pause --for 2h --reason "debugging nginx"`,
		Args:              takes(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			span, err := durationFlag(cmd, "for")
			if err != nil {
				return err
			}
			s, err := pauseSettings(cmd)
			if err != nil {
				return err
			}
			pause := &agent.Pause{By: agent.CurrentOperator("").User, Reason: cmd.Flag("reason").Value.String(), Since: time.Now().UTC()}
			if span != 0 {
				pause.Until = pause.Since.Add(span)
			}
			earlier, _ := agent.ReadPause(s.StateDir) // a damaged one is replaced
			if err := agent.SetPause(s.StateDir, pause); err != nil {
				return fmt.Errorf("cannot pause: %w", err)
			}
			announcePause(s)
			return show(wantsJSON(cmd), pause, func(out *report.Output) {
				out.Say("Unattended runs from " + s.StateDir + " are " + pause.Error())
				if earlier != nil {
					out.Say("Before, they were " + earlier.Error())
				}
				if runs, _ := state.Open(s.StateDir, nil).Runs(1); len(runs) > 0 && runs[0].Status == event.Running {
					out.Say(fmt.Sprintf("Run %d is in progress, and will finish.", runs[0].Run))
				}
			})
		},
	}
	addPauseFlags(cmd)
	return addJSONFlag(cmd)
}

func resumeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "resume",
		Short:             "End a pause; the daemon makes up for a run that it held off",
		Args:              takes(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := pauseSettings(cmd)
			if err != nil {
				return err
			}
			pause, damage := agent.ReadPause(s.StateDir)
			if err := agent.SetPause(s.StateDir, nil); err != nil {
				return fmt.Errorf("cannot resume: %w", err)
			}
			announcePause(s)
			return show(wantsJSON(cmd), pause, func(out *report.Output) {
				switch {
				case pause != nil:
					out.Say("Resumed. Runs were " + pause.Error())
				case damage != nil:
					out.Say("Resumed. The pause could not be read.")
				default:
					out.Say("Runs were not paused.")
				}
			})
		},
	}
	return addJSONFlag(cmd)
}

// announcePause tells the daemon and the fleet that the pause has changed. The runs may get their node's name from a flag,
// which these commands lack, and a report under the host name would then add a node that does not exist.
func announcePause(s *settings.All) {
	daemon.Nudge(s.StateDir)
	host := s.Settings
	if s.Unnamed && s.Fleet.URL != "" {
		if runs, _ := state.Open(s.StateDir, nil).Runs(1); len(runs) > 0 { // the report tells of a history that cannot be read
			host.NodeName = cmp.Or(runs[0].Node, host.NodeName)
		} else if _, err := daemon.AskState(s.StateDir); err == nil {
			return // only the daemon knows the name, and it reports the pause too
		}
	}
	agent.TellFleet(host, warn)
}

func addPauseFlags(cmd *cobra.Command) {
	cmd.Flags().String("for", "", "end the pause after this `DURATION`, such as 90m or 2d (default: at resume)")
	cmd.Flags().String("reason", "", "`TEXT` that tells others why")
}
