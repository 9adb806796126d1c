package cli

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"agentd/agent/daemon"
	"agentd/cmd/internal/report"
	"agentd/cmd/internal/settings"
	"agentd/converger/event"
	"agentd/state"
)

func triggerCommand() *cobra.Command {
	var wait bool
	cmd := &cobra.Command{
		Use:               "trigger",
		Short:             "Make the daemon run now",
		Long:              "Make the daemon run now, or as soon as its current run has ended. It does so during a pause too.",
		Args:              takes(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: withSettings(func(cmd *cobra.Command, s *settings.All, _ []string) error {
			outcome, err := daemon.AskForRunAs(s.StateDir, operator(s), wait)
			switch {
			case errors.Is(err, daemon.ErrDown):
				return fmt.Errorf("no daemon uses the state folder %s; start it, or use `agent run --once`", s.StateDir)
			case err != nil:
				return err
			case outcome == nil:
				return show(wantsJSON(cmd), map[string]bool{"triggered": true}, func(out *report.Output) {
					out.Say("A run is triggered; `agent status` follows it.")
				})
			}
			return showOutcome(outcome, s.StateDir, wantsJSON(cmd))
		}),
	}
	cmd.Flags().BoolVar(&wait, "wait", false, "wait for the run, show it, and exit as it does")
	return addJSONFlag(cmd)
}

func showOutcome(o *daemon.Outcome, stateDir string, asJSON bool) error {
	switch {
	case o.Busy:
		return &exitError{Code: exitBusy, Text: o.Error}
	case o.Died:
		return failure(o.Error)
	case o.Error != "":
		return errors.New(o.Error)
	}
	_, results, err := state.Open(stateDir, nil).Run(o.Run.Run)
	if err != nil {
		return failure(err.Error())
	}
	p := newPrinter(asJSON)
	if err = cmp.Or(p.recordedRun(o.Run, results), p.out.Flush()); o.Run.Status != event.Success {
		return failure("")
	}
	return err
}
