package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"agentd/agent/push"
)

// confirmFlags outrank what a stage says about confirming.
type confirmFlags struct {
	confirm bool
	port    uint16
}

func (f *confirmFlags) addFlags(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.confirm, "confirm", false, "have a host roll its changes back unless a new login reaches it within --timeout; =false outranks the stage")
	cmd.Flags().Uint16Var(&f.port, "confirm-port", 0, "confirm on this ssh `PORT`, to which the run moves sshd; implies --confirm")
}

func (f *confirmFlags) apply(cmd *cobra.Command, rollout *push.Rollout, dryRun bool) error {
	hasPort := cmd.Flags().Changed("confirm-port")
	if hasPort && f.port == 0 {
		return errors.New("--confirm-port: must be a port from 1 to 65535")
	}
	for i := range rollout.Hosts {
		host := &rollout.Hosts[i]
		if hasPort {
			if !rollout.Dialer.UsesSSH(*host) {
				return fmt.Errorf("--confirm-port is for ssh, and %s is reached without it; give --confirm, and let the command of --via try both ports", host.Label())
			}
			host.Confirm, host.ConfirmPort = true, fmt.Sprint(f.port)
		}
		if cmd.Flags().Changed("confirm") {
			host.Confirm = f.confirm
		}
		host.Confirm = host.Confirm && !dryRun
	}
	return nil
}
