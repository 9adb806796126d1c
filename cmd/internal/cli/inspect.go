package cli

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"agentd/agent"
	"agentd/cmd/internal/report"
	"agentd/cmd/internal/settings"
)

// inspection is what the commands that look at a repo work with.
type inspection struct {
	*agent.Inspector
	out *report.Output
}

// withRecipes makes the RunE of a command whose arguments are recipe files.
func withRecipes(work func(inspection) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, files []string) error { return inspectRepo(cmd, files, work) }
}

func inspectRepo(cmd *cobra.Command, files []string, work func(inspection) error) error {
	s, err := loadSettings(cmd, files)
	if err != nil {
		return err
	}
	return inspectWith(cmd, s, work)
}

func inspectWith(cmd *cobra.Command, s *settings.All, work func(inspection) error) (err error) {
	log := logConsole(s)
	if s.Settings, err = agent.Pulled(s.Settings, log.Show); err != nil {
		return cmp.Or(err, log.Close())
	}
	i := inspection{agent.Inspect(cmd.Context(), s.Settings, log.Show), report.NewOutput(os.Stdout)}
	err = work(i)
	return cmp.Or(err, log.Close(), i.out.Flush())
}
