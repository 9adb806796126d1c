package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"agentd/agent"
	"agentd/cmd/internal/settings"
	"agentd/compiler"
	"agentd/converger/event"
)

func taskCommand() *cobra.Command {
	var flags hostFlags
	var rolling string
	var list, prerequisites, trace bool
	cmd := &cobra.Command{
		Use:   "task NAME[ARGS]... [KEY=VALUE...]",
		Short: "Run tasks, here or on the hosts of a stage",
		Long: `Run tasks from the cookbooks' tasks/*.tengo, each once and after those that it needs.
KEY=VALUE sets an environment variable, and args.KEY.`,
		Example: `  agent task --list
  agent task 'app:release[v2]' VERBOSE=1
  agent task --stage production deploy
  agent task --stage production --rolling 25% deploy`,
		RunE: func(cmd *cobra.Command, words []string) error {
			request := taskRequest(words)
			listing := list || prerequisites
			if !listing && len(request.Calls) == 0 {
				return errors.New("name a task to run; `agent task --list` shows them")
			}
			groupSize, err := flags.rollingSize(cmd, rolling)
			if err != nil {
				return err
			}
			request.Rolling = groupSize != nil
			s, err := loadSettings(cmd, nil)
			switch {
			case err != nil:
				return err
			case listing:
				return listTasks(cmd, s, &flags, request, prerequisites)
			case flags.given():
				return runOnStage(cmd, s, &flags, request, groupSize, trace)
			}
			s.By = operator(s)
			return showRun(s, func(stop context.Context, sink event.Sink) (*event.RunFinished, error) {
				pulled, err := agent.Pulled(s.Settings, sink)
				if err != nil {
					return nil, err
				}
				return agent.RunTasks(stop, pulled, request, trace, sink)
			})
		},
	}
	flags.addFlags(cmd)
	cmd.Flags().Lookup("max-failures").Usage = "go on without up to `N` hosts that fail"
	cmd.Flags().Lookup("batch").Usage = "run each task on `N` hosts, or N%, at a time, and on all before the next task (default: all at once); this does not keep hosts serving in a deploy, as --rolling does"
	cmd.Flags().StringVar(&rolling, "rolling", "", "finish all the tasks on `N` hosts, or N%, before the next begin, and take them back after a failure")
	cmd.Flags().BoolVarP(&list, "list", "T", false, "list the tasks, and run none")
	cmd.Flags().BoolVarP(&prerequisites, "prereqs", "P", false, "list the tasks with their needs and hooks, and run none")
	cmd.Flags().BoolVarP(&trace, "trace", "t", false, "log each task as it begins, with those that led to it")
	addJSONFormatFlag(cmd)
	settings.AddFlags(cmd, settings.Compile|settings.Converge|settings.Once)
	return cmd
}

func taskRequest(words []string) compiler.TaskRequest {
	request := compiler.TaskRequest{Variables: map[string]string{}}
	for _, word := range words {
		if key, text, assigns := strings.Cut(word, "="); assigns && key != "" && !strings.ContainsAny(key, "[:") {
			request.Variables[key] = text
		} else {
			request.Calls = append(request.Calls, word)
		}
	}
	return request
}

func listTasks(cmd *cobra.Command, s *settings.All, flags *hostFlags, request compiler.TaskRequest, prerequisites bool) error {
	if err := flags.applyStage(cmd, s); err != nil {
		return err
	}
	return inspectWith(cmd, s, func(i inspection) error {
		tasks, err := i.Tasks(request)
		switch {
		case err != nil:
			return err
		case s.Format == settings.JSON:
			return i.out.JSON(tasks)
		case len(tasks) == 0:
			_, err := fmt.Fprintln(os.Stderr, "there are no tasks; define some in cookbooks/NAME/tasks/default.tengo")
			return err
		}
		i.out.Tasks(tasks, prerequisites)
		return nil
	})
}
