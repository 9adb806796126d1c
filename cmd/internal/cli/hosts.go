package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"agentd/agent"
	"agentd/agent/push"
	"agentd/agent/remote"
	"agentd/cmd/internal/settings"
)

// remoteOrders are what the agent does on a host when a session tells it to, by kind.
var remoteOrders = map[string]remote.Handler{
	push.Order: push.Converge, push.TaskOrder: push.Tasks, queryOrder: answerQuery, factsOrder: answerFacts, testOrder: answerTest,
	push.ProvisionalOrder: push.ConvergeProvisionally, push.ConfirmOrder: push.Confirm,
	enrollOrder: answerEnroll,
}

func serveSession(hello string) error {
	paceHeap()
	stop, _ := watchSignals()
	return remote.Serve(stop, hello, os.Stdin, os.Stdout, func() (agent.Settings, error) {
		s, err := settings.Load(new(cobra.Command), nil)
		if err != nil {
			return agent.Settings{}, err
		}
		return s.Settings, nil
	}, remoteOrders)
}

// hostFlags choose hosts, and say how to reach them and what they get.
type hostFlags struct {
	remote.Route
	stage            string
	roles, names     []string
	include, secrets []string
	batch            string
	maxFailures      uint
	// own holds these flags apart from the command's others.
	own *pflag.FlagSet
}

func (f *hostFlags) addRouteFlags(cmd *cobra.Command) {
	f.own = new(pflag.FlagSet)
	f.own.StringVar(&f.stage, "stage", "", "take hosts from stages/`NAME`.yaml or .json")
	f.own.StringVar(&f.Via, "via", "", "a `COMMAND` that gives a shell on $AGENTD_HOST, in place of ssh")
	f.own.StringVar(&f.SSHConfig, "ssh-config", "", "the `FILE` for ssh's -F")
	f.own.BoolVar(&f.Sudo, "sudo", false, "become root on the host with sudo")
	f.own.StringArrayVar(&f.Binaries, "binary", nil, "send this `FILE` as the agent to hosts of its architecture; repeats")
	f.own.StringVar(&f.StateDir, "remote-state-dir", "", "the state `FOLDER` on the host (default: the host's own)")
	f.own.StringVar(&f.BinDir, "remote-bin-dir", "", "the `FOLDER` for the agent on the host (default: push in its state folder)")
	f.own.DurationVar(&f.Timeout, "timeout", 30*time.Second, "give up on a host that is silent for this `DURATION`")
	cmd.Flags().AddFlagSet(f.own)
}

// addFlags is for commands that send the repo to many hosts.
func (f *hostFlags) addFlags(cmd *cobra.Command) {
	f.addRouteFlags(cmd)
	f.own.StringSliceVar(&f.roles, "roles", nil, "only the stage's hosts with a role in this comma-separated `LIST`")
	f.own.StringSliceVar(&f.names, "hosts", nil, "only the stage's hosts in this comma-separated `LIST`")
	f.own.StringArrayVar(&f.include, "include", nil, "also send this `PATH` of the repo; repeats")
	f.own.StringArrayVar(&f.secrets, "secret", nil, "let each host read the secrets of this `NAME`, folder or glob; repeats")
	f.own.StringVar(&f.batch, "batch", "", "converge `N` hosts, or N%, at a time (default: all at once); this drains no host, and a failure does not undo earlier batches")
	f.own.UintVar(&f.maxFailures, "max-failures", 0, "start no further batch once more than `N` hosts have failed")
	cmd.Flags().AddFlagSet(f.own)
}

// choose returns the stage and its chosen hosts. Without --stage, named holds addresses.
func (f *hostFlags) choose(repo string, named []string) (stage *remote.Stage, hosts []remote.Host, err error) {
	// An unset shell variable must not widen the choice to all hosts.
	f.own.VisitAll(func(flag *pflag.Flag) {
		if text := flag.Value.String(); flag.Changed && (text == "" || text == "[]") {
			err = fmt.Errorf("--%s: is empty; give a value, or leave it out", flag.Name)
		}
	})
	named = slices.Concat(named, f.names)
	switch {
	case err != nil:
	case f.stage != "":
		if stage, err = remote.LoadStage(repo, f.stage); err == nil {
			hosts, err = stage.Select(f.roles, named)
		}
	case len(f.roles) > 0:
		err = errors.New("--roles chooses among the hosts of a stage; give --stage too")
	case len(named) == 0 && f.Via == "":
		err = errors.New("there is no host; name some, or give --stage or --via")
	default:
		if len(named) == 0 {
			named = []string{"via"}
		}
		if stage, err = remote.NamedHosts(named); err == nil {
			hosts = stage.Hosts
		}
	}
	return stage, hosts, err
}

// rollout chooses the hosts, and says how many of them go at a time.
func (f *hostFlags) rollout(cmd *cobra.Command, s *settings.All, named []string) (*push.Rollout, error) {
	dialer, hosts, err := f.dial(cmd, s, named)
	if err != nil {
		return nil, err
	}
	batch, err := f.batchSize(len(hosts))
	if err != nil {
		return nil, err
	}
	return &push.Rollout{Dialer: dialer, Hosts: hosts, Batch: batch, MaxFailures: int(f.maxFailures)}, nil
}

// dial chooses the hosts, and prepares what they are sent.
func (f *hostFlags) dial(cmd *cobra.Command, s *settings.All, named []string) (*remote.Dialer, []remote.Host, error) {
	stage, hosts, err := f.choose(s.Repo, named)
	if err != nil {
		return nil, nil, err
	}
	if cmd.Flags().Changed("node-name") {
		if len(hosts) > 1 {
			return nil, nil, errors.New("-N would give every host the same name; give each a name in a stage")
		}
		hosts[0].Name = s.NodeName
	}
	sent := s.Settings
	sent.By = agent.CurrentOperator(s.Repo)
	if stage.Environment != "" && !cmd.Flags().Changed("environment") {
		sent.Environment = stage.Environment
	}
	dialer, err := remote.NewDialer(remote.Options{Route: f.Route, Settings: sent, Stage: stage, Include: f.include, Secrets: f.secrets})
	return dialer, hosts, err
}

// batchSize turns --batch, which may be a share of all hosts, into a number.
func (f *hostFlags) batchSize(hosts int) (int, error) {
	if f.batch == "" {
		return hosts, nil
	}
	size, err := parseHostCount("batch", f.batch)
	if err != nil {
		return 0, err
	}
	return size(hosts), nil
}

// parseHostCount reads N or N%, and returns how many that is of some hosts. A share is rounded down, but not to none.
func parseHostCount(flag, text string) (func(hosts int) int, error) {
	number, isShare := strings.CutSuffix(text, "%")
	size, err := strconv.Atoi(number)
	switch {
	case err != nil || size < 1 || isShare && size > 100:
		return nil, fmt.Errorf("--%s: must be a number of hosts or a share, such as 2 or 25%%, not %q", flag, text)
	case isShare:
		return func(hosts int) int { return max(1, hosts*size/100) }, nil
	}
	return func(hosts int) int { return min(size, hosts) }, nil
}
