package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"agentd/agent"
	"agentd/cmd/internal/report"
	"agentd/cmd/internal/settings"
)

func forgetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "forget TARGET",
		Short: "Drop the notifications owed to a resource, or stop listing it as no longer declared",
		Long: `Drop the notifications owed to TARGET, and stop listing it as no longer declared, so that --prune leaves it alone.
TARGET is a type[name], a path or a glob. Nothing on the host changes. "agent status" lists what can be forgotten.`,
		Example: `  agent forget 'service[old-app]'`,
		Args:    takes(1, 1),
		RunE: withSettings(func(cmd *cobra.Command, s *settings.All, args []string) error {
			q, err := targetQuery(args[0])
			if err != nil {
				return err
			}
			gone, err := agent.Forget(cmd.Context(), s.Settings, func(name string) bool {
				return name == q.Resource || name == q.Path || q.Match != nil && q.Match(name)
			})
			if err != nil {
				return err
			}
			if len(gone.Owed)+len(gone.Undeclared) == 0 {
				return fmt.Errorf("%s is owed nothing, and is not listed as no longer declared; `agent status` shows what is", args[0])
			}
			return show(wantsJSON(cmd), gone, func(out *report.Output) {
				for _, owed := range gone.Owed {
					out.Say("Forgot the notification " + owed.Action + " " + owed.Target)
				}
				for _, item := range gone.Undeclared {
					out.Say("Forgot " + item.Resource + ", which is no longer declared")
				}
			})
		}),
	}
	cmd.Flags().String("lock-timeout", "", "wait this `DURATION` for a run to end (default: do not wait)")
	return addJSONFlag(cmd)
}
