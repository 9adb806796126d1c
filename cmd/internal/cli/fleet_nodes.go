package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"agentd/agent/fleet"
	"agentd/cmd/internal/report"
)

// defaultStep is the time between two nodes' triggered runs.
const defaultStep = 100 * time.Millisecond

// selectNodes returns the nodes that match both the names, which may be globs, and the roles.
func selectNodes(ctx context.Context, client *fleet.Client, names, roles []string) ([]*fleet.Node, error) {
	nodes, err := client.Nodes(ctx)
	if err != nil {
		return nil, err
	}
	return selectAmong(nodes, names, roles)
}

func selectAmong(nodes []*fleet.Node, names, roles []string) ([]*fleet.Node, error) {
	selected, err := fleet.Select(nodes, names, roles)
	if err == nil && len(selected) == 0 && len(nodes) > 0 {
		err = errors.New("no node has both such a name and such a role; `agent fleet status --json` shows each node's roles")
	}
	return append([]*fleet.Node{}, selected...), err
}

// nodeChoice holds the flags of the commands that give nodes an order, which take all nodes only when told to.
type nodeChoice struct {
	roles []string
	all   bool
}

func (c *nodeChoice) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&c.roles, "role", nil, "only nodes with this `ROLE`; repeats")
	cmd.Flags().BoolVar(&c.all, "all", false, "every node")
}

// nodes returns at least one node. verb is what is to be done to them.
func (c *nodeChoice) nodes(ctx context.Context, client *fleet.Client, names []string, verb string) ([]*fleet.Node, error) {
	if c.all == (len(names)+len(c.roles) > 0) {
		return nil, errors.New("say which nodes: either names and --role, or --all")
	}
	nodes, err := selectNodes(ctx, client, names, c.roles)
	if err == nil && len(nodes) == 0 {
		err = errors.New("no node has reported, so there is none to " + verb)
	}
	return nodes, err
}

func fleetTriggerCommand() *cobra.Command {
	var chosen nodeChoice
	cmd := &cobra.Command{
		Use:   "trigger [NODE...]",
		Short: "Make nodes' daemons run, spread over time",
		Long: `Make nodes' daemons run, spread over time. NODE may be a glob. It does not wait for the runs.
It exits 1 if a node will not run, because it is paused or has no daemon connected.`,
		Example: "  agent fleet trigger --role web --spread 10m\n  agent fleet trigger 'db*'",
	}
	chosen.addFlags(cmd)
	cmd.Flags().String("spread", "", "start the runs at even steps across this `DURATION` (default: ten a second)")
	return withFleet(addJSONFlag(cmd), func(ctx context.Context, client *fleet.Client, names []string) error {
		s, err := loadSettings(cmd, nil)
		if err != nil {
			return err
		}
		nodes, err := chosen.nodes(ctx, client, names, "trigger")
		if err != nil {
			return err
		}
		spread := min(defaultStep*time.Duration(len(nodes)), fleet.LongestSpread)
		if flag := cmd.Flag("spread"); flag.Value.String() == "0" || flag.Value.String() == "0s" {
			spread = 0
		} else if flag.Changed {
			if spread, err = durationFlag(cmd, "spread"); err != nil || spread > fleet.LongestSpread {
				return fmt.Errorf(`--spread: must be a duration of a day at most, such as "10m", not %q`, flag.Value)
			}
		}
		outcomes := client.TriggerAs(ctx, nodes, operator(s), spread)
		err = show(wantsJSON(cmd), outcomes, func(out *report.Output) { out.Triggered(outcomes) })
		if slices.ContainsFunc(outcomes, func(t fleet.Triggered) bool { return !t.Triggered }) {
			return failure("")
		}
		return err
	})
}

func fleetForgetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "forget NODE...",
		Short: "Take retired nodes off the list, until they report again",
		Args:  takes(1, math.MaxInt),
	}
	return withFleet(addJSONFlag(cmd), func(ctx context.Context, client *fleet.Client, names []string) error {
		nodes, err := selectNodes(ctx, client, names, nil)
		if err != nil {
			return err
		}
		for _, n := range nodes {
			if err := client.Forget(ctx, n.Name); err != nil {
				return failure("cannot forget " + n.Name + ": " + err.Error())
			}
		}
		return show(wantsJSON(cmd), nodes, func(out *report.Output) {
			for _, n := range report.NodesByName(nodes) {
				out.Say("Forgot " + n.Name + ".")
			}
		})
	})
}
