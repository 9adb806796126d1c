package cli

import "github.com/spf13/cobra"

func runsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "runs",
		Short:             "List runs, newest first",
		Args:              takes(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	cmd.RunE = withHistory(func(h history, _ []string) error {
		runs, more, err := fetchLimited(cmd, h.asJSON, h.Runs)
		switch {
		case err != nil:
			return err
		case h.asJSON:
			return h.out.RunsJSON(runs)
		case len(runs) == 0:
			h.out.Say(h.noRuns())
		default:
			h.out.Runs(runs)
		}
		if more {
			h.out.Say("There are earlier runs; --limit 0 shows all.")
		}
		return nil
	})
	addLimitFlag(cmd, "runs")
	return alsoOnHost(addJSONFlag(cmd))
}
