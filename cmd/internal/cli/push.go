package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/spf13/cobra"

	"agentd/agent/push"
	"agentd/cmd/internal/settings"
	"agentd/converger/event"
)

func pushCommand() *cobra.Command {
	var flags hostFlags
	var confirming confirmFlags
	cmd := &cobra.Command{
		Use:   "push [HOST...]",
		Short: "Converge other hosts, which need nothing installed",
		Long: `Converge other hosts, which need nothing installed: send this binary and the repo, and run there.

A HOST is [USER@]NAME[:PORT] for ssh, or docker://NAME. With --stage, it picks one of the stage's hosts.`,
		Example: `  agent push web1 web2 -o std_nginx --sudo
  agent push --stage production --roles web --batch 2
  agent push web1 -o std_sshd --sudo --confirm
  agent push --via 'chroot /mnt sh' -o 'role[base]'`,
		RunE: withSettings(func(cmd *cobra.Command, s *settings.All, named []string) error {
			if cmd.Flags().Changed("max-failures") && !cmd.Flags().Changed("batch") {
				return errors.New("--max-failures holds back later batches, and without --batch all hosts start at once; give both")
			}
			rollout, err := flags.rollout(cmd, s, named)
			if err == nil {
				err = confirming.apply(cmd, rollout, s.DryRun)
			}
			if err != nil {
				return err
			}
			ends := showPush(rollout, s, func(stop context.Context, _ event.Sink) []*push.HostFinished { return rollout.Run(stop) })
			return pushOutcome(ends, s.DetailedExitCode)
		}),
	}
	flags.addFlags(cmd)
	confirming.addFlags(cmd)
	addJSONFormatFlag(cmd)
	settings.AddFlags(cmd, settings.Compile|settings.Once)
	settings.AddNamedFlags(cmd, "dry-run", "format", "lock-timeout", "run-timeout", "prune")
	return cmd
}

func showPush(rollout *push.Rollout, s *settings.All, run func(context.Context, event.Sink) []*push.HostFinished) []*push.HostFinished {
	stop, abort := watchSignals()
	context.AfterFunc(abort, func() { exit(failure("left at once by a second signal; each host stops after its current resource")) })
	console := runConsole(s)
	defer context.AfterFunc(stop, func() { console.Notice("stopping each host after its current resource; signal again to leave at once") })()

	rollout.Events, rollout.Finished = console.From, console.HostFinished
	ends := run(stop, console.Show)
	console.PushFinished(ends)
	if err := console.Close(); err != nil && !errors.Is(err, syscall.EPIPE) {
		fmt.Fprintf(os.Stderr, "warning: some of the output is lost: %v; `agent show last --host HOST` has a host's changes\n", err)
	}
	return ends
}

func pushOutcome(ends []*push.HostFinished, detailed bool) error {
	count, changed := map[push.Status]int{}, false
	for _, end := range ends {
		count[end.Status]++
		changed = changed || end.Run != nil && end.Run.Changed+end.Run.Unknown > 0
	}
	failed := &exitError{Code: exitFailed, Text: fmt.Sprintf("%d of %d hosts did not converge", len(ends)-count[push.Success], len(ends))}
	switch started := len(ends) - count[push.Skipped]; {
	case count[push.Success] == len(ends) && detailed && changed:
		return errChanged
	case count[push.Success] == len(ends):
		return nil
	case started > 0 && count[push.Busy] == started:
		failed.Code = exitBusy
	case started > 0 && count[push.Busy]+count[push.Refused] == started:
		failed.Code = exitNotBegun
	}
	return failed
}
