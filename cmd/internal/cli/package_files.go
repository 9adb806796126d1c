package cli

import (
	"github.com/spf13/cobra"

	"agentd/cmd/internal/manual"
	"agentd/cmd/internal/settings"
)

func packageFilesCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "package-files FOLDER",
		Short:  "Write the man pages, completions and commented agentd.yaml that a package holds",
		Hidden: true,
		Args:   takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			agentd := agentdCommand()
			settings.AddFlags(agentd, settings.Folders)
			files, err := manual.Generate(cmd.Root(), agentd)
			if err != nil {
				return err
			}
			return writeFiles(args[0], files)
		},
	}
}
