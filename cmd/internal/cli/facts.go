package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"agentd/agent"
	"agentd/agent/remote"
	"agentd/cmd/internal/settings"
	"agentd/compiler"
	"agentd/converger/diag"
)

const factsOrder = "facts"

func factsCommand() *cobra.Command {
	var flags hostFlags
	var hosts []string
	var save bool
	cmd := &cobra.Command{
		Use:   "facts [PATH]",
		Short: "Print the host's facts, or save them in the repo",
		Long: `Print the host's facts, with those that the run list's cookbooks add.

--save writes facts/NODE.json, for agent plan and search. The file has only the facts that hold no secret and
change only when the host does. With --host, --via or --stage, these facts come from other hosts.`,
		Example: "  agent facts memory.total\n  agent facts --save --host root@web1\n  agent facts --save --stage production",
		Args:    takes(0, 1),
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		elsewhere := false
		flags.own.VisitAll(func(flag *pflag.Flag) { elsewhere = elsewhere || flag.Changed })
		if !save && !elsewhere {
			return withRepo(printFacts)(cmd, args)
		} else if len(args) > 0 {
			return fmt.Errorf("unexpected argument %q; facts are saved, and read from other hosts, only as a whole", args[0])
		}
		s, err := loadSettings(cmd, nil)
		if err != nil {
			return err
		}
		var gathered []hostFacts
		if elsewhere {
			gathered, err = gatherOnHosts(cmd, s, &flags, hosts)
		} else {
			log := logConsole(s)
			facts, failure := agent.Inspect(cmd.Context(), s.Settings, log.Show).FactsToSave()
			gathered, err = []hostFacts{{Node: s.NodeName, JSON: facts, err: failure}}, log.Close()
		}
		if err != nil {
			return err
		}
		return deliverFacts(s.Repo, gathered, save, wantsJSON(cmd))
	}
	cmd.Flags().BoolVar(&save, "save", false, "write facts/NODE.json in the repo")
	flags.addRouteFlags(cmd)
	flags.own.StringArrayVar(&hosts, "host", nil, "take the facts of this `HOST`, which is reached as by agent push; repeats")
	cmd.Flags().AddFlagSet(flags.own)
	settings.AddFlags(cmd, settings.Compile)
	return addJSONFlag(cmd)
}

func printFacts(i inspection, args []string) error {
	c, err := i.Attributes(false)
	if err != nil {
		return err
	}
	v, err := readFacts(c, attributePath(args))
	if err != nil {
		return i.Redacted(err)
	}
	return i.out.Value(i.Secrets.Value(v), i.asJSON)
}

func readFacts(c *compiler.Compilation, path []string) (any, error) {
	switch names := c.FactNames(); {
	case len(path) == 0:
		return c.AllFacts()
	case !slices.Contains(names, path[0]) && c.Stored([]string{"facts", path[0]}).Present:
		return nil, fmt.Errorf("there is no fact %q at the top; ask for facts.%s", path[0], path[0])
	case !slices.Contains(names, path[0]):
		return nil, fmt.Errorf("there is no fact %q%s", path[0], diag.SuggestOrList(path[0], names))
	case slices.Equal(path, []string{"facts"}):
		all, err := c.AllFacts()
		return all["facts"], err
	}
	return c.Attribute(path)
}

func gatherOnHosts(cmd *cobra.Command, s *settings.All, flags *hostFlags, named []string) ([]hostFacts, error) {
	const atOnce = 16
	_, hosts, err := flags.choose(s.Repo, named)
	if err != nil {
		return nil, err
	}
	if cmd.Flags().Changed("node-name") {
		if len(hosts) > 1 {
			return nil, errors.New("-N would give every host the same name; give each a name in a stage")
		}
		hosts[0].Name = s.NodeName
	}
	dialer, err := remote.NewDialer(remote.Options{Route: flags.Route})
	if err != nil {
		return nil, err
	}
	gathered := make([]hostFacts, len(hosts))
	var asking sync.WaitGroup
	slots := make(chan struct{}, atOnce)
	for i, host := range hosts {
		slots <- struct{}{}
		asking.Go(func() {
			defer func() { <-slots }()
			answer := &gathered[i]
			session, err := dialer.Open(cmd.Context(), host)
			if err == nil {
				defer session.Close()
				err = session.Do(cmd.Context(), remote.Order{Kind: factsOrder}, answer)
			}
			answer.Node, answer.err = cmp.Or(host.Name, answer.Node, host.Address), err
		})
	}
	asking.Wait()
	return gathered, nil
}

func answerFacts(stop context.Context, call *remote.Call) (any, error) {
	facts, err := agent.Inspect(stop, call.Settings, call.Sink).FactsToSave()
	return hostFacts{Node: call.Settings.NodeName, JSON: facts}, err
}
