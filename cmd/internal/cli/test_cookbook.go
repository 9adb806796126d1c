package cli

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"agentd/agent"
	"agentd/cmd/internal/settings"
	"agentd/compiler/document"
	"agentd/converger/value"
)

// useCookbookFolder lets the working folder be a cookbook, unless it is a repo or one is named. A cookbook
// that is in no repo gets a temporary one, which holds only a link to it.
func useCookbookFolder(cmd *cobra.Command, options *agent.TestOptions) (cleanUp func(), err error) {
	cleanUp = func() {}
	has := func(name string) bool {
		_, err := os.Stat(name)
		return err == nil
	}
	if settings.NamedRepo(cmd) != "" || has("agentd.yaml") || !has("recipes") && !has("resources") && !has("libraries") {
		return cleanUp, nil
	}
	folder, err := os.Getwd()
	if err != nil {
		return cleanUp, err
	}
	if len(options.Paths) == 0 {
		options.Paths = []string{folder}
	}
	if tests, _ := filepath.Glob("tests/*.tengo"); len(tests) == 0 {
		return cleanUp, fmt.Errorf("the cookbook %s has no tests; write tests/NAME.tengo there", folder)
	}
	if above := filepath.Dir(folder); filepath.Base(above) == "cookbooks" {
		return cleanUp, cmd.Flags().Set("repo", filepath.Dir(above))
	}
	repo, err := os.MkdirTemp("", "agent-test-")
	if err != nil {
		return cleanUp, err
	}
	books := filepath.Join(repo, "cookbooks")
	return func() { _ = os.RemoveAll(repo) },
		cmp.Or(os.Mkdir(books, 0o755), os.Symlink(folder, filepath.Join(books, cookbookName(folder))), cmd.Flags().Set("repo", repo))
}

// cookbookName prefers the metadata's, since a checkout's folder is often named otherwise, as in web-cookbook.
// The compiler reports any mistake in the metadata.
func cookbookName(folder string) string {
	for _, name := range []string{"metadata.yaml", "metadata.yml", "metadata.json"} {
		data, _ := os.ReadFile(filepath.Join(folder, name))
		if root, err := document.Parse(name, data); err == nil && root.Fields["name"] != nil {
			if given, ok := value.String(root.Fields["name"].Value); ok && given == filepath.Base(given) && given[0] != '.' {
				return given
			}
		}
	}
	return filepath.Base(folder)
}
