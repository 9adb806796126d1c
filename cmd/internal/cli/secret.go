package cli

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agentd/cmd/internal/report"
	"agentd/cmd/internal/settings"
	"agentd/compiler/secrets"
	"agentd/converger/diag"
)

func secretCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "secret",
		Short: "Keep the repo's encrypted secrets",
		Example: `  agent secret keygen
  agent secret set db/password < password.txt`,
		RunE: offerSubcommands,
	}
	subcommands := []*cobra.Command{
		{Use: "keygen", Short: "Make an identity, and print its public key", Args: takes(0, 0), RunE: withSecrets(keygen)},
		{Use: "set NAME", Short: "Encrypt a value from standard input", Args: takesNoValue, RunE: withSecrets(setSecret)},
		{Use: "get NAME", Short: "Print a secret, exactly as it was stored", Args: takes(1, 1), RunE: withSecrets(getSecret)},
		{Use: "edit NAME", Short: "Change or make a secret in $VISUAL or $EDITOR", Args: takesNoValue, RunE: withSecrets(editSecret)},
		rekeyCommand(), listSecretsCommand(),
	}
	for _, sub := range subcommands {
		settings.AddFlags(sub, settings.Secrets)
		cmd.AddCommand(sub)
	}
	return cmd
}

func withSecrets(work func(store *secrets.Store, args []string) error) func(*cobra.Command, []string) error {
	return withSettings(func(_ *cobra.Command, s *settings.All, args []string) error {
		return work(secrets.Open(s.Repo, s.Identity), args)
	})
}

// takesNoValue does not repeat a second argument, which is likely the secret itself.
func takesNoValue(cmd *cobra.Command, args []string) error {
	if len(args) > 1 {
		return errors.New("give only the name: other users can see arguments, so a value goes to `agent secret set NAME` on standard input")
	}
	return takes(1, 1)(cmd, args)
}

func keygen(store *secrets.Store, _ []string) error {
	key, err := store.Keygen()
	if err == nil {
		_, err = fmt.Println(key)
	}
	return err
}

func getSecret(store *secrets.Store, args []string) error {
	plain, err := store.Get(args[0])
	if err == nil {
		_, err = os.Stdout.Write(plain)
	}
	return err
}

func rekeyCommand() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "rekey [NAME|FOLDER...]",
		Short: "Encrypt secrets again, to the keys that are now in recipients.txt",
		Args:  takes(0, math.MaxInt),
		RunE: withSecrets(func(store *secrets.Store, args []string) error {
			names, err := chooseSecrets(store, args)
			if err == nil {
				err = store.Rekey(names, force)
			}
			if err != nil {
				return err
			}
			return printNames(names, false)
		}),
	}
	cmd.Flags().BoolVar(&force, "force", false, "go on even if this identity is no longer a recipient")
	return cmd
}

func listSecretsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list [FOLDER...]", Short: "Print the names of the secrets", Args: takes(0, math.MaxInt)}
	cmd.RunE = withSecrets(func(store *secrets.Store, args []string) error {
		names, err := chooseSecrets(store, args)
		if err != nil {
			return err
		}
		return printNames(names, wantsJSON(cmd))
	})
	return addJSONFlag(cmd)
}

// chooseSecrets lists the secrets that have, or lie under, one of the given names; with none, all.
func chooseSecrets(store *secrets.Store, given []string) ([]string, error) {
	all, err := store.List()
	if err != nil || len(given) == 0 {
		return all, err
	}
	var chosen []string
	for _, wanted := range given {
		before := len(chosen)
		for _, name := range all {
			if strings.HasPrefix(name+"/", strings.TrimSuffix(wanted, "/")+"/") {
				chosen = append(chosen, name)
			}
		}
		if len(chosen) == before {
			return nil, fmt.Errorf("there is no secret at or under %q%s", wanted, diag.SuggestOrList(wanted, all))
		}
	}
	slices.Sort(chosen)
	return slices.Compact(chosen), nil
}

func printNames(names []string, asJSON bool) error {
	return show(asJSON, names, func(out *report.Output) {
		for _, name := range names {
			out.Say(name)
		}
	})
}
