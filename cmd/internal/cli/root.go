// Package cli is the command line of agent and agentd. A command reads its flags and settings, hands the
// work to package agent, and shows the result through package report. Its error becomes the exit code.
// To add a command, write its constructor in a file of its own and list it in Agent.
package cli

import (
	"fmt"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"agentd/cmd/internal/settings"
	"agentd/converger/diag"
)

// version is set with -ldflags "-X agentd/cmd/internal/cli.version=1.2.3".
var version string

// Agent is the whole of the agent program. It does not return.
func Agent() {
	runProgram(func() *cobra.Command {
		root := &cobra.Command{
			Use:   "agent",
			Short: "Converge this host to its recipes, and explain what changed",
			Example: `  agent run --once -o demo     converge the built-in demo
  agent why-changed            explain the last run that changed anything`,
		}
		if len(os.Args) > 1 && os.Args[1] == "run" {
			// Defining the others' flags would take a twentieth of a small run.
			root.AddCommand(runCommand())
			return root
		}
		root.AddCommand(
			attrsCommand(), bundleCommand(), checkCommand(), compileCommand(), docsCommand(), factsCommand(),
			fleetCommand(), forgetCommand(), graphCommand(), importCommand(), initCommand(), lookupCommand(), packageFilesCommand(),
			pauseCommand(), planCommand(), pushCommand(), reportCommand(), resumeCommand(), rollbackCommand(), runCommand(),
			runsCommand(), searchCommand(), secretCommand(), showCommand(), statusCommand(), taskCommand(), testCommand(), triggerCommand(),
			whyChangedCommand(),
		)
		return root
	})
}

func execute(root *cobra.Command) error {
	root.Version = buildVersion()
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetFlagErrorFunc(explainFlagError)
	settings.AddFlags(root, settings.Folders)
	return root.Execute()
}

func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// offerSubcommands is the RunE of a command that only holds others.
func offerSubcommands(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return cmd.Help()
	}
	var known []string
	for _, sub := range cmd.Commands() {
		known = append(known, sub.Name())
	}
	return fmt.Errorf("%s has no command %q%s", cmd.Name(), args[0], diag.SuggestOrList(args[0], known))
}

// takes checks the number of a command's arguments.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("an argument is missing; usage: %s", cmd.UseLine())
		case len(args) > most:
			return fmt.Errorf("unexpected argument %q; usage: %s", args[most], cmd.UseLine())
		}
		return nil
	}
}
