package main

import (
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"agentd/cookbooks"
)

// TestBundledCookbooks runs cookbooks/*/tests, as `go run ./cmd/agent test --repo .` does at the top of the project.
func TestBundledCookbooks(t *testing.T) {
	t.Parallel()
	// The copy also tells Go's cache of test results which files matter.
	repo := t.TempDir()
	if err := os.CopyFS(filepath.Join(repo, "cookbooks"), os.DirFS("../../cookbooks")); err != nil {
		t.Fatal(err)
	}
	run := exec.CommandContext(t.Context(), "agent", "test", "--json", "--repo", repo)
	run.Dir, run.Env, run.Stderr = repo, []string{"HOME=" + repo, "AGENTD_STATE_DIR=" + filepath.Join(repo, "state")}, t.Output()
	output, failure := run.Output()
	var report struct {
		Tests []struct{ File, Name, Status, Error, Details string }
	}
	if err := json.Unmarshal(output, &report); err != nil {
		t.Fatal(failure, err)
	}
	tested := map[string]bool{}
	for _, test := range report.Tests {
		if tested[strings.Split(test.File, "/")[1]] = true; test.Status != "passed" {
			t.Errorf("%s: %s\n%s\n%s", test.Status, test.Name, test.Error, test.Details)
		}
	}
	names, _ := fs.Glob(cookbooks.FS, "std_*") // the pattern is well formed
	for _, name := range names {
		if !tested[name] {
			t.Errorf("%s has no tests", name)
		}
	}
}
