package cli

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"agentd/agent/fleet"
	"agentd/cmd/internal/report"
	"agentd/compiler"
	"agentd/converger/event"
	"agentd/cookbooks"
)

func fleetStatusCommand() *cobra.Command {
	var roles []string
	var strict bool
	cmd := &cobra.Command{
		Use:   "status [NODE...]",
		Short: "Show each node's last run, and which are failing, paused or silent",
		Long: `Show each node's last run, worst first, and the failures grouped by error. NODE may be a glob.
It exits 1 if a node is failed, silent, overdue, stale or unreadable.`,
	}
	cmd.Flags().StringSliceVar(&roles, "role", nil, "only nodes with this `ROLE`; repeats")
	cmd.Flags().String("max-age", "", "also take a node for silent if it has not reported within this `DURATION`")
	cmd.Flags().BoolVar(&strict, "strict", false, "also exit 1 if a node in nodes/ has never reported, and list such nodes in JSON")
	return withFleet(addJSONFlag(cmd), func(ctx context.Context, client *fleet.Client, names []string) error {
		maxAge, err := durationFlag(cmd, "max-age")
		if err != nil {
			return err
		}
		reported, err := client.Nodes(ctx)
		if err != nil {
			return err
		}
		// Without --strict, the exit code and the JSON go by these alone.
		nodes, unmatched := selectAmong(reported, names, roles)
		if err = unmatched; strict || !wantsJSON(cmd) {
			nodes, err = selectAmong(append(reported, unreportedNodes(cmd, reported, len(roles) > 0 || wantsJSON(cmd))...), names, roles)
		}
		if err != nil {
			return err
		}
		for i := 0; i < len(nodes) && maxAge != 0; i++ {
			nodes[i].Demand(maxAge)
		}
		err = show(wantsJSON(cmd), nodes, func(out *report.Output) {
			if len(nodes) == 0 {
				out.Say("No node has reported. Each does after its next run with nats_url.")
			} else {
				out.Nodes(nodes, failedActions(ctx, client, nodes), time.Now())
			}
		})
		if unmatched != nil && !strict {
			return unmatched
		}
		if slices.ContainsFunc(nodes, func(n *fleet.Node) bool { return n.Health.NeedsAttention() || strict && n.Health == fleet.Unreported }) {
			return failure("")
		}
		return err
	})
}

// failedActions only warns of an error, since the exit code is about the nodes.
func failedActions(ctx context.Context, client *fleet.Client, nodes []*fleet.Node) map[string]*event.Result {
	ctx, cancel := context.WithTimeout(ctx, fleet.Patience)
	defer cancel()
	failures, err := client.Failures(ctx, nodes)
	if err != nil {
		warn("some failures are shown without the command's status and output: " + err.Error())
	}
	return failures
}

// unreportedNodes returns the nodes that have a file in the repo and are not among those that reported.
// Their roles cost a read of each file. A repo that cannot be read is only a warning, since the server's list still holds.
func unreportedNodes(cmd *cobra.Command, reported []*fleet.Node, withRoles bool) (unreported []*fleet.Node) {
	s, err := loadSettings(cmd, nil)
	if err != nil {
		return nil // connecting has reported it
	}
	options := compiler.Options{Repo: s.Repo, Embedded: cookbooks.FS, RunList: s.RunList, Environment: s.Environment, RunListOptional: true}
	repo := compiler.Open(options)
	names, failed := repo.NodeNames()
	known := make(map[string]bool, len(reported))
	for _, n := range reported {
		known[n.Name] = true
	}
	for _, name := range names {
		if known[name] {
			continue
		}
		n := &fleet.Node{Name: name, Status: fleet.Status{Health: fleet.Unreported, Reason: "it is in nodes/, and the server has no report of it"}}
		if unreported = append(unreported, n); withRoles {
			options.NodeName = name
			loaded, err := repo.LoadAnother(options)
			if failed = cmp.Or(failed, err); err == nil {
				n.Roles = loaded.Roles()
			}
		}
	}
	if failed != nil {
		warn("nodes that have never reported may be left out: " + failed.Error())
	}
	return unreported
}
