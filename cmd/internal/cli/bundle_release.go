package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"agentd/agent"
	"agentd/agent/bundle"
	"agentd/agent/fleet"
	"agentd/cmd/internal/report"
	"agentd/cmd/internal/settings"
)

// releaser is what the commands that work on a channel's release share.
type releaser struct {
	bundler
	channel, folder, signers string
	percent                  int
	// readOnly is set for a command that releases nothing. With --signers, it needs no signing key.
	readOnly bool
	client   *fleet.Client
	// origin is the channel's store, once it has been opened.
	origin bundle.Origin
}

// command makes cmd open a draft of the channel's next release, edit it, and then release it.
func (r *releaser) command(cmd *cobra.Command, edit func(d *bundle.Draft, args []string) error) *cobra.Command {
	cmd.Flags().StringVar(&r.channel, "channel", "", "the `FLEET/CHANNEL`, which its nodes have as source_ref")
	cmd.Flags().StringVar(&r.folder, "folder", "", "the `FOLDER` that a web server serves (default: the NATS object store)")
	cmd.Flags().StringVar(&r.signers, "signers", "", "a `FILE` of other public keys that may have signed the current release")
	settings.AddFlags(cmd, settings.Fleet)
	return r.bundler.command(cmd, func(args []string) error {
		defer func() {
			if r.client != nil {
				r.client.Close()
			}
		}()
		channel, err := bundle.ParseChannel(r.channel)
		if err != nil {
			return fmt.Errorf("--channel %w", err)
		}
		if cmd.Flags().Changed("percent") && (r.percent < 1 || r.percent > 100) {
			return fmt.Errorf("--percent must be from 1 to 100, not %d", r.percent)
		}
		key, signers, err := r.keys()
		if err != nil {
			return err
		}
		store, err := r.store(channel)
		if err != nil {
			return err
		}
		r.origin = store
		draft, err := bundle.Begin(cmd.Context(), store, channel, signers)
		if err == nil && !r.readOnly {
			draft.By = agent.CurrentOperator(r.settings.Repo)
		}
		if err == nil {
			err = edit(draft, args)
		}
		if err != nil {
			return err
		}
		return r.finish(draft, key)
	})
}

func (r *releaser) keys() (key *bundle.Key, signers []bundle.PublicKey, err error) {
	if r.signers != "" {
		if signers, err = bundle.ReadSigners(r.signers); err != nil {
			return nil, nil, fmt.Errorf("--signers: %w", err)
		}
	}
	key, err = bundle.ReadKey(r.keyFile)
	switch {
	case err == nil:
		return key, append(signers, key.Public()), nil
	case r.readOnly && signers != nil:
		return nil, signers, nil
	}
	return nil, nil, err
}

func (r *releaser) store(channel bundle.Channel) (bundle.Store, error) {
	if r.folder != "" {
		return bundle.Folder(r.folder, channel), nil
	}
	if r.settings.Fleet.URL == "" {
		return nil, errors.New("there is no store for bundles; set nats_url, or give --folder")
	}
	err := r.connect()
	return bundle.NATS(r.client, channel), err
}

func (r *releaser) connect() (err error) {
	if r.client == nil {
		r.client, err = fleet.Connect(r.cmd.Context(), r.settings.Fleet, "")
	}
	return err
}

func (r *releaser) finish(draft *bundle.Draft, key *bundle.Key) error {
	release, err := draft.Released()
	if !r.readOnly {
		if release, err = draft.Commit(r.cmd.Context(), key, r.warn); err != nil {
			return failure(err.Error())
		}
	}
	if err != nil {
		return err
	}
	return r.show(release, func(out *report.Output) { out.Release(release) })
}

func publishCommand() *cobra.Command {
	var r releaser
	var serial uint64
	cmd := &cobra.Command{Use: "publish [FILE]", Short: "Release the repo, or a bundle that was built, to some or all nodes", Args: takes(0, 1)}
	cmd.Flags().IntVar(&r.percent, "percent", 100, "try the bundle on `N` percent of the nodes first")
	cmd.Flags().Uint64Var(&serial, "serial", 0, "the release's `NUMBER`, if the store has lost releases that nodes have seen")
	return r.command(cmd, func(d *bundle.Draft, args []string) (err error) {
		if cmd.Flags().Changed("serial") {
			if err := d.SkipTo(serial); err != nil {
				return err
			}
		}
		var archive bundle.Archive
		if len(args) == 0 {
			archive, err = r.build()
		} else if archive, err = bundle.ReadArchive(args[0]); err == nil {
			// The file may have been built from any commit.
			d.By.Commit, d.By.Modified = "", false
			err = r.check(archive)
		}
		if err == nil {
			err = d.Publish(archive, r.percent)
		}
		if now := d.Current; err == nil && now != nil && now.Canary != nil && now.Canary.Bundle != archive.Bundle() {
			r.warn(fmt.Sprintf("this takes the place of bundle %s, which is on trial", now.Canary))
		}
		if err != nil {
			return err
		}
		return r.showPlan(d.Current, archive)
	})
}

func promoteCommand() *cobra.Command {
	var r releaser
	var force bool
	cmd := &cobra.Command{Use: "promote", Short: "Give the canary bundle to all nodes, if those that have it are well", Args: takes(0, 0)}
	cmd.Flags().IntVar(&r.percent, "percent", 100, "only widen the trial, to `N` percent of the nodes")
	cmd.Flags().BoolVar(&force, "force", false, "do not ask how the canary nodes are")
	return r.command(cmd, func(d *bundle.Draft, _ []string) error {
		if err := d.Promote(r.percent); err != nil || force {
			return err
		}
		return r.checkCanaries(d.Current)
	})
}

// checkCanaries fails unless the nodes that have the canary bundle report that they are well.
func (r *releaser) checkCanaries(release *bundle.Release) error {
	if r.settings.Fleet.URL == "" {
		return failure("without nats_url there are no reports, so how the canary nodes are is not known; look at them yourself, and give --force")
	}
	if err := r.connect(); err != nil {
		return err
	}
	nodes, err := r.client.Nodes(r.cmd.Context())
	if err != nil {
		return err
	}
	if err := release.Vet(report.NodesByName(nodes)); err != nil {
		return failure(err.Error())
	}
	return nil
}

func revertCommand() *cobra.Command {
	var r releaser
	cmd := &cobra.Command{
		Use:   "revert [BUNDLE]",
		Short: "Withdraw the canary bundle, or else go back to the previous stable one",
		Long: `Withdraw the canary bundle or, if there is none, go back to the previous stable one. BUNDLE, the
start of a digest that "agent bundle status" lists, goes back further. This makes a new release.`,
		Args: takes(0, 1),
	}
	return r.command(cmd, func(d *bundle.Draft, args []string) error { return d.Revert(append(args, "")[0]) })
}

func bundleStatusCommand() *cobra.Command {
	r := releaser{readOnly: true}
	cmd := &cobra.Command{Use: "status", Short: "Show what is released", Args: takes(0, 0)}
	return r.command(cmd, func(*bundle.Draft, []string) error { return nil })
}
