package cli

import (
	"github.com/spf13/cobra"

	"agentd/agent/remote"
	"agentd/cmd/internal/report"
	"agentd/cmd/internal/settings"
)

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [FILE...]",
		Short: "Find mistakes in a repo or in files, without running anything",
		Long: `Find syntax errors, unknown names and confusions of the compile and converge phases, in the given
files or else in the whole repo. No command runs and nothing changes. The exit code is 1 if there
are findings. The comment "// agent:ignore RULE", on a line or above it, silences one.`,
		RunE: withRecipes(func(i inspection) error {
			findings, err := i.Check(remote.CheckStages)
			if err != nil {
				return err
			}
			err = i.show(findings, func(out *report.Output) { out.Findings(findings) })
			if err == nil && len(findings) > 0 {
				return failure("")
			}
			return err
		}),
	}
	settings.Harmless(cmd)
	return addJSONFlag(cmd)
}
