package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"agentd/agent"
	"agentd/cmd/internal/report"
	"agentd/cmd/internal/settings"
	"agentd/converger/diag"
)

var planFormats = []string{"text", "markdown", "json"}

// planFlags are the flags of agent plan.
type planFlags struct {
	from, to, format string
	options          agent.PlanOptions
}

func planCommand() *cobra.Command {
	var f planFlags
	cmd := &cobra.Command{
		Use:   "plan [NODE...]",
		Short: "Show what an edit of the repo would change, on every node",
		Long: `Compare what each node's resources ask for at two versions of the repo. NODE may be a glob.
No host is needed. Recipes get no command, network, environment, secret or file from outside the repo,
so it is safe on a branch that nobody has read. It exits 1 if a node does not compile at --to.`,
		Example: `  agent plan                                       the working tree against HEAD
  agent plan 'web*' --from origin/main --to HEAD
  agent plan --from HEAD~1 --format markdown       for a pull request comment`,
		ValidArgsFunction: completeNames("nodes"),
		RunE:              f.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&f.from, "from", "", "the older version's git `REF` (default: HEAD)")
	flags.StringVar(&f.to, "to", "", "the newer version's git `REF` (default: the working tree, with its untracked files)")
	flags.StringVar(&f.options.Stage, "stage", "", "compare the hosts of the stage with this `NAME`, in place of the folder nodes")
	flags.StringVar(&f.options.Platform, "platform", "", "the `NAME` of the stock facts for a node that has no saved ones (default: debian-12)")
	flags.StringVar(&f.format, "format", "text", "the output's `FORMAT`: text, markdown or json")
	flags.Bool("detailed-exitcode", false, "exit 2 if anything differs")
	settings.KeepFlag(cmd, "format")
	addJSONFormatFlag(cmd)
	for name, complete := range map[string]cobra.CompletionFunc{
		"format": cobra.FixedCompletions(planFormats, cobra.ShellCompDirectiveNoFileComp),
		"stage":  completeNames("stages"), "from": cobra.NoFileCompletions, "to": cobra.NoFileCompletions, "platform": cobra.NoFileCompletions,
	} {
		_ = cmd.RegisterFlagCompletionFunc(name, complete) // This fails only for a flag that was never defined.
	}
	return cmd
}

func (f *planFlags) check(cmd *cobra.Command) error {
	// An unset shell variable must not choose other versions or nodes.
	for _, name := range []string{"from", "to", "stage", "platform"} {
		if flag := cmd.Flags().Lookup(name); flag.Changed && flag.Value.String() == "" {
			return fmt.Errorf("--%s: is empty; give a value, or leave it out", name)
		}
	}
	switch {
	case !slices.Contains(planFormats, f.format):
		return fmt.Errorf("--format: cannot be %q%s", f.format, diag.SuggestOrList(f.format, planFormats))
	case wantsJSON(cmd) && cmd.Flags().Changed("format") && f.format != "json":
		return fmt.Errorf("--json contradicts --format %s; give one of them", f.format)
	case wantsJSON(cmd):
		f.format = "json"
	}
	return nil
}

func (f *planFlags) run(cmd *cobra.Command, nodes []string) error {
	if err := f.check(cmd); err != nil {
		return err
	}
	s, err := settings.LoadWithoutFile(cmd)
	if err != nil {
		return err
	}
	var warnings []string
	f.options.Nodes = nodes
	result, err := watchPlan(cmd.Context(), f.options, func(ctx context.Context, options agent.PlanOptions) (*agent.PlanResult, error) {
		return agent.PlanRefs(ctx, s.Settings, f.from, f.to, options, func(text string) {
			warnings = append(warnings, text)
			warn(text)
		})
	})
	if err != nil {
		return err
	}
	err = show(f.format == "json", result, func(out *report.Output) {
		if f.format == "markdown" {
			out.PlanMarkdown(result, warnings)
		} else {
			out.Plan(result)
		}
	})
	switch {
	case err != nil:
		return err
	case len(result.Errors) > 0:
		return failure("the plan has " + english.Plural(len(result.Errors), "error", ""))
	case s.DetailedExitCode && len(result.Changes) > 0:
		return errChanged
	}
	return nil
}

var errPlanStopped = errors.New("the plan was stopped by a signal")

// watchPlan shows a plan's progress on a terminal, and lets it remove its temporary folder after a signal.
func watchPlan(ctx context.Context, options agent.PlanOptions, plan func(context.Context, agent.PlanOptions) (*agent.PlanResult, error)) (*agent.PlanResult, error) {
	ctx, release := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM)
	defer release()
	// A second signal ends the program at once.
	context.AfterFunc(ctx, release)
	progress := report.NewPlanProgress(report.NewOutput(os.Stderr))
	defer progress.Erase()
	options.Progress = progress.Show
	result, err := plan(ctx, options)
	if ctx.Err() != nil {
		return nil, errPlanStopped
	}
	return result, err
}

// completeNames offers the names of the data files in one of the repo's folders.
func completeNames(folder string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, prefix string) (names []string, _ cobra.ShellCompDirective) {
		entries, _ := os.ReadDir(filepath.Join(cmp.Or(settings.NamedRepo(cmd), "."), folder))
		for _, entry := range entries {
			extension := filepath.Ext(entry.Name())
			name := strings.TrimSuffix(entry.Name(), extension)
			// Shells expand what they are offered, and these names come from a branch.
			isPlain := !strings.ContainsFunc(name, func(r rune) bool { return !strings.ContainsRune(plainLetters, r) })
			if isPlain && strings.HasPrefix(name, prefix) && slices.Contains([]string{".json", ".yaml", ".yml"}, extension) {
				names = append(names, name)
			}
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}

const plainLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
