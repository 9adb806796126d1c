package settings

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const (
	systemRepo     = "/etc/agentd"
	systemStateDir = "/var/lib/agentd"
)

// flagTable is made once, since each start defines the flags of every command. No value is set through it.
var flagTable = sync.OnceValue(func() []setting { return table(new(All)) })

// AddFlags gives cmd the flags of some groups. Its subcommands inherit Folders.
func AddFlags(cmd *cobra.Command, groups Group) {
	for _, s := range flagTable() {
		if s.group&groups == 0 {
			continue
		}
		flags := cmd.Flags()
		if s.group == Folders {
			flags = cmd.PersistentFlags()
		}
		switch s.value.shape {
		case boolean:
			flags.BoolP(s.flag(), s.short, false, s.help)
		case nameList, pathList:
			flags.StringArrayP(s.flag(), s.short, nil, s.help)
		case single:
			flags.StringP(s.flag(), s.short, s.fallback, s.help)
		}
		if s.value.choices != nil {
			// This fails only for a flag that was never defined.
			_ = cmd.RegisterFlagCompletionFunc(s.flag(), cobra.FixedCompletions(s.value.choices, cobra.ShellCompDirectiveNoFileComp))
		}
	}
}

// AddNamedFlags gives cmd the flags of single settings.
func AddNamedFlags(cmd *cobra.Command, names ...string) {
	all := new(cobra.Command)
	AddFlags(all, ^Folders)
	for _, name := range names {
		cmd.Flags().AddFlag(all.Flags().Lookup(name))
	}
}

const notASetting = "not-a-setting"

// KeepFlag says that a command's own flag only shares its name with a setting.
func KeepFlag(cmd *cobra.Command, name string) {
	cmd.Flags().Lookup(name).Annotations = map[string][]string{notASetting: {name}}
}

// NamedRepo is the repo that a flag or variable gives, whether or not it exists, or "".
func NamedRepo(cmd *cobra.Command) string {
	a := new(All)
	_ = table(a)[0].override(cmd.Flags()) // an empty name is no name
	return a.Repo
}

// NamesStateDir reports whether a flag or variable gives the state folder.
func NamesStateDir(cmd *cobra.Command) bool {
	return cmd.Flags().Changed("state-dir") || os.Getenv("AGENTD_STATE_DIR") != ""
}

// UsesSystemRepo reports whether the repo is the one that the packaged service reads.
func (a *All) UsesSystemRepo() bool { return a.Repo == systemRepo }

// Load returns every setting, whether or not cmd has a flag for it. files are recipes to run.
func Load(cmd *cobra.Command, files []string) (*All, error) {
	return gather(cmd, files, func(repo string, known []setting) error { return loadFile(repo, known, checkerFor(cmd)) })
}

// LoadWithoutFile finds the repo, but takes settings only from flags and variables. It is for a repo that is not trusted.
func LoadWithoutFile(cmd *cobra.Command) (*All, error) {
	return gather(cmd, nil, func(string, []setting) error { return nil })
}

func gather(cmd *cobra.Command, files []string, fromFile func(repo string, known []setting) error) (*All, error) {
	a := new(All)
	a.Files = files
	all := table(a)
	repo, others := all[0], all[1:]
	if err := repo.override(cmd.Flags()); err != nil {
		return nil, err
	}
	if err := a.findRepo(); err != nil {
		return nil, err
	}
	for _, s := range others {
		if s.fallback != "" {
			if err := s.assign([]string{s.fallback}, ""); err != nil {
				return nil, err
			}
		}
	}
	if err := fromFile(a.Repo, others); err != nil {
		return nil, err
	}
	for _, s := range others {
		if err := s.override(cmd.Flags()); err != nil {
			return nil, err
		}
	}
	a.noteNamed(cmd.Flags())
	return a, a.fillFromHost()
}

// assign refuses an empty value, which is mostly an unset shell variable: taking `-o ""` for no
// override would run the node's whole run list.
func (s setting) assign(items []string, base string) error {
	if slices.Contains(items, "") {
		return errors.New("is empty; give a value, or leave it out")
	}
	return s.value.set(items, base)
}

// override applies the setting's flag, or else its variable.
func (s setting) override(flags *pflag.FlagSet) error {
	var source string
	var items []string
	if flag := flags.Lookup(s.flag()); flag != nil && flag.Changed && flag.Annotations[notASetting] == nil {
		source, items = "--"+flag.Name, []string{flag.Value.String()}
		if list, isList := flag.Value.(pflag.SliceValue); isList {
			items = list.GetSlice()
		}
	} else if text := os.Getenv(s.variable()); text != "" {
		source, items = s.variable(), []string{text}
		if s.value.shape == pathList {
			items = filepath.SplitList(text)
		}
	} else {
		return nil
	}
	if err := s.assign(items, ""); err != nil {
		return fmt.Errorf("%s: %w", source, err)
	}
	return nil
}

func (a *All) findRepo() (err error) {
	if a.Repo != "" {
		info, err := os.Stat(a.Repo)
		if err == nil && !info.IsDir() {
			err = fmt.Errorf("%s is not a folder", a.Repo)
		}
		if err != nil {
			return fmt.Errorf("cannot use the repo: %w; check --repo or AGENTD_REPO", err)
		}
		return nil
	}
	// A working folder that this user may not search holds no repo of theirs.
	if _, err := os.Lstat(fileName); errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		a.Repo = systemRepo
		return nil
	}
	a.Repo, err = os.Getwd()
	return err
}

func (a *All) fillFromHost() (err error) {
	if a.StateDir == "" {
		if a.StateDir, err = defaultStateDir(os.Geteuid()); err != nil {
			return fmt.Errorf("cannot choose a state folder: %w; name one with --state-dir", err)
		}
	}
	if a.Identity == "" {
		a.Identity = filepath.Join(a.StateDir, "identity.txt")
	}
	if a.Unnamed = a.NodeName == ""; a.Unnamed {
		if a.NodeName, err = os.Hostname(); err != nil {
			return fmt.Errorf("cannot read the host name: %w; name the node with --node-name", err)
		}
	}
	return nil
}

func defaultStateDir(uid int) (string, error) {
	if uid == 0 {
		return systemStateDir, nil
	}
	if xdg := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(xdg) {
		return filepath.Join(xdg, "agentd"), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", err
	}
	return filepath.Abs(filepath.Join(home, ".local", "state", "agentd"))
}
