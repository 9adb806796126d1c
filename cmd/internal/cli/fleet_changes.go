package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"agentd/agent/fleet"
	"agentd/cmd/internal/report"
)

func fleetWhyChangedCommand() *cobra.Command {
	var filter changeFilter
	var node string
	cmd := &cobra.Command{
		Use:   "why-changed [TARGET]",
		Short: "Explain what changed across the fleet, grouped by cause",
		Long: `Explain what changed across the fleet, grouped by cause. TARGET and the filters are those of
"agent why-changed". With no TARGET, --run or --since, it explains each node's last run that changed anything.`,
		Example: `  agent fleet why-changed 'service[nginx]' --since 1d
  agent fleet why-changed --cause drift --since 7d --json`,
		Args: takes(0, 1),
	}
	filter.addFlags(cmd)
	cmd.Flags().StringVar(&node, "node", "", "only changes on the node of this `NAME`")
	cmd.Flags().Uint32("limit", 0, fmt.Sprintf("take only the newest `N` changes, or all if 0 (default: all, but text shows %d causes)", defaultTextLimit))
	return withFleet(addJSONFlag(cmd), func(ctx context.Context, client *fleet.Client, args []string) (err error) {
		q := fleet.Query{Node: node, Latest: filter.run == "last"}
		if q.Latest {
			filter.run = ""
		}
		// Only "last" would need a history.
		if q.Query, err = filter.query(history{}, args); err != nil {
			return err
		}
		limit, _ := cmd.Flags().GetUint32("limit")
		q.Limit = int(limit)
		changes, garbled, err := client.Changes(ctx, q)
		if err == nil && len(changes) == 0 && cmd.Flags().Changed("node") {
			_, err = nodesWithRuns(ctx, client, []string{node}, nil)
		}
		if err != nil {
			return err
		}
		warnOfGarbled(garbled)
		out := report.NewOutput(os.Stdout)
		switch {
		case wantsJSON(cmd):
			err = out.FleetChangesJSON(changes)
		case len(changes) == 0:
			out.Say("No such change is reported.")
		case cmd.Flags().Changed("limit"):
			out.FleetChanges(changes, 0, time.Now())
		default:
			out.FleetChanges(changes, defaultTextLimit, time.Now())
		}
		return cmp.Or(err, out.Flush())
	})
}

// fleetPage is the page of `agent report --fleet`.
func fleetPage(cmd *cobra.Command, since string) (page []byte, err error) {
	if cmd.Flags().Changed("json") || cmd.Flags().Changed("limit") {
		return nil, errors.New("--fleet takes neither --json nor --limit; `agent fleet status` and `agent fleet why-changed` have the data as JSON")
	}
	var q fleet.Query
	if q.Since, err = parseSince(cmp.Or(since, "1d"), time.Now()); err != nil {
		return nil, err
	}
	client, err := connectFleet(cmd)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	nodes, err := client.Nodes(cmd.Context())
	if err != nil {
		return nil, err
	}
	nodes = append(nodes, unreportedNodes(cmd, nodes, false)...)
	f := report.Fleet{Now: time.Now(), Since: q.Since, Nodes: nodes}
	if f.Failures, err = client.Failures(cmd.Context(), nodes); err != nil {
		return nil, err
	}
	f.Changes, f.Garbled, err = client.Changes(cmd.Context(), q)
	return report.FleetHTML(f), err
}
