package cli

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"agentd/cmd/internal/settings"
)

//go:embed starter
var starter embed.FS

func initCommand() *cobra.Command {
	var cookbook string
	cmd := &cobra.Command{
		Use:   "init [FOLDER]",
		Short: "Make a repo, or a cookbook in one, that runs as it is",
		Example: `  agent init site && cd site && agent run --once
  agent init --cookbook web`,
		Args: takes(0, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 2 && args[0] == "cookbook" {
				cookbook, args = args[1], nil
			} else if len(args) == 2 && args[0] == "repo" {
				args = args[1:]
			} else if err := takes(0, 1)(cmd, args); err != nil {
				return err
			}
			folder, err := initFolder(cmd, args, cookbook != "")
			if err != nil {
				return err
			}
			if cookbook != "" {
				return makeCookbook(cmd, folder, cookbook)
			}
			files := starterFiles("cookbook", filepath.Join(folder, "cookbooks", "hello"), "hello")
			if err := create(append(starterFiles("repo", folder, ""), files...)); err != nil {
				return err
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Made a repo in %s. Try `agent run --once` there, and then `agent why-changed`.\n", folder)
			return err
		},
	}
	cmd.Flags().StringVar(&cookbook, "cookbook", "", "add a cookbook of this `NAME` to the repo")
	return cmd
}

// initFolder never falls back on /etc/agentd: that takes --repo.
func initFolder(cmd *cobra.Command, args []string, mustExist bool) (string, error) {
	if len(args) > 0 {
		return args[0], nil
	}
	named := settings.NamedRepo(cmd)
	if named == "" {
		return ".", nil
	}
	if _, err := os.Stat(named); err != nil && mustExist {
		return "", fmt.Errorf("cannot use the repo: %w; make one with `agent init`", err)
	}
	return named, nil
}

func makeCookbook(cmd *cobra.Command, repo, name string) error {
	if !regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]*$`).MatchString(name) {
		return fmt.Errorf("%q cannot name a cookbook; start with a letter, and use letters, digits, - and _", name)
	}
	folder := filepath.Join(repo, "cookbooks", name)
	if err := create(starterFiles("cookbook", folder, name)); err != nil {
		return err
	}
	_, err := fmt.Fprintf(cmd.OutOrStdout(), "Made %s. Try `agent run --once --repo %s -o %s`.\n", folder, repo, name)
	return err
}

type newFile struct{ path, text string }

func starterFiles(kind, folder, cookbook string) (files []newFile) {
	root := "starter/" + kind
	fill := strings.NewReplacer("NAME", cookbook, "KEY", strings.ReplaceAll(cookbook, "-", "_"))
	// What is embedded cannot fail to be read.
	_ = fs.WalkDir(starter, root, func(name string, entry fs.DirEntry, _ error) error {
		if text, _ := starter.ReadFile(name); !entry.IsDir() {
			files = append(files, newFile{filepath.Join(folder, strings.TrimPrefix(name, root)), fill.Replace(string(text))})
		}
		return nil
	})
	return files
}

// create writes nothing if any of the files is there.
func create(files []newFile) error {
	for _, f := range files {
		if _, err := os.Lstat(f.path); !errors.Is(err, fs.ErrNotExist) {
			return errors.Join(err, fmt.Errorf("%s is in the way, so nothing was written; choose another name or folder", f.path))
		}
	}
	for _, f := range files {
		if err := os.MkdirAll(filepath.Dir(f.path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(f.path, []byte(f.text), 0o644); err != nil {
			return err
		}
	}
	return nil
}
