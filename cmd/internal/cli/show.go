package cli

import (
	"agentd/converger/event"
	"agentd/state"
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"
)

func showCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "show RUN",
		Short:             "Show one run's changes and failures",
		Long:              `Show one run's changes and failures. RUN is its number, or "last".`,
		Args:              takes(1, 1),
		ValidArgsFunction: cobra.FixedCompletions([]string{"last"}, cobra.ShellCompDirectiveNoFileComp),
		RunE: withHistory(func(h history, args []string) error {
			number, err := h.runNumber(args[0])
			if err != nil {
				return err
			}
			run, results, err := h.Run(number)
			switch {
			case err != nil:
				return err
			case run == nil:
				return h.noSuchRun(number)
			}
			return h.recordedRun(run, results)
		}),
	}
	return alsoOnHost(addJSONFlag(cmd))
}

func (p printer) recordedRun(run *event.RunFinished, results []*state.Explained) error {
	if p.asJSON {
		return p.out.RunJSON(run, results)
	}
	p.out.Run(run, results)
	return nil
}

func (h history) runNumber(text string) (uint64, error) {
	if text != "last" {
		return parseRunNumber(text, "agent runs")
	}
	runs, err := h.Runs(1)
	if err != nil {
		return 0, err
	}
	if len(runs) == 0 {
		return 0, errors.New(h.noRuns())
	}
	return runs[0].Run, nil
}

// parseRunNumber names, in its error, the command that lists the runs.
func parseRunNumber(text, lister string) (uint64, error) {
	number, err := strconv.ParseUint(text, 10, 63)
	if err != nil || number == 0 {
		return 0, fmt.Errorf("%q is not a run; give a number from `%s`, or \"last\"", text, lister)
	}
	return number, nil
}
