package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"agentd/agent/fleet"
	"agentd/converger/event"
	"agentd/state"
)

func fleetShowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "show NODE [RUN]",
		Short: "Show one run of a node, with what a failed command printed",
		Long:  `Show one run of a node, with its changes and what a failed command printed. RUN is its number or, by default, "last".`,
		Args:  takes(1, 2),
	}
	return withFleet(addJSONFlag(cmd), func(ctx context.Context, client *fleet.Client, args []string) (err error) {
		var number uint64
		if len(args) == 2 && args[1] != "last" {
			if number, err = parseRunNumber(args[1], "agent fleet runs"); err != nil {
				return err
			}
		}
		r, garbled, err := client.Run(ctx, args[0], number)
		if err != nil {
			return err
		}
		if warnOfGarbled(garbled); r == nil {
			return noSuchReport(ctx, client, args[0], number)
		}
		results := make([]*state.Explained, len(r.Results))
		for i, result := range r.Results {
			results[i] = &state.Explained{Result: result, Notifiers: make([]*state.Explained, len(result.Causes))}
		}
		p := newPrinter(wantsJSON(cmd))
		return cmp.Or(p.recordedRun(r.RunFinished, results), p.out.Flush())
	})
}

func noSuchReport(ctx context.Context, client *fleet.Client, node string, number uint64) error {
	nodes, err := nodesWithRuns(ctx, client, []string{node}, nil)
	switch {
	case err != nil:
		return err
	case len(nodes) > 1 || nodes[0].Name != node:
		return fmt.Errorf("name one node, such as %s, and not a glob", nodes[0].Name)
	case number == 0:
		return fmt.Errorf("the fleet server has no run of %s: it has reported none, or they have expired; `agent show last --host HOST` reads the host's own history", node)
	}
	return fmt.Errorf("the fleet server has no run %d of %s; `agent fleet runs NODE` lists those it has", number, node)
}

func warnOfGarbled(nodes []string) {
	if len(nodes) > 0 {
		warn(fmt.Sprintf("unreadable or incomplete reports are left out, from: %.500s", strings.Join(nodes, ", ")))
	}
}

// nodesWithRuns is selectNodes, but also finds by its whole name a node that was retired or forgotten, since its runs stay.
func nodesWithRuns(ctx context.Context, client *fleet.Client, names, roles []string) ([]*fleet.Node, error) {
	nodes, err := client.Nodes(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if _, unlisted := fleet.Select(nodes, []string{name}, nil); unlisted == nil || name == "" {
			continue
		}
		if last, _, err := client.Run(ctx, name, 0); err != nil {
			return nil, err
		} else if last != nil {
			nodes = append(nodes, &fleet.Node{Name: name})
		}
	}
	return selectAmong(nodes, names, roles)
}

func fleetRunsCommand() *cobra.Command {
	var roles []string
	var sinceText string
	cmd := &cobra.Command{
		Use:     "runs [NODE...]",
		Short:   "List the nodes' runs, newest first",
		Long:    "List the nodes' runs, newest first, with who asked for each. NODE may be a glob.",
		Example: "  agent fleet runs web1\n  agent fleet runs --role db --since 2h --json",
	}
	cmd.Flags().StringSliceVar(&roles, "role", nil, "only nodes with this `ROLE`; repeats")
	cmd.Flags().StringVar(&sinceText, "since", "", "only runs since this `TIME`: 90m, 7d, 2026-12-25 or \"2026-12-25 10:00\"")
	addLimitFlag(cmd, "runs")
	return withFleet(addJSONFlag(cmd), func(ctx context.Context, client *fleet.Client, names []string) (err error) {
		var since time.Time
		if cmd.Flags().Changed("since") {
			if since, err = parseSince(sinceText, time.Now()); err != nil {
				return err
			}
		}
		nodes, err := nodesWithRuns(ctx, client, names, roles)
		if err != nil {
			return err
		}
		p := newPrinter(wantsJSON(cmd))
		runs, more, err := fetchLimited(cmd, p.asJSON, func(limit int) ([]*event.RunFinished, error) {
			runs, garbled, err := client.Runs(ctx, nodes, since, limit)
			warnOfGarbled(garbled)
			return runs, err
		})
		switch {
		case err != nil:
			return err
		case p.asJSON:
			err = p.out.RunsJSON(runs)
		case len(runs) == 0:
			p.out.Say("No such run is reported.")
		default:
			p.out.FleetRuns(runs)
		}
		if more {
			p.out.Say("There are earlier runs; --limit 0 shows all.")
		}
		return cmp.Or(err, p.out.Flush())
	})
}
