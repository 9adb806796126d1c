package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"agentd/agent"
	"agentd/agent/fleet"
	"agentd/cmd/internal/report"
)

func fleetPauseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pause [NODE...]",
		Short: "Hold off nodes' unattended runs",
		Long: `Hold off nodes' unattended runs, as "agent pause" does on each. NODE may be a glob.
It names each node that it cannot pause, because no daemon is connected or the agent is too old, and then exits 1.`,
		Example: `  agent fleet pause --role db --for 2h --reason "failover"`,
	}
	addPauseFlags(cmd)
	return withPauseOrder(cmd, func() (order fleet.PauseOrder, err error) {
		order.Reason = cmd.Flag("reason").Value.String()
		order.For, err = durationFlag(cmd, "for")
		return order, err
	})
}

func fleetResumeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resume [NODE...]",
		Short: "End nodes' pauses",
		Long: `End nodes' pauses, whoever set them, as "agent resume" does on each. NODE may be a glob.
It names each node that it cannot resume, because no daemon is connected or the agent is too old, and then exits 1.`,
	}
	return withPauseOrder(cmd, func() (fleet.PauseOrder, error) { return fleet.PauseOrder{Resume: true}, nil })
}

// withPauseOrder makes cmd give an order to the nodes that its arguments choose.
func withPauseOrder(cmd *cobra.Command, makeOrder func() (fleet.PauseOrder, error)) *cobra.Command {
	var chosen nodeChoice
	chosen.addFlags(cmd)
	return withFleet(addJSONFlag(cmd), func(ctx context.Context, client *fleet.Client, names []string) error {
		order, err := makeOrder()
		if err != nil {
			return err
		}
		nodes, err := chosen.nodes(ctx, client, names, cmd.Name())
		if err != nil {
			return err
		}
		order.By = agent.CurrentOperator("").String()
		outcomes := client.Pause(ctx, nodes, order)
		err = show(wantsJSON(cmd), outcomes, func(out *report.Output) { out.PauseOutcomes(outcomes, order.Resume) })
		if slices.ContainsFunc(outcomes, func(o fleet.PauseOutcome) bool { return !o.Done }) {
			return failure("")
		}
		return err
	})
}
