package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"agentd/agent"
	"agentd/agent/bundle"
	"agentd/cmd/internal/report"
	"agentd/cmd/internal/settings"
	"agentd/compiler"
	"agentd/converger/event"
)

func bundleCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bundle",
		Short: "Release the repo to many hosts, as signed archives",
		Example: `  agent bundle publish --channel shop/production --percent 5
  agent bundle promote --channel shop/production`,
		RunE: offerSubcommands,
	}
	cmd.AddCommand(bundleKeygenCommand(), buildCommand(), publishCommand(), promoteCommand(), revertCommand(), bundleStatusCommand())
	return cmd
}

// bundler is what the bundle commands work with.
type bundler struct {
	printer
	cmd      *cobra.Command
	settings *settings.All
	log      *report.Console
	keyFile  string
}

// command adds the common flags to cmd, and makes work its RunE.
func (b *bundler) command(cmd *cobra.Command, work func(args []string) error) *cobra.Command {
	addJSONFlag(cmd)
	cmd.Flags().StringVar(&b.keyFile, "key", "", "the signing key's `FILE` (default: bundle.key in the state folder)")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		// An unset shell variable must not choose another key or store.
		for _, name := range []string{"key", "folder", "signers"} {
			if flag := cmd.Flags().Lookup(name); flag != nil && flag.Changed && flag.Value.String() == "" {
				return fmt.Errorf("--%s: is empty; give a value, or leave it out", name)
			}
		}
		if b.settings, err = loadSettings(cmd, nil); err != nil {
			return err
		}
		b.cmd, b.printer = cmd, newPrinter(wantsJSON(cmd))
		b.keyFile = cmp.Or(b.keyFile, filepath.Join(b.settings.StateDir, "bundle.key"))
		b.log = logConsole(b.settings)
		err = work(args)
		return cmp.Or(err, b.log.Close(), b.out.Flush())
	}
	return cmd
}

func (b *bundler) warn(text string) { b.log.Show(&event.Message{Level: event.Warn, Text: text}) }

func (b *bundler) print(result any, text string) error {
	return b.show(result, func(out *report.Output) { out.Say(text) })
}

func bundleKeygenCommand() *cobra.Command {
	var b bundler
	return b.command(&cobra.Command{Use: "keygen", Short: "Make a signing key, and print its public key", Args: takes(0, 0)}, func([]string) error {
		key, err := bundle.NewKey(b.keyFile)
		if err != nil {
			return err
		}
		return b.print(map[string]string{"key": string(key.Public()), "file": b.keyFile}, string(key.Public()))
	})
}

func buildCommand() *cobra.Command {
	var b bundler
	return b.command(&cobra.Command{Use: "build FILE", Short: "Check the repo, pack it into FILE, and print the digest", Args: takes(1, 1)}, func(args []string) error {
		if _, err := os.Lstat(args[0]); err == nil {
			if _, err := bundle.ReadArchive(args[0]); err != nil {
				return fmt.Errorf("%s exists and is not a bundle; remove it, or name another file", args[0])
			}
		}
		archive, err := b.build()
		if err == nil {
			err = renameio.WriteFile(args[0], archive, 0o644, renameio.WithTempDir(filepath.Dir(args[0])))
		}
		if err != nil {
			return err
		}
		return b.print(archive.Bundle(), archive.Bundle().Digest)
	})
}

func (b *bundler) build() (bundle.Archive, error) {
	s := b.settings
	if s.Source.URL != "" && settings.NamedRepo(b.cmd) == "" {
		return nil, errors.New(s.Repo + " has a source, so it holds only a node's settings; name the repo to pack with --repo")
	}
	archive, omitted, err := bundle.Build(s.Repo, s.StateDir, s.Identity, b.keyFile, s.Fleet.Credentials, s.Fleet.Key)
	if _, absent := os.Lstat(s.Repo); errors.Is(absent, os.ErrNotExist) {
		return nil, fmt.Errorf("cannot pack the repo: this folder has no agentd.yaml, and there is no %s; go to the top of your repo, or name it with --repo", s.Repo)
	} else if err != nil {
		return nil, fmt.Errorf("cannot pack the repo: %w", err)
	}
	for _, o := range omitted {
		b.warn(fmt.Sprintf("%s is left out: it is %s", o.Path, o.Is))
	}
	return archive, b.check(archive)
}

func (b *bundler) check(archive bundle.Archive) error {
	findings, err := agent.CheckBundle(b.cmd.Context(), b.settings.Settings, archive, b.log.Show)
	if err != nil {
		return err
	}
	for _, f := range findings {
		if f.Advisory {
			b.warn(report.FindingLine(f))
		}
	}
	if findings = slices.DeleteFunc(findings, func(f compiler.Finding) bool { return f.Advisory }); len(findings) == 0 {
		return nil
	}
	stderr := report.NewOutput(os.Stderr)
	stderr.Findings(findings)
	return cmp.Or[error](stderr.Flush(), failure("a bundle must pass `agent check`; mend these first"))
}
