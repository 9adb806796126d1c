package cli

import (
	"github.com/spf13/cobra"

	"agentd/cmd/internal/report"
	"agentd/cmd/internal/settings"
)

func compileCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compile [FILE...]",
		Short: "Print the resource collection, without converging it",
		Long: `Print the resource collection. Each property is captured, with its value, or late, and names the
attributes that it was made from. Recipe code runs, with its shell calls and lookups; no resource does.`,
		RunE: withRecipes(func(i inspection) error {
			c, outline, err := i.Compile()
			if err != nil {
				return err
			}
			declared := report.Describe(c.Collection, outline, i.Secrets)
			return i.show(declared, func(out *report.Output) { out.Collection(declared) })
		}),
	}
	settings.AddFlags(cmd, settings.Compile)
	return addJSONFlag(cmd)
}
