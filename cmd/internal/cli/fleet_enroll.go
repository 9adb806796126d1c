package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"agentd/agent/bundle"
	"agentd/agent/remote"
	"agentd/cmd/internal/enroll"
	"agentd/cmd/internal/report"
	"agentd/cmd/internal/settings"
	"agentd/compiler/secrets"
	"agentd/converger/event"
)

const enrollOrder = "enroll"

func answerEnroll(stop context.Context, call *remote.Call) (any, error) {
	var request enroll.Request
	if err := event.Unmarshal(call.Args, &request); err != nil {
		return nil, err
	}
	return enroll.Visit(stop, request)
}

// withKeys gives cmd the flag that names the folder of the fleet's keys.
func withKeys(cmd *cobra.Command, work func(s *settings.All, keys string, args []string) error) *cobra.Command {
	keys := cmd.Flags().String("keys", "", "the `FOLDER` of the fleet's keys (default: fleet in the state folder)")
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	cmd.RunE = withSettings(func(cmd *cobra.Command, s *settings.All, args []string) (err error) {
		// An unset shell variable must not choose other keys, or other secrets.
		cmd.Flags().Visit(func(flag *pflag.Flag) {
			if text := flag.Value.String(); text == "" || text == "[]" {
				err = fmt.Errorf("--%s: is empty; give a value, or leave it out", flag.Name)
			}
		})
		if err != nil {
			return err
		}
		return work(s, cmp.Or(*keys, filepath.Join(s.StateDir, "fleet")), args)
	})
	return addJSONFlag(cmd)
}

// withAccounts makes cmd connect with the fleet's key, call work for its one node, and print the result with text.
func withAccounts(cmd *cobra.Command, work func(enroll.Operator, *settings.All, string) (*enroll.Result, error), text func(*report.Output, *enroll.Result, string)) *cobra.Command {
	settings.AddFlags(cmd, settings.Fleet|settings.Secrets)
	cmd.Args = takes(1, 1)
	return withKeys(cmd, func(s *settings.All, keys string, args []string) (err error) {
		if err := enroll.CheckName(args[0]); err != nil {
			return err
		}
		op := enroll.Operator{Fleet: s.Fleet, Repo: s.Repo, Secrets: secrets.Open(s.Repo, s.Identity)}
		if op.Authority, err = enroll.ReadAuthority(keys); err != nil {
			return err
		}
		if op.Accounts, err = op.Authority.Accounts(cmd.Context(), s.Fleet); err != nil {
			return err
		}
		defer op.Accounts.Close()
		result, err := work(op, s, args[0])
		if result == nil {
			return err
		} else if err != nil {
			err = failure(err.Error())
		}
		return cmp.Or(show(wantsJSON(cmd), result, func(out *report.Output) { text(out, result, s.Repo) }), err)
	})
}

func fleetSetupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "setup",
		Short: "Make the keys and the server's configuration that enrolling needs",
		Long:  "Make the keys and the server's configuration that enrolling needs. It never replaces a key.",
		Args:  takes(0, 0),
	}
	accountsDir := cmd.Flags().String("accounts-dir", "", "the `FOLDER` in which the server keeps the accounts (at first: "+enroll.DefaultAccountsDir+")")
	return withKeys(cmd, func(s *settings.All, folder string, _ []string) error {
		keys, err := enroll.Setup(folder, s.Repo, *accountsDir)
		if err != nil {
			return err
		}
		return show(wantsJSON(cmd), keys, func(out *report.Output) { out.FleetKeys(keys) })
	})
}

func fleetRetireCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "retire NODE", Short: "Cut an enrolled node off, and say which secrets to rotate"}
	return withAccounts(cmd, func(op enroll.Operator, _ *settings.All, node string) (*enroll.Result, error) {
		return op.Retire(cmd.Context(), node)
	}, (*report.Output).Retired)
}

// enroller holds the flags of `fleet enroll`.
type enroller struct {
	enroll.Options
	cmd                         *cobra.Command
	route                       hostFlags
	host, out, channel, signers string
}

