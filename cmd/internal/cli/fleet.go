package cli

import (
	"context"
	"fmt"
	"math"
	"os"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"agentd/agent/fleet"
	"agentd/cmd/internal/report"
	"agentd/cmd/internal/settings"
)

func fleetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fleet",
		Short: "Ask about all the hosts that report to a NATS server",
		RunE:  offerSubcommands,
	}
	cmd.AddCommand(fleetInitCommand(), fleetPermissionsCommand(), fleetStatusCommand(), fleetWhyChangedCommand(), fleetTriggerCommand(), fleetForgetCommand(), fleetFactsCommand())
	cmd.AddCommand(fleetShowCommand(), fleetRunsCommand(), fleetPauseCommand(), fleetResumeCommand())
	cmd.AddCommand(fleetSetupCommand(), fleetEnrollCommand(), fleetRetireCommand())
	return cmd
}

// withFleet adds the fleet server's flags to cmd, and makes it connect as an operator before it calls work.
func withFleet(cmd *cobra.Command, work func(ctx context.Context, client *fleet.Client, args []string) error) *cobra.Command {
	settings.AddFlags(cmd, settings.Fleet)
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		client, err := connectFleet(cmd)
		if err != nil {
			return err
		}
		defer client.Close()
		return work(cmd.Context(), client, args)
	}
	return cmd
}

func connectFleet(cmd *cobra.Command) (*fleet.Client, error) {
	s, err := loadSettings(cmd, nil)
	if err != nil {
		return nil, err
	}
	return fleet.Connect(cmd.Context(), s.Fleet, "")
}

func fleetInitCommand() *cobra.Command {
	var replicas uint8
	var maxSize string
	cmd := &cobra.Command{
		Use:     "init",
		Short:   "Create the streams and buckets that the fleet needs",
		Long:    "Create the streams and buckets that the fleet needs. Repeating it changes only what its flags give.",
		Example: "  agent fleet init --replicas 3 --retention 90d",
		Args:    takes(0, 0),
	}
	cmd.Flags().Uint8Var(&replicas, "replicas", 0, "keep the data on `N` servers of a cluster (at first: 1)")
	cmd.Flags().String("retention", "", "drop reports older than this `AGE`, such as 90d (at first: 30d)")
	cmd.Flags().StringVar(&maxSize, "max-size", "", "drop the oldest reports beyond this `SIZE`, such as 20GiB; 0 for no limit (at first: 0)")
	return withFleet(addJSONFlag(cmd), func(ctx context.Context, client *fleet.Client, _ []string) (err error) {
		layout := fleet.Layout{Replicas: int(replicas)}
		// A bare 30 that was meant as days would wipe the reports.
		if layout.Retention, err = durationFlag(cmd, "retention"); err != nil || layout.Retention != 0 && layout.Retention < time.Hour {
			return fmt.Errorf(`--retention: must be an hour or more, such as "90d" or "12h", not %q`, cmd.Flag("retention").Value)
		}
		if maxSize != "" {
			size, err := humanize.ParseBytes(maxSize)
			if err != nil || size > math.MaxInt64 || size != 0 && size < 1e6 {
				return fmt.Errorf(`--max-size: must be 1MB or more, such as "20GiB", or 0 for no limit, not %q`, maxSize)
			}
			if layout.MaxBytes = int64(size); size == 0 {
				layout.MaxBytes = -1
			}
		}
		if layout, err = client.Init(ctx, layout); err != nil {
			return err
		}
		summary := map[string]int64{"replicas": int64(layout.Replicas), "retention_seconds": int64(layout.Retention.Seconds()), "max_bytes": max(layout.MaxBytes, 0)}
		return show(wantsJSON(cmd), summary, func(out *report.Output) {
			bound := fmt.Sprintf("%.4g days", layout.Retention.Hours()/24)
			if layout.MaxBytes > 0 {
				bound += ", up to " + humanize.IBytes(uint64(layout.MaxBytes))
			}
			out.Say(fmt.Sprintf("The fleet server is ready. Replicas: %d. Reports are kept for %s.", layout.Replicas, bound))
		})
	})
}

func fleetPermissionsCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "permissions NODE",
		Short:             "Print what a node's own account needs, for the server's configuration",
		Args:              takes(1, 1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if args[0] == "" {
				return fmt.Errorf("the node's name is empty; usage: %s", cmd.UseLine())
			}
			_, err := fmt.Fprintln(os.Stdout, fleet.NodePermissions(args[0]))
			return err
		},
	}
}
