package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"agentd/cmd/internal/settings"
	"agentd/converger/diag"
)

func explainFlagError(cmd *cobra.Command, err error) error {
	if unknown, is := errors.AsType[*pflag.NotExistError](err); is && unknown.GetSpecifiedShortnames() == "" {
		var known []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) { known = append(known, "--"+f.Name) })
		if hint := diag.Suggest("--"+unknown.GetSpecifiedName(), known); hint != "" {
			return fmt.Errorf("%w%s", err, hint)
		}
	}
	return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
}

// addJSONFlag adds --json to cmd, and returns cmd.
func addJSONFlag(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().Bool("json", false, "write JSON")
	return cmd
}

// addJSONFormatFlag is addJSONFlag for the commands that make a run, whose format is a setting.
func addJSONFormatFlag(cmd *cobra.Command) {
	cmd.Flags().Bool("json", false, "the same as --format json")
}

// wantsJSON reports whether --json was given. It is false for a command without that flag.
func wantsJSON(cmd *cobra.Command) bool {
	given, _ := cmd.Flags().GetBool("json")
	return given
}

// loadSettings is settings.Load, after which --json outranks the setting format.
func loadSettings(cmd *cobra.Command, files []string) (*settings.All, error) {
	s, err := settings.Load(cmd, files)
	if err == nil && wantsJSON(cmd) {
		s.Format = settings.JSON
	}
	return s, err
}

// withSettings makes the RunE of a command that starts by loading its settings.
func withSettings(work func(cmd *cobra.Command, s *settings.All, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		s, err := loadSettings(cmd, nil)
		if err != nil {
			return err
		}
		return work(cmd, s, args)
	}
}

// durationFlag reads a flag that is a length of time. It is zero only if the flag was not given.
func durationFlag(cmd *cobra.Command, name string) (time.Duration, error) {
	flag := cmd.Flags().Lookup(name)
	if !flag.Changed {
		return 0, nil
	}
	text := flag.Value.String()
	if days, ok := settings.ParseDays(text); ok && days > 0 {
		return time.Duration(days) * settings.Day, nil
	}
	if d, err := settings.ParseDuration(text); err == nil && d > 0 {
		return d, nil
	}
	return 0, fmt.Errorf(`--%s: must be seconds or a duration such as "90m" or "2d", and more than 0, not %q`, name, text)
}
