package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestNotices tries packaging/notices on a small program. The packages' own tests cover the real one.
func TestNotices(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Files: []string{"../../packaging/notices_test.txtar"},
		Setup: func(env *testscript.Env) error {
			script, err := filepath.Abs("../../packaging/notices")
			env.Setenv("NOTICES", script)
			env.Setenv("HOME", os.Getenv("HOME")) // where Go keeps its cache and toolchains
			return err
		},
	})
}
