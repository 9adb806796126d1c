package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"agentd/agent/remote"
	"agentd/cmd/internal/report"
	"agentd/converger/event"
)

const queryOrder = "query"

// queryAnswer is how a command ended on a host.
type queryAnswer struct {
	Stdout, Stderr string
	Code           int
}

// alsoOnHost gives a command that reads history --host, which runs it there.
func alsoOnHost(cmd *cobra.Command) *cobra.Command {
	var flags hostFlags
	var host string
	flags.addRouteFlags(cmd)
	flags.own.StringVar(&host, "host", "", "read the history of this `HOST`, which is reached as by agent push")
	cmd.Flags().AddFlagSet(flags.own)
	here := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		words, routed := []string{cmd.Name()}, ""
		cmd.Flags().Visit(func(flag *pflag.Flag) {
			switch {
			case flags.own.Lookup(flag.Name) != nil:
				routed = flag.Name
			case flag.Name == "html":
				words = append(words, "--html=-") // the file is on this machine
			case cmd.InheritedFlags().Lookup(flag.Name) == nil:
				words = append(words, "--"+flag.Name+"="+flag.Value.String())
			}
		})
		var named []string
		switch {
		case routed == "":
			return here(cmd, args)
		case cmd.Flags().Changed("host"):
			named = []string{host}
		case flags.Via == "" || flags.stage != "":
			return fmt.Errorf("--%s is for reading another host's history; name it with --host", routed)
		}
		return queryHost(cmd, &flags, named, append(append(words, "--"), args...))
	}
	return cmd
}

// openOne starts the agent, without the repo, on the one host that the flags choose.
func (f *hostFlags) openOne(ctx context.Context, repo string, named []string) (*remote.Session, error) {
	_, hosts, err := f.choose(repo, named)
	if err != nil {
		return nil, err
	} else if len(hosts) > 1 {
		return nil, fmt.Errorf("--host: %s could be %s or %s; give one of these", named[0], hosts[0].Label(), hosts[1].Label())
	}
	dialer, err := remote.NewDialer(remote.Options{Route: f.Route})
	if err != nil {
		return nil, err
	}
	session, err := dialer.Open(ctx, hosts[0])
	if err != nil {
		return nil, fmt.Errorf("%s: %w", hosts[0].Label(), err)
	}
	return session, nil
}

func queryHost(cmd *cobra.Command, flags *hostFlags, named, words []string) error {
	s, err := loadSettings(cmd, nil)
	if err != nil {
		return err
	}
	session, err := flags.openOne(cmd.Context(), s.Repo, named)
	if err != nil {
		return err
	}
	defer session.Close()
	var answer queryAnswer
	err = session.Do(cmd.Context(), remote.Order{Kind: queryOrder, Args: words}, &answer)
	if err != nil {
		return fmt.Errorf("%s: %w", session.Host.Label(), err)
	}
	if file, _ := cmd.Flags().GetString("html"); file != "" && file != "-" && answer.Code == exitSuccess {
		out := report.NewOutput(os.Stdout)
		if err := cmp.Or(writePage(out, file, []byte(answer.Stdout)), out.Flush()); err != nil {
			return err
		}
	} else if _, err := os.Stdout.WriteString(report.Printable(answer.Stdout)); err != nil {
		return err
	}
	return &exitError{Code: answer.Code, Text: strings.TrimSpace(answer.Stderr)}
}

func answerQuery(stop context.Context, call *remote.Call) (any, error) {
	var words []string
	if err := event.Unmarshal(call.Args, &words); err != nil {
		return nil, err
	}
	var stdout, stderr bytes.Buffer
	query := exec.CommandContext(stop, "/proc/self/exe", words...)
	query.Args[0], query.Stdout, query.Stderr = os.Args[0], &stdout, &stderr
	if err := query.Run(); err != nil && query.ProcessState == nil || stop.Err() != nil {
		return nil, errors.Join(err, context.Cause(stop))
	}
	return queryAnswer{stdout.String(), stderr.String(), query.ProcessState.ExitCode()}, nil
}
