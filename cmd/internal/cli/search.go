package cli

import (
	"cmp"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"agentd/converger/value"
)

// nodeSummary is what the text shows of a node when no attribute is chosen.
var nodeSummary = []string{"chef_environment", "run_list", "roles", "fqdn", "ipaddress", "platform", "platform_version"}

func searchCommand() *cobra.Command {
	var attributes []string
	cmd := &cobra.Command{
		Use:   "search [INDEX] QUERY",
		Short: "Try a search of the repo's nodes, roles, environments or a data bag",
		Long: `Try a search, as a recipe would. INDEX is node, which is the default, role, environment or a data bag.
Text gives a summary of each node, and --json all that a recipe gets. Finding nothing is no failure.`,
		Example: `  agent search role:web
  agent search 'platform:debian AND packages:nginx' -a ipaddress -a facts.packages.nginx.version
  agent search users 'groups:admin' --json`,
		Args:              takes(1, 2),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: withRepo(func(i inspection, args []string) error {
			index, query := "node", args[len(args)-1]
			if len(args) == 2 {
				index = args[0]
			}
			if index == "node" && len(attributes) == 0 && !i.asJSON {
				attributes = nodeSummary
			}
			results, err := i.Search(index, query, attributes)
			switch {
			case err != nil:
				return err
			case i.asJSON:
				return i.out.JSON(i.Secrets.Value(results))
			case len(results) == 0:
				i.out.Say("Nothing matches.")
			}
			key := "id"
			if slices.Contains([]string{"node", "role", "environment"}, index) {
				key = "name"
			}
			for _, result := range results {
				fields := maps.Clone(result.(map[string]any))
				name, _ := value.Scalar(fields[key])
				delete(fields, key)
				err = cmp.Or(err, i.out.Value(i.Secrets.Value(map[string]any{name: fields}), false))
			}
			return err
		}),
	}
	cmd.Flags().StringArrayVarP(&attributes, "attribute", "a", nil, "show only the attribute or fact at this `PATH`, such as kernel.release; repeats")
	return addJSONFlag(cmd)
}
