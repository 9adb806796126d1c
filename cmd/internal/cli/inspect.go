package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"agentd/agent"
	"agentd/cmd/internal/settings"
)

// inspection is what the commands that look at a repo work with.
type inspection struct {
	*agent.Inspector
	printer
}

// withRecipes makes the RunE of a command whose arguments are recipe files.
func withRecipes(work func(inspection) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, files []string) error {
		s, err := loadSettings(cmd, files)
		if err != nil {
			return err
		}
		return inspectWith(cmd, s, work)
	}
}

// withRepo is withRecipes for a command whose arguments are something else.
func withRepo(work func(i inspection, args []string) error) func(*cobra.Command, []string) error {
	return withSettings(func(cmd *cobra.Command, s *settings.All, args []string) error {
		return inspectWith(cmd, s, func(i inspection) error { return work(i, args) })
	})
}

func inspectWith(cmd *cobra.Command, s *settings.All, work func(inspection) error) (err error) {
	log := logConsole(s)
	if s.Settings, err = agent.Pulled(s.Settings, log.Show); err != nil {
		return cmp.Or(err, log.Close())
	}
	i := inspection{agent.Inspect(cmd.Context(), s.Settings, log.Show), newPrinter(wantsJSON(cmd))}
	err = work(i)
	return cmp.Or(err, log.Close(), i.out.Flush())
}