func fleetEnrollCommand() *cobra.Command {
	e := &enroller{cmd: &cobra.Command{
		Use:     "enroll NODE",
		Short:   "Give a host its own account, credentials, signers and key for secrets",
		Example: "  agent fleet enroll web1 --host admin@web1.example.com --sudo --channel shop/production --secrets web",
	}}
	e.route.addRouteFlags(e.cmd)
	e.route.own.StringVar(&e.host, "host", "", "install the node's files on this `HOST`, which is reached as by agent push")
	e.route.own.StringVar(&e.Folder, "remote-repo", "", "the `FOLDER` of agentd.yaml on the host (default: /etc/agentd)")
	flags := e.cmd.Flags()
	flags.AddFlagSet(e.route.own)
	flags.StringVar(&e.out, "out", "", "without a host, write the node's files to this `FOLDER` (default: enrolled/NODE in the state folder)")
	flags.StringVar(&e.channel, "channel", "", "make the node pull the bundles of this `FLEET/CHANNEL`")
	flags.StringVar(&e.signers, "signers", "", "a `FILE` of the keys that may sign releases (default: that of bundle.key in the state folder)")
	flags.StringArrayVar(&e.Secrets, "secrets", nil, "let the node open the secrets of this `FOLDER` of secrets/; repeats (at first: the top one)")
	flags.StringVar(&e.URL, "node-url", "", "the `URL` by which the node reaches the server (default: nats_url)")
	flags.BoolVar(&e.Force, "force", false, "replace the host's files and settings, and cut off any other machine of this name")
	return withAccounts(e.cmd, e.enroll, func(out *report.Output, result *enroll.Result, _ string) { out.Enrolled(result, e.Host == nil) })
}

func (e *enroller) enroll(op enroll.Operator, s *settings.All, node string) (_ *enroll.Result, err error) {
	e.Node = node
	if e.URL, err = settings.NATSURL(cmp.Or(e.URL, s.Fleet.Address())); err != nil {
		return nil, fmt.Errorf("--node-url: %w", err)
	}
	if err := e.chooseReleases(s); err != nil {
		return nil, err
	}
	routed := ""
	e.route.own.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			routed = flag.Name
		}
	})
	switch {
	case routed == "":
		e.Folder = cmp.Or(e.out, filepath.Join(s.StateDir, "enrolled", node))
		return op.Enroll(e.cmd.Context(), e.Options)
	case e.host == "" && (e.route.Via == "" || e.route.stage != ""):
		return nil, fmt.Errorf("--%s is for installing on a host; name it with --host", routed)
	case e.out != "":
		return nil, errors.New("--out is for a host that cannot be reached; leave out either it or the host")
	case e.Folder != "" && !filepath.IsAbs(e.Folder):
		return nil, fmt.Errorf("--remote-repo: %q is to be a folder on the host; give its whole path", e.Folder)
	}
	var named []string
	if e.host != "" {
		named = []string{e.host}
	}
	session, err := e.route.openOne(e.cmd.Context(), s.Repo, named)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	e.Host = func(ctx context.Context, request enroll.Request) (reply enroll.Reply, err error) {
		err = session.Do(ctx, remote.Order{Kind: enrollOrder, Args: request}, &reply)
		return reply, err
	}
	return op.Enroll(e.cmd.Context(), e.Options)
}

// chooseReleases finds the channel and the signers. A node without a channel gets the signers too, for later.
func (e *enroller) chooseReleases(s *settings.All) (err error) {
	if e.channel != "" {
		if e.Channel, err = bundle.ParseChannel(e.channel); err != nil {
			return err
		}
	}
	if e.signers != "" {
		e.Signers, err = bundle.ReadSigners(e.signers)
		return err
	}
	key, err := bundle.ReadKey(filepath.Join(s.StateDir, "bundle.key"))
	switch {
	case err == nil:
		e.Signers, e.KeepSigners = []bundle.PublicKey{key.Public()}, e.channel == ""
	case !errors.Is(err, os.ErrNotExist):
		return err
	case e.channel != "":
		return errors.New("a node that pulls bundles must know who may sign them; name a file of public keys with --signers, or run `agent bundle keygen`")
	}
	return nil
}
