package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"agentd/cmd/internal/report"
	"agentd/cmd/internal/settings"
)

func graphCommand() *cobra.Command {
	var asMermaid bool
	var format string
	cmd := &cobra.Command{
		Use:     "graph [FILE...]",
		Short:   "Draw includes and notifications, as DOT or Mermaid",
		Example: `  agent graph -o web | dot -Tsvg > web.svg`,
		RunE: withRecipes(func(i inspection) error {
			if format != "dot" && format != "mermaid" && format != "json" {
				return fmt.Errorf("--format is %q; choose from dot, mermaid, json", format)
			}
			_, outline, err := i.Compile()
			if err != nil {
				return err
			}
			switch graph := report.NewGraph(outline, i.Secrets); {
			case i.asJSON || format == "json":
				return i.out.JSON(graph)
			case asMermaid || format == "mermaid":
				i.out.Mermaid(graph)
			default:
				i.out.DOT(graph)
			}
			return nil
		}),
	}
	cmd.Flags().StringVar(&format, "format", "dot", "the graph's `FORMAT`: dot, mermaid or json")
	cmd.Flags().BoolVar(&asMermaid, "mermaid", false, "the same as --format mermaid")
	settings.KeepFlag(cmd, "format")
	settings.AddFlags(cmd, settings.Compile)
	return addJSONFlag(cmd)
}
