package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agentd/cmd/internal/importer"
	"agentd/cmd/internal/importer/project"
	"agentd/cmd/internal/report"
)

func importCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "import " + strings.Join(importer.Tools(), "|") + " SOURCE DEST",
		Short: "Translate a repo that is written in Ruby",
		Long: `Translate a repo, or one cookbook, into the new or empty folder DEST. The source is parsed by this
host's ruby, and is never run or changed. A line that cannot be translated exactly becomes a call of
unported, which fails when it is reached. The exit code is 1 if there is such a line.`,
		Args: cobra.ExactArgs(3),
		RunE: func(cmd *cobra.Command, args []string) error {
			results, err := importer.Import(cmd.Context(), args[0], args[1], args[2])
			if err != nil {
				return err
			}
			err = show(asJSON, results, func(out *report.Output) { out.Import(results) })
			if err == nil && slices.ContainsFunc(results, func(r project.Result) bool { return r.Status == project.Partial }) {
				return failure("")
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON")
	return cmd
}
