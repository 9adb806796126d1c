package cli

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"sync"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"agentd/agent"
	"agentd/agent/remote"
	"agentd/cmd/internal/settings"
	"agentd/converger/event"
)

const testOrder = "test"

// hostTestName is the argument of a testOrder.
type hostTestName struct{ File, Name string }

func answerTest(stop context.Context, call *remote.Call) (any, error) {
	var t hostTestName
	if err := event.Unmarshal(call.Args, &t); err != nil {
		return nil, err
	}
	return agent.HostTest(stop, call.Settings, t.File, t.Name)
}

// testHost is the real host on which each host_test runs.
type testHost struct {
	hostFlags
	address string
	session *remote.Session
}

// addFlags leaves out --stage, whose hosts are not for throwing away.
func (h *testHost) addFlags(cmd *cobra.Command) {
	h.addRouteFlags(new(cobra.Command))
	h.own.StringVar(&h.address, "host", "", "run each host_test on this throw-away `HOST`, which is reached as by agent push, and changed")
	h.own.VisitAll(func(flag *pflag.Flag) {
		if flag.Name != "stage" {
			cmd.Flags().AddFlag(flag)
		}
	})
}

func (h *testHost) wanted() (wanted bool, err error) {
	wanted = h.own.Changed("host") || h.own.Changed("via")
	h.own.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && !wanted {
			err = fmt.Errorf("--%s is for the host of a host_test; name that with --host or --via", flag.Name)
		}
	})
	return wanted, err
}

// prepare returns the function that runs a host_test. The host is reached at the first, and is allowed no secret.
func (h *testHost) prepare(stop context.Context, s *settings.All) (func(file, name string) (agent.TestVerdict, error), error) {
	var named []string
	if h.address != "" {
		named = []string{h.address}
	}
	stage, hosts, err := h.choose(s.Repo, named)
	if err != nil {
		return nil, err
	}
	// The cookbooks bring their own tests. The pattern is valid, so there is no error.
	topTests, _ := fs.Glob(os.DirFS(s.Repo), "tests/[^.#]*.tengo")
	sent := agent.Settings{Repo: s.Repo, StateDir: s.StateDir, Identity: s.Identity, RunList: s.RunList, LookupPath: s.LookupPath}
	dialer, err := remote.NewDialer(remote.Options{Route: h.Route, Settings: sent, Stage: stage, Include: topTests})
	if err != nil {
		return nil, err
	}
	open := sync.OnceValue(func() (err error) {
		h.session, err = dialer.Open(stop, hosts[0])
		return err
	})
	return func(file, name string) (verdict agent.TestVerdict, err error) {
		if err = open(); err == nil {
			err = h.session.Do(stop, remote.Order{Kind: testOrder, Args: hostTestName{file, name}}, &verdict)
		}
		if err != nil {
			err = fmt.Errorf("%s: %w", hosts[0].Label(), err)
		}
		return verdict, err
	}, nil
}

func (h *testHost) close() {
	if h.session != nil {
		h.session.Close()
	}
}
