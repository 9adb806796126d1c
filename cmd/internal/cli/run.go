package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/spf13/cobra"

	"agentd/agent"
	"agentd/agent/daemon"
	"agentd/cmd/internal/report"
	"agentd/cmd/internal/settings"
	"agentd/compiler"
	"agentd/converger/event"
)

func runCommand() *cobra.Command {
	var once, scheduled bool
	cmd := &cobra.Command{
		Use:   "run [FILE...]",
		Short: "Converge this host, once or on a schedule",
		Long: `Converge this host to the recipe files given, or else to its run list.
With --once it makes one run. Without, it stays and runs on a schedule, as agentd does.

` + aboutSettings,
		Example: `  agent run --once site.tengo --dry-run
  agent run --once -o 'role[web]' -j overrides.json`,
		RunE: func(cmd *cobra.Command, files []string) error {
			load := func() (*settings.All, error) { return loadSettings(cmd, files) }
			switch {
			case scheduled && !once:
				return errors.New("--scheduled is for a timer's runs; add --once, or leave it out to start the daemon")
			case !once:
				return runDaemon(load)
			}
			s, err := load()
			if err != nil {
				return err
			}
			if scheduled {
				return runScheduled(s)
			}
			return runOnce(s)
		},
	}
	cmd.Flags().BoolVar(&once, "once", false, "make one run and exit")
	cmd.Flags().BoolVar(&scheduled, "scheduled", false, "with --once, for a timer: do nothing during a pause or without a run list")
	addJSONFormatFlag(cmd)
	settings.AddFlags(cmd, settings.Compile|settings.Converge|settings.Whole|settings.Once|settings.Daemon)
	return cmd
}

func runOnce(s *settings.All) error {
	return showRun(s, func(stop context.Context, sink event.Sink) (*event.RunFinished, error) {
		return agent.Run(stop, s.Settings, sink)
	})
}

// runScheduled does not fail where the daemon would only wait.
func runScheduled(s *settings.All) error {
	s.Unattended, s.RunTimeout = true, cmp.Or(s.RunTimeout, agent.DefaultRunTimeout)
	if err := agent.NoteTimer(s.Settings, s.Schedule.Timer(s.Splay)); err != nil {
		warn("the fleet may not learn this timer's schedule: " + err.Error())
	}
	pause, err := agent.ReadPause(s.StateDir)
	if pause != nil {
		err = pause
	}
	if err == nil {
		err = runOnce(s)
	} else {
		agent.TellFleet(s.Settings, warn)
	}
	if _, paused := errors.AsType[*agent.Pause](err); paused || errors.Is(err, compiler.ErrNoRunList) {
		fmt.Fprintln(os.Stderr, "no run:", report.Printable(err.Error()))
		return nil
	}
	// A timer has taken over from any daemon that is down, whose schedule no longer says what is overdue.
	if _, down := daemon.AskState(s.StateDir); errors.Is(down, daemon.ErrDown) && !s.DryRun {
		_ = agent.DaemonNote.Remove(s.StateDir) // at worst, status mentions that daemon
	}
	return err
}

// runner makes one run. Cancelling stop ends it after the current resource.
type runner func(stop context.Context, sink event.Sink) (*event.RunFinished, error)

// showRun makes a run on the console, and turns its end into an exit code.
func showRun(s *settings.All, start runner) error {
	paceHeap()
	stop, abort := watchSignals()
	context.AfterFunc(abort, func() { exit(errAborted) })

	run, err := converge(stop, start, runConsole(s))
	switch {
	case err != nil:
		return err
	case run.Status != event.Success:
		return failure(run.Error)
	case s.DetailedExitCode && run.Changed+run.Unknown > 0:
		return errChanged
	}
	return nil
}

func converge(stop context.Context, start runner, console *report.Console) (*event.RunFinished, error) {
	defer func() {
		// The exit code is about the host, so lost output does not alter it.
		if err := console.Close(); err != nil && !errors.Is(err, syscall.EPIPE) {
			fmt.Fprintf(os.Stderr, "warning: some of the run's output is lost: %v; `agent show last` has its changes\n", err)
		}
	}()
	defer context.AfterFunc(stop, func() { console.Notice("stopping after the current resource; signal again to stop at once") })()
	return start(stop, console.Show)
}
