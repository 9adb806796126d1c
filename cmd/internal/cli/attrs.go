package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"agentd/cmd/internal/report"
	"agentd/cmd/internal/settings"
)

func attrsCommand() *cobra.Command {
	var explain, recipes bool
	cmd := &cobra.Command{
		Use:   "attrs [PATH]",
		Short: "Print the node's merged attributes, or explain one",
		Long: `Print the node's merged attributes. The run list, if there is one, is compiled, so that what recipes
set is included. No resource converges. In PATH, write \. for a dot that is part of a key.`,
		Example: `  agent attrs nginx.port --explain -N web1`,
		Args:    takes(0, 1),
		RunE: withRepo(func(i inspection, args []string) error {
			c, err := i.Attributes(recipes)
			if err != nil {
				return err
			}
			path := attributePath(args)
			v, err := c.Attribute(path)
			if err != nil {
				return i.Redacted(err)
			}
			if !explain {
				return i.out.Value(i.Secrets.Value(v), i.asJSON)
			}
			explained := report.ExplainAttribute(c, path, v, i.Secrets)
			return i.show(explained, func(out *report.Output) { out.Attributes(explained) })
		}),
	}
	cmd.Flags().BoolVar(&explain, "explain", false, "list every level that sets each value, with file and line, and which won")
	cmd.Flags().BoolVar(&recipes, "recipes", true, "with =false, run only attribute files")
	settings.AddFlags(cmd, settings.Compile)
	return addJSONFlag(cmd)
}

func attributePath(args []string) (path []string) {
	const escapedDot = "\x00"
	if len(args) == 0 || args[0] == "node" {
		return nil
	}
	for key := range strings.SplitSeq(strings.ReplaceAll(strings.TrimPrefix(args[0], "node."), `\.`, escapedDot), ".") {
		path = append(path, strings.ReplaceAll(key, escapedDot, "."))
	}
	return path
}
