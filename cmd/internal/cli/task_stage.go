package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"agentd/agent/push"
	"agentd/cmd/internal/settings"
	"agentd/compiler"
	"agentd/converger/event"
)

// given reports whether the command is about other hosts.
func (f *hostFlags) given() (changed bool) {
	f.own.VisitAll(func(flag *pflag.Flag) { changed = changed || flag.Changed })
	return changed
}

// rollingSize reads --rolling, and returns nil if it is not given.
func (f *hostFlags) rollingSize(cmd *cobra.Command, text string) (func(hosts int) int, error) {
	switch {
	case !cmd.Flags().Changed("rolling"):
		return nil, nil
	case cmd.Flags().Changed("batch"):
		return nil, errors.New("--rolling finishes all the tasks on some hosts before the next, and --batch finishes each task on all hosts first; give only one")
	case f.stage == "" && len(f.names) == 0:
		return nil, errors.New("--rolling takes the hosts of a stage in turn; give --stage too")
	}
	return parseHostCount("rolling", text)
}

func runOnStage(cmd *cobra.Command, s *settings.All, flags *hostFlags, request compiler.TaskRequest, groupSize func(hosts int) int, trace bool) error {
	rollout, err := flags.rollout(cmd, s, nil)
	if err != nil {
		return err
	}
	if flags.batch == "" {
		rollout.Batch = 0
	}
	ends := showPush(rollout, s, func(stop context.Context, sink event.Sink) []*push.HostFinished {
		if groupSize != nil {
			return rollout.RollTasks(stop, request, groupSize, trace, sink)
		}
		return rollout.RunTasks(stop, request, trace, sink)
	})
	err = pushOutcome(ends, s.DetailedExitCode)
	if failed, is := errors.AsType[*exitError](err); is {
		failed.Text = "the tasks did not finish on every host"
	}
	return err
}

// applyStage gives settings the stage's attributes and environment, for a look at its tasks from here.
func (f *hostFlags) applyStage(cmd *cobra.Command, s *settings.All) error {
	if !f.given() {
		return nil
	}
	stage, hosts, err := f.choose(s.Repo, nil)
	if err != nil {
		return err
	}
	if stage.Environment != "" && !cmd.Flags().Changed("environment") {
		s.Environment = stage.Environment
	}
	if s.Pushed.Stage, s.Pushed.RunList = stage.File, hosts[0].RunList; hosts[0].Name != "" {
		s.NodeName = hosts[0].Name
	}
	return nil
}
